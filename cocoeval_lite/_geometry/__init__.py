"""Geometries: the kinds of shape that can be scored, and how much two shapes overlap.

Each is one module, imported on first use, with a function `build(RawShapes) -> BuiltShapes`. If
its numbers are not all coordinates, it also has `as_corners(Outlines)`, which makes them so.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, NamedTuple

from cocoeval_lite._base.arrays import Floats2D
from cocoeval_lite._geometry.outlines import Outlines

if TYPE_CHECKING:
    from cocoeval_lite._geometry.shapes import BuiltShapes, RawShapes


class Geometry(NamedTuple):
    module: str  # Its full name, or from a dot on, its name within this package.
    # The keys that may hold the shape, best first: of a COCO record, and of a loop's sample.
    coco_keys: tuple[str, ...] = ()
    loop_keys: tuple[str, ...] = ()
    overlap_name: str = "IoU"
    needs_pixels: bool = False  # Whether the overlap depends on the units, so fractions won't do.
    needs_image_sizes: bool = False  # Whether shapes are drawn on the image's grid.
    # Points have no area. Their overlap takes sigmas, and an object's box is read beside them.
    is_points: bool = False
    has_bands: bool = False  # Whether the overlap takes a dilation.
    # Whether `ignore` and `iscrowd` both count, where COCO and LVIS each heed only one.
    heeds_both_flags: bool = False

    @property
    def is_box(self) -> bool:
        """Whether the box is the whole shape, so that no outline needs reading."""
        return not self.coco_keys

    def build(self, raw: RawShapes) -> BuiltShapes:
        built: BuiltShapes = importlib.import_module(self.module, __name__).build(raw)
        return built

    def moved(self, outlines: Outlines, scale: Floats2D, shift: Floats2D) -> Outlines:
        """Points times `scale` plus `shift`, each an x and a y for every record."""
        module = importlib.import_module(self.module, __name__)
        if hasattr(module, "as_corners"):
            outlines = module.as_corners(outlines)
        return outlines.moved(scale, shift)


GEOMETRIES = {
    "bbox": Geometry(".kinds.bbox"),
    "segm": Geometry(
        ".kinds.segm",
        ("segmentation",),
        ("masks", "polygons"),
        needs_pixels=True,
        needs_image_sizes=True,
    ),
    "boundary": Geometry(
        ".kinds.boundary",
        ("segmentation",),
        ("masks", "polygons"),
        "Boundary IoU",
        needs_pixels=True,
        needs_image_sizes=True,
        has_bands=True,
        heeds_both_flags=True,
    ),
    "polygon": Geometry(".kinds.polygon", ("segmentation",), ("polygons", "masks")),
    "obb": Geometry(
        ".kinds.obb", ("obb", "poly", "rbox", "segmentation", "bbox"), ("obb", "boxes")
    ),
    "keypoints": Geometry(
        ".kinds.keypoints", ("keypoints",), ("keypoints",), "OKS", needs_pixels=True, is_points=True
    ),
}
