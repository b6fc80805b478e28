"""The JSON of the VGG Image Annotator, versions 1 and 2: an export or a whole project."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.attributes import typed
from cocoeval_lite._data.records import Records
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

# VIA has no notion of a class, so it is the attribute with the first of these names.
CLASS_KEYS = ("class", "class_name", "label", "category", "type", "object", "name", "names")
MAX_GAP = 0.1  # Between the ends of a line that stands for an outline, as a share of its extent.


def claims(source: Source, request: Request) -> bool:
    keys = r"_via_\w+|base64_img_data|file_attributes|shape_attributes"
    return begins_with(source, "{", keys)


def read(source: Source, request: Request) -> Records:
    path, found = source.path, Collector(source.path, "via", request)
    with laid_out_as("VIA JSON", path):
        project = document(path)
        images = list(project.get("_via_img_metadata", project).values())
        parse = partial(_item, _class_key(path, images))
        for number, image in enumerate(images, 1):
            place, attributes = f"{path}, image {number}", image.get("file_attributes") or {}
            found.add(place, image["filename"], _regions(image), parse, attributes=attributes)
    return found.records()


def _regions(image: dict[str, Any]) -> Iterable[Any]:
    regions = image["regions"]
    return regions.values() if isinstance(regions, dict) else regions


def _class_key(path: Path, images: Sequence[Any]) -> str | None:
    """None if the regions have no attributes, and so are all of one class."""
    regions = (region for image in images for region in _regions(image))
    used = {key: None for region in regions for key in members(region.get("region_attributes", {}))}
    keys = {key.lower(): key for key in used}
    if key := next((keys[name] for name in CLASS_KEYS if name in keys), None):
        return key
    if len(used) > 1:
        raise InputError(
            f"The regions of {path} have the attributes {some(list(used))}, and any could be the "
            "class. Rename that one to class."
        )
    return next(iter(used), None)


def _item(class_key: str | None, region: dict[str, Any]) -> Item:
    values = region.get("region_attributes", {})
    label = values[class_key] if class_key else 0
    if isinstance(label, dict) and len(ticked := [key for key in label if label[key]]) == 1:
        label = ticked[0]
    attributes = {key: _typed(value) for key, value in members(values, [class_key or ""]).items()}
    return Item(label, _shape(region["shape_attributes"]), attributes)


def _typed(value: Any) -> Any:
    return typed(value) if isinstance(value, str) else value


def _shape(shape: dict[str, Any]) -> Shape | None:
    def numbers(*keys: str) -> list[float]:
        return finite(shape[key] for key in keys)

    kind = shape["name"]
    if kind == "rect":
        x, y, width, height = numbers("x", "y", "width", "height")
        return Shape((x, y, x + width, y + height))
    if kind == "circle":
        return drawn.ellipse(*numbers("cx", "cy", "r", "r"))
    if kind == "ellipse":
        cx, cy, rx, ry = numbers("cx", "cy", "rx", "ry")
        return drawn.ellipse(cx, cy, rx, ry, float(shape.get("theta", 0)))
    if kind in ("polygon", "polyline"):
        points = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
        return drawn.polygon(points) if kind == "polygon" or _closes(points) else None
    if kind == "point":
        return None
    raise Malformed(f"a {quote(kind)} is not read", "Draw it as a rectangle or a polygon")


def _closes(points: Sequence[Sequence[float]]) -> bool:
    """People outline objects with lines too, since Mask R-CNN's loaders take them for polygons."""
    if len(points) < 4:
        return False
    extent = max(math.dist(points[0], point) for point in points)
    return math.dist(points[0], points[-1]) <= MAX_GAP * extent
