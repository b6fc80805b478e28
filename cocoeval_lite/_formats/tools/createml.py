"""CreateML's JSON: a list of images, whose boxes are a centre and a size."""

from __future__ import annotations

from typing import Any

from cocoeval_lite._data.records import Records
from cocoeval_lite._formats.collecting import (
    Collector,
    Item,
    begins_with,
    document,
    laid_out_as,
    members,
)
from cocoeval_lite._formats.drawn import Shape
from cocoeval_lite._formats.registry import Request, Source

NAMES = ("image", "imagefilename", "imageFilename")


def claims(source: Source, request: Request) -> bool:
    return begins_with(source, "[", "annotations?", "|".join((*NAMES, "coordinates")))


def read(source: Source, request: Request) -> Records:
    found = Collector(source.path, "createml", request)
    for path in source.files:  # labelImg writes a file for each image.
        with laid_out_as("CreateML JSON", path):
            for number, image in enumerate(document(path), 1):
                name = next((image[key] for key in NAMES if key in image), "")
                objects = image["annotation" if "annotation" in image else "annotations"]
                found.add(f"{path}, image {number}", name, objects or [], _item)
    return found.records("cxcywh")


def _item(entry: dict[str, Any]) -> Item:
    box = [entry["coordinates"][key] for key in ("x", "y", "width", "height")]
    return Item(entry["label"], Shape(box), members(entry, ("label", "coordinates")))
