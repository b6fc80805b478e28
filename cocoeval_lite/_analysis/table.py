"""The table of outcomes: how each prediction and each object fared, in the order of their files."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Indexes, Indexes2D
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._geometry.nearest import nearest
from cocoeval_lite._geometry.neighbours import Neighbours, NeighbourSearch
from cocoeval_lite._geometry.shapes import Pairs

OUTCOMES = ("TP", "FP", "FN", "ignored")
TP, FP, FN, IGNORED = range(len(OUTCOMES))
ERROR_TYPES = {  # TIDE's.
    "Cls": "right place, wrong class",
    "Loc": "right class, poorly placed",
    "Both": "wrong class and poorly placed",
    "Dupe": "object found already",
    "Bkg": "nothing labelled there",
    "Miss": "object never found",
}
CLS, LOC, BOTH, DUPE, BKG, MISS = range(len(ERROR_TYPES))
NONE = -1  # No error, or no match.
BACKGROUND_OVERLAP = 0.1


class Side(NamedTuple):
    """Columns for the predictions, or for the objects.

    A prediction's `match` is the object that it found or came near. An object's is the prediction
    that found it, or else the most confident one that would with its Cls or Loc error fixed.
    """

    outcome: Array  # An index of OUTCOMES.
    error: Array  # An index of ERROR_TYPES, or NONE.
    match: Indexes  # A row of the other side, or NONE.
    overlap: Floats  # With the match, or NaN.
    score: Floats  # An object has that of its match, or NaN.


class Table(NamedTuple):
    """It covers every score. At a confidence, the rows that count are those whose `score` is no
    lower, and the objects that only lower scores find are missed."""

    predictions: Side
    objects: Side


def build_table(matches: Matches, true: Indexes, found: Indexes, false: Indexes) -> Table:
    """From the rows of the true positives, of their objects, and of the false positives."""
    predictions = _blank(len(matches.predictions))._replace(score=matches.predictions.score)
    predictions.outcome[true], predictions.match[true] = TP, found
    if len(true):
        pairs = Pairs(true, found, matches.selection.crowd[found], 0, matches.protocol.overlap)
        predictions.overlap[true] = matches.predictions.shapes.overlaps(matches.truth.shapes, pairs)
    false = np.sort(false)  # File order reads memory in sequence.
    predictions.outcome[false] = FP
    error, match, overlap = _classified(matches, false)
    predictions.error[false], predictions.match[false] = error, match
    predictions.overlap[false] = overlap

    objects = _blank(len(matches.truth))
    objects.outcome[matches.countable[0]], objects.error[matches.countable[0]] = FN, MISS
    objects.outcome[found], objects.match[found] = TP, true
    near = false[((error == LOC) | (error == CLS))]
    near = near[objects.outcome[predictions.match[near]] == FN]
    near = near[np.argsort(-predictions.score[near], kind="stable")]
    missed, first = np.unique(predictions.match[near], return_index=True)
    objects.match[missed] = near[first]
    matched = objects.match != NONE
    for name in ("error", "overlap", "score"):
        getattr(objects, name)[matched] = getattr(predictions, name)[objects.match[matched]]
    return Table(predictions, objects)


def _blank(rows: int) -> Side:
    outcome, error = np.full(rows, IGNORED, np.int8), np.full(rows, NONE, np.int8)
    return Side(outcome, error, np.full(rows, NONE, np.int32), *np.full((2, rows), np.nan))


def _classified(matches: Matches, false: Indexes) -> tuple[Array, Indexes, Floats]:
    """The error type of each false positive, the object that it came near, and their overlap."""
    protocol, label = matches.protocol, matches.predictions.label[false]
    iou = protocol.thresholds_by_class(matches.truth)[label]
    least = protocol.least_by_class(matches.truth)[label]
    floor = min(BACKGROUND_OVERLAP, *protocol.least_overlaps())
    (same, other), objects = _nearest(matches, false, matches.countable[0], floor)
    tests = {  # The first that holds decides.
        LOC: (same >= BACKGROUND_OVERLAP) & (same <= iou),
        CLS: other >= least,
        DUPE: same >= least,
        BKG: np.maximum(same, other) <= BACKGROUND_OVERLAP,
    }
    error = np.select(list(tests.values()), list(tests), BOTH)
    cases = [error == BKG, (error == LOC) | (error == DUPE)]
    match = np.select(cases, [NONE, objects[0]], objects[1])
    return error, match, np.select(cases, [np.nan, same], other)


def ignored_near(matches: Matches, rows: Indexes) -> Indexes:
    """For each of some predictions, a crowd or other ignored object that it lies on, or NONE."""
    overlaps, objects = _nearest(matches, rows, ~matches.countable[0], BACKGROUND_OVERLAP, True)
    closer: Indexes = objects[overlaps.argmax(axis=0), np.arange(len(rows))]
    return closer


def _nearest(
    matches: Matches, rows: Indexes, among: Flags, floor: float, crowds: bool = False
) -> tuple[Floats2D, Indexes2D]:
    objects, blocks = neighbours(matches, rows, among, floor, crowds)
    best, places = nearest(blocks, matches.predictions.label[rows], matches.truth.label[objects])
    return best, np.append(objects, np.int32(NONE))[places]


def neighbours(
    matches: Matches, rows: Indexes, among: Flags, floor: float, crowds: bool = False
) -> tuple[Indexes, Iterator[Neighbours]]:
    """Pair predictions with the chosen objects of their image, whatever the class.

    A pair holds a place in `rows`, one in the rows of objects that are given first, and an overlap
    of `floor` or more.
    """
    truth, predictions = matches.truth, matches.predictions
    chosen = np.flatnonzero(among).astype(np.int32)
    objects, offsets = group_rows(truth.image, len(truth.images.ids), chosen)
    groups = np.stack([offsets[:-1], offsets[1:]], axis=1).astype(np.int32)
    crowd = truth.crowd[objects] & crowds
    search = NeighbourSearch(truth.shapes, objects, crowd, matches.protocol.overlap)
    groups = groups.take(predictions.image[rows], axis=0)
    return objects, search.find(predictions.shapes, rows, groups, floor)
