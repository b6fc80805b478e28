"""Masks, polygons, oriented boxes and keypoints, in the shapes that models give them."""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats2D, Ragged
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._evaluator.masks import encode_stacks
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._formats.coco.shapes import outlines_of
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._geometry.rings import is_raster


def read_outlines(samples: Samples, iou_type: str, keypoints: int, sizes: Floats2D) -> Outlines:
    """Note in `sizes` each image's width and height, where they are unknown and masks show them."""
    known = GEOMETRIES[iou_type].loop_keys
    keys = [next((k for k in known if item.get(k) is not None), known[0]) for item in samples.items]
    stacks = {
        image: item["masks"]
        for image, item in enumerate(samples.items)
        if keys[image] == "masks" and hasattr(item.get("masks"), "shape")
    }
    encoded, pieces = encode_stacks(stacks, samples.place), [Outlines.absent(0)]
    for image, (item, key, count) in enumerate(
        zip(samples.items, keys, samples.counts, strict=True)
    ):
        if not count and item.get(key) is None:
            continue
        value = samples.value(image, key)
        if key == "keypoints":
            piece = _skeletons(samples, image, keypoints)
        elif image in encoded:
            piece = encoded[image]
        else:
            piece = _listed(samples, image, key, value)
        if len(piece.kinds) != count:
            raise samples.misshapen(image, key, [len(piece.kinds)], [count, "..."])
        _check_sizes(samples, image, piece, sizes)
        pieces.append(piece)
    return Outlines.concatenate(pieces)


def _rows(values: Array) -> Outlines:
    offsets = np.arange(len(values) + 1) * (values.size // max(len(values), 1))
    return Outlines.flat(Ragged(values.astype(np.float64).ravel(), offsets))


def _skeletons(samples: Samples, image: int, keypoints: int) -> Outlines:
    points, count = samples.array(image, "keypoints"), samples.counts[image]
    if points.shape[1:] == (keypoints, 2):
        points = np.dstack([points, np.full(points.shape[:2], 2)])
    if points.size and points.shape[1:] not in ((keypoints, 3), (keypoints * 3,)):
        error = samples.misshapen(image, "keypoints", list(points.shape), [count, keypoints, 3])
        raise InputError(f"{error} For another skeleton, give the evaluator its sigmas.")
    return _rows(points if points.size else np.empty(0)).as_keypoints()


def _listed(samples: Samples, image: int, key: str, value: Any) -> Outlines:
    if getattr(value, "ndim", 0) > 1:
        return _rows(samples.array(image, key))
    if not isinstance(value, list | tuple) and not getattr(value, "ndim", 0):
        raise InputError(f'{samples.place(image)}: give "{key}" as a list, a shape for each label.')
    outlines, unreadable = outlines_of(value, masks=key == "masks")
    if unreadable:
        row, cause, remedy = unreadable[0]
        raise InputError(f"{samples.place(image)}, row {row}: {cause}. {remedy}.")
    return outlines


def _check_sizes(samples: Samples, image: int, piece: Outlines, sizes: Floats2D) -> None:
    claimed = piece.sizes[is_raster(piece)][:, ::-1]
    if len(claimed) and np.isnan(sizes[image]).any():
        sizes[image] = claimed[0]
    if len(unlike := claimed[(claimed != sizes[image]).any(axis=1)]):
        width, height = unlike[0]
        raise InputError(
            f"{samples.place(image)}: a mask is {height} high and {width} wide, but the image "
            f"is {sizes[image, 1]:.0f} by {sizes[image, 0]:.0f}. Resize the masks to "
            "the image."
        )
