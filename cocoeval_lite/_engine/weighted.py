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
FOUND, EXCUSED, BEST, STATE_ROWS = range(4)


@kernel
def add_weights(image: Indexes, offsets: Ints, weights: Bytes, totals: Floats2D) -> None:
    for group in range(len(totals)):
        total = totals[group]
        for at in range(offsets[group], offsets[group + 1]):
            weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
            for draw in range(DRAWS):
                total[draw] += weight[draw]


@inline
def tally_lanes(lanes: int, row: int, weight: Bytes, sign: float, state: Floats3D) -> None:
    while lanes:
        total = state[trailing_zeros(lanes), row]
        for draw in range(DRAWS):
            total[draw] += sign * weight[draw]
        lanes &= lanes - 1


@inline
def tally(hit: int, excused: int, weight: Bytes, sign: int, seen: Indexes, state: Floats3D) -> None:
    """Count one prediction, or with a sign of -1 take it back."""
    for draw in range(DRAWS):
        seen[draw] += sign * weight[draw]
    tally_lanes(hit, FOUND, weight, sign, state)
    tally_lanes(excused, EXCUSED, weight, sign, state)


@inline
def share_reached(recall: float, levels: int) -> float:
    """The share of evenly spaced recall levels that a recall reaches. With none, the recall."""
    nearest = np.rint(recall * (levels - 1))
    reached = nearest + (1.0 if nearest * (1 / (levels - 1)) <= recall else 0.0)
    return float(reached * (1 / levels)) if levels else recall


@inline
def note_peaks(
    lanes: int, seen: Indexes, state: Floats3D, positives: Floats, levels: int, sums: Floats
) -> None:
    while lanes:
        lane = state[trailing_zeros(lanes)]
        found, excused, best = lane[FOUND], lane[EXCUSED], lane[BEST]
        for draw in range(DRAWS):
            precision = max(found[draw] / max(seen[draw] - excused[draw], 1.0), best[draw])
            recall = found[draw] / max(positives[draw], 1.0)
            sums[draw] += (precision - best[draw]) * share_reached(recall, levels)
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


@kernel
def trace_draws(
    offsets: Ints,
    image: Indexes,
    hit: Ints,
    excused: Ints,
    tied: Flags,
    weights: Bytes,
    positives: Floats2D,
    of_recall: bool,
    levels: int,
    seen: Indexes,
    ones: Bytes,
    state: Floats3D,
    sums: Floats,
) -> None:
    """Add the AP, or the recall, of each class in each lane to `sums`."""
    for label in range(len(offsets) - 1):
        first = stop = offsets[label]
        used = has_objects = 0
        for draw in range(DRAWS):
            has_objects |= positives[label, draw] > 0
        if not has_objects:
            continue
        for at in range(first, offsets[label + 1]):
            used |= hit[at] | excused[at]
            if hit[at] or (at == stop and tied[at]):
                stop = at + 1
        for draw in range(DRAWS):
            seen[draw] = 0
        for lane in range(len(state)):
            for draw in range(DRAWS * (used >> lane & 1)):
                state[lane, FOUND, draw] = state[lane, EXCUSED, draw] = state[lane, BEST, draw] = 0
        for at in range(first, stop):
            weight = weights[image[at] * DRAWS : (image[at] + 1) * DRAWS]
            tally(hit[at], excused[at], weight, 1, seen, state)

        if of_recall:
            for lane in range(len(state)):
                for draw in range(DRAWS * (used >> lane & 1)):
                    sums[draw] += state[lane, FOUND, draw] / max(positives[label, draw], 1.0)
            continue
        later = 0  # Precision cannot peak just before another true positive.
        while stop > first:
            start = stop - 1
            while start > first and tied[start]:
                start -= 1
            # Copies of an image tie as a, b, a, b and not a, a, b, b, so they go one at a time.
            weight = weights[image[start] * DRAWS : (image[start] + 1) * DRAWS]
            copy, alone = 0, start == stop - 1
            while copy == 0 if alone else mark_copy(weight, copy, ones):
                for at in range(stop - 1, start - 1, -1):
                    note_peaks(hit[at] & ~later, seen, state, positives[label], levels, sums)
                    tally(hit[at], excused[at], weight if alone else ones, -1, seen, state)
                    later = hit[at]
                copy += 1
            stop = start
