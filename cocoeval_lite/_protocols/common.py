"""What the benchmarks of people and traffic share."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.integration import Integration, area_under_curve
from cocoeval_lite._engine.metrics import MEAN_AP, Metric
from cocoeval_lite._engine.protocol import Protocol, evenly_spaced
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import Pairs

AREA_UNDER_CURVE = Integration(area_under_curve, evenly_spaced(0, 1, 101))


def only_shape(options: Options, iou_type: str) -> str:
    if options.iou_type not in (None, iou_type):
        raise InputError(
            f"The {options.protocol} protocol has rules for {iou_type} only, and not for "
            f"{options.iou_type}. Leave out --iou-type, or use another protocol."
        )
    return iou_type


def one_threshold(options: Options, usual: float) -> tuple[float]:
    if len(options.iou or ()) > 1:
        raise InputError(f"The {options.protocol} protocol takes one threshold with --iou.")
    return (usual,)


def with_plain_ap(protocol: Protocol) -> Protocol:
    """For analyses, which price each error in AP."""
    return replace(protocol, integration=AREA_UNDER_CURVE, list_metrics=_plain_ap)


def _plain_ap(protocol: Protocol) -> dict[str, Metric]:
    return {"AP": Metric(MEAN_AP, protocol.limit)}


@dataclass(frozen=True)
class CornerOverlap:
    """Overlaps that are computed from corners, with a guard added to the denominator."""

    guard: float = 0.0

    def __call__(self, predicted: Boxes, labelled: Boxes, pairs: Pairs) -> Floats:
        one, other = (
            predicted.take(pairs.predictions).xyxy().T,
            labelled.take(pairs.objects).xyxy().T,
        )
        width, height = np.maximum(
            np.minimum(one[2:], other[2:]) - np.maximum(one[:2], other[:2]), 0
        )
        own, others = ((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in (one, other))
        shared = width * height
        whole = np.where(pairs.crowd, own, own + others - shared) + self.guard
        ratio: Floats = np.divide(shared, whole, out=np.zeros(len(shared)), where=shared > 0)
        return ratio


def heights(side: GroundTruth | Predictions) -> Floats:
    boxes = side.shapes.bounds
    return boxes.values[:, 3] - boxes.values[:, 1] if boxes.corners else boxes.values[:, 3]


def numbers(
    attributes: Attributes, widths: Mapping[str, int], rows: int, source: str
) -> dict[str, Floats]:
    """Members that hold so many numbers each, or with a width of 0, one. NaN where missing."""
    found = attributes.only(widths) if rows else {}
    return {
        name: _as_numbers(found[name], width, f'"{name}" in {source}')
        if name in found
        else np.full((rows, width) if width else rows, np.nan)
        for name, width in widths.items()
    }


def _as_numbers(column: Array, width: int, place: str) -> Floats:
    shape = (width,) if width else ()
    if column.dtype != object and column.shape[1:] == shape:
        return column
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return np.array(column.tolist(), float).reshape(len(column), *shape)
    values = np.full((len(column), *shape), np.nan)
    for row, value in enumerate(column.tolist()):
        if value is not None and value == value:
            try:
                values[row] = np.array(value, float).reshape(shape)
            except (TypeError, ValueError, OverflowError):
                due = f"a list of {width} numbers" if width else "a number"
                raise InputError(
                    f"{place} is {quote(value)} in record {row + 1}. Write {due} there."
                ) from None
    return values


def require(
    side: GroundTruth | Predictions, lacking: Array, name: str, protocol: str, remedy: str
) -> None:
    """Refuse rows that lack a member without which the rules cannot be applied."""
    if count := np.count_nonzero(lacking):
        truth = side if isinstance(side, GroundTruth) else side.truth
        image = truth.images.ids[side.image[np.argmax(lacking)]]
        raise InputError(
            f'The {protocol} protocol needs "{name}", which is missing or not finite in {count:,} '
            f"of the {len(side):,} records of {side.source}, first in the image {quote(image)}. "
            f"{remedy}."
        )
