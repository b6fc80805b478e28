"""Regions of the plane as shapely geometries, made from rings or from masks."""

from __future__ import annotations

from typing import Any

import numpy as np
import shapely

from cocoeval_lite._base.arrays import Array, Bytes, Flags, Floats2D, Floats3D, Ints2D
from cocoeval_lite._geometry.rings import Rings
from cocoeval_lite._geometry.rle import decode_mask


def regions_of_rings(rings: Rings) -> tuple[Array, Flags]:
    """Each record's parts united, and whether any of them crosses or touches itself."""
    counts = np.diff(rings.first_part)
    regions = np.full(len(counts), shapely.Polygon(), object)
    tangled = np.zeros(len(counts), bool)
    if len(rings.parts.values) == 0:
        return regions, tangled
    points = rings.parts.lengths // 2
    indices = np.repeat(np.arange(len(points)), points)
    parts = shapely.polygons(
        shapely.linearrings(rings.parts.values.reshape(-1, 2), indices=indices)
    )
    invalid = ~shapely.is_valid(parts)
    parts[invalid] = _surfaces(shapely.make_valid(parts[invalid]))
    tangled[np.repeat(np.arange(len(counts)), counts)[invalid]] = True
    regions[counts == 1] = parts[rings.first_part[:-1][counts == 1]]
    for row in np.flatnonzero(counts > 1).tolist():
        regions[row] = shapely.union_all(parts[rings.first_part[row] : rings.first_part[row + 1]])
    return regions, tangled


def _surfaces(geometries: Array) -> Array:
    """Without the lines and points that fixing it leaves where a ring has no width."""
    members, owners = shapely.get_parts(geometries, return_index=True)
    pieces, member = shapely.get_parts(members, return_index=True)
    solid = shapely.get_dimensions(pieces) == 2
    surfaces = np.full(len(geometries), shapely.Polygon(), object)
    if solid.any():
        shapely.multipolygons(pieces[solid], indices=owners[member][solid], out=surfaces)
    return surfaces


def region_of_mask(rle: Bytes, height: int) -> Any:
    """Just the squares of a sound mask's pixels."""
    starts, ends = np.empty((2, len(rle) + 1), np.int64)
    count = decode_mask(rle, starts, ends)
    left, top = np.divmod(starts[:count], height)
    right, bottom = np.divmod(ends[:count], height)
    # A run is the rest of its first column, some whole columns, and the start of its last.
    wraps, zero = right > left, np.zeros_like(left)
    boxes = np.hstack(
        [
            [left, top, left + 1, np.where(wraps, height, bottom)],
            [left + 1, zero, right, zero + height],
            [right, zero, right + 1, bottom * wraps],
        ]
    )
    boxes = boxes[:, (boxes[2] > boxes[0]) & (boxes[3] > boxes[1])]
    if boxes.size == 0:
        return shapely.Polygon()
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(_border(boxes))))
    x, y = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(np.int64).T
    pixel = x * height + y
    begun, ended = (np.searchsorted(side[:count], pixel, "right") for side in (starts, ends))
    return shapely.multipolygons(faces[begun > ended])


def _border(boxes: Ints2D) -> Floats3D:
    """The straight pieces around boxes that do not overlap, far sooner than by uniting them."""
    x, y = boxes[[0, 2, 2, 0]].ravel(), boxes[[1, 3, 1, 3]].ravel()
    order = np.lexsort((y, x))
    points = np.column_stack([x, y])[order]
    first = np.flatnonzero(np.diff(points, axis=0, prepend=-1).any(axis=1))
    # Corners cancel where the border runs straight or not at all, and double where it meets itself.
    turns = np.add.reduceat(np.where(order < len(order) // 2, 1, -1), first)
    by_column = np.repeat(points[first], np.abs(turns), axis=0)
    by_row = by_column[np.lexsort(by_column.T)]
    return np.concatenate([by_column, by_row], dtype=np.float64).reshape(-1, 2, 2)


def paths_of(region: Any) -> list[Floats2D]:
    """Every outer edge and every hole, without the point that closes it."""
    rings = shapely.get_rings(shapely.get_parts(region))
    return [shapely.get_coordinates(ring)[:-1] for ring in rings]
