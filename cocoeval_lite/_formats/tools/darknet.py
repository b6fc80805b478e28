"""Darknet's result.json: a list of images, whose boxes are a centre and a size in fractions."""

from __future__ import annotations

import re
from typing import Any

from cocoeval_lite._data.records import Records
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes
from cocoeval_lite._formats.collecting import Collector, Item, begins_with, laid_out_as
from cocoeval_lite._formats.drawn import Shape
from cocoeval_lite._formats.registry import Request, Source

FILE_NAME = re.compile(rb'"filename"\s*:\s*"[^"]*"')
SEPARATOR = re.compile(rb"\\\\|\\(?!u[0-9a-fA-F]{4}|/)")


def claims(source: Source, request: Request) -> bool:
    return begins_with(source, "[", "objects", "frame_id|relative_coordinates")


def read(source: Source, request: Request) -> Records:
    path, found = source.path, Collector(source.path, "darknet", request)
    # On Windows it writes paths without escaping their backslashes.
    data = FILE_NAME.sub(lambda member: SEPARATOR.sub(b"/", member[0]), read_bytes(path))
    with laid_out_as("Darknet's result.json", path):
        for number, image in enumerate(parse_json(path, data, lines_allowed=False), 1):
            found.add(f"{path}, image {number}", image["filename"], image["objects"], _item)
    return found.records("cxcywh", normalized=True)


def _item(entry: dict[str, Any]) -> Item:
    box = [
        entry["relative_coordinates"][key] for key in ("center_x", "center_y", "width", "height")
    ]
    numbers = {"score": entry["confidence"]}
    return Item(entry["name"], Shape(box), numbers=numbers, class_id=entry.get("class_id"))
