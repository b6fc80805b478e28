"""The objects of Pascal VOC XML files."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Floats2D, offsets_of
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members, typed
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Places, Records, Unreadable
from cocoeval_lite._files.opening import contents
from cocoeval_lite._files.paths import image_stem
from cocoeval_lite._formats.drawn import Malformed, bounds, finite, oriented_box
from cocoeval_lite._formats.registry import Request, what_is_read
from cocoeval_lite._formats.xml_text import Element, new_parser, parsed
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

CORNERS = ("xmin", "ymin", "xmax", "ymax")
# DIOR-R gives a turned box by its corners.
TURNED_CORNERS = [
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
]
# Its other elements are attributes.
OF_AN_OBJECT = ("name", "bndbox", "robndbox", "difficult", "part")
FLAGS = {"0": 0.0, "1": 1.0, "": 0.0, "unspecified": 0.0, "false": 0.0, "true": 1.0}
PLACEHOLDER = (0.0,) * 5


def read_annotations(source: str, files: Mapping[str, Path], request: Request) -> Records:
    """`files` has the XML file of each image, by the image's stem."""
    parser = new_parser()
    labels: list[str] = []
    numbers: list[float] = []
    counts: list[int] = []
    turned: dict[int, list[float]] = {}
    unreadable, names, sizes, texts = [], [], [], []
    for stem, path in files.items():
        if len(counts) % 1024 == 0:
            progress.listener.working("Reading the XML files", len(counts), len(files))
        texts.append(contents(path))
        root = parsed(path, texts[-1], parser)
        first, name, size = len(labels), stem, (math.nan, math.nan)
        for element in root.iterchildren("object", "filename", "size"):
            tag = element.tag
            if tag == "object":
                try:
                    label, values, corners = _object(element)
                    if corners:
                        turned[len(labels)] = corners
                except Malformed as fault:
                    unreadable.append(Unreadable(len(labels), *fault.args))
                    label, values = "", PLACEHOLDER
                labels.append(label)
                numbers += values
            elif tag == "size":
                size = _size(element)
            elif image_stem(written := (element.text or "").strip()) == stem:
                name = written  # Tags go stale when files are renamed.
        if len(labels) == first:
            _check_is_voc(path, root, request)
        counts.append(len(labels) - first)
        names.append(name)
        sizes.append(size)
    table = np.array(numbers).reshape(-1, 5)
    of_images = Attributes(partial(_attributes, texts, ".", ("object", "filename", "size")))
    places = Places(list(files.values()), "object", offsets_of(counts))
    return Records(
        source,
        "voc",
        places,
        IdColumn(places.files(), list(files)),
        IdColumn.of(labels),
        np.ascontiguousarray(table[:, :4]),
        _outlines(table[:, :4], turned) if not GEOMETRIES[request.iou_type].is_box else None,
        numbers={"difficult": table[:, 4].copy()},
        box_format="xyxy",
        image_key="name",
        label_key="name",
        images=ImageList(list(files), names, np.array(sizes).reshape(-1, 2), of_images),
        unreadable=unreadable,
        attributes=Attributes(partial(_attributes, texts, "object", OF_AN_OBJECT)),
    )


def _outlines(boxes: Floats2D, turned: Mapping[int, list[float]]) -> Outlines | None:
    """Among roLabelImg's turned boxes, the upright ones have corners too."""
    if not turned:
        return None
    rectangles = Boxes(boxes, corners=True).rectangles()
    rectangles.values.reshape(-1, 8)[list(turned)] = list(turned.values())
    return Outlines.flat(rectangles)


def _attributes(texts: Sequence[bytes], owner: str, taken: Sequence[str]) -> Columns:
    """The other elements of each `owner`, such as an object's <pose> and <truncated>."""
    parser = new_parser()
    roots = (etree.fromstring(text.lstrip(), parser) for text in texts)
    return columns_of_members([_members(at, taken) for root in roots for at in root.findall(owner)])


def _members(element: Element, taken: Sequence[str] = ()) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for child in element:
        name, text = str(child.tag), child.text
        if name == "attribute" and len(child):  # As CVAT writes them.
            name, text = child.findtext("name", ""), child.findtext("value")
        elif len(child) and name not in taken:
            members[name] = _members(child)
        if name not in taken and name not in members and (text := (text or "").strip()):
            members[name] = typed(text)
    return members


def _check_is_voc(path: Path, root: Element, request: Request) -> None:
    """Keep XML of another kind from passing for an image with no objects."""
    if root.tag == "annotations" and root.find("image") is not None:
        raise InputError(f"{path} is in CVAT's own XML format. Give that file by itself.")
    stray = any(str(element.tag).lower() in ("object", "bndbox") for element in root.iter())
    if stray or root.tag.lower() != "annotation":
        raise InputError(
            f"{path} is not Pascal VOC XML, which has each <object> directly inside <annotation>. "
            f"If it holds no labels, move it out of the folder. {what_is_read(request)}"
        )


def _object(element: Element) -> tuple[str, tuple[float, ...], list[float] | None]:
    """The name, the bounds with the difficult flag, and the corners of a turned box."""
    name = flag = box = corners = None
    for child in element:
        tag = child.tag
        if tag == "name":
            name = name or child.text
        elif tag == "bndbox":
            if box is not None:
                raise Malformed("it has more than one <bndbox>", "Make an <object> of each box")
            box = {corner.tag: corner.text or "" for corner in child}
        elif tag == "robndbox":
            corners = _turned_box(child)
        elif tag == "difficult":
            flag = child.text
    if not name or not (name := name.strip()):
        raise Malformed("it has no <name>", "Give each object the name of its class")
    if box is None and corners:
        return name, (*bounds(corners), _flag(flag or "")), corners
    if box is None:
        raise Malformed(f"{quote(name)} has no <bndbox>", "Give each object a bounding box")
    difficult = FLAGS.get(flag or "")
    try:
        return (
            name,
            (
                float(box["xmin"]),
                float(box["ymin"]),
                float(box["xmax"]),
                float(box["ymax"]),
                _flag(flag or "") if difficult is None else difficult,
            ),
            corners,
        )
    except (KeyError, ValueError):
        tag = next(tag for tag in CORNERS if _number(box.get(tag)) is None)
        fault = f"is {quote(box[tag])}, not a number" if tag in box else "is absent"
        raise Malformed(
            f"<{tag}> {fault}", "Give <bndbox> four corners, with a point before any decimals"
        ) from None


def _turned_box(element: Element) -> list[float]:
    """roLabelImg's, whose angle is in radians."""
    if None not in (corners := [_number(element.findtext(tag)) for tag in TURNED_CORNERS]):
        return finite(corners)
    numbers = [_number(element.findtext(tag)) for tag in ("cx", "cy", "w", "h", "angle")]
    if None in numbers:
        raise Malformed("<robndbox> lacks a number", "Give it <cx>, <cy>, <w>, <h> and <angle>")
    outline = oriented_box(*finite(numbers)).outline
    assert isinstance(outline, list)
    return outline[0]


def _flag(text: str) -> float:
    flag = FLAGS.get(text.strip().lower(), _number(text))
    if flag is None:
        raise Malformed(f"<difficult> is {quote(text)}", "Make it 0 or 1")
    return flag


def _number(text: str | None) -> float | None:
    try:
        return float(text or "")
    except ValueError:
        return None


def _size(element: Element) -> tuple[float, float]:
    texts = {child.tag: child.text for child in element}
    width, height = _number(texts.get("width")) or 0, _number(texts.get("height")) or 0
    known = 0 < width < math.inf and 0 < height < math.inf
    return (width, height) if known else (math.nan, math.nan)
