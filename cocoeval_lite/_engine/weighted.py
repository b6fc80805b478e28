"""Kernels that trace the curves of DRAWS weighted draws side by side, in vector registers.

A class is counted from its best score down to its last true positive, and then uncounted on the
way back up, so that the best precision from each point on is always at hand. Each rise in that
precision holds for every recall level reached so far.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Indexes, Indexes2D, Ints
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import trailing_zeros

DRAWS = 128
# The rows of counts: the weight of all predictions so far, and then of each lane's true positives
# and of each lane's ignored predictions.
SEEN, FOUND, IGNORED, COUNT_ROWS = 0, 1, 1 + WORD_LANES, 1 + 2 * WORD_LANES


@kernel
def add_weights(image: Indexes, offsets: Ints, weights: Bytes, totals: Floats2D) -> None:
    """Add up the weights of each group's images, in `totals`, which is [group, draw]."""
    for group in range(len(totals)):
        total = totals[group]
        for at in range(offsets[group], offsets[group + 1]):
            weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
            for draw in range(DRAWS):
                total[draw] += weight[draw]


@inline
def tally_row(weight: Bytes, sign: int, total: Indexes) -> None:
    if sign > 0:
        for draw in range(DRAWS):
            total[draw] += weight[draw]
    else:
        for draw in range(DRAWS):
            total[draw] -= weight[draw]


@inline
def tally(hit: int, ignored: int, weight: Bytes, sign: int, counts: Indexes2D) -> None:
    """Count one prediction, or with a sign of -1 take it back."""
    tally_row(weight, sign, counts[SEEN])
    while hit:
        tally_row(weight, sign, counts[FOUND + trailing_zeros(hit)])
        hit &= hit - 1
    while ignored:
        tally_row(weight, sign, counts[IGNORED + trailing_zeros(ignored)])
        ignored &= ignored - 1


@inline
def share_reached(recall: float, levels: int, trapezoids: bool) -> float:
    """The share of evenly spaced recall levels that a recall reaches. With none, the recall.

    For trapezoids, it must pass a level, and the first counts half.
    """
    nearest = np.rint(recall * (levels - 1))
    if trapezoids:
        passed = nearest + (1.0 if nearest * (1 / (levels - 1)) < recall else 0.0)
        return float(max(passed - 0.5, 0.0) * (1 / (levels - 1)))
    reached = nearest + (1.0 if nearest * (1 / (levels - 1)) <= recall else 0.0)
    return float(reached * (1 / levels)) if levels else recall


@inline
def note_peaks(
    lanes: int,
    counts: Indexes2D,
    peaks: Floats2D,
    positives: Floats,
    levels: int,
    trapezoids: bool,
    sums: Floats,
) -> None:
    """Where precision is now the best so far, add the rise for the recall that is reached."""
    while lanes:
        lane = trailing_zeros(lanes)
        seen, found, ignored = counts[SEEN], counts[FOUND + lane], counts[IGNORED + lane]
        best = peaks[lane]
        for draw in range(DRAWS):
            kept = float(np.int32(seen[draw] - ignored[draw]))  # 64 bits would not vectorise.
            precision = max(found[draw] / max(kept, 1.0), best[draw])
            recall = found[draw] / max(positives[draw], 1.0)
            sums[draw] += (precision - best[draw]) * share_reached(recall, levels, trapezoids)
            best[draw] = precision
        lanes &= lanes - 1


@inline
def mark_copy(weight: Bytes, copy: int, ones: Bytes) -> bool:
    """Mark the draws that hold this copy of an image, from 0, and say if any does."""
    marked = 0
    for draw in range(DRAWS):
        ones[draw] = weight[draw] > copy
        marked |= ones[draw]
    return marked != 0


@inline
def clear_state(lanes: int, counts: Indexes2D, peaks: Floats2D) -> None:
    for draw in range(DRAWS):
        counts[SEEN, draw] = 0
    while lanes:
        lane = trailing_zeros(lanes)
        for draw in range(DRAWS):
            counts[FOUND + lane, draw] = counts[IGNORED + lane, draw] = peaks[lane, draw] = 0
        lanes &= lanes - 1


@inline
def add_recalls(lanes: int, counts: Indexes2D, positives: Floats, sums: Floats) -> None:
    while lanes:
        found = counts[FOUND + trailing_zeros(lanes)]
        for draw in range(DRAWS):
            sums[draw] += found[draw] / max(positives[draw], 1.0)
        lanes &= lanes - 1


@kernel
def trace_draws(
    classes: Ints,
    offsets: Ints,
    image: Indexes,
    hit: Ints,
    ignored: Ints,
    tied: Flags,
    weights: Bytes,
    positives: Floats2D,
    of_recall: bool,
    levels: int,
    trapezoids: bool,
    counts: Indexes2D,
    peaks: Floats2D,
    ones: Bytes,
    totals: Floats2D,
) -> None:
    """Add the AP, or the recall, of each of `classes` in each lane to `totals`.

    That is [class, draw], or has one row for all classes together.
    `offsets` to `tied` are the columns of `resampling._Table`, and `positives` is [class, draw].
    AP is over so many even recall `levels`, or with none, the area under the curve.

    The rest is scratch space, by draw: `counts` has COUNT_ROWS, `peaks` has each lane's best
    precision, and `ones` marks one copy of an image.
    """
    for label in classes:
        objects, sums = positives[label], totals[min(label, len(totals) - 1)]
        first = stop = offsets[label]
        used = 0
        for at in range(first, offsets[label + 1]):  # Stop after the last hit, and its ties.
            used |= hit[at] | ignored[at]
            if hit[at] or (at == stop and tied[at]):
                stop = at + 1
        clear_state(used, counts, peaks)
        for at in range(first, stop):
            weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
            tally(hit[at], ignored[at], weight, 1, counts)
        if of_recall:
            add_recalls(used, counts, objects, sums)
            continue

        next_hit = 0  # Precision cannot peak just before another true positive.
        while stop > first:
            start = stop - 1
            while start > first and tied[start]:
                start -= 1
            weight = weights[image[start] * DRAWS : (image[start] + 1) * DRAWS]
            if start == stop - 1:
                note_peaks(hit[start] & ~next_hit, counts, peaks, objects, levels, trapezoids, sums)
                tally(hit[start], ignored[start], weight, -1, counts)
                next_hit = hit[start]
            else:  # Copies of an image tie as a, b, a, b and not a, a, b, b: take one at a time.
                copy = 0
                while mark_copy(weight, copy, ones):
                    for at in range(stop - 1, start - 1, -1):
                        note_peaks(
                            hit[at] & ~next_hit, counts, peaks, objects, levels, trapezoids, sums
                        )
                        tally(hit[at], ignored[at], ones, -1, counts)
                        next_hit = hit[at]
                    copy += 1
            stop = start
