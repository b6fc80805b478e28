"""What a table of ground truth says beyond its boxes: images, classes, flags and attributes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes, Columns, column_of, typed
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Records
from cocoeval_lite._formats.collecting import images_named
from cocoeval_lite._formats.registry import SWAPPED
from cocoeval_lite._formats.tables.headers import simplified

# The columns that bear on the score, by their simplified names.
MEANINGS = {"iscrowd": "iscrowd", "isgroupof": "iscrowd", "difficult": "difficult", "area": "area"}


def compact(cells: Sequence[Any] | Array) -> Any:
    """Part of a further column, with each of its texts held once."""
    if isinstance(cells, IdColumn):
        return cells
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 1:
        return cells.copy()
    return IdColumn.of(cells) if set(map(type, cells)) <= {str} else list(cells)


def _column(parts: Sequence[Any]) -> Array:
    if all(isinstance(part, IdColumn) for part in parts):
        texts = IdColumn.concatenate(parts)
        return column_of([typed(str(text)) for text in texts.values])[texts.codes]
    lists = ([*map(p.values.__getitem__, p.codes)] if isinstance(p, IdColumn) else p for p in parts)
    return column_of([cell for cells in lists for cell in cells])


def _columns(others: Mapping[str, Sequence[Any]]) -> Columns:
    return {name: _column(parts) for name, parts in others.items()}


def as_truth(rows: Records, sizes: Floats2D | None, others: Mapping[str, Sequence[Any]]) -> Records:
    """`sizes` has those of each row's image, and `others` the parts of each further column."""
    assert rows.boxes is not None
    scores = rows.numbers.get("score", np.zeros(0))
    if 2 * int(((scores > 0) & (scores < 1)).sum()) > len(scores):
        raise InputError(
            f"{rows.source} has a column of scores, so it holds predictions. {SWAPPED} "
            "If it is the ground truth, remove that column."
        )
    numbers = {
        meaning: _numbers(rows.source, name, parts)
        for name, parts in others.items()
        if (meaning := MEANINGS.get(simplified(name)))
    }
    if rows.normalized:  # It would be a fraction too.
        numbers.pop("area", None)
    rows = replace(rows, numbers=numbers, attributes=Attributes(partial(_columns, others)))
    sizes = None if sizes is None or _are_the_boxes(rows, sizes) else sizes
    rows = replace(_with_images(rows, sizes), lacks_empty_images=True)
    assert rows.boxes is not None
    is_object = np.asarray(~np.isnan(rows.boxes).all(axis=1))
    is_object[[fault.row for fault in rows.unreadable]] = True
    return _with_classes(rows.take_in_place(np.flatnonzero(is_object)))


def _are_the_boxes(rows: Records, sizes: Floats2D) -> bool:
    """Whether the width and height beside two corners are the box's own, and not the image's."""
    assert rows.boxes is not None
    if rows.box_format != "xyxy":
        return False
    starts, ends = rows.boxes[:, :2], rows.boxes[:, 2:]
    return bool((ends > sizes).any() and not (np.abs(ends - starts - sizes) > 1.5).any())


def _numbers(source: str, name: str, parts: Sequence[Any]) -> Floats:
    if (column := _column(parts)).dtype == object:
        word = next(cell for cell in column if not isinstance(cell, float | int | None))
        raise InputError(
            f"{source} has {quote(word)} in the column {quote(name)}. Write a plain number."
        )
    # Open Images writes -1 where nobody has looked.
    return np.maximum(column, 0) if simplified(name) == "isgroupof" else column


def _with_images(rows: Records, sizes: Floats2D | None) -> Records:
    image = rows.image.without_unused()
    firsts = np.unique(image.codes, return_index=True)[1]
    known = np.full((len(firsts), 2), np.nan) if sizes is None else sizes[firsts]
    if rows.file_name is not None:
        names = rows.file_name.take(firsts)
        if len(clashes := np.flatnonzero(names.codes[image.codes] != rows.file_name.codes)):
            raise InputError(
                f"{rows.locate(int(clashes[0]))}: the image {quote(image.at(clashes[0]))} has "
                "another file name in an earlier row. Give each image an id of its own."
            )
        images = ImageList(image.values, [str(names.at(at)) for at in range(len(firsts))], known)
    elif all(isinstance(id_, int) for id_ in image.values):
        images = ImageList.unnamed(image.values)
    else:
        images = images_named(list(map(str, image.values)))
        rows = replace(rows, image_key="name")
    images = images._replace(sizes=np.where(np.isfinite(known) & (known > 0), known, np.nan))
    listed = images.take([at for at, id_ in enumerate(images.ids) if id_ != ""])
    return replace(rows, image=IdColumn(image.codes, images.ids), images=listed, file_name=None)


def _with_classes(objects: Records) -> Records:
    """Numbers stand for themselves, since a class without objects leaves no gap to be seen."""
    label, ids = objects.label.without_unused(), objects.other_label
    objects = replace(objects, label=label, other_label=None)
    if objects.label_key == "id":
        is_numbered = all(isinstance(id_, int) or id_ == "" for id_ in label.values)
        return replace(objects, label_key="position" if is_numbered else "name")
    if ids is None:
        return objects
    readable = np.delete(np.arange(len(objects)), [fault.row for fault in objects.unreadable])
    pairs = set(zip(ids.codes[readable].tolist(), label.codes[readable].tolist(), strict=True))
    names = {ids.values[id_]: str(label.values[name]) for id_, name in sorted(pairs)}
    if not len(pairs) == len(names) == len(set(names.values())):
        return objects  # The ids are something else than the classes' numbers.
    classes = ClassList(list(names), list(names.values()))
    return replace(objects, label=ids.without_unused(), label_key="position", classes=classes)
