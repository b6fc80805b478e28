"""One side's annotations as columns, holding just what pycocotools would read from them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, Ints
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.rows import COLUMN, taken_columns
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.outlines import Outlines

WHOLE = frozenset({int, bool, np.bool_, np.int32, np.int64})
DOUBLE = WHOLE | {float, np.float64}
# These are only compared and sorted, which widening leaves as it is.
_COMPARED = {"score": DOUBLE | {np.float16, np.float32}, "area": DOUBLE | {np.float32, np.uint32}}


@dataclass(frozen=True, eq=False)
class Table:
    image: IdColumn = field(metadata=COLUMN)
    label: IdColumn = field(metadata=COLUMN)
    ids: Ints = field(metadata=COLUMN)
    # Saved results' shapes give their area. A missing iscrowd is NaN.
    numbers: dict[str, Floats] = field(metadata=COLUMN)
    boxes: Floats2D | None = field(metadata=COLUMN)
    outlines: Outlines | None = field(metadata=COLUMN)
    single_precision_areas: bool = False

    def take(self, rows: Array) -> Table:
        return replace(self, **taken_columns(self, rows))


def number_keys(iou_type: str, is_truth: bool) -> list[str]:
    if not is_truth:
        return ["area", "score"]
    return ["area", "iscrowd", *(["num_keypoints"] if iou_type == "keypoints" else [])]


def needs_boxes(iou_type: str, is_truth: bool) -> bool:
    return iou_type == "bbox" or (iou_type == "keypoints" and is_truth)


def table_of_dicts(
    annotations: Sequence[Any], iou_type: str, is_truth: bool, by_place: bool = False
) -> Table:
    """Raises InputError for what only pycocotools' own arithmetic scores as it does.

    `by_place` numbers them from 1, as `loadRes` would.
    """

    def column(key: str) -> list[Any]:
        return list(map(itemgetter(key), annotations))

    try:
        ids = np.arange(1, len(annotations) + 1) if by_place else _ids_of(column("id"))
        kinds, numbers = {}, {}
        for key in number_keys(iou_type, is_truth):
            optional = key == "iscrowd"
            values = [each.get(key, np.nan) for each in annotations] if optional else column(key)
            kinds[key] = checked_kinds(key, values, _COMPARED.get(key, DOUBLE))
            numbers[key] = np.fromiter(values, float, len(values))
        return Table(
            IdColumn.of(column("image_id")),
            IdColumn.of(column("category_id")),
            ids,
            numbers,
            _boxes_of(column("bbox"), iou_type) if needs_boxes(iou_type, is_truth) else None,
            next((_outlines(key, column(key)) for key in GEOMETRIES[iou_type].coco_keys), None),
            np.float32 in kinds["area"],
        )
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"An annotation has no {error}.") from None
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise InputError(f"An annotation is malformed ({error}).") from None


def checked_kinds(name: str, values: Iterable[Any], allowed: frozenset[Any]) -> set[type]:
    kinds = set(map(type, values))
    if odd := kinds - allowed:
        raise InputError(f"A value of {name} has the type {odd.pop().__name__}.")
    return kinds


def _ids_of(values: list[Any]) -> Ints:
    checked_kinds("id", values, WHOLE)
    return np.fromiter(values, np.int64, len(values))


def _boxes_of(values: list[Any], iou_type: str) -> Floats2D:
    if set(map(len, values)) - {4}:
        raise InputError("A bbox does not have four numbers.")
    if iou_type == "keypoints":  # For overlaps of boxes, pycocotools widens them as we do.
        checked_kinds("bbox", chain.from_iterable(values), DOUBLE)
    return np.fromiter(chain.from_iterable(values), float, 4 * len(values)).reshape(-1, 4)


def _outlines(key: str, values: list[Any]) -> Outlines:
    from cocoeval_lite._formats.coco.shapes import outlines_of

    if key == "keypoints":
        checked_kinds(key, chain.from_iterable(values), DOUBLE)
    outlines, unreadable = outlines_of(values)
    if unreadable:
        raise InputError(f"In an annotation, {unreadable[0].cause}.")
    return outlines
