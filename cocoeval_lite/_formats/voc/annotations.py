"""What some Pascal VOC XML files say, as lxml parses them, and what is wrong with them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats2D, Ints
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import Unreadable
from cocoeval_lite._files.paths import image_stem
from cocoeval_lite._formats.drawn import Malformed, bounds, finite, oriented_box
from cocoeval_lite._formats.registry import Request, what_is_read
from cocoeval_lite._formats.xml_text import Element, new_parser, parsed

CORNERS = ("xmin", "ymin", "xmax", "ymax")
# DIOR-R gives a turned box by its corners.
TURNED_CORNERS = [
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
]
FLAGS = {"0": 0.0, "1": 1.0, "": 0.0, "unspecified": 0.0, "false": 0.0, "true": 1.0}
PLACEHOLDER = (0.0,) * 5


class Annotations(NamedTuple):
    labels: IdColumn
    boxes: Floats2D
    difficult: Floats
    # For each file: how many objects it has, and its image's name and size.
    counts: Ints
    names: list[str]
    sizes: Floats2D
    turned: Mapping[int, list[float]] = {}  # The corners of the rows that have a turned box.
    unreadable: Sequence[Unreadable] = ()


def parse_annotations(
    files: Mapping[str, Path], texts: Sequence[bytes], request: Request
) -> Annotations:
    parser = new_parser()
    labels: list[str] = []
    numbers: list[float] = []
    counts: list[int] = []
    turned: dict[int, list[float]] = {}
    unreadable, names, sizes = [], [], []
    for (stem, path), text in zip(files.items(), texts, strict=True):
        root = parsed(path, text, parser)
        first, name, size = len(labels), stem, (0.0, 0.0)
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
    return Annotations(
        IdColumn.of(labels),
        table[:, :4],
        table[:, 4],
        np.array(counts, np.int64),
        names,
        known_sizes(np.array(sizes, np.float64).reshape(-1, 2)),
        turned,
        unreadable,
    )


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
        return name, (*bounds(corners), flag_of(flag or "")), corners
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
                flag_of(flag or "") if difficult is None else difficult,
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


def flag_of(text: str) -> float:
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
    return _number(texts.get("width")) or 0, _number(texts.get("height")) or 0


def known_sizes(sizes: Floats2D) -> Floats2D:
    return np.where(((sizes > 0) & (sizes < np.inf)).all(axis=1, keepdims=True), sizes, np.nan)
