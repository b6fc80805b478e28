"""Scan a dataset's long list of images, and leave any unusual one to `listings`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, expand_ranges
from cocoeval_lite._data.attributes import NO_ATTRIBUTES, Attributes, Columns, columns_of_members
from cocoeval_lite._data.records import ImageList
from cocoeval_lite._formats.coco.listings import LVIS_KEYS, TAKEN_OF_IMAGES, known_lengths
from cocoeval_lite._scanner.chunks import Chunk, ChunkScanner, Declined, Window
from cocoeval_lite._scanner.documents import find_list, other_members, scan_list
from cocoeval_lite._scanner.records import LABEL, NUMBER, SPAN, SPAN_END, SPAN_SHIFT

_FIELDS = {"id": LABEL, "file_name": SPAN, "width": NUMBER, "height": NUMBER}
_FILE_NAME = list(_FIELDS).index("file_name")
WORTH_SCANNING = 2**16  # Bytes. `json` is quicker on fewer.


def members_with_images(window: Window, scanned: Mapping[str, range]) -> dict[str, Any]:
    """A dataset's other members, where "images" may be an `ImageList`."""
    objects = scanned["annotations"]
    if window.size - len(objects) >= WORTH_SCANNING:
        with contextlib.suppress(Declined):
            images, place = _scanned(window, range(objects.start), range(objects.stop, window.size))
            return other_members(window, {**scanned, "images": place}) | {"images": images}
    return other_members(window, scanned)


def _scanned(window: Window, *places: range) -> tuple[ImageList, range]:
    bracket, start = find_list(window, "images", *places)
    scanner = ChunkScanner(window, _FIELDS, read_extra=_names)
    scan, end = scan_list(scanner, start, ["id"], "Reading the images", 1)
    names = json.loads(b"[%s]" % scan.extras[0][:-1].data)
    if "id" in scan.labels:
        ids = scan.labels["id"].values
    else:
        ids = scan.numbers["id"].tolist() if np.diff(np.sort(scan.numbers["id"])).all() else []
    if len(ids) < len(names) or set(map(type, names)) != {str} or not all(names):
        raise Declined
    attributes = NO_ATTRIBUTES
    if scan.has_others:
        text = window.bytes(bracket, end - bracket)
        if any(key.encode() in text for key in LVIS_KEYS):
            raise Declined
        attributes = Attributes(partial(_members, text))
    sizes = [scan.numbers.get(side, np.full(len(ids), np.nan)) for side in ("width", "height")]
    images = ImageList(ids, names, known_lengths(np.column_stack(sizes)), attributes)
    return images, range(bracket, end)


def _names(chunk: Chunk) -> list[Array]:
    """The file names as JSON, each followed by a comma."""
    if not chunk.all_forms >> _FILE_NAME & 1:
        raise Declined
    starts = chunk.cells[_FILE_NAME] >> SPAN_SHIFT
    lengths = (chunk.cells[_FILE_NAME] & SPAN_END) - starts + 1
    joined = chunk.text[expand_ranges(starts, lengths)]
    joined[np.cumsum(lengths) - 1] = ord(",")
    return [joined]


def _members(text: bytes) -> Columns:
    return columns_of_members(json.loads(text), TAKEN_OF_IMAGES)
