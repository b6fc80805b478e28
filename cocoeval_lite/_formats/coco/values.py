"""Columns from COCO records held as Python objects, which may be numpy scalars or tensors."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, as_numpy
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import Unreadable
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._scanner.records import BOX, LABEL, SPAN

_NOT_A_NUMBER = (TypeError, ValueError, OverflowError)
_REQUIRED = ("image_id", "category_id")
_STAND_INS = {"image_id": "file_name", "category_id": "category_name"}
_UNHEEDED = ("difficult",)  # pycocotools never reads it, so an odd value is no fault.
# The members of an object that have a say in its score, with their names in `Records.numbers`.
OBJECT_NUMBERS = {
    "area": "area",
    "iscrowd": "iscrowd",
    "ignore": "ignore",
    "difficult": "marked_difficult",
    "num_keypoints": "num_keypoints",
}
_WORDS = {"true": 1.0, "false": 0.0, "": np.nan}

AddFault = Callable[[int, str, str], None]


class Columns(NamedTuple):
    """By the names of COCO's members. Those that no record has are left out."""

    labels: dict[str, IdColumn]
    numbers: dict[str, Array]
    outlines: Outlines | None
    unreadable: list[Unreadable]
    quirks: tuple[str, ...] = ()  # What is harmless here, but misleads pycocotools.


def taken_members() -> set[str]:
    """Those of a record that are no attributes, as they have columns of their own."""
    shapes = (key for geometry in GEOMETRIES.values() for key in geometry.coco_keys)
    return {"id", "bbox", "score", *_REQUIRED, *OBJECT_NUMBERS, *shapes} - {"num_keypoints"}


def as_id(value: Any) -> Id | None:
    """A whole number or a text, or None for anything else."""
    if type(value) in (int, str):
        return value  # type: ignore[no-any-return]
    if hasattr(value, "item") and as_numpy(value).size == 1:
        value = as_numpy(value).item()
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return int(value)
    return value if isinstance(value, int | str) and not isinstance(value, bool) else None


def as_number(value: Any) -> float:
    """NaN for None. Raises for what is no number."""
    if isinstance(value, str) and value.strip().lower() in _WORDS:
        return _WORDS[value.strip().lower()]
    return np.nan if value is None else float(as_numpy(value).item())


def columns_of_dicts(rows: Sequence[Any], fields: Mapping[str, int]) -> Columns:
    found = Columns({}, {}, None, [])

    def add_fault(row: int, cause: str, remedy: str) -> None:
        found.unreadable.append(Unreadable(row, cause, remedy))

    if set(map(type, rows)) - {dict}:
        for row, record in enumerate(rows):
            if not isinstance(record, Mapping):
                remedy = "Write each as an object with image_id, category_id and bbox"
                add_fault(row, f"{quote(record)} is not a record", remedy)
        rows = [record if isinstance(record, Mapping) else {} for record in rows]
    present = set().union(*rows)
    outlines = []
    for name, kind in fields.items():
        if name not in present and name not in _REQUIRED:
            continue
        stand_in = _STAND_INS.get(name)
        key = stand_in if name not in present and stand_in in fields else name
        values = [record.get(key) for record in rows]
        if name == "iscrowd" and str in map(type, values):
            found = found._replace(quirks=(*found.quirks, '"iscrowd" in quotes'))
        if name == "area" and any(isinstance(area, float) and area != area for area in values):
            found = found._replace(quirks=(*found.quirks, 'an "area" of NaN'))
        if kind == LABEL:
            found.labels[name] = _labels(name, values, add_fault)
        elif kind == SPAN:
            from cocoeval_lite._formats.coco.shapes import outlines_of

            shapes, unreadable = outlines_of(values, masks=name == "segmentation")
            outlines.append(shapes.as_keypoints() if name == "keypoints" else shapes)
            found.unreadable.extend(unreadable)
        elif name in _UNHEEDED:
            found.numbers[name] = _numbers(name, values, lambda *_: None)
        else:
            found.numbers[name] = (_boxes if kind == BOX else _numbers)(name, values, add_fault)
    return found._replace(outlines=reduce(Outlines.filled_from, outlines) if outlines else None)


