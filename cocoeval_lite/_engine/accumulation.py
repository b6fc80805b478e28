"""Precision and recall from the match table.

Interpolated precision can only peak at a true positive, so the work is done on the few
predictions that matched something, and the long tail of false positives is only counted.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import (
    Flags,
    Floats,
    Floats3D,
    Floats4D,
    Indexes,
    Ints,
    Ints2D,
    offsets_of,
)
from cocoeval_lite._base.threads import MAX_SHARE, run_all, shares
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._native import inline, kernel

# Of a listed prediction: its position, how many unlisted false positives come before it, and the
# lanes in which it is true, and false.
POSITION, FALSE_BEFORE, TRUE, FALSE = range(4)
POSITIONS_PER_ROW = 16  # Counting so many is about the work that `shares` takes a row for.


class InterpolatedCurves(NamedTuple):
    """Curves at one detection limit, for the classes that `traced_classes` lists."""

    precision: Floats4D  # [class, subset, threshold, recall level].
    scores: Floats4D  # The score at which each level is reached. Empty unless asked for.
    recall: Floats3D  # [class, subset, threshold].
    area_under: Floats3D  # Under the whole curve, if the integration needs that.


def traced_classes(matches: Matches) -> Ints:
    """Those with objects. A long list of classes may have few, and curves are large."""
    return np.flatnonzero(matches.positives.any(axis=0))


def accumulate(matches: Matches, limit: int, threads: int) -> InterpolatedCurves:
    """Every value is NaN where a class has no objects in a subset."""
    classes, rank = traced_classes(matches), matches.rank_under(limit)
    curves = room_for_curves(matches, len(classes), with_scores=False)
    class_shares, subsets = shares_of_classes(matches, classes, threads), len(matches.positives)
    by_subset = len(class_shares) < threads and len(rank) >= MAX_SHARE  # As for a single class.
    choices = np.eye(subsets, dtype=bool) if by_subset else np.ones((1, subsets), bool)

    def trace_part(part: tuple[slice, Flags]) -> None:
        share, chosen = part
        own = InterpolatedCurves(*(array[share] for array in curves))
        trace(matches, classes[share], chosen, rank, limit, own, np.nan)

    run_all(trace_part, list(product(class_shares, choices)), threads)
    return curves


def shares_of_classes(matches: Matches, classes: Ints, threads: int) -> list[slice]:
    return shares(offsets_of(np.diff(matches.offsets)[classes]), threads)


def room_for_curves(matches: Matches, classes: int, *, with_scores: bool) -> InterpolatedCurves:
    protocol = matches.protocol
    shape = classes, len(protocol.subsets), len(protocol.iou_thresholds)
    levels = len(protocol.recall_levels)
    return InterpolatedCurves(
        precision=np.empty((*shape, levels)),
        scores=np.empty((*shape, levels if with_scores else 0)),
        recall=np.empty(shape),
        area_under=np.empty(shape),
    )


def trace(
    matches: Matches,
    classes: Ints,
    chosen: Flags,
    rank: Indexes,
    limit: int,
    curves: InterpolatedCurves,
    undefined: float,
) -> None:
    """Fill in the curves of some classes, in the `chosen` subsets alone."""
    integration = matches.protocol.integration
    starts, stops = matches.offsets[classes], matches.offsets[classes + 1]
    positives = np.ascontiguousarray(matches.positives.T[classes] * chosen)
    levels, longest = np.array(integration.levels), int((stops - starts).max()) + 1
    trace_curves(
        starts=starts,
        stops=stops,
        positives=positives,
        order=matches.order,
        score=matches.predictions.score,
        rank=rank,
        limit=limit,
        hit=matches.hit,
        ignored=matches.ignored,
        levels=np.nextafter(levels, np.inf) if integration.must_pass else levels,
        guard=integration.guard,
        with_area=integration.needs_area,
        listed=np.empty((longest, 4), np.int64),
        hit_positions=np.empty(longest, np.int64),
        envelope=np.empty(longest),
        needed=np.empty(len(levels), np.int64),
        **curves._asdict(),
    )
    for array in curves:
        array[(positives == 0) & chosen] = undefined


def recall_at(matches: Matches, limit: int, threads: int = 1) -> Floats3D:
    """The same as `accumulate(...).recall`, with no curves to trace."""
    protocol = matches.protocol
    found = np.zeros((len(matches.offsets) - 1, protocol.lanes), np.int64)
    rank = matches.rank_under(limit)

    def count(share: slice) -> None:
        offsets = matches.offsets[share.start : share.stop + 1]
        count_hits(offsets, rank, limit, matches.hit, found[share])

    run_all(count, shares(matches.offsets // POSITIONS_PER_ROW, threads), threads)
    positives = np.where(matches.positives > 0, matches.positives, np.nan).T[:, :, None]
    recall: Floats3D = found.reshape(*positives.shape[:2], len(protocol.iou_thresholds)) / positives
    return recall[traced_classes(matches)]


@kernel
def count_hits(offsets: Ints, rank: Indexes, limit: int, hit: Ints2D, found: Ints2D) -> None:
    """Add the true positives within the limit to `found`, which is [class, lane]."""
    for word in range(len(hit)):
        for label in range(len(offsets) - 1):
            counts = found[label, word * WORD_LANES : (word + 1) * WORD_LANES]
            for at in range(offsets[label], offsets[label + 1]):
                lanes = hit[word, at]
                if lanes and rank[at] < limit:
                    for bit in range(len(counts)):
                        counts[bit] += (lanes >> bit) & 1


@inline
def hits_needed(level: float, positives: int) -> int:
    """The fewest true positives whose recall, as floating point computes it, reaches the level."""
    needed = int(min(max(level, 0.0), 2.0) * positives)
    while needed > 0 and (needed - 1) / positives >= level:
        needed -= 1
    while needed <= positives and needed / positives < level:
        needed += 1
    return needed


@inline
def list_matched(
    start: int,
    stop: int,
    rank: Indexes,
    limit: int,
    hit: Ints,
    ignored: Ints,
    lanes: int,
    listed: Ints2D,
) -> int:
    """List and count a class's predictions, but for those false, or ignored, in all `lanes`."""
    count = false_before = 0
    for at in range(start, stop):
        scored = lanes * (rank[at] < limit)  # At a low limit, a branch would be hard to guess.
        true, false = hit[at] & scored, ~(hit[at] | ignored[at]) & scored
        false_before += false == lanes
        if true | (0 if false == lanes else false):
            listed[count, POSITION], listed[count, FALSE_BEFORE] = at, false_before
            listed[count, TRUE], listed[count, FALSE] = true, false
            count += 1
    return count


