"""Bring a file's coordinates into the pixels of their images."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats2D, Indexes, blocks_of
from cocoeval_lite._base.errors import InputError, InputWarning, quote
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._loading.lookup import by_file_name

STRIDE = 32  # Most networks take sides that are a multiple of this.
CHECKED_IMAGES = 100


class Placement(NamedTuple):
    """For each image, the x and y by which its points are multiplied, and then moved."""

    scale: Floats2D
    shift: Floats2D

    def changes_nothing(self) -> bool:
        return bool((self.scale == 1).all() and not self.shift.any())


def placement(sizes: Floats2D, normalized: bool, options: Options) -> Placement | None:
    """None if the coordinates are pixels already."""
    if options.input_size is None:
        if options.resize is not None:
            raise InputError("--resize needs the network's --input-size, such as 640 or 640x384.")
        return Placement(sizes, np.zeros_like(sizes)) if normalized else None
    network = np.broadcast_to(np.asarray(options.input_size, float), (1, 2))
    resize = options.resize or "stretch"
    scale = sizes / network
    if resize == "keep-ratio":  # The short side is met, unless the long one would be passed.
        limits = np.array([network.min(), network.max() if np.ptp(network) else np.inf])
        scale = np.sort(sizes, axis=1) / limits
    if resize != "stretch":
        scale = np.repeat(scale.max(axis=1, keepdims=True), 2, axis=1)
    shift = np.zeros_like(sizes)
    if resize == "letterbox":
        shift = (sizes - network * scale) / 2
    elif resize == "letterbox-rect":
        shift = -((network - np.round(sizes / scale)) % STRIDE) / 2 * scale
    if normalized and resize in ("letterbox-rect", "keep-ratio"):
        return Placement(sizes - 2 * shift, shift)
    return Placement(scale * network if normalized else scale, shift)


def placed(
    records: Records, iou_type: str, box_format: str | None, image: Indexes, where: Placement | None
) -> tuple[Boxes | None, Outlines | None]:
    values, outlines, box_format = records.boxes, records.outlines, box_format or records.box_format
    if where is None or not len(image) or (outlines is None and where.changes_nothing()):
        return None if values is None else Boxes.from_format(values, box_format), outlines
    if outlines:
        outlines = GEOMETRIES[iou_type].moved(outlines, where.scale[image], where.shift[image])
    return None if values is None else _moved(values, box_format, image, where), outlines


def _moved(values: Floats2D, box_format: str, image: Indexes, where: Placement) -> Boxes:
    """As `Boxes.moved`, with no table of scales as long as the boxes."""
    boxes = Boxes(np.empty(values.shape), Boxes.from_format(values[:0], box_format).corners)
    # Adding -0 changes no number, not even -0.
    far_shift = where.shift if boxes.corners else np.full_like(where.shift, -0.0)
    scale, shift = np.tile(where.scale, 2), np.hstack([where.shift, far_shift])
    for rows in blocks_of(len(values)):
        written = Boxes.from_format(values[rows], box_format).values
        np.multiply(written, scale.take(image[rows], axis=0), out=boxes.values[rows])
        boxes.values[rows] += shift.take(image[rows], axis=0)
    return boxes


def with_sizes(
    images: ImageList, other_side: ImageList | None, options: Options, threads: int
) -> ImageList:
    """Fill in unknown sizes from the other side's metadata, and then from the image files."""
    sizes = images.sizes.copy()
    unknown = np.flatnonzero(np.isnan(sizes).any(axis=1))
    if len(unknown) and other_side is not None:
        rows = by_file_name(other_side, [images.names[row] for row in unknown])
        sizes[unknown[rows >= 0]] = other_side.sizes[rows[rows >= 0]]
        unknown = np.flatnonzero(np.isnan(sizes).any(axis=1))
    if len(unknown) and options.images is not None:
        from cocoeval_lite._files.images import find_images, measure_images

        names = [images.names[row] or str(images.ids[row]) for row in unknown]
        sizes[unknown] = measure_images(find_images(Path(options.images), names), threads)
    return images._replace(sizes=sizes)


def first_unsized(images: ImageList, image: Indexes) -> str | None:
    """The name of an image that these rows are in, and whose size is unknown."""
    unknown = np.isnan(images.sizes.sum(axis=1))
    if not unknown.any() or not unknown[image].any():
        return None
    row = image[np.argmax(unknown[image])]
    return quote(images.names[row] or images.ids[row])


def stale_sizes(images: ImageList, options: Options, threads: int) -> list[InputWarning]:
    """Compare some stated sizes with the image files' shapes. Resized copies are no fault."""
    if options.images is None:
        return []
    some_images = images.take(range(0, len(images.ids), len(images.ids) // CHECKED_IMAGES + 1))
    blank = some_images._replace(sizes=np.full_like(some_images.sizes, np.nan))
    ratios = with_sizes(blank, None, options, threads).sizes / some_images.sizes
    stale = np.flatnonzero(np.abs(ratios[:, 0] / ratios[:, 1] - 1) > 0.02)
    if not len(stale):
        return []
    message = (
        f"Boxes were scaled by the ground truth's image sizes, but {len(stale):,} of the "
        f"{len(ratios):,} image files checked have another shape, such as "
        f"{quote(some_images.names[stale[0]])}. EXIF rotation is the usual cause. Fix the sizes."
    )
    return [InputWarning("image-size-mismatch", message, len(stale))]
