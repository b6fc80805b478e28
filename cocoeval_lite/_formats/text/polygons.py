"""Outlines that text formats write as x y x y ..."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats2D, Ragged
from cocoeval_lite._formats.request import Request
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines


def outline_columns(points: Ragged, request: Request) -> tuple[Floats2D | None, Outlines | None]:
    """The `boxes` and `outlines` of records: their corners if boxes are scored, else the points."""
    if GEOMETRIES[request.iou_type].is_box:
        return Boxes.around(points).values, None
    return None, Outlines.flat(points)


def quadrilateral_columns(
    corners: Floats, request: Request
) -> tuple[Floats2D | None, Outlines | None]:
    return outline_columns(Ragged(corners.ravel(), np.arange(0, corners.size + 1, 8)), request)