@inline
def precision_at_hits(
    listed: Ints2D, bit: int, guard: float, hit_positions: Ints, envelope: Floats
) -> int:
    """Count a lane's true positives. Note where each is, and the best precision from there on.

    The envelope ends with a 0, which is the precision at any recall beyond.
    """
    found = listed_false = 0
    for entry in range(len(listed)):
        # Written for every entry and kept for a hit, which spares a branch that is hard to guess.
        envelope[found] = listed[entry, FALSE_BEFORE] + listed_false
        hit_positions[found] = listed[entry, POSITION]
        found += (listed[entry, TRUE] >> bit) & 1
        listed_false += (listed[entry, FALSE] >> bit) & 1
    for step in range(found):
        true, false = step + 1.0, envelope[step]
        envelope[step] = true / (false + true + guard)
    best = envelope[found] = 0.0
    for step in range(found - 1, -1, -1):
        best = envelope[step] = max(best, envelope[step])
    return found


@kernel
def trace_curves(
    starts: Ints,
    stops: Ints,
    positives: Ints2D,
    order: Indexes,
    score: Floats,
    rank: Indexes,
    limit: int,
    hit: Ints2D,
    ignored: Ints2D,
    levels: Floats,
    guard: float,
    with_area: bool,
    listed: Ints2D,
    hit_positions: Ints,
    envelope: Floats,
    needed: Ints,
    precision: Floats4D,
    scores: Floats4D,
    recall: Floats3D,
    area_under: Floats3D,
) -> None:
    """Fill in the `InterpolatedCurves` of some classes, in each subset where they have objects.

    Class c has the positions from starts[c] up to stops[c], and positives[c, subset] objects.
    After its n-th true positive, recall is n / objects, and precision is n / (n + false + guard).
    A recall level takes the best precision from the true positive that reaches it on, and that
    one's score. Both are 0 if none does. Level 0 takes the class's best score.

    `listed`, `hit_positions` and `envelope` are scratch space for one class, and `needed` for the
    number of true positives that each level takes.
    """
    subsets, thresholds = recall.shape[1], recall.shape[2]
    for label in range(len(starts)):
        start, stop, count = starts[label], stops[label], 0
        while start < stop and rank[start] >= limit:
            start += 1
        top_score = score[order[start]] if start < stop else 0.0

        for subset in range(subsets):
            objects = positives[label, subset]
            if objects == 0:
                continue
            for level in range(len(levels)):
                needed[level] = hits_needed(levels[level], objects)
            for threshold in range(thresholds):
                word, bit = divmod(subset * thresholds + threshold, WORD_LANES)
                if threshold == 0 or bit == 0:  # One list serves the subset's lanes in this word.
                    left = thresholds - threshold
                    lanes = (-1 if left >= WORD_LANES else (1 << left) - 1) << bit
                    count = list_matched(
                        start, stop, rank, limit, hit[word], ignored[word], lanes, listed
                    )
                found = precision_at_hits(listed[:count], bit, guard, hit_positions, envelope)

                recall[label, subset, threshold] = found / objects
                for level in range(len(levels)):
                    reached_at = min(max(needed[level] - 1, 0), found)
                    precision[label, subset, threshold, level] = envelope[reached_at]
                for level in range(scores.shape[3]):
                    value = top_score if needed[level] == 0 else 0.0
                    if 0 < needed[level] <= found:
                        value = score[order[hit_positions[needed[level] - 1]]]
                    scores[label, subset, threshold, level] = value
                if with_area:
                    area = 0.0
                    for step in range(found):
                        area += ((step + 1) / objects - step / objects) * envelope[step]
                    area_under[label, subset, threshold] = area