def columns_of_array(array: Array, source: str) -> Columns:
    """pycocotools' rows of image_id, x, y, width, height, score and category_id."""
    if array.size and (array.ndim != 2 or array.shape[1] != 7 or array.dtype.kind not in "fiu"):
        raise InputError(
            f"An array of {source} needs N x 7 numbers (image_id, x, y, width, height, score, "
            f"category_id), not {array.dtype} of shape {array.shape}."
        )
    array = array.reshape(-1, 7)
    found = Columns({}, {}, None, [])
    exact_to = 2 ** (np.finfo(array.dtype).nmant + 1) if array.dtype.kind == "f" else 2**63 - 1
    for name, column in zip(_REQUIRED, (array[:, 0], array[:, 6]), strict=True):
        whole = (column == np.floor(column)) & (np.abs(column.astype(float)) <= exact_to)
        remedy = f"Use whole numbers, which {array.dtype} holds exactly up to {exact_to:,}"
        found.unreadable.extend(
            Unreadable(row, f"the {name} {column[row]} is no exact id", remedy)
            for row in np.flatnonzero(~whole).tolist()
        )
        found.labels[name] = IdColumn.of_integers(np.where(whole, column, 0).astype(np.int64))
    found.numbers.update(bbox=array[:, 1:5].astype(float), score=array[:, 5].astype(float))
    return found


def _labels(name: str, values: list[Any], add_fault: AddFault) -> IdColumn:
    try:
        labels = IdColumn.of(values)
    except TypeError:  # Arrays have no hash.
        labels = IdColumn(np.arange(len(values), dtype=np.int32), values)
    ids = [as_id(value) for value in labels.values]
    if name in _REQUIRED and None in ids:
        bad = np.array([id_ is None for id_ in ids])[labels.codes]
        for row in np.flatnonzero(bad).tolist():
            value = values[row]
            cause = f"there is no {name}" if value is None else f"the {name} is {quote(value)}"
            add_fault(row, cause, f"Give each record a whole number or a text as its {name}")
    return labels.renamed("" if id_ is None else id_ for id_ in ids)


def _numbers(name: str, values: list[Any], add_fault: AddFault) -> Floats:
    if not any(hasattr(kind, "detach") for kind in set(map(type, values))):
        with contextlib.suppress(*_NOT_A_NUMBER):
            return np.array(values, float).reshape(len(values))
    numbers = np.full(len(values), np.nan)
    for row, value in enumerate(values):
        try:
            numbers[row] = as_number(value)
        except _NOT_A_NUMBER:
            add_fault(row, f"the {name} is {quote(value)}", "Write one number there")
    return numbers


def _boxes(name: str, values: list[Any], add_fault: AddFault) -> Floats2D:
    if set(map(type, values)) <= {list, tuple} and set(map(len, values)) == {4}:
        is_tensor = hasattr(values[0][0], "detach")
        with contextlib.suppress(*_NOT_A_NUMBER):
            if not is_tensor:
                return np.fromiter(chain.from_iterable(values), float).reshape(-1, 4)
    boxes = np.full((len(values), 4), np.nan)
    for row, value in enumerate(values):
        try:
            items = value if isinstance(value, list | tuple) else as_numpy(value).ravel().tolist()
            box = [] if value is None else [as_number(item) for item in items]
        except _NOT_A_NUMBER:
            add_fault(row, f"the {name} is {quote(value)}", "Write it as a list of four numbers")
            continue
        if len(box) == 4:
            boxes[row] = box
        elif box:
            hint = " (for oriented boxes, use --iou-type obb)" if len(box) in (5, 8) else ""
            add_fault(row, f"the {name} has {len(box)} numbers", f"Give each box four{hint}")
    return boxes
