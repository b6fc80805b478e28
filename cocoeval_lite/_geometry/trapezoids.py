"""The area that two regions share, as a signed sum of what lies between their edges and an axis.

It never asks which side of an edge a point is on, so rounding cannot move it by more than rounding.
"""

from __future__ import annotations

import numpy as np
import shapely

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, Ints, offsets_of
from cocoeval_lite._native import inline, kernel

LEFT, RIGHT, LEFT_Y, SLOPE, SIGN = range(5)
SHORTEST_SPAN = 1e-200  # An edge that is narrower has no area under it, and no finite slope.


def shared_areas(regions: Array, rows: Array, others: Array, other_rows: Array) -> Floats:
    """Of each pair of rows of two columns of valid regions."""
    areas = np.empty(len(rows))
    sum_trapezoids(*_edges(regions, rows), *_edges(others, other_rows), areas)
    return areas


def _edges(regions: Array, rows: Array) -> tuple[Floats2D, Ints, Ints]:
    """The edges of the regions in use, each region's from the left, and where each row's are."""
    used, places = np.unique(rows, return_inverse=True)
    parts, region = shapely.get_parts(shapely.orient_polygons(regions[used]), return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    x, y = points.T
    start = np.flatnonzero((ring[1:] == ring[:-1]) & (np.abs(np.diff(x)) > SHORTEST_SPAN))
    backwards = x[start + 1] < x[start]
    left, right, owner = start + backwards, start + ~backwards, region[part[ring[start]]]
    slope = (y[right] - y[left]) / (x[right] - x[left])
    edges = np.column_stack([x[left], x[right], y[left], slope, np.where(backwards, -1, 1)])
    offsets = offsets_of(np.bincount(owner, minlength=len(used)))
    return edges[np.lexsort((x[left], owner))], offsets, places.astype(np.int64)


@inline
def under_both(first: Floats, second: Floats, axis: float) -> float:
    """The signed area from the axis to the lower of two edges. The second starts in the first."""
    span = min(first[RIGHT], second[RIGHT]) - second[LEFT]
    start = first[LEFT_Y] - axis + first[SLOPE] * (second[LEFT] - first[LEFT])
    end = start + first[SLOPE] * span
    other_start = second[LEFT_Y] - axis
    other_end = other_start + second[SLOPE] * span
    doubled = min(start, other_start) + min(end, other_end)
    gap, end_gap = start - other_start, end - other_end
    if gap * end_gap < 0:  # They cross, at a peak above the line that joins their lower ends.
        doubled += abs(gap * end_gap / (gap - end_gap))
    return float(first[SIGN] * second[SIGN] * span * doubled / 2)


@kernel
def sum_trapezoids(
    edges: Floats2D,
    offsets: Ints,
    regions: Ints,
    other_edges: Floats2D,
    other_offsets: Ints,
    other_regions: Ints,
    areas: Floats,
) -> None:
    """Find the area that each pair shares, in a sweep from the left over both regions' edges."""
    for pair in range(len(areas)):
        leading = edges[offsets[regions[pair]] : offsets[regions[pair] + 1]]
        region = other_regions[pair]
        trailing = other_edges[other_offsets[region] : other_offsets[region + 1]]
        axis = (
            leading[0, LEFT_Y] if len(leading) else 0.0
        )  # Any will do, and a near one rounds least.
        area = 0.0
        while len(leading) and len(trailing):
            if trailing[0, LEFT] < leading[0, LEFT]:
                leading, trailing = trailing, leading
            at = 0
            while at < len(trailing) and trailing[at, LEFT] < leading[0, RIGHT]:
                area += under_both(leading[0], trailing[at], axis)
                at += 1
            leading = leading[1:]
        areas[pair] = area
