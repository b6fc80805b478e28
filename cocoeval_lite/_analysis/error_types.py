"""TIDE's six types of error, and the AP that each one costs."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Array, Floats, Indexes, Ints
from cocoeval_lite._engine.matching import NO_PARTNER, Matches
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._engine.summary import Evaluation

MEANINGS = {
    "Cls": "right place, wrong class",
    "Loc": "right class, poorly placed",
    "Both": "wrong class and poorly placed",
    "Dupe": "object found already",
    "Bkg": "nothing labelled there",
    "Miss": "object never found",
}
CLS, LOC, BOTH, DUPE, BKG, MISS = range(len(MEANINGS))
NO_ERROR = -1
BACKGROUND_OVERLAP = 0.1


class Verdicts(NamedTuple):
    error: Array  # For each entry: its type, or NO_ERROR.
    target: Indexes  # The object that an entry found or came near, or NO_PARTNER.
    overlap: Floats  # Of a false positive with its target. Otherwise NaN.
    object_error: Array  # For each object: MISS, its claimant's type, or NO_ERROR.
    claimant: Ints  # The entry that would find it once mended, or NO_PARTNER.


def classify(outcomes: Outcomes) -> Verdicts:
    false = np.flatnonzero(~outcomes.is_true)
    false = false[np.argsort(outcomes.row[false])]  # File order reads memory in sequence.
    (least,) = outcomes.protocol.least_overlaps()
    (same, other), nearest = _nearest(outcomes, false, min(BACKGROUND_OVERLAP, least))
    tests = {  # The first that holds decides.
        LOC: (same >= BACKGROUND_OVERLAP) & (same <= outcomes.iou),
        CLS: other >= least,
        DUPE: same >= least,
        BKG: np.maximum(same, other) <= BACKGROUND_OVERLAP,
    }
    kind = np.select(list(tests.values()), list(tests), BOTH)
    own_class = (kind == LOC) | (kind == DUPE)

    error = np.full(len(outcomes.row), NO_ERROR, np.int8)
    target, overlap = outcomes.partner.copy(), np.full(len(error), np.nan)
    error[false] = kind
    target[false] = np.where(kind == BKG, NO_PARTNER, np.where(own_class, *nearest))
    overlap[false] = np.where(kind == BKG, np.nan, np.where(own_class, same, other))

    unfound = outcomes.countable & (outcomes.finder == NO_PARTNER)
    claims = np.flatnonzero((error == LOC) | (error == CLS))
    claims = claims[unfound[target[claims]]]
    claims = claims[np.lexsort((outcomes.row[claims], -outcomes.score[claims]))]
    claimed, first = np.unique(target[claims], return_index=True)
    object_error, claimant = np.where(unfound, MISS, NO_ERROR), np.full(len(unfound), NO_PARTNER)
    object_error[claimed], claimant[claimed] = error[claims[first]], claims[first]
    return Verdicts(error, target, overlap, object_error, claimant)


def _nearest(outcomes: Outcomes, entries: Ints, floor: float) -> tuple[Floats, Indexes]:
    """Each entry's best overlap and first such object: in its own class, then in any other."""
    best = np.full(2 * len(entries), -1.0)
    nearest = np.full(len(best), len(outcomes.truth), np.int32)
    label = outcomes.label[entries]
    for ours, theirs, overlaps in outcomes.neighbours(entries, outcomes.countable, floor):
        slot = ours + len(entries) * (label[ours] != outcomes.truth.label[theirs])
        np.maximum.at(best, slot, overlaps)
        top = overlaps == best[slot]
        np.minimum.at(nearest, slot[top], theirs[top])
    return best.reshape(2, -1), nearest.reshape(2, -1)


def average_precision(matches: Matches, threads: int) -> float:
    evaluation = Evaluation(matches.predictions, matches.protocol, threads, matches=matches)
    return evaluation.metrics[evaluation.headline]


def mended(outcomes: Outcomes, verdicts: Verdicts, kind: int) -> Matches:
    """The match table without one type of error: claimants become hits, and the rest go."""
    matches, labels = outcomes.matches, outcomes.truth.label
    objects = np.flatnonzero(verdicts.object_error == kind)
    if kind == MISS:
        lost = np.bincount(labels[objects], minlength=len(outcomes.objects))
        return replace(matches, positives=matches.positives - lost)
    hit, rank = matches.hit.copy(), matches.rank.copy()
    winners = outcomes.position[verdicts.claimant[objects]]
    rank[outcomes.position[verdicts.error == kind]] = matches.protocol.limit  # So, unscored.
    hit[0, winners], rank[winners] = 1, 0
    matches = replace(matches, hit=hit, rank=rank, partners=None)
    return _scored_only(_reclassed(matches, winners, labels[objects]) if kind == CLS else matches)


def _scored_only(matches: Matches) -> Matches:
    """Under DOTA's rules, even an unscored position would keep its class in the mean."""
    positions = np.flatnonzero(matches.rank < matches.protocol.limit)
    return _rearranged(matches, positions, np.searchsorted(positions, matches.offsets))


def _reclassed(matches: Matches, moved: Ints, labels: Indexes) -> Matches:
    """Move some positions into other classes, behind any equal scores there."""
    label = matches.predictions.label[matches.order]
    label[moved] = labels
    staying = np.delete(np.arange(len(label), dtype=np.int32), moved)
    positions, offsets = group_rows(
        label, len(matches.offsets) - 1, np.concatenate([staying, moved], dtype=np.int32)
    )
    sort_by_score(positions, offsets, matches.predictions.score[matches.order])
    return _rearranged(matches, positions, offsets)


def _rearranged(matches: Matches, positions: Array, offsets: Ints) -> Matches:
    return replace(
        matches,
        order=matches.order[positions],
        offsets=offsets,
        rank=matches.rank[positions],
        hit=matches.hit.take(positions, axis=1),
        absorbed=matches.absorbed.take(positions, axis=1),
    )
