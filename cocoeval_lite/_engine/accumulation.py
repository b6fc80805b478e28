"""Precision and recall from the match table.

Interpolated precision can only peak at a true positive, so the work is done on the few
predictions that matched something, and the long tail of misses is only counted.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import (
    Floats,
    Floats2D,
    Floats3D,
    Floats4D,
    Indexes,
    Ints,
    Ints2D,
    offsets_of,
)
from cocoeval_lite._base.threads import run_all, shares
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._native import inline, kernel

# Rows of scratch space. The first five hold a class's matched predictions: the position, how
# many predictions in the area range come before, whether it is in the range itself, and lanes.
POSITION, BEFORE, INSIDE, HIT, ABSORBED = range(5)
FOUND_AT, NEEDED = 5, 6  # The position of each true positive, and the count for each level.


class Curves(NamedTuple):
    """Curves at one detection limit, for the classes that `traced_classes` lists.

    All are NaN where such a class has no objects in a range.
    """

    precision: Floats4D  # [class, area range, threshold, recall level], interpolated.
    scores: Floats4D  # The score at which each level is reached. Empty unless asked for.
    recall: Floats3D  # [class, area range, threshold].
    area_under: Floats3D  # Under the whole interpolated curve.


def traced_classes(matches: Matches) -> Ints:
    """Those with objects. A long list of classes may have few, and curves are large."""
    return np.flatnonzero(matches.positives.any(axis=0))


def accumulate(matches: Matches, limit: int, threads: int, *, with_scores: bool = False) -> Curves:
    protocol = matches.protocol
    classes = traced_classes(matches)
    starts, lengths = matches.offsets[classes], np.diff(matches.offsets)[classes]
    shape = (len(classes), len(protocol.area_ranges), len(protocol.iou_thresholds))
    levels = np.array(protocol.recall_levels)
    ranges = np.array([area[1:] for area in protocol.area_ranges])
    curves = Curves(
        np.empty((*shape, len(levels))),
        np.empty((*shape, len(levels) * with_scores)),
        np.empty(shape),
        np.empty(shape),
    )
    positives = np.ascontiguousarray(matches.positives.T[classes])

    def accumulate_classes(share: slice) -> None:
        longest = max(int(lengths[share].max()) + 1, len(levels))
        trace_curves(
            starts[share],
            lengths[share],
            matches.order,
            matches.rank,
            limit,
            matches.predictions.score,
            matches.area,
            matches.hit,
            matches.absorbed,
            positives[share],
            ranges,
            levels,
            protocol.precision_guard,
            protocol.integration == "area",
            np.empty((7, longest), np.int64),
            np.empty((2, longest)),
            *(array[share] for array in curves),
        )

    run_all(accumulate_classes, shares(offsets_of(lengths), threads), threads)
    return curves


def at_every_limit(
    matches: Matches, limits: Sequence[int], threads: int, undefined: float = np.nan
) -> list[Floats]:
    """Precision, recall and scores, with pycocotools' axes and its order in memory."""
    protocol = matches.protocol
    last_axes = len(matches.offsets) - 1, len(protocol.area_ranges), len(limits)
    precision = np.empty((len(protocol.iou_thresholds), len(protocol.recall_levels), *last_axes))
    arrays = [precision, np.empty((len(precision), *last_axes)), np.empty_like(precision)]
    classes = traced_classes(matches)
    for array in arrays:
        array[..., ~matches.positives.any(axis=0), :, :] = undefined
    for index, limit in enumerate(limits):
        curves = accumulate(matches, min(limit, protocol.limit), threads, with_scores=True)
        parts = curves.precision, curves.recall, curves.scores
        for array, by_class in zip(arrays, parts, strict=True):
            by_class[matches.positives.T[classes] == 0] = undefined
            array[..., index][..., classes, :] = np.moveaxis(by_class, (0, 1), (-2, -1))
    return arrays


def recall_at(matches: Matches, limit: int) -> Floats3D:
    """The same as `accumulate(...).recall`, with no curves to trace."""
    protocol = matches.protocol
    found = np.zeros((len(matches.offsets) - 1, protocol.lanes), np.int64)
    count_hits(matches.offsets, matches.rank, limit, matches.hit, found)
    positives = np.where(matches.positives > 0, matches.positives, np.nan).T[:, :, None]
    recall: Floats3D = found.reshape(*positives.shape[:2], len(protocol.iou_thresholds)) / positives
    return recall[traced_classes(matches)]


