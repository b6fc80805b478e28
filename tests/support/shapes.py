"""Build shapes from Python values, and compare every one with every other."""

import numpy as np
from pycocotools import mask as reference

from cocoeval_lite._base.faults import Faults
from cocoeval_lite._formats.coco.shapes import outlines_of
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs, RawShapes


def raw_shapes(values, size=(40, 50), *, boxes=None, truth=False, drop=False, areas=None):
    """Records of one image, whose `size` is its height and width."""
    outlines, unreadable = outlines_of(values, masks=True)
    assert not unreadable
    return RawShapes(
        None if boxes is None else Boxes(np.array(boxes, float)),
        outlines,
        np.zeros(len(values), np.int32),
        np.array([size[::-1]], float),
        Faults(len(values), lambda row: f"file, record {row + 1}", drop),
        truth,
        2,
        None if areas is None else np.array(areas, float),
    )


def build(iou_type, *arguments, **options):
    return GEOMETRIES[iou_type].build(raw_shapes(*arguments, **options))


def all_overlaps(predictions, objects, crowd=False, floor=0.0, sigmas=()):
    shape = len(predictions.areas()), len(objects.areas())
    ours, theirs = np.indices(shape, np.int32).reshape(2, -1)
    crowd = np.broadcast_to(np.asarray(crowd, bool), shape).ravel()
    pairs = Pairs(ours, theirs, crowd, floor, OverlapRule(sigmas=tuple(sigmas)))
    return predictions.overlaps(objects, pairs).reshape(shape)


def encoded(bitmap):
    mask = reference.encode(np.asfortranarray(bitmap, np.uint8))
    return {"size": mask["size"], "counts": mask["counts"].decode()}


def random_bitmap(rng, size):
    """Noise, a block or whole columns, so that runs are short, long and wrap around."""
    kind = rng.integers(4)
    if kind == 0:
        return rng.random(size) < rng.choice([0, 0.05, 0.5, 0.95, 1])
    bitmap = np.zeros(size, bool)
    for _ in range(kind):
        (top, bottom), (left, right) = (np.sort(rng.integers(0, side + 1, 2)) for side in size)
        bitmap[slice(None) if rng.random() < 0.2 else slice(top, bottom), left:right] = True
    return bitmap
