"""LabelMe's JSON: a file for each image. AnyLabeling writes it too."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import quote
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.paths import image_stem, last_part, stem_of
from cocoeval_lite._formats import drawn
from cocoeval_lite._formats.collecting import (
    Collector,
    Item,
    begins_with,
    document,
    laid_out_as,
    members,
)
from cocoeval_lite._formats.drawn import Malformed, Shape, finite
from cocoeval_lite._formats.registry import Request, Source

TAKEN = ("label", "points", "shape_type", "mask", "flags", "attributes")
WITHOUT_AREA = ("point", "points", "line", "linestrip")


def claims(source: Source, request: Request) -> bool:
    return begins_with(source, "{", "shapes|imagePath|imageData")


def read(source: Source, request: Request) -> Records:
    found = Collector(source.path, "labelme", request)
    for path in source.files:
        with laid_out_as("LabelMe JSON", path):
            image = document(path)
            size = image.get("imageWidth"), image.get("imageHeight")
            # The path within goes stale when files are renamed.
            name = last_part(image.get("imagePath") or "")
            name = name if image_stem(name) == stem_of(path) else stem_of(path)
            found.add(
                path, name, image["shapes"], partial(_item, size), size, image.get("flags") or {}
            )
    return found.records()


def _item(size: Sequence[Any], entry: dict[str, Any]) -> Item:
    attributes = (
        members(entry, TAKEN) | (entry.get("flags") or {}) | (entry.get("attributes") or {})
    )
    return Item(entry["label"], _shape(entry, size), attributes, group=entry.get("group_id"))


def _shape(entry: dict[str, Any], size: Sequence[Any]) -> Shape | None:
    kind, points = (entry.get("shape_type") or "polygon").lower(), entry["points"]
    if kind in WITHOUT_AREA:
        return None
    if kind in ("polygon", "oriented_rectangle", "rotation", "quadrilateral"):
        return drawn.polygon(points)
    numbers = finite(value for x, y in points for value in (x, y))
    if kind == "rectangle":  # It may be drawn from any corner.
        return Shape(drawn.bounds(numbers))
    if kind == "circle":
        cx, cy, x, y = numbers
        return drawn.ellipse(cx, cy, *[math.hypot(x - cx, y - cy)] * 2)
    if kind == "mask":
        left, top, right, bottom = map(int, numbers)
        return drawn.mask((left, top, right + 1, bottom + 1), size, partial(_png, entry["mask"]))
    raise Malformed(f"a {quote(kind)} is not read", "Draw it as a rectangle or a polygon")


def _png(text: str) -> Array:
    from PIL import Image

    try:
        return np.asarray(
            Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]).convert("L")
        )
    except (OSError, SyntaxError, Image.DecompressionBombError):
        raise Malformed("the mask is no sound PNG image", "Save the file again") from None
