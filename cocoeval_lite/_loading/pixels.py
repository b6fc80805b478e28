"""Bring a file's coordinates into the pixels of their images."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._arrays import Floats2D, Indexes
from cocoeval_lite._errors import InputError, quote
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._loading.lookup import by_file_name
from cocoeval_lite._records import ImageList, Records


class Placement(NamedTuple):
    """For each image, the x and y by which its points are multiplied, and then moved."""

    scale: Floats2D
    shift: Floats2D


def placement(sizes: Floats2D, normalized: bool, options: Mapping[str, Any]) -> Placement | None:
    """None if the coordinates are pixels already."""
    if "input_size" not in options:
        if "resize" in options:
            raise InputError("--resize needs the network's --input-size, such as 640 or 640x384.")
        return Placement(sizes, np.zeros_like(sizes)) if normalized else None
    network = _input_size(options["input_size"])
    resize = options.get("resize", "stretch")
    scale = sizes / network
    if resize != "stretch":
        scale = np.repeat(scale.max(axis=1, keepdims=True), 2, axis=1)
    shift = (sizes - network * scale) / 2 if resize == "letterbox" else np.zeros_like(sizes)
    return Placement(scale * network if normalized else scale, shift)


def placed(
    records: Records, iou_type: str, box_format: str | None, image: Indexes, where: Placement | None
) -> tuple[Boxes | None, Outlines | None]:
    boxes, outlines = None, records.outlines
    if records.boxes is not None:
        boxes = Boxes.from_format(records.boxes, box_format or records.box_format)
    if where is None or not len(image):
        return boxes, outlines
    if iou_type == "obb" and outlines is not None:  # An angle cannot be scaled, but corners can.
        from cocoeval_lite._geometry.oriented import as_corners

        outlines = as_corners(outlines)
    scale, shift = where.scale[image], where.shift[image]
    return boxes and boxes.moved(scale, shift), outlines and outlines.moved(scale, shift)


def with_sizes(
    images: ImageList, other_side: ImageList | None, options: Mapping[str, Any], threads: int
) -> ImageList:
    """Fill in unknown sizes from the other side's metadata, and then from the pictures."""
    sizes = images.sizes.copy()
    unknown = np.flatnonzero(np.isnan(sizes).any(axis=1))
    if len(unknown) and other_side is not None:
        rows = by_file_name(other_side, [images.names[row] for row in unknown])
        sizes[unknown[rows >= 0]] = other_side.sizes[rows[rows >= 0]]
        unknown = np.flatnonzero(np.isnan(sizes).any(axis=1))
    if len(unknown) and "images" in options:
        from cocoeval_lite._formats.images import find_images, measure_images

        names = [images.names[row] or str(images.ids[row]) for row in unknown]
        sizes[unknown] = measure_images(find_images(Path(options["images"]), names), threads)
    return images._replace(sizes=sizes)


def first_unsized(images: ImageList, image: Indexes) -> str | None:
    """The name of an image that these rows are in, and whose size is unknown."""
    unknown = np.isnan(images.sizes.sum(axis=1))
    if not unknown.any() or not unknown[image].any():
        return None
    row = image[np.argmax(unknown[image])]
    return quote(images.names[row] or images.ids[row])


def _input_size(given: Any) -> Floats2D:
    try:
        size = np.broadcast_to(np.asarray(given, float), (1, 2))
    except (TypeError, ValueError):
        size = np.zeros((1, 2))
    if not ((size > 0) & (size < np.inf)).all():
        raise InputError(f"input_size is a side, or a width and a height, not {quote(given)}.")
    return size
