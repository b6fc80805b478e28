"""CVAT's own XML, for images or for video: one file for a task, a job or a project."""

from __future__ import annotations

import io
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.attributes import typed
from cocoeval_lite._data.records import ClassList, Records
from cocoeval_lite._files.opening import first_text, read_bytes
from cocoeval_lite._formats import drawn
from cocoeval_lite._formats.collecting import Collector, Item, laid_out_as
from cocoeval_lite._formats.drawn import Malformed, Shape, finite
from cocoeval_lite._formats.folders import read_split
from cocoeval_lite._formats.registry import Request, Source

if TYPE_CHECKING:  # Every folder is offered to this module, and most need no XML parser.
    from cocoeval_lite._formats.xml_text import Element

MAX_FRAMES = 10_000_000
OWN_ATTRIBUTES = ("occluded", "z_order", "source", "group_id", "keyframe")
WITHOUT_AREA = ("points", "polyline", "skeleton")


def claims(source: Source, request: Request) -> bool:
    return bool(_files(source))


def _files(source: Source) -> list[Path]:
    """VOC's files are one for each image, so it takes a look at only a few to tell."""
    paths = source.folder.files(".xml", ".xml.gz") if source.folder else source.files
    mark = re.compile(r"<annotations>\s*(<!--[^>]*>\s*)*<(version|meta|image|track)\b")
    return [path for path in paths[:16] if path.is_file() and mark.search(first_text(path))]


def read(source: Source, request: Request) -> Records:
    path, *others = _files(source) or source.files
    if others:
        raise InputError(
            f"{source.path} holds several exports of CVAT: "
            f"{some([file.name for file in (path, *others)])}. Give the one to score against."
        )
    data = read_bytes(path).lstrip()
    # Without <meta>, an image stands in for it, and is found to say nothing.
    if (meta := next(_elements(path, data), None)) is None:
        raise InputError(f"{path} lists no images, so there is nothing to score.")
    subsets = list(dict.fromkeys(at.text or "default" for at in meta.iterfind(".//task/subset")))
    with laid_out_as("CVAT XML", path):
        if len(subsets) > 1:
            return read_split(path, subsets, request, partial(_read, path, data, meta))
        return _read(path, data, meta, None, request)


def _elements(path: Path, data: bytes) -> Iterator[Element]:
    """Those below the root, one at a time, since a tree takes twenty times the file's size."""
    from lxml import etree

    from cocoeval_lite._formats.xml_text import ENTITIES, syntax_fault

    if b"<!ENTITY" in data:
        raise InputError(ENTITIES.format(path))
    tags = ("meta", "image", "track")
    events = etree.iterparse(io.BytesIO(data), tag=tags, resolve_entities=False, no_network=True)
    try:
        for _, element in events:
            if (root := element.getparent()) is not None and root.getparent() is None:
                yield element
                element.clear()
                root.remove(element)
    except etree.XMLSyntaxError as error:
        raise InputError(syntax_fault(path, data, error)) from None


def _read(path: Path, data: bytes, meta: Element, subset: str | None, request: Request) -> Records:
    found = Collector(path, "cvat", request)
    frames: dict[int, list[Element]] = {}
    for element in _elements(path, data):
        if subset not in (None, element.get("subset")):
            continue
        if element.tag == "image":
            size = element.get("width"), element.get("height")
            place, name = f"{path}, line {element.sourceline}", element.get("name", "")
            tags = {tag.get("label", ""): 1 for tag in element.iterfind("tag")}
            found.add(place, name, element.iterchildren("*"), partial(_item, size), size, tags)
        for shape in list(element.iterchildren("*")) if element.tag == "track" else ():
            shape.set("label", element.get("label", ""))
            frames.setdefault(int(shape.attrib["frame"]), []).append(shape)
            element.remove(shape)
    if frames:
        size = meta.findtext(".//original_size/width"), meta.findtext(".//original_size/height")
        for frame in sorted({*_frames(path, meta), *frames}):
            place, name = f"{path}, frame {frame}", f"frame_{frame:06d}"
            found.add(place, name, frames.get(frame, []), partial(_item, size), size)
    records = found.records()
    # They are numbered as in CVAT's other exports. The points of a skeleton are labels too.
    labels = [at for at in meta.iterfind(".//labels/label") if not at.findtext("parent")]
    listed = [(label.findtext("name") or "").strip() for label in labels]
    names = [name for name in dict.fromkeys((*listed, *map(str, records.label.values))) if name]
    classes = ClassList(list(range(1, len(names) + 1)), names) if listed else None
    return replace(records, classes=classes, label_key="name")


def _frames(path: Path, meta: Element) -> range:
    """Those of a video that were shown, with or without objects."""
    if len(meta.findall(".//start_frame")) > 1:
        raise InputError(f"{path} has the tracks of several videos. Export it as CVAT for images.")
    start, stop = (int(meta.findtext(f".//{end}_frame") or 0) for end in ("start", "stop"))
    step = int((meta.findtext(".//frame_filter") or "").partition("=")[2] or 1)
    if len(frames := range(start, stop + 1, step)) > MAX_FRAMES:
        raise InputError(f"{path} is past the limit of {MAX_FRAMES:,} frames. Split the task.")
    return frames


def _item(size: Sequence[Any], element: Element) -> Item | None:
    given: dict[Any, Any] = dict(element.items())
    if element.tag == "tag" or given.get("outside") == "1":
        return None
    attributes = {name: typed(given[name]) for name in OWN_ATTRIBUTES if name in given}
    for attribute in element.iterchildren("attribute"):
        attributes[attribute.get("name", "")] = typed(attribute.text or "")
    group = (attributes.get("group_id") or None) if element.tag == "polygon" else None
    return Item(given["label"], _shape(str(element.tag), given, size), attributes, group=group)


def _shape(kind: str, given: dict[str, str], size: Sequence[Any]) -> Shape | None:
    def numbers(*keys: str) -> list[float]:
        return finite(given[key] for key in keys)

    angle = math.radians(float(given.get("rotation", 0)))
    if kind == "box":
        x1, y1, x2, y2 = box = numbers("xtl", "ytl", "xbr", "ybr")
        if not angle:
            return Shape(box)
        return drawn.oriented_box((x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1, angle)
    if kind == "polygon":
        return drawn.polygon(point.split(",") for point in given["points"].split(";"))
    if kind == "ellipse":
        cx, cy, rx, ry = numbers("cx", "cy", "rx", "ry")
        return drawn.ellipse(cx, cy, rx, ry, angle)
    if kind == "mask":
        left, top, width, height = map(int, numbers("left", "top", "width", "height"))
        pixels = partial(_pixels, given["rle"], width, height)
        return drawn.mask((left, top, left + width, top + height), size, pixels)
    if kind in WITHOUT_AREA:
        return None
    raise Malformed(f"a {quote(kind)} is not read", "Draw it as a box or a polygon")


def _pixels(rle: str, width: int, height: int) -> Array:
    """The runs go along the rows, and begin with background."""
    runs = [int(run) for run in rle.split(",")]
    if sum(runs) != width * height or min(runs) < 0:
        raise Malformed("the mask's runs do not fill its box", "Export the task again")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
