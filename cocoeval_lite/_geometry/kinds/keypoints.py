"""Skeletons, compared by object keypoint similarity (OKS)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Floats3D, Ragged
from cocoeval_lite._base.errors import InputError, InputWarning, counted
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._geometry.boxes import Boxes, checked_areas
from cocoeval_lite._geometry.outlines import ABSENT, Outlines
from cocoeval_lite._geometry.rings import is_raster, report_out_of_range, result_areas
from cocoeval_lite._geometry.shapes import (
    ROUNDING,
    BuiltShapes,
    OverlapRule,
    Pairs,
    RawShapes,
    Shapes,
)
from cocoeval_lite._geometry.similarity import (
    VISIBILITY,
    list_close_pairs,
    list_exponents,
    measure_skeletons,
)

BLOCK_EXPONENTS = 2**17
MAX_PADDING = 2**27  # Numbers that stand in for missing skeletons.
DOT_SHARE = 0.02  # Of a skeleton's size, for the dots that show it.


@dataclass(frozen=True, eq=False)
class Skeletons:
    confined: ClassVar[bool] = False

    points: Floats3D  # [row, keypoint, X or Y or VISIBILITY]. Only an object's visibility counts.
    bounds: Boxes  # The record's box, or else the extent of its points.
    scale: Floats  # The area that distances are measured against.
    unlabelled: Flags  # Whether an object has no visible point.
    # The corners around the points that count or, if none does, around the widened box.
    zones: Floats2D
    is_truth: bool

    @classmethod
    def concatenate(cls, pieces: Sequence[Skeletons]) -> Skeletons:
        counts = sorted({piece.points.shape[1] for piece in pieces} - {0})
        if len(counts) > 1:
            raise InputError(
                f"Some skeletons have {counts[0]} keypoints and others {counts[-1]}. Score each "
                "kind of skeleton on its own."
            )
        shape = (max(counts, default=0), 3)
        points = [p.points if p.points.size else np.zeros((len(p.scale), *shape)) for p in pieces]
        return cls(
            np.concatenate(points),
            Boxes.concatenate([piece.bounds for piece in pieces]),
            np.concatenate([piece.scale for piece in pieces]),
            np.concatenate([piece.unlabelled for piece in pieces]),
            np.concatenate([piece.zones for piece in pieces]),
            pieces[0].is_truth,
        )

    def areas(self) -> Floats:
        return self.scale

    def take(self, rows: Array) -> Skeletons:
        columns = self.scale[rows], self.unlabelled[rows], self.zones[rows]
        return Skeletons(self.points[rows], self.bounds.take(rows), *columns, self.is_truth)

    def with_points(self, chosen: slice) -> Skeletons:
        """A part of each skeleton, with the box and the area of the whole."""
        points = np.ascontiguousarray(self.points[:, chosen])
        extents, used = np.empty((len(points), 4)), np.empty(len(points), np.int64)
        measure_skeletons(points, self.is_truth, extents, used)
        unlabelled = used == 0
        zones = _zones(extents, unlabelled, self.bounds) if self.is_truth else extents
        return Skeletons(points, self.bounds, self.scale, unlabelled, zones, self.is_truth)

    def overlaps(self, objects: Skeletons, pairs: Pairs) -> Floats:
        if pairs.rule.formula:
            return pairs.rule.formula(self, objects, pairs)
        variances = (np.array(pairs.rule.sigmas) * 2) ** 2
        overlaps = np.zeros(len(pairs.objects))
        check_sigmas(pairs.rule, objects, self)
        reach = ROUNDING - math.log(pairs.floor) if pairs.floor > 0 else math.inf
        common: dict[str, Any] = {"zones": objects.zones, "scales": objects.scale}
        common |= {"variances": variances, "reach": reach}
        close = np.empty(len(overlaps), np.int64)
        count = list_close_pairs(
            self.zones, pairs.predictions, target_rows=pairs.objects, close=close, **common
        )
        block = BLOCK_EXPONENTS // len(variances) + 1
        exponents, used = np.empty((block, len(variances))), np.empty(block, np.int64)
        for start in range(0, count, block):
            share = close[start : min(start + block, count)]
            list_exponents(
                points=self.points.reshape(-1),
                rows=pairs.predictions[share],
                targets=objects.points.reshape(len(objects.points), -1),
                unlabelled=objects.unlabelled,
                target_rows=pairs.objects[share],
                exponents=exponents,
                used=used,
                **common,
            )
            # The last bit depends on numpy's exp and on its order of summing, so numpy does both.
            for length in np.flatnonzero(np.bincount(used[: len(share)])[1:]) + 1:
                chosen = np.flatnonzero(used[: len(share)] == length)
                overlaps[share[chosen]] = np.exp(exponents[chosen, :length]).sum(axis=1) / length
        return overlaps

    def outline(self, row: int) -> list[Floats2D]:
        """The box, and a small diamond on each keypoint."""
        points, (box,) = self.points[row], self.bounds.outline(row)
        shown = points[points[:, VISIBILITY] > 0] if self.is_truth else points
        radius = DOT_SHARE * np.ptp(box, axis=0).max()
        diamond = radius * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
        return [box, *(point + diamond for point in shown[:, :2])]

    def coco_members(self, row: int) -> dict[str, Any]:
        members = {"keypoints": self.points[row].ravel().tolist(), **self.bounds.coco_members(row)}
        if self.is_truth:
            members["num_keypoints"] = int((self.points[row, :, VISIBILITY] > 0).sum())
        return members


def check_sigmas(rule: OverlapRule, *sides: Shapes) -> None:
    for side in sides:
        assert isinstance(side, Skeletons)
        rows, count, _ = side.points.shape
        if rows and count != len(rule.sigmas):
            raise InputError(
                f"The {'objects' if side.is_truth else 'predictions'} have "
                f"{counted(count, 'keypoint')} each, but there are "
                f"{counted(len(rule.sigmas), 'sigma')}. Give both files the same skeleton, and one "
                "sigma for each keypoint with --sigmas. For CrowdPose or COCO-WholeBody, give its "
                "--protocol."
            )


def measured(points: Floats3D, is_truth: bool, faults: Faults) -> tuple[Boxes, Flags]:
    """The extent of each skeleton, and whether it has no point that counts."""
    extents, used = np.empty((len(points), 4)), np.empty(len(points), np.int64)
    measure_skeletons(points, is_truth, extents, used)
    report_out_of_range(faults, np.flatnonzero(used < 0))
    return Boxes(extents, corners=True), used == 0


def checked_points(outlines: Outlines, present: Flags, faults: Faults) -> Floats3D:
    """The skeletons of the rows that are `present`, and zeros for the rest."""
    outlines = _pairs_as_triples(outlines)
    numbers, lengths = outlines.numbers, outlines.numbers.lengths
    whole = present & (lengths % 3 == 0) & (lengths > 0) & ~is_raster(outlines)
    usual = int(np.bincount(lengths[whole], minlength=1).argmax())
    sound = whole & (lengths == usual)
    remedy = "Give x, y and visibility for every keypoint of the skeleton"
    faults.add(
        present & ~whole,
        lambda row: f"the keypoints are {counted(lengths[row], 'number')}, which are not triples",
        remedy,
    )
    faults.add(
        whole & ~sound,
        lambda row: (
            f"there are {lengths[row] // 3} keypoints, where most records have {usual // 3}"
        ),
        remedy,
    )
    if sound.all():
        return numbers.values.reshape(len(sound), usual // 3, 3)
    if len(sound) * usual > MAX_PADDING + 64 * len(numbers.values):
        raise InputError(
            f"{faults.locate(int(sound.argmax()))} has {usual // 3:,} keypoints, but nearly all of "
            f"the {len(sound):,} records have no such skeleton. Leave those records out."
        )
    points = np.zeros((len(sound), usual // 3, 3))
    points[sound] = numbers.values[np.repeat(sound, lengths)].reshape(points[sound].shape)
    return points


def _pairs_as_triples(outlines: Outlines) -> Outlines:
    """A keypoint that is written as [x, y] is visible."""
    values, offsets = outlines.parts
    pair = outlines.parts.lengths == 2
    if not pair.any():
        return outlines
    added = np.append(0, np.cumsum(pair))
    return outlines._replace(parts=Ragged(np.insert(values, offsets[1:][pair], 2), offsets + added))


def build(raw: RawShapes) -> BuiltShapes:
    faults, outlines = raw.faults, raw.outlines or Outlines.absent(len(raw.image))
    absent = outlines.kinds == ABSENT
    if not raw.is_truth or absent.all():
        remedy = "Give each record its keypoints, or score boxes with --iou-type bbox"
        faults.add(absent, "there are no keypoints", remedy)
    points = checked_points(outlines, ~absent, faults)
    extents, unlabelled = measured(points, raw.is_truth, faults)
    if not raw.is_truth:
        areas = result_areas(raw, extents.areas())
        boxes = raw.boxes
        sized_by_box = boxes is not None and not np.isnan(boxes.values[:1]).all()
        bounds = _boxes_or(extents, raw) if sized_by_box else extents
        return BuiltShapes(
            Skeletons(points, bounds, areas, unlabelled, extents.values, False), areas
        )

    bounds = _boxes_or(extents, raw)
    areas = bounds.areas()
    stated = np.full(len(areas), np.nan) if raw.stated_areas is None else raw.stated_areas
    guessed = ~(stated >= 0)
    zones = _zones(extents.values, unlabelled, bounds)
    skeletons = Skeletons(points, bounds, np.where(guessed, areas, stated), unlabelled, zones, True)
    warnings = []
    if count := int((guessed & ~unlabelled).sum()):
        message = (
            f"OKS measures distances against an object's area, which is missing for "
            f"{counted(count, 'object')}. The box's area stands in. COCO uses that of the mask, "
            "which is smaller and gives lower scores."
        )
        warnings.append(InputWarning("keypoint-area-missing", message, count))
    return BuiltShapes(skeletons, areas, warnings, unlabelled)


def _zones(extents: Floats2D, unlabelled: Flags, bounds: Boxes) -> Floats2D:
    corner, size = np.hsplit(bounds.xywh(), 2)
    with np.errstate(invalid="ignore", over="ignore"):  # In boxes that are dropped.
        widened = np.hstack([corner - size, corner + size * 2])
    return np.where(unlabelled[:, None], widened, extents)


def _boxes_or(extents: Boxes, raw: RawShapes) -> Boxes:
    if raw.boxes is None:
        return extents
    boxless = np.isnan(checked_areas(raw.boxes, raw.faults, required=False))
    return raw.boxes.replaced(boxless, extents)
