"""The fields that any ground truth has. Those of objects go by the box around each shape."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from functools import partial

import numpy as np

from cocoeval_lite._base.arrays import offsets_of
from cocoeval_lite._data.binning import (
    BINS,
    MAX_UNBINNED,
    Coded,
    between,
    binned,
    distinct,
    range_names,
)
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._geometry.neighbours import ANY_CONTACT, NeighbourSearch
from cocoeval_lite._geometry.shapes import OverlapRule

SIDES = (16, 32, 96, 256)  # COCO's two limits, and one further each way.
BORDER_PIXELS = 1.0  # VOC counts pixels from 1.
BORDER_SHARE = 0.002  # In place of that, where sizes are unknown.


def of_images(truth: GroundTruth) -> dict[str, Callable[[], Coded]]:
    fields = {"objects_in_image": _objects_in_image, "image_size": _image_size, "folder": _folder}
    return {name: partial(field, truth) for name, field in fields.items()}


def of_objects(truth: GroundTruth) -> dict[str, Callable[[], Coded]]:
    fields = {"size": _size, "aspect_ratio": _aspect_ratio, "border": _border, "overlap": _overlap}
    return {name: partial(field, truth) for name, field in fields.items()}


def _objects_in_image(truth: GroundTruth) -> Coded:
    counts = np.bincount(truth.image[~truth.crowd], minlength=len(truth.images.ids))
    return binned(counts.astype(float), most=BINS)


def _image_size(truth: GroundTruth) -> Coded:
    sizes = truth.images.sizes
    kinds, codes = np.unique(sizes[:, 0] + 1j * sizes[:, 1], return_inverse=True)
    if len(kinds) > MAX_UNBINNED:
        return binned(sizes.prod(axis=1) / 1e6, " MP", most=1)
    names = [None if np.isnan(size) else f"{size.real:g}x{size.imag:g}" for size in kinds]
    return Coded(codes.astype(np.int32), [*names])


def _folder(truth: GroundTruth) -> Coded:
    """Below the folder that all share, which may be a private path."""
    folders = [posixpath.dirname(name.replace("\\", "/")) for name in truth.images.names]
    shared = posixpath.commonprefix(folders).rfind("/") + 1
    return distinct(np.array([folder[shared:] for folder in folders], object))


def _size(truth: GroundTruth) -> Coded:
    """The side of a square of the same area."""
    side = np.sqrt(np.maximum(truth.area, 0))
    if not truth.in_pixels:
        return binned(side.round(3), " of the image", most=1)
    return between(side, SIDES, range_names(SIDES, " px"))


def _aspect_ratio(truth: GroundTruth) -> Coded:
    width, height = truth.shapes.bounds.xywh()[:, 2:].T
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = width / height if truth.in_pixels else np.full(len(truth), np.nan)
    return between(ratio, (0.5, 2), ["tall (under 1:2)", "1:2 to 2:1", "wide (2:1 or more)"])


def _border(truth: GroundTruth) -> Coded:
    corners = truth.shapes.bounds.xyxy()
    sizes, leeway = truth.images.sizes[truth.image], BORDER_PIXELS
    if not truth.in_pixels:
        sizes, leeway = np.ones_like(sizes), BORDER_SHARE
    gaps = np.minimum(corners[:, :2], sizes - corners[:, 2:])
    gap = np.minimum(gaps[:, 0], gaps[:, 1])
    return between(gap, [np.nextafter(leeway, np.inf)], ["touching", "inside"])


def _overlap(truth: GroundTruth) -> Coded:
    """The highest IoU with another object of any class, crowds aside."""
    rows = np.flatnonzero(~truth.crowd).astype(np.int32)
    rows = rows[np.argsort(truth.image[rows], kind="stable")]
    image, boxes = truth.image[rows], truth.shapes.bounds
    offsets = offsets_of(np.bincount(image)).astype(np.int32)
    groups = np.column_stack([offsets[image], offsets[image + 1]])
    search = NeighbourSearch(boxes, rows, truth.crowd[rows], OverlapRule())
    highest = np.zeros(len(truth))
    for block in search.find(boxes, rows, groups, ANY_CONTACT):
        others = np.where(block.predictions == block.objects, 0, block.overlaps)
        firsts = np.flatnonzero(np.diff(block.predictions, prepend=-1))
        highest[rows[block.predictions[firsts]]] = np.maximum.reduceat(others, firsts)
    names = ["none", "IoU under 0.2", "IoU 0.2 to 0.5", "IoU 0.5 or more"]
    return between(highest, (ANY_CONTACT, 0.2, 0.5), names)
