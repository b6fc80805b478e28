"""pycocotools' own mask functions, which are compiled code already."""

from cocoeval_lite._base.reference import real_module

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]

area, decode, encode, frPyObjects, iou, merge, toBbox = (
    getattr(real_module("mask"), name) for name in __all__
)
