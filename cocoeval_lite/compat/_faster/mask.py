"""pycocotools' mask functions, with the looser arguments that faster-coco-eval takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite.compat import mask
from cocoeval_lite.compat.mask import area, decode, iou, merge, toBbox

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "segmToRle", "toBbox"]

TRIANGLE = 6  # Numbers.


def encode(bimask: Any) -> Any:
    """Of bytes or booleans, in any order in memory."""
    return mask.encode(np.asarray(bimask).astype(np.uint8, "F", casting="safe", copy=False))


def frPyObjects(objs: Any, h: int, w: int) -> Any:
    """Also of one bare polygon or box, and of boxes as lists."""
    if isinstance(objs, list) and objs:
        if np.isscalar(objs[0]):
            return frPyObjects([objs], h, w)[0]
        if all(isinstance(each, list) and len(each) == 4 for each in objs):
            objs = np.array(objs, float)
    return mask.frPyObjects(objs, h, w)


def segmToRle(segm: Any, w: int, h: int) -> Any:
    """One compressed mask from polygons or run lengths. Two points are a line, and not a box."""
    if isinstance(segm, list):
        polygons = [np.resize(each, max(len(each), TRIANGLE)).tolist() for each in segm or [[]]]
        return merge(mask.frPyObjects(polygons, h, w))
    return mask.frPyObjects(segm, h, w) if isinstance(segm["counts"], list) else segm
