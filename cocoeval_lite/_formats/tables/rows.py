"""Records with one row each, from the columns of a CSV file, a Parquet file or a data frame."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, blocks_of
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import Records, Unreadable
from cocoeval_lite._formats.collecting import are_fractions
from cocoeval_lite._formats.registry import SWAPPED, Request
from cocoeval_lite._formats.tables import truth
from cocoeval_lite._formats.tables.headers import Header
from cocoeval_lite._geometry.boxes import Boxes

WHOLE_NUMBER = re.compile(r"(0|-?[1-9][0-9]{0,30})(\.0*)?")
BLANKS = {"", "nan", "none", "null", "na", "<na>", "[]"}


class Block(NamedTuple):
    """Some rows of a table. A column of texts may come as an `IdColumn`."""

    column: Callable[[int], Sequence[Any] | Array]
    faults: dict[int, tuple[str, str]]  # The first cause and remedy for each row that has any.


def read_blocks(
    source: str,
    format_name: str,
    locate: Callable[[int], str],
    header: Header,
    blocks: Iterable[Block],
    request: Request,
) -> Records:
    labels: dict[str, list[IdColumn]] = {role: [] for role in header.labels}
    others: dict[str, list[Any]] = {name: [] for name in header.others}
    scores, boxes, sizes = [], [], []
    unreadable: list[Unreadable] = []
    count = 0
    for block in blocks:
        optional = Block(block.column, {}) if request.is_truth else block  # Its faults are unseen.
        # In ground truth, a row without a box stands for an image without objects.
        blank = _without_boxes(block, header.box) if request.is_truth else []
        for role, at in header.labels.items():
            labels[role].append(_labels(block, at, role, blank if "class" in role else []))
        if header.score is not None:
            scores.append(_numbers(optional, header.score, "score"))
        excused = set(blank).difference(block.faults)
        boxes.append(_boxes(block, header.box))
        boxes[-1][blank] = np.nan
        if header.copies:
            _check_copies(source, block, header, boxes[-1])
        if header.size:
            sizes.append(np.column_stack([_numbers(optional, at, "size") for at in header.size]))
        for name, at in header.others.items():
            others[name].append(truth.compact(block.column(at)))
        faulty = sorted(block.faults.keys() - excused)
        unreadable += [Unreadable(count + row, *block.faults[row]) for row in faulty]
        count += len(boxes[-1])
    columns = {role: IdColumn.concatenate(parts) for role, parts in labels.items()}
    image_ids, file_names = _ids_and_names(columns, "image")
    class_ids, class_names = _ids_and_names(columns, "class")
    image, table = image_ids or file_names, boxes[0] if len(boxes) == 1 else np.concatenate(boxes)
    assert image is not None
    records = Records(
        source,
        format_name,
        locate,
        image,
        class_names or class_ids or IdColumn(np.zeros(count, np.int32), [0]),
        table,
        numbers={"score": np.concatenate(scores)} if scores else {},
        file_name=image_ids and file_names,
        other_label=class_names and class_ids,
        box_format=header.box_format,
        normalized=(request.is_truth or header.is_open_images) and are_fractions(table),
        image_key="id" if image_ids else "name",
        label_key="name" if class_names else "id",
        unreadable=unreadable,
    )
    if request.is_truth:
        if header.is_vague and records.normalized and not request.options.gt_box_format:
            raise InputError(
                f"{source} has x and y in fractions, which may be a box's centre, as in YOLO, or "
                "its top left corner. Add --gt-box-format cxcywh or --gt-box-format xywh."
            )
        return truth.as_truth(records, np.concatenate(sizes) if sizes else None, others)
    if header.has_groups and count and np.isin(records.numbers["score"], (0, 1)).all():
        raise InputError(
            f"{source} has IsGroupOf and no scores but 0 and 1, so it is ground truth. {SWAPPED}"
        )
    return records


def _check_copies(source: str, block: Block, header: Header, boxes: Floats2D) -> None:
    """A table may give each box in several forms, which must agree but for rounding."""
    corners = Boxes.from_format(boxes, header.box_format).xyxy()
    tolerance = 0.01 if are_fractions(boxes) else 1.5
    for columns, box_format in header.copies:
        copy = Boxes.from_format(_boxes(Block(block.column, {}), columns), box_format).xyxy()
        differs = np.asarray((np.abs(copy - corners) > tolerance).any(axis=1))
        if differs.any() and not block.faults.keys() >= set(np.flatnonzero(differs).tolist()):
            raise InputError(
                f"{source} has several sets of columns for the box, which disagree. "
                "Keep one of them."
            )


def _without_boxes(block: Block, columns: Sequence[int]) -> list[int]:
    def is_blank(cell: object) -> bool:
        if isinstance(cell, list | tuple | np.ndarray):
            return len(cell) == 0
        return str(cell).strip().lower() in BLANKS

    first = block.column(columns[0])
    rows: Iterable[int] = range(len(first))
    if isinstance(first, np.ndarray) and first.dtype.kind in "iuf" and first.ndim == 1:
        rows = np.flatnonzero(np.isnan(first)).tolist()
    for cells in map(block.column, columns):
        rows = [row for row in rows if is_blank(cells[row])]
    return list(rows)


def _as_ids(column: IdColumn) -> IdColumn:
    if not any(matches := list(map(WHOLE_NUMBER.fullmatch, map(str, column.values)))):
        return column
    pairs = zip(column.values, matches, strict=True)
    return column.renamed(int(match[1]) if match else value for value, match in pairs)


def _ids_and_names(
    columns: dict[str, IdColumn], noun: str
) -> tuple[IdColumn | None, IdColumn | None]:
    """Of the images or the classes. A column headed only "image" or "class" may be either."""
    ids, names, either = (columns.get(role) for role in (f"{noun}_id", f"{noun}_name", noun))
    if either is not None:
        if all(WHOLE_NUMBER.fullmatch(str(value)) for value in either.values if value != ""):
            if noun == "class" and ids is None and names is None:
                names = either  # Classes may be called 30 and 50. The ground truth will tell.
            ids = ids or either
        elif noun == "class" or names is None:  # Beside a class, "name" is often something else.
            names = either
    return ids and _as_ids(ids), names and names.renamed(map(str, names.values))


def _labels(block: Block, at: int, role: str, excused: Sequence[int]) -> IdColumn:
    cells = block.column(at)
    if isinstance(cells, np.ndarray):
        if cells.dtype.kind in "iu" and cells.ndim == 1:
            return IdColumn.of_integers(cells)
        cells = cells.tolist()
    if isinstance(cells, IdColumn):
        column = cells
    else:
        column = IdColumn.of(cells if set(map(type, cells)) <= {str} else map(_label, cells))
    column = column.renamed(str(value).strip() for value in column.values)
    if "" in column.values:
        noun = role.partition("_")[0]
        rows = np.flatnonzero(column.codes == column.values.index(""))
        for row in set(rows.tolist()).difference(excused):
            block.faults.setdefault(row, (f"it has no {noun}", f"Give each row its {noun}"))
    return column


def _label(cell: object) -> Id:
    if isinstance(cell, float | np.floating):
        return int(cell) if float(cell).is_integer() else ""
    return str(cell) if isinstance(cell, str | int | np.integer | PurePath) else ""


def _numbers(block: Block, at: int, noun: str) -> Floats:
    cells = block.column(at)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "iuf" and cells.ndim == 1:
        return cells.astype(np.float64, copy=False)
    try:
        return np.fromiter(map(float, cells), np.float64, len(cells))
    except (ValueError, TypeError, OverflowError):
        numbers = np.zeros(len(cells))
    for row, cell in enumerate(cells):
        try:
            numbers[row] = float(cell)
        except (ValueError, TypeError, OverflowError):
            cause = f"the {noun} {quote(cell)} is not a number"
            block.faults.setdefault(row, (cause, "Write a plain number, such as 0.25"))
    return numbers


def _boxes(block: Block, columns: Sequence[int]) -> Floats2D:
    if len(columns) > 1:
        sides = [_numbers(block, at, "coordinate") for at in columns]
        table = np.empty((len(sides[0]), len(sides)))
        for rows in blocks_of(len(table)):
            np.stack([side[rows] for side in sides], axis=1, out=table[rows])
        if len(columns) == 4:
            return table
        points = table.reshape(-1, len(columns) // 2, 2)
        return np.hstack([points.min(axis=1), points.max(axis=1)])
    cells = block.column(columns[0])
    if isinstance(cells, np.ndarray) and cells.dtype == float and cells.shape[1:] == (4,):
        return np.array(cells, np.float64, order="C")
    boxes = np.zeros((len(cells), 4))
    for row, cell in enumerate(cells):
        parts = re.findall(r"[^\s,;\[\]()]+", cell) if isinstance(cell, str) else cell
        try:
            left, top, third, fourth = map(float, parts)
            boxes[row] = left, top, third, fourth
        except (ValueError, TypeError, OverflowError):
            cause = f"the box {quote(cell)} is not four numbers"
            block.faults.setdefault(row, (cause, "Write it as [x, y, width, height]"))
    return boxes
