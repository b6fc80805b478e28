"""Geometries: the kinds of shape that can be scored, and how much two shapes overlap.

Each is one module with a `build` function, imported on first use.
"""

from __future__ import annotations

import importlib
from typing import NamedTuple

from cocoeval_lite._geometry.shapes import BuiltShapes, RawShapes


class Geometry(NamedTuple):
    module: str
    keys: tuple[str, ...]  # The members of a COCO record that may hold the shape, best first.

    def build(self, raw: RawShapes) -> BuiltShapes:
        built: BuiltShapes = importlib.import_module(f"{__name__}.kinds.{self.module}").build(raw)
        return built


GEOMETRIES = {
    "bbox": Geometry("bbox", ()),
    "segm": Geometry("segm", ("segmentation",)),
    "polygon": Geometry("polygon", ("segmentation",)),
    "obb": Geometry("obb", ("obb", "poly", "rbox", "segmentation")),
    "keypoints": Geometry("keypoints", ("keypoints",)),
}
