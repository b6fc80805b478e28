"""CrowdHuman's .odgt: a JSON object on each line, with all the boxes of one image."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Records, Unreadable
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_text
from cocoeval_lite._formats.coco.values import as_id, columns_of_dicts
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._scanner.chunks import Chunk, Declined
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import BOX, LABEL, NUMBER, SPAN, SPAN_END, SPAN_SHIFT

PERSON = "person"
KEYS = {True: ("gtboxes", "fbox"), False: ("dtboxes", "box")}  # By whether it is the ground truth.
SIZE_KEYS = ("width", "height")


def claims(source: Source, request: Request) -> bool:
    """The makers' detector saves its lines as .json, and mmdet saves them as one list."""
    start = source.start or ""
    has_boxes = '"gtboxes"' in start or '"dtboxes"' in start
    return source.suffix == ".odgt" or (has_boxes and '"images"' not in start)


class _Contents(NamedTuple):
    names: list[str]
    sizes: Floats2D
    counts: list[int]  # Of each image's boxes.
    boxes: Floats2D
    numbers: dict[str, Floats]
    unreadable: Sequence[Unreadable] = ()


def read(source: Source, request: Request) -> Records:
    """Objects are full-body boxes. Those that the benchmark ignores become crowds."""
    path, is_truth = source.path, request.is_truth
    text = read_text(path)
    try:
        found = _scanned(text.encode(), is_truth, request.threads)
    except Declined:
        found = _parsed(path, text, is_truth)
    image = np.repeat(np.arange(len(found.names), dtype=np.int32), found.counts)
    sizes = np.where((found.sizes > 0) & (found.sizes < np.inf), found.sizes, np.nan)
    return Records(
        str(path),
        "crowdhuman",
        partial(_locate, path, text, is_truth),
        IdColumn(image, [*found.names]),
        IdColumn(np.zeros(len(image), np.int32), [PERSON]),
        found.boxes,
        numbers=found.numbers,
        image_key="name",
        label_key="name",
        images=ImageList.named(found.names)._replace(sizes=sizes),
        names_every_image=True,
        classes=ClassList([1], [PERSON]) if is_truth else None,
        unreadable=list(found.unreadable),
        attributes=Attributes(partial(_members, path, text) if is_truth else {}),
    )


def _scanned(data: bytes, is_truth: bool, threads: int) -> _Contents:
    """Scan the lines for their lists of boxes, and then those lists as one."""
    list_key, box_key = KEYS[is_truth]
    fields = {"ID": LABEL, list_key: SPAN, **dict.fromkeys(SIZE_KEYS, NUMBER)}
    images = scan_document(BytesIO(data), fields, lines=True, read_extra=_texts, threads=threads)
    lists, ids = images.extras[0].tolist(), images.labels["ID"]
    if len(ids.values) < len(lists) or not all(listed.startswith(b"[") for listed in lists):
        raise Declined
    joined = b"[%s]" % b",".join(inside for listed in lists if (inside := listed[1:-1].strip()))
    fields = {box_key: BOX, **({"extra": SPAN, "tag": LABEL} if is_truth else {"score": NUMBER})}
    extras = _texts if is_truth else None
    rows = scan_document(BytesIO(joined), fields, read_extra=extras, threads=threads)
    # Every box has the key, so if the total is right, each count is.
    counts = [listed.count(b'"%s"' % box_key.encode()) for listed in lists]
    boxes = rows.numbers.pop(box_key)
    if sum(counts) != len(boxes) or (is_truth and "tag" not in rows.labels):
        raise Declined
    if is_truth:
        tags, texts = rows.labels["tag"], rows.extras[0].tolist()
        flags = {text: _has_ignore(json.loads(text or b"null")) for text in set(texts)}
        is_other = np.array([tag != PERSON for tag in tags.values])[tags.codes]
        rows.numbers["iscrowd"] = 1.0 * (is_other | [flags[text] for text in texts])
    sizes = [images.numbers.get(key, np.full(len(lists), np.nan)) for key in SIZE_KEYS]
    names = [str(ids.values[code]) for code in ids.codes.tolist()]
    return _Contents(names, np.column_stack(sizes), counts, boxes, rows.numbers)


def _texts(chunk: Chunk) -> list[Array]:
    """The second field of each record as it is written, or nothing where that is absent."""
    text, spans = chunk.text.tobytes(), chunk.cells[1] * (chunk.forms >> 1 & 1)
    written = (text[span >> SPAN_SHIFT : span & SPAN_END] for span in spans.tolist())
    return [np.fromiter(written, object)]


def _parsed(path: Path, text: str, is_truth: bool) -> _Contents:
    """For what the scanner declines, which includes all that needs a message."""
    box_key, number_key = KEYS[is_truth][1], "iscrowd" if is_truth else "score"
    place_of: dict[str, str] = {}
    rows: list[dict[str, Any]] = []
    sizes, counts = [], []
    for place, image, records in _images(path, text, is_truth):
        name = str(as_id(image["ID"]))
        if place_of.setdefault(name, place) != place:
            raise InputError(
                f"{path} has the image {quote(name)} on both {place_of[name]} and {place}. "
                "Keep one line for each image, and empty the file between runs."
            )
        sizes.append({key: image.get(key) for key in SIZE_KEYS})
        counts.append(len(records))
        for row in records if is_truth else ():
            row["iscrowd"] = row.get("tag") != PERSON or _has_ignore(row.get("extra"))
        rows += records

    columns = columns_of_dicts(rows, {box_key: BOX, number_key: NUMBER})
    boxes = columns.numbers.pop(box_key, np.full((len(rows), 4), np.nan))
    if rows and not columns.unreadable and np.isnan(boxes).all():
        hint = SWAPPED if is_truth and '"dtboxes"' in text else "Write x, y, w, h there."
        raise InputError(f'{path}: no box has the member "{box_key}". {hint}')
    lengths = columns_of_dicts(sizes, dict.fromkeys(SIZE_KEYS, NUMBER)).numbers
    size_table = np.reshape([*lengths.values()], (2, -1)).T
    return _Contents(list(place_of), size_table, counts, boxes, columns.numbers, columns.unreadable)


def _images(path: Path, text: str, is_truth: bool) -> Iterator[tuple[str, Any, list[Any]]]:
    """The place in the file, the object and the boxes of each image."""
    key, other_key = KEYS[is_truth][0], KEYS[not is_truth][0]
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


def _has_ignore(extra: Any) -> bool:
    return isinstance(extra, dict) and bool(extra.get("ignore"))


def _locate(path: Path, text: str, is_truth: bool, row: int) -> str:
    for place, _, records in _images(path, text, is_truth):
        if row < len(records):
            return f"{path}, {place}, box {row + 1}"
        row -= len(records)
    return str(path)


def _members(path: Path, text: str) -> Columns:
    rows = [record for _, _, records in _images(path, text, True) for record in records]
    return columns_of_members(rows, ("fbox", "vbox", "hbox"))
