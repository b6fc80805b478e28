"""The kernels of object keypoint similarity, with pycocotools' order of operations."""

from __future__ import annotations

import math

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Floats3D, Indexes, Ints
from cocoeval_lite._geometry.shapes import MAX_COORDINATE
from cocoeval_lite._native import inline, kernel

X, Y, VISIBILITY = range(3)
AREA_GUARD = math.ulp(1.0)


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


@inline
def squared_distance(point: Floats, target: Floats, zone: Floats, unlabelled: bool) -> float:
    if unlabelled:
        return squared_gap(point[X], point[Y], point[X], point[Y], zone)
    across, down = point[X] - target[X], point[Y] - target[Y]
    return float(across * across + down * down)


@kernel
def list_exponents(
    points: Floats3D,
    extents: Floats2D,
    rows: Indexes,
    targets: Floats3D,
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

    None are listed for a pair whose exponents are all beyond the reach.
    """
    widest = 0.0
    for point in range(len(variances)):
        widest = max(widest, variances[point])
    for pair in range(len(rows)):
        extent, target = extents[rows[pair]], target_rows[pair]
        zone, anywhere, scale = zones[target], unlabelled[target], scales[target] + AREA_GUARD
        limit = 2 * scale * reach
        used[pair] = 0
        if squared_gap(extent[0], extent[1], extent[2], extent[3], zone) > limit * widest:
            continue
        predicted, labelled = points[rows[pair]], targets[target]
        near, count = False, 0
        for point in range(len(variances)):
            distance = squared_distance(predicted[point], labelled[point], zone, anywhere)
            counts = anywhere | (labelled[point, VISIBILITY] > 0)
            near |= counts & (distance <= limit * variances[point])
        if not near:
            continue
        for point in range(len(variances)):
            distance = squared_distance(predicted[point], labelled[point], zone, anywhere)
            exponents[pair, count] = -(distance / variances[point] / scale / 2)
            count += anywhere | (labelled[point, VISIBILITY] > 0)
        used[pair] = count