@kernel
def count_hits(offsets: Ints, rank: Indexes, limit: int, hit: Ints2D, found: Ints2D) -> None:
    for word in range(len(hit)):
        for label in range(len(offsets) - 1):
            counts = found[label, word * WORD_LANES : (word + 1) * WORD_LANES]
            for at in range(offsets[label], offsets[label + 1]):
                lanes = hit[word, at] * (rank[at] < limit)
                if lanes:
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
    first: int,
    areas: Floats,
    rank: Indexes,
    limit: int,
    low: float,
    high: float,
    hit: Ints,
    absorbed: Ints,
    lanes: int,
    scratch: Ints2D,
) -> int:
    """List the predictions of one class that matched in any of `lanes`, and count them."""
    count = before = 0
    for step in range(len(areas)):
        at = first + step
        kept = rank[at] < limit
        inside = kept & (areas[step] >= low) & (areas[step] <= high)
        if kept & ((hit[at] | absorbed[at]) & lanes != 0):
            scratch[POSITION, count], scratch[BEFORE, count] = at, before
            scratch[INSIDE, count] = inside
            scratch[HIT, count], scratch[ABSORBED, count] = hit[at], absorbed[at]
            count += 1
        before += inside
    return count


@inline
def precision_at_hits(scratch: Ints2D, count: int, bit: int, guard: float, envelope: Floats) -> int:
    """Count a lane's true positives, and give each the best precision from there on."""
    found = excused = 0  # Those excused are in the range, but matched, so not false.
    for entry in range(count):
        is_hit = (scratch[HIT, entry] >> bit) & 1
        # Written for every entry and kept for a hit, which spares a branch that is hard to guess.
        envelope[found] = scratch[BEFORE, entry] - excused
        scratch[FOUND_AT, found] = scratch[POSITION, entry]
        found += is_hit
        excused += scratch[INSIDE, entry] & (is_hit | scratch[ABSORBED, entry] >> bit)
    for step in range(found):
        true = step + 1.0
        envelope[step] = true / (envelope[step] + true + guard)
    best = envelope[found] = 0.0
    for step in range(found - 1, -1, -1):
        best = envelope[step] = max(best, envelope[step])
    return found


@kernel
def trace_curves(
    starts: Ints,
    lengths: Ints,
    order: Indexes,
    rank: Indexes,
    limit: int,
    score: Floats,
    area: Floats,
    hit: Ints2D,
    absorbed: Ints2D,
    positives: Ints2D,
    ranges: Floats2D,
    levels: Floats,
    guard: float,
    wants_area: bool,
    scratch: Ints2D,
    float_scratch: Floats2D,
    precision: Floats4D,
    scores: Floats4D,
    recall: Floats3D,
    area_under: Floats3D,
) -> None:
    thresholds = recall.shape[2]
    for label in range(len(starts)):
        first = starts[label]
        areas, envelope = float_scratch[0, : lengths[label]], float_scratch[1]
        for step in range(len(areas)):
            areas[step] = area[order[first + step]]
        top_score = score[order[first]] if len(areas) and limit else 0.0
        count = 0

        for size in range(len(ranges)):
            total = positives[label, size]
            blank = 0.0 if total else np.nan  # Added to every result.
            for level in range(len(levels)):
                scratch[NEEDED, level] = hits_needed(levels[level], max(total, 1))
            for threshold in range(thresholds):
                word, bit = divmod(size * thresholds + threshold, WORD_LANES)
                if threshold == 0 or bit == 0:  # Take the range's lanes in this word together.
                    left = thresholds - threshold
                    lanes = (-1 if left >= WORD_LANES else (1 << left) - 1) << bit
                    low, high = ranges[size, 0], ranges[size, 1]
                    count = list_matched(
                        first,
                        areas,
                        rank,
                        limit,
                        low,
                        high,
                        hit[word],
                        absorbed[word],
                        lanes,
                        scratch,
                    )
                found = precision_at_hits(scratch, count, bit, guard, envelope)

                recall[label, size, threshold] = found / max(total, 1) + blank
                for level in range(len(levels)):
                    reached_at = min(max(scratch[NEEDED, level] - 1, 0), found)
                    precision[label, size, threshold, level] = envelope[reached_at] + blank
                for level in range(scores.shape[3]):
                    needed = scratch[NEEDED, level]
                    value = top_score if needed == 0 else 0.0
                    if 0 < needed <= found:
                        value = score[order[scratch[FOUND_AT, needed - 1]]]
                    scores[label, size, threshold, level] = value if total else np.nan
                under = blank
                for step in range(found if wants_area else 0):
                    under += ((step + 1) / total - step / total) * envelope[step]
                area_under[label, size, threshold] = under
