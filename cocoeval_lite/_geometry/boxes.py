"""Upright boxes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Indexes, Ints, Ragged
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._geometry.shapes import (
    MAX_COORDINATE,
    ROUNDING,
    Pairs,
    Shapes,
)
from cocoeval_lite._native import inline, kernel

BOX_FORMATS = ("xywh", "xyxy", "cxcywh", "yxyx")
LEFT, TOP, RIGHT, BOTTOM, AREA = range(5)


class Boxes:
    """Rows of x, y, width, height, or of two corners.

    Each stays as it came: x + (x2 - x) need not be x2 in floating point, and each reference
    computes from its own form.
    """

    confined: ClassVar[bool] = True

    def __init__(self, values: Floats2D, corners: bool = False) -> None:
        self.values = np.ascontiguousarray(values, np.float64)
        self.corners = corners

    @staticmethod
    def from_format(values: Floats2D, box_format: str) -> Boxes:
        if box_format == "cxcywh":
            boxes = Boxes(values.copy())
            for axis in range(2):  # numpy is slow on rows of two.
                boxes.values[:, axis] = values[:, axis] - values[:, axis + 2] / 2
            return boxes
        if box_format == "yxyx":
            return Boxes(values[:, [1, 0, 3, 2]], corners=True)
        return Boxes(values, corners=box_format == "xyxy")

    @staticmethod
    def around(points: Ragged) -> Boxes:
        """The bounds of each row of x, y, x, y, ..., or zeros for an empty row."""
        corners = np.zeros((len(points.offsets) - 1, 4))
        filled = points.lengths > 0
        if filled.any():
            xy, starts = points.values.reshape(-1, 2), points.offsets[:-1][filled] // 2
            corners[filled, :2] = np.minimum.reduceat(xy, starts)
            corners[filled, 2:] = np.maximum.reduceat(xy, starts)
        return Boxes(corners, corners=True)

    @classmethod
    def concatenate(cls, pieces: Sequence[Boxes]) -> Boxes:
        if all(piece.corners for piece in pieces):
            return cls(np.concatenate([piece.values for piece in pieces]), corners=True)
        return cls(np.concatenate([piece.xywh() for piece in pieces]))

    @property
    def bounds(self) -> Boxes:
        return self

    def xywh(self) -> Floats2D:
        start, rest = self.values[:, :2], self.values[:, 2:]
        return np.hstack([start, rest - start]) if self.corners else self.values

    def xyxy(self) -> Floats2D:
        start, rest = self.values[:, :2], self.values[:, 2:]
        return self.values if self.corners else np.hstack([start, start + rest])

    def areas(self) -> Floats:
        left, top, third, fourth = self.values.T
        areas: Floats = (third - left) * (fourth - top) if self.corners else third * fourth
        return areas

    def take(self, rows: Array | slice) -> Boxes:
        return Boxes(self.values[rows], self.corners)

    def replaced(self, chosen: Flags, others: Boxes) -> Boxes:
        """These boxes, with the others' in the chosen rows."""
        if chosen.all() or not chosen.any():
            return others if chosen.any() else self
        values = others.xyxy() if self.corners else others.xywh()
        return Boxes(np.where(chosen[:, None], values, self.values), self.corners)

    def moved(self, scale: Floats2D, shift: Floats2D) -> Boxes:
        """Points times `scale` plus `shift`, each an x and a y for every box."""
        start, rest = self.values[:, :2] * scale + shift, self.values[:, 2:] * scale
        return Boxes(np.hstack([start, rest + shift if self.corners else rest]), self.corners)

    def edges(self, rows: Indexes, inclusive_pixels: bool) -> Floats2D:
        """LEFT, TOP, RIGHT, BOTTOM and AREA of some boxes, each in an array of its own."""
        edges = np.empty((5, len(rows)))
        gather_edges(self.values, self.corners, rows, inclusive_pixels, edges)
        return edges

    def shared_areas(self, objects: Boxes, pairs: Pairs) -> Floats:
        shared = np.empty(len(pairs.objects))
        sides = self.values, self.corners, pairs.predictions, objects.values, objects.corners
        intersect_boxes(*sides, pairs.objects, pairs.rule.inclusive_pixels, shared)
        return shared

    def overlaps(self, objects: Boxes, pairs: Pairs) -> Floats:
        if pairs.rule.formula:
            return pairs.rule.formula(self, objects, pairs)
        predicted = self.edges(pairs.predictions, pairs.rule.inclusive_pixels)[AREA]
        labelled = objects.edges(pairs.objects, pairs.rule.inclusive_pixels)[AREA]
        return overlap_ratio(self.shared_areas(objects, pairs), predicted, labelled, pairs)

    def outline(self, row: int) -> list[Floats2D]:
        return [self.take(np.array([row])).rectangles().row(0).reshape(4, 2)]

    def rectangles(self) -> Ragged:
        """Each box as a polygon of four points."""
        points = self.xyxy()[:, [0, 1, 0, 3, 2, 3, 2, 1]]
        return Ragged(points.ravel(), np.arange(len(points) + 1) * 8)

    def coco_members(self, row: int) -> dict[str, Any]:
        return {"bbox": self.take(np.array([row])).xywh()[0].tolist()}


