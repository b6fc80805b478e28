"""Kernels that trace the curves of DRAWS weighted draws side by side, in vector registers.

A class is counted from its best score down to its last true positive, and then uncounted on the
way back up, so that the best precision from each point on is always at hand. Each rise in that
precision holds for every recall level reached so far.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Floats3D, Indexes, Ints
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import trailing_zeros

DRAWS = 128
# A lane's weight of true positives, its weight of ignored predictions, and its best precision.
FOUND, IGNORED, BEST, STATE_ROWS = range(4)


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
def tally_lanes(lanes: int, row: int, weight: Bytes, sign: float, state: Floats3D) -> None:
    """Add a weight to one row of the state of some lanes."""
    while lanes:
        total = state[trailing_zeros(lanes), row]
        for draw in range(DRAWS):
            total[draw] += sign * weight[draw]
        lanes &= lanes - 1


@inline
def tally(hit: int, ignored: int, weight: Bytes, sign: int, seen: Indexes, state: Floats3D) -> None:
    """Count one prediction, or with a sign of -1 take it back."""
    for draw in range(DRAWS):
        seen[draw] += sign * weight[draw]
    tally_lanes(hit, FOUND, weight, sign, state)
    tally_lanes(ignored, IGNORED, weight, sign, state)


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
    seen: Indexes,
    state: Floats3D,
    positives: Floats,
    levels: int,
    trapezoids: bool,
    sums: Floats,
) -> None:
    """Where precision is now the best so far, add the rise for the recall that is reached."""
    while lanes:
        lane = state[trailing_zeros(lanes)]
        found, ignored, best = lane[FOUND], lane[IGNORED], lane[BEST]
        for draw in range(DRAWS):
            precision = max(found[draw] / max(seen[draw] - ignored[draw], 1.0), best[draw])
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
def clear_state(lanes: int, seen: Indexes, state: Floats3D) -> None:
    for draw in range(DRAWS):
        seen[draw] = 0
    while lanes:
        lane = state[trailing_zeros(lanes)]
        for draw in range(DRAWS):
            lane[FOUND, draw] = lane[IGNORED, draw] = lane[BEST, draw] = 0
        lanes &= lanes - 1


@inline
def add_recalls(lanes: int, state: Floats3D, positives: Floats, sums: Floats) -> None:
    while lanes:
        found = state[trailing_zeros(lanes), FOUND]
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
    seen: Indexes,
    ones: Bytes,
    state: Floats3D,
    totals: Floats2D,
) -> None:
    """Add the AP, or the recall, of each of `classes` in each lane to `totals`.

    That is [class, draw], or has one row for all classes together.
    `offsets` to `tied` are the columns of `resampling._Table`, and `positives` is [class, draw].
    AP is over so many even recall `levels`, or with none, the area under the curve.

    The rest is scratch space, by draw: `seen` is the weight of the predictions counted so far,
    `state` is [lane, FOUND or IGNORED or BEST, draw], and `ones` marks one copy of an image.
    """
    for label in classes:
        objects, sums = positives[label], totals[min(label, len(totals) - 1)]
        first = stop = offsets[label]
        used = 0
        for at in range(first, offsets[label + 1]):  # Stop after the last hit, and its ties.
            used |= hit[at] | ignored[at]
            if hit[at] or (at == stop and tied[at]):
                stop = at + 1
        clear_state(used, seen, state)
        for at in range(first, stop):
            weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
            tally(hit[at], ignored[at], weight, 1, seen, state)
        if of_recall:
            add_recalls(used, state, objects, sums)
            continue

        next_hit = 0  # Precision cannot peak just before another true positive.
        while stop > first:
            start = stop - 1
            while start > first and tied[start]:
                start -= 1
            weight = weights[image[start] * DRAWS : (image[start] + 1) * DRAWS]
            if start == stop - 1:
                note_peaks(hit[start] & ~next_hit, seen, state, objects, levels, trapezoids, sums)
                tally(hit[start], ignored[start], weight, -1, seen, state)
                next_hit = hit[start]
            else:  # Copies of an image tie as a, b, a, b and not a, a, b, b: take one at a time.
                copy = 0
                while mark_copy(weight, copy, ones):
                    for at in range(stop - 1, start - 1, -1):
                        note_peaks(
                            hit[at] & ~next_hit, seen, state, objects, levels, trapezoids, sums
                        )
                        tally(hit[at], ignored[at], ones, -1, seen, state)
                        next_hit = hit[at]
                    copy += 1
            stop = start
