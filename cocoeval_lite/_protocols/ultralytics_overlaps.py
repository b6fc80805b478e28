"""The overlaps of Ultralytics' validators: IoU, OKS and ProbIoU, each with its guards."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, Floats3D
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import ROUNDING, OverlapRule, Pairs

if TYPE_CHECKING:
    from cocoeval_lite._geometry.kinds.keypoints import Skeletons
    from cocoeval_lite._geometry.kinds.obb import Quadrilaterals

GUARD = 1e-7
SINGLE_GUARD = np.float32(GUARD)
# The guards are meant for pixels. Fractions are scaled by a power of two, which rounds nothing.
NOMINAL_SIDE = 512.0
BODY_SHARE = np.float32(0.53)  # Of a person's box.
POINTS_AT_ONCE = 2**17


def box_iou(predicted: Boxes, labelled: Boxes, pairs: Pairs, scale: float = 1.0) -> Floats:
    """Wholly in single precision."""
    one, other = (
        (side.take(rows).xyxy().T * scale).astype(np.float32, order="C")
        for side, rows in ((predicted, pairs.predictions), (labelled, pairs.objects))
    )
    width, height = np.maximum(np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0)
    shared = width * height
    ratio: Array = shared / (_areas(other) + _areas(one) - shared + SINGLE_GUARD)
    return ratio.astype(float)


def in_own_units(rule: OverlapRule, truth: GroundTruth) -> OverlapRule:
    if truth.in_pixels or rule.formula is None:
        return rule
    in_fractions: Callable[..., Floats] = rule.formula
    return rule._replace(formula=partial(in_fractions, scale=NOMINAL_SIDE))


def _areas(corners: Array) -> Array:
    areas: Array = (corners[2] - corners[0]) * (corners[3] - corners[1])
    return areas


def with_own_sigmas(rule: OverlapRule, truth: GroundTruth) -> OverlapRule:
    """Those of the data set, or else COCO's for its skeleton, or else 1 / count for each point."""
    count = len(truth.shapes.coco_members(0)["keypoints"]) // 3 if len(truth) else 0
    if truth.sigmas or count in (0, len(rule.sigmas)):
        return rule._replace(sigmas=truth.sigmas or rule.sigmas)
    return rule._replace(sigmas=(1 / count,) * count)


def keypoint_similarity(predicted: Skeletons, labelled: Skeletons, pairs: Pairs) -> Floats:
    """In single precision. An object without labelled points is like nothing."""
    sigmas = pairs.rule.sigmas
    variances, overlaps = (2 * np.array(sigmas, np.float32)) ** 2, np.empty(len(pairs.objects))
    block = POINTS_AT_ONCE // len(sigmas) + 1
    for start in range(0, len(overlaps), block):
        share = slice(start, start + block)
        objects = pairs.objects[share]
        points = predicted.points[pairs.predictions[share]].astype(np.float32)
        targets = labelled.points[objects].astype(np.float32)
        areas = _areas(labelled.bounds.take(objects).xyxy().T.astype(np.float32)) * BODY_SHARE
        across, down = (targets[..., axis] - points[..., axis] for axis in range(2))
        with np.errstate(over="ignore"):
            exponents = (across**2 + down**2) / (variances * (areas[:, None] + SINGLE_GUARD) * 2)
        counts = (targets[..., 2] != 0).astype(np.float32)
        overlaps[share] = (np.exp(-exponents) * counts).sum(1) / (counts.sum(1) + SINGLE_GUARD)
    return overlaps


def gaussian_similarity(
    predicted: Quadrilaterals, labelled: Quadrilaterals, pairs: Pairs, scale: float = 1.0
) -> Floats:
    """ProbIoU: one minus the Hellinger distance between the boxes, each taken as a Gaussian."""
    near, overlaps = _within_reach(predicted, labelled, pairs), np.zeros(len(pairs.objects))
    one, other = (
        _gaussians(side.corners, rows[near], scale)
        for side, rows in ((predicted, pairs.predictions), (labelled, pairs.objects))
    )
    (across, down), (xx, yy, xy) = one[:2] - other[:2], one[2:] + other[2:]
    own, others = (np.maximum(side[2] * side[3] - side[4] ** 2, 0) for side in (one, other))
    joint = np.maximum(xx * yy - xy**2, 0)
    apart = (xx * down**2 + yy * across**2 - 2 * xy * across * down) / (joint + GUARD) / 4
    unlike = np.log(joint / (4 * np.sqrt(own * others) + GUARD) + GUARD) / 2
    distance = (apart + unlike).clip(GUARD, 100)  # Bhattacharyya's.
    overlaps[near] = np.maximum(1 - np.sqrt(1 - np.exp(-distance) + GUARD), 0)
    return overlaps


def _within_reach(predicted: Quadrilaterals, labelled: Quadrilaterals, pairs: Pairs) -> Array:
    """The pairs that may reach the floor. No variance is above a twelfth of a diagonal squared."""
    one = predicted.bounds.take(pairs.predictions).xyxy().T
    other = labelled.bounds.take(pairs.objects).xyxy().T
    gaps = np.maximum(np.maximum(one[:2] - other[2:], other[:2] - one[2:]), 0)
    diagonals = ((one[2:] - one[:2]) ** 2 + (other[2:] - other[:2]) ** 2).sum(axis=0)
    farthest = -np.log(max(1 - (1 - pairs.floor) ** 2, np.exp(-100)))
    return np.flatnonzero(3 * (gaps**2).sum(axis=0) <= (farthest + 0.01) * diagonals)


def _gaussians(corners: Floats3D, rows: Array, scale: float) -> Floats2D:
    """The mean's x and y, and the covariance's xx, yy and xy, of the least rectangle around each.

    A side of that rectangle runs through two of the corners, so all six such lines are tried. Two
    often give the same area, and then the first counts.
    """
    distinct, place = np.unique(rows, return_inverse=True)
    points = (corners[distinct, :, 0] + 1j * corners[distinct, :, 1]).T * scale
    first, second = np.transpose(list(combinations(range(4), 2)))
    directions = np.exp(1j * np.angle(points[second] - points[first]))
    turned = points[:, None] / directions  # [corner, line, row], with the line laid flat.
    low, high = (
        ends(turned.real, axis=0) + 1j * ends(turned.imag, axis=0) for ends in (np.min, np.max)
    )
    areas = (high - low).real * (high - low).imag
    best = (areas <= areas.min(axis=0) * (1 + ROUNDING)).argmax(axis=0), np.arange(len(distinct))
    size, direction = (high - low)[best], directions[best]
    centre, along, aside = (low + high)[best] / 2 * direction, size.real**2 / 12, size.imag**2 / 12
    cos, sin = direction.real, direction.imag
    spread = along * cos**2 + aside * sin**2, along * sin**2 + aside * cos**2
    return np.array([centre.real, centre.imag, *spread, (along - aside) * cos * sin])[:, place]
