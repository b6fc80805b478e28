"""Upright boxes. A record with only a mask, a polygon or keypoints gets the box around it."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._geometry.boxes import Boxes, checked_areas
from cocoeval_lite._geometry.outlines import ABSENT, KEYPOINTS, Outlines
from cocoeval_lite._geometry.shapes import BuiltShapes, RawShapes


def build(raw: RawShapes) -> BuiltShapes:
    boxes = raw.boxes or Boxes(np.full((len(raw.image), 4), np.nan))
    if raw.outlines is not None:
        return _enclosing(raw, boxes, raw.outlines)
    return BuiltShapes(boxes, checked_areas(boxes, raw.faults, required=True))


def _enclosing(raw: RawShapes, boxes: Boxes, outlines: Outlines) -> BuiltShapes:
    # Plain boxes should not pay for importing the other shapes.
    from cocoeval_lite._geometry import encoding
    from cocoeval_lite._geometry.kinds import keypoints
    from cocoeval_lite._geometry.rings import checked_rings, is_raster

    boxless = np.asarray(np.isnan(boxes.values).all(axis=1))
    # As in COCO, a mask sizes its prediction unless the first prediction has a box.
    sized_by_masks = bool(boxless[:1].all())
    wanted = boxless | (sized_by_masks and not raw.is_truth)
    if not wanted.all():
        rows = np.where(wanted, np.arange(len(wanted)), len(wanted))
        outlines = Outlines.concatenate([outlines, Outlines.absent(1)]).take(rows)
    posed, raster = outlines.kinds == KEYPOINTS, is_raster(outlines)

    polygons = outlines._replace(kinds=np.where(posed | ~boxless, np.uint8(ABSENT), outlines.kinds))
    rings, warnings = checked_rings(polygons, raw.faults)
    boxes = boxes.replaced(np.diff(rings.first_part) > 0, Boxes.around(rings.numbers))
    if posed.any():
        points = keypoints.checked_points(outlines, posed, raw.faults)
        extents, _ = keypoints.measured(points, raw.is_truth, raw.faults)
        boxes = boxes.replaced(posed & boxless, extents)
    pixels = np.zeros(len(raster))
    if raster.any():
        _, _, _, pixels, corners = encoding.encode(outlines, raw)
        boxes = boxes.replaced(raster & boxless, Boxes(corners, corners=True))
        warnings += encoding.wrong_sizes(outlines, raw)[1]
    areas = checked_areas(boxes, raw.faults, required=True)
    by_mask = raster & (sized_by_masks or raw.is_truth)
    return BuiltShapes(boxes, np.where(by_mask, pixels, areas), warnings)
