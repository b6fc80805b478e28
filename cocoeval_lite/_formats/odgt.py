"""CrowdHuman's .odgt: a JSON object on each line, with all the boxes of one image."""

from __future__ import annotations

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Records
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_text
from cocoeval_lite._formats.coco.values import as_id, columns_of_dicts
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._geometry.shapes import MAX_COORDINATE
from cocoeval_lite._scanner.records import BOX, NUMBER

PERSON = "person"


def claims(source: Source, request: Request) -> bool:
    """The makers' detector saves its lines as .json, and mmdet saves them as one list."""
    start = source.start or ""
    has_boxes = '"gtboxes"' in start or '"dtboxes"' in start
    return source.suffix == ".odgt" or (has_boxes and '"images"' not in start)


def read(source: Source, request: Request) -> Records:
    """Objects are full-body boxes. Those that the benchmark ignores become crowds."""
    path, text = source.path, read_text(source.path)
    box_key, number_key = ("fbox", "iscrowd") if request.is_truth else ("box", "score")
    place_of: dict[str, str] = {}
    rows: list[dict[str, Any]] = []
    sizes, counts = [], []
    for place, image, records in _images(path, text, request.is_truth):
        name = str(as_id(image["ID"]))
        if place_of.setdefault(name, place) != place:
            raise InputError(
                f"{path} has the image {quote(name)} on both {place_of[name]} and {place}. "
                "Keep one line for each image, and empty the file between runs."
            )
        sizes.append([_length(image.get(key)) for key in ("width", "height")])
        counts.append(len(records))
        if request.is_truth:
            records = [{"fbox": row.get("fbox"), "iscrowd": _is_ignored(row)} for row in records]
        rows += records

    columns = columns_of_dicts(rows, {box_key: BOX, number_key: NUMBER})
    boxes = columns.numbers.pop(box_key, np.full((len(rows), 4), np.nan))
    if rows and not columns.unreadable and np.isnan(boxes).all():
        hint = SWAPPED if request.is_truth and '"dtboxes"' in text else "Write x, y, w, h there."
        raise InputError(f'{path}: no box has the member "{box_key}". {hint}')
    image_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return Records(
        str(path),
        "crowdhuman",
        partial(_locate, path, list(place_of.values()), image_of),
        IdColumn(image_of, list(place_of)),
        IdColumn(np.zeros(len(rows), np.int32), [PERSON]),
        boxes,
        numbers=columns.numbers,
        image_key="name",
        label_key="name",
        images=ImageList.named(list(place_of))._replace(sizes=np.reshape(sizes, (-1, 2))),
        classes=ClassList([1], [PERSON]) if request.is_truth else None,
        unreadable=columns.unreadable,
        attributes=Attributes(partial(_members, path, text) if request.is_truth else {}),
    )


def _length(value: Any) -> float:
    return float(value) if type(value) in (int, float) and 0 < value < MAX_COORDINATE else np.nan


def _images(path: Path, text: str, is_truth: bool) -> Iterator[tuple[str, Any, list[Any]]]:
    """The place in the file, the object and the boxes of each image."""
    key, other_key = ("gtboxes", "dtboxes") if is_truth else ("dtboxes", "gtboxes")
    for place, image in _entries(path, text):
        records = image.get(key) if isinstance(image, dict) else None
        if not isinstance(records, list) or as_id(image.get("ID")) is None:
            is_other_side = isinstance(image, dict) and other_key in image and key not in image
            remedy = SWAPPED if is_other_side else "Give every image both."
            raise InputError(f'{path}, {place} lacks an "ID" or a list "{key}". {remedy}')
        yield place, image, [record if type(record) is dict else {} for record in records]


def _entries(path: Path, text: str) -> Iterator[tuple[str, Any]]:
    if text.lstrip().startswith("["):
        listed = parse_json(path, text.encode(), lines_allowed=False)
        yield from ((f"entry {number}", entry) for number, entry in enumerate(listed, 1))
        return
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                yield f"line {number}", json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path}, line {number}: not valid JSON ({getattr(error, 'msg', 'past a limit')}). "
                "Write one whole object on each line, and check that the file is complete."
            ) from None


def _is_ignored(record: dict[str, Any]) -> bool:
    extra = record.get("extra")
    return record.get("tag") != PERSON or (isinstance(extra, dict) and bool(extra.get("ignore")))


def _locate(path: Path, places: list[str], image_of: Any, row: int) -> str:
    image = image_of[row]
    return f"{path}, {places[image]}, box {row - np.searchsorted(image_of, image) + 1}"


def _members(path: Path, text: str) -> Columns:
    rows = [record for _, _, records in _images(path, text, True) for record in records]
    return columns_of_members(rows, ("fbox", "vbox", "hbox"))
