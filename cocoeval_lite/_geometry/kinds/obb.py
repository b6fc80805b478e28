"""Oriented boxes, and any other quadrilaterals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Floats3D, Ragged, offsets_of
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._geometry.boxes import Boxes, overlap_ratio, prefilter
from cocoeval_lite._geometry.clipping import (
    MAX_CORNERS,
    clip_quadrilaterals,
    measure_quadrilaterals,
    turn_boxes,
)
from cocoeval_lite._geometry.outlines import ABSENT, Outlines
from cocoeval_lite._geometry.rings import (
    Rings,
    is_raster,
    report_out_of_range,
    rows_out_of_range,
    with_rectangles,
)
from cocoeval_lite._geometry.shapes import BuiltShapes, Pairs, RawShapes

if TYPE_CHECKING:
    from cocoeval_lite._geometry.kinds.polygon import Polygons

UPRIGHT, CENTRED, CORNERS, CLOSED = 4, 5, 8, 10  # How many numbers each form has.
FULL_TURN = 2 * math.pi + 0.01  # With room for an angle that was rounded up.


@dataclass(frozen=True, eq=False)
class Quadrilaterals:
    confined: ClassVar[bool] = True

    corners: Floats3D  # [row, corner, x or y]. A convex one goes clockwise on the screen.
    surface: Floats
    convex: Flags
    bounds: Boxes

    @classmethod
    def concatenate(cls, pieces: Sequence[Quadrilaterals]) -> Quadrilaterals:
        return cls(
            np.concatenate([piece.corners for piece in pieces]),
            np.concatenate([piece.surface for piece in pieces]),
            np.concatenate([piece.convex for piece in pieces]),
            Boxes.concatenate([piece.bounds for piece in pieces]),
        )

    def areas(self) -> Floats:
        return self.surface

    def take(self, rows: Array) -> Quadrilaterals:
        return Quadrilaterals(
            self.corners[rows], self.surface[rows], self.convex[rows], self.bounds.take(rows)
        )

    def overlaps(self, objects: Quadrilaterals, pairs: Pairs) -> Floats:
        if pairs.rule.formula:
            return pairs.rule.formula(self, objects, pairs)
        rows, object_rows = pairs.predictions, pairs.objects
        predicted, labelled = self.surface[rows], objects.surface[object_rows]
        chosen, shared = prefilter(self, objects, pairs), np.zeros(len(rows))
        areas, scratch = np.empty(len(chosen)), np.empty((2, MAX_CORNERS, 2))
        sides = self.corners, rows[chosen], objects.corners, object_rows[chosen]
        clip_quadrilaterals(*sides, scratch, areas)
        shared[chosen] = areas
        shared = np.minimum(shared, np.minimum(predicted, labelled))
        overlaps = overlap_ratio(shared, predicted, labelled, pairs)
        if len(hard := chosen[~(self.convex[rows[chosen]] & objects.convex[object_rows[chosen]])]):
            each = np.arange(len(hard), dtype=np.int32)
            few = pairs._replace(predictions=each, objects=each, crowd=pairs.crowd[hard])
            others = _as_polygons(objects.corners[object_rows[hard]])[0]
            overlaps[hard] = _as_polygons(self.corners[rows[hard]])[0].overlaps(others, few)
        return overlaps

    def outline(self, row: int) -> list[Floats2D]:
        return [self.corners[row]]

    def coco_members(self, row: int) -> dict[str, Any]:
        return {"segmentation": [self.corners[row].ravel().tolist()]}


def _as_polygons(corners: Floats3D) -> tuple[Polygons, Flags]:
    """Also which of them cross themselves."""
    from cocoeval_lite._geometry.kinds.polygon import Polygons
    from cocoeval_lite._geometry.regions import regions_of_rings

    each = np.arange(len(corners) + 1)
    regions, tangled = regions_of_rings(Rings(Ragged(corners.ravel(), CORNERS * each), each))
    return Polygons.of(regions), tangled


def _rows_of(numbers: Ragged, chosen: Flags, length: int) -> Floats2D:
    """The chosen rows, which all have that length."""
    if chosen.all():
        return numbers.values.reshape(-1, length)
    return numbers.values.take(numbers.offsets[:-1][chosen, None] + np.arange(length))


def _corners_of(centred: Floats2D) -> Floats2D:
    corners = np.empty((len(centred), CORNERS))
    with np.errstate(invalid="ignore"):  # What is not finite is reported later.
        turn_boxes(centred, np.cos(centred[:, 4]), np.sin(centred[:, 4]), corners)
    return corners


def as_corners(outlines: Outlines) -> Outlines:
    """The outlines with each sound (cx, cy, w, h, angle) as four points, which can be moved."""
    numbers = outlines.numbers
    centred = (numbers.lengths == CENTRED) & ~is_raster(outlines)
    given = _rows_of(numbers, centred, CENTRED)
    sound = (given[:, 2:4] >= 0).all(axis=1)
    centred[centred] = sound
    corners = Ragged(_corners_of(given[sound]).ravel(), offsets_of(CORNERS * centred))
    return Outlines.flat(corners).filled_from(outlines)


def build(raw: RawShapes) -> BuiltShapes:
    faults = raw.faults
    outlines, warnings = with_rectangles(raw, "oriented box")
    numbers, lengths = outlines.numbers, outlines.numbers.lengths
    # Several parts may be points, but not several polygons.
    several = np.diff(outlines.first_part) > 1
    several[several] = 2 * np.diff(outlines.first_part)[several] != lengths[several]
    single = ~several & ~is_raster(outlines)
    centred, cornered, closed = (single & (lengths == n) for n in (CENTRED, CORNERS, CLOSED))

    corners = np.zeros((len(lengths), CORNERS))
    corners[cornered] = _rows_of(numbers, cornered, CORNERS)
    ring = _rows_of(numbers, closed, CLOSED)
    corners[closed] = ring[:, :CORNERS]
    closed[closed] = (ring[:, :2] == ring[:, CORNERS:]).all(axis=1)
    given = _rows_of(numbers, centred, CENTRED)
    if centred.all():
        corners = _corners_of(given)
    elif centred.any():
        corners[centred] = _corners_of(given)
    faults.add(
        single & (lengths == UPRIGHT),
        "four numbers are an upright box, with no angle",
        "Give four corners or cx, cy, width, height and angle, or score with --iou-type bbox",
    )
    faults.add(
        ~(centred | cornered | closed) & (outlines.kinds != ABSENT),
        "the shape is neither four corners nor cx, cy, width, height and angle",
        "Score other outlines with --iou-type polygon",
    )
    inverted = np.flatnonzero(centred)[(given[:, 2] < 0) | (given[:, 3] < 0)]
    faults.add(inverted, "the oriented box has a negative width or height", "Fix the box")
    wild = rows_out_of_range(Ragged(corners.ravel(), CORNERS * np.arange(len(corners) + 1)))
    report_out_of_range(faults, wild)
    corners[wild] = 0

    points, extents = corners.reshape(-1, 4, 2), np.empty((len(corners), 4))
    surface, convex = np.empty(len(points)), np.empty(len(points), bool)
    measure_quadrilaterals(points, surface, convex, extents)
    if len(rows := np.flatnonzero(~convex)):
        polygons, tangled = _as_polygons(points[rows])
        surface[rows] = polygons.surface
        warnings += _about_crossings(rows[tangled], raw)
    angles = np.abs(given[:, 4])
    warnings += _about_angles(
        np.flatnonzero(centred)[(angles > FULL_TURN) & (angles < np.inf)], raw
    )
    shapes = Quadrilaterals(points, surface, convex, Boxes(extents, corners=True))
    return BuiltShapes(shapes, surface, warnings)


def _about_crossings(rows: Array, raw: RawShapes) -> list[InputWarning]:
    if len(rows) == 0:
        return []
    message = (
        f"The edges cross in {counted(len(rows), 'quadrilateral')}, such as "
        f"{raw.faults.locate(int(rows[0]))}. Each is scored as the two triangles that it "
        "encloses. List the corners in order around the box."
    )
    return [InputWarning("crossed-quadrilaterals", message, len(rows))]


def _about_angles(rows: Array, raw: RawShapes) -> list[InputWarning]:
    if len(rows) == 0:
        return []
    message = (
        f"The angle is more than a full turn in {counted(len(rows), 'oriented box')}, such as "
        f"{raw.faults.locate(int(rows[0]))}. Angles are read as radians: convert any degrees."
    )
    return [InputWarning("angles-in-degrees", message, len(rows))]
