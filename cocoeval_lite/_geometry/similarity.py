"""The kernels of object keypoint similarity, with pycocotools' order of operations."""

from __future__ import annotations

import math

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Floats3D, Indexes, Ints
from cocoeval_lite._geometry.shapes import MAX_COORDINATE
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import prefetch

X, Y, VISIBILITY = range(3)
AREA_GUARD = math.ulp(1.0)
LOOK_AHEAD, PAIRS_AHEAD = 32, 4  # Predictions come in order of score, from all over memory.
LINE_NUMBERS = 8  # In one line of the processor's cache.


@kernel
def measure_skeletons(points: Floats3D, visible_only: bool, extents: Floats2D, used: Ints) -> None:
    """Find the corners around the points that count, and their number, or -1 if one is wild."""
    for row in range(len(points)):
        left = top = np.inf
        right = bottom = -np.inf
        count, sound = 0, True
        for point in range(points.shape[1]):
            if points[row, point, VISIBILITY] > 0 or not visible_only:
                x, y = points[row, point, X], points[row, point, Y]
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
                sound &= (abs(x) < MAX_COORDINATE) & (abs(y) < MAX_COORDINATE)
                count += 1
        if count == 0 or not sound:
            left = top = right = bottom = 0.0
        extents[row, 0], extents[row, 1] = left, top
        extents[row, 2], extents[row, 3] = right, bottom
        used[row] = count if sound else -1


@inline
def squared_gap(left: float, top: float, right: float, bottom: float, zone: Floats) -> float:
    across = max(0.0, zone[0] - right) + max(0.0, left - zone[2])
    down = max(0.0, zone[1] - bottom) + max(0.0, top - zone[3])
    return float(across * across + down * down)


@kernel
def list_close_pairs(
    extents: Floats2D,
    rows: Indexes,
    zones: Floats2D,
    scales: Floats,
    target_rows: Indexes,
    variances: Floats,
    reach: float,
    close: Ints,
) -> int:
    """List and count the pairs whose extents are so close that an exponent may be within reach."""
    widest = 0.0
    for point in range(len(variances)):
        widest = max(widest, variances[point])
    count = 0
    for pair in range(len(rows)):  # Written for every pair, and kept for a close one.
        prefetch(extents, rows[min(pair + LOOK_AHEAD, len(rows) - 1)])
        extent, target = extents[rows[pair]], target_rows[pair]
        gap = squared_gap(extent[0], extent[1], extent[2], extent[3], zones[target])
        close[count] = pair
        count += not gap > 2 * (scales[target] + AREA_GUARD) * reach * widest
    return count


@kernel
def list_exponents(
    points: Floats,
    rows: Indexes,
    targets: Floats2D,
    zones: Floats2D,
    unlabelled: Flags,
    scales: Floats,
    target_rows: Indexes,
    variances: Floats,
    reach: float,
    exponents: Floats2D,
    used: Ints,
) -> None:
    """For each pair, list the exponent of each keypoint that counts, and say how many do.

    None are listed for a pair whose exponents are all beyond the reach. `points` has the skeletons
    one after another, and `targets` one in each row.
    """
    width = 3 * len(variances)
    for pair in range(len(rows)):
        coming = min(pair + PAIRS_AHEAD, len(rows) - 1)
        for number in range(0, width + LINE_NUMBERS - 1, LINE_NUMBERS):
            prefetch(points, rows[coming] * width + number)
            prefetch(targets[target_rows[coming]], number)
        target, listed = target_rows[pair], exponents[pair]
        predicted, labelled, zone = points[rows[pair] * width :], targets[target], zones[target]
        anywhere, scale = unlabelled[target], scales[target] + AREA_GUARD
        for point in range(len(variances)):
            x, y = predicted[3 * point + X], predicted[3 * point + Y]
            across, down = x - labelled[3 * point + X], y - labelled[3 * point + Y]
            distance = squared_gap(x, y, x, y, zone) if anywhere else across * across + down * down
            listed[point] = -(distance / variances[point] / scale / 2)
        near, count = False, 0
        for point in range(len(variances)):  # Written for every point, and kept if it counts.
            counts = anywhere | (labelled[3 * point + VISIBILITY] > 0)
            near |= counts & (listed[point] >= -reach)
            listed[count] = listed[point]
            count += counts
        used[pair] = count * near
