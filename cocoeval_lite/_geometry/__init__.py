"""Geometries: the kinds of shape that can be scored, and how much two shapes overlap.

Each is one module with a `build` function, imported on first use.
"""

from __future__ import annotations

import importlib
from typing import NamedTuple

from cocoeval_lite._geometry.shapes import Built, Written


class Geometry(NamedTuple):
    module: str
    keys: tuple[str, ...]  # The members of a COCO record that may hold the shape, best first.

    def build(self, written: Written) -> Built:
        built: Built = importlib.import_module(f"{__name__}.{self.module}").build(written)
        return built


GEOMETRIES = {
    "bbox": Geometry("boxes", ()),
    "segm": Geometry("masks", ("segmentation",)),
    "polygon": Geometry("polygons", ("segmentation",)),
    "obb": Geometry("oriented", ("obb", "poly", "rbox", "segmentation")),
    "keypoints": Geometry("keypoints", ("keypoints",)),
}