def overlap_ratio(shared: Floats, predicted: Floats, labelled: Floats, pairs: Pairs) -> Floats:
    """Intersection over union, or for a crowd over the prediction, from the three areas."""
    whole = np.where(pairs.crowd, predicted, predicted + labelled - shared)
    ratio: Floats = np.divide(shared, whole, out=np.zeros(len(shared)), where=shared > 0)
    return ratio


def prefilter(predictions: Shapes, objects: Shapes, pairs: Pairs) -> Ints:
    """The pairs that may reach the floor, to judge by their areas and bounds alone."""
    predicted, labelled = predictions.areas()[pairs.predictions], objects.areas()[pairs.objects]
    most = np.minimum(
        np.minimum(predicted, labelled), predictions.bounds.shared_areas(objects.bounds, pairs)
    )
    best = overlap_ratio(most, predicted, labelled, pairs)
    return np.flatnonzero((best >= pairs.floor - ROUNDING) & (most > 0))


@inline
def box_edges(
    values: Floats2D, corners: bool, row: int, inclusive_pixels: bool
) -> tuple[float, float, float, float, float]:
    """Left, top, right, bottom and area, by the arithmetic of the protocol's reference."""
    left, top, third, fourth = values[row, 0], values[row, 1], values[row, 2], values[row, 3]
    width, height = (third - left, fourth - top) if corners else (third, fourth)
    if not inclusive_pixels:
        return left, top, left + width, top + height, width * height
    right, bottom = (third, fourth) if corners else (left + width, top + height)
    return left, top, right, bottom, (right - left + 1) * (bottom - top + 1)


@kernel
def gather_edges(
    values: Floats2D, corners: bool, rows: Indexes, inclusive_pixels: bool, edges: Floats2D
) -> None:
    """Fill in `edges`, which is [LEFT to AREA, place in `rows`]."""
    for at in range(len(rows)):
        left, top, right, bottom, area = box_edges(values, corners, rows[at], inclusive_pixels)
        edges[LEFT, at], edges[TOP, at], edges[RIGHT, at] = left, top, right
        edges[BOTTOM, at], edges[AREA, at] = bottom, area


@kernel
def intersect_boxes(
    values: Floats2D,
    corners: bool,
    rows: Indexes,
    others: Floats2D,
    other_corners: bool,
    other_rows: Indexes,
    inclusive_pixels: bool,
    shared: Floats,
) -> None:
    """Find the area that each pair of rows[i] and other_rows[i] shares."""
    for at in range(len(rows)):
        box = box_edges(values, corners, rows[at], inclusive_pixels)
        other = box_edges(others, other_corners, other_rows[at], inclusive_pixels)
        width = min(box[RIGHT], other[RIGHT]) - max(box[LEFT], other[LEFT]) + inclusive_pixels
        height = min(box[BOTTOM], other[BOTTOM]) - max(box[TOP], other[TOP]) + inclusive_pixels
        shared[at] = max(width, 0.0) * max(height, 0.0)


@kernel
def measure_boxes(values: Floats2D, corners: bool, areas: Floats) -> int:
    """Fill in the areas, NaN for any box that is not sound, and count those boxes."""
    unsound = 0
    for row in range(len(values)):
        left, top, width, height = values[row, 0], values[row, 1], values[row, 2], values[row, 3]
        if corners:
            width, height = width - left, height - top
        reach = abs(left) + abs(top) + width + height  # NaN if any of them is.
        sound = (width >= 0) & (height >= 0) & (reach < MAX_COORDINATE)
        areas[row] = width * height if sound else np.nan
        unsound += not sound
    return unsound


def checked_areas(boxes: Boxes, faults: Faults, *, required: bool) -> Floats:
    """The area of each box, or NaN where there is none. Corrupt boxes are reported."""
    areas = np.empty(len(boxes.values))
    if not measure_boxes(boxes.values, boxes.corners, areas):
        return areas
    rows: Ints = np.flatnonzero(np.isnan(areas))
    absent = np.isnan(boxes.values[rows]).all(axis=1)
    if required:
        faults.add(
            rows[absent],
            "the box is absent or NaN",
            "Give each record a bbox of four finite numbers",
        )
    rows = rows[~absent]
    values = boxes.values[rows]

    def box(row: int) -> str:
        return f"the box [{', '.join(f'{value:g}' for value in boxes.values[row])}]"

    inverted = (values[:, 2:] < (values[:, :2] if boxes.corners else 0)).any(axis=1)
    inverted &= np.isfinite(values).all(axis=1)
    faults.add(
        rows[~inverted],
        lambda row: f"{box(row)} is not finite, or lies beyond {MAX_COORDINATE:g}",
        "Check whether training diverged",
    )
    fault, remedy = "has a negative width or height", "Fix the box"
    if boxes.corners:
        fault += ": xmin is past xmax, or ymin past ymax"
        remedy += " (if the numbers are x, y, width, height, set the box format to xywh)"
    faults.add(rows[inverted], lambda row: f"{box(row)} {fault}", remedy)
    return areas
