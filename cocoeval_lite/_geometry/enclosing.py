"""Boxes for records that have only a mask, a polygon or keypoints."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._geometry import encoding, keypoints
from cocoeval_lite._geometry.boxes import Boxes, checked_areas
from cocoeval_lite._geometry.outlines import ABSENT, KEYPOINTS, Outlines
from cocoeval_lite._geometry.rings import checked_rings, is_raster
from cocoeval_lite._geometry.shapes import Built, Written


def build(written: Written, boxes: Boxes, outlines: Outlines) -> Built:
    boxless = np.asarray(np.isnan(boxes.values).all(axis=1))
    # As in COCO, a mask sizes its prediction unless the first prediction has a box.
    sized_by_masks = bool(boxless[:1].all())
    wanted = boxless | (sized_by_masks and not written.is_truth)
    if not wanted.all():
        rows = np.where(wanted, np.arange(len(wanted)), len(wanted))
        outlines = Outlines.concatenate([outlines, Outlines.absent(1)]).take(rows)
    posed, raster = outlines.kinds == KEYPOINTS, is_raster(outlines)

    polygons = outlines._replace(kinds=np.where(posed | ~boxless, np.uint8(ABSENT), outlines.kinds))
    rings, warnings = checked_rings(polygons, written.faults)
    boxes = boxes.replaced(np.diff(rings.first_part) > 0, Boxes.around(rings.numbers))
    if posed.any():
        points = keypoints.checked_points(outlines, posed, written.faults)
        extents, _ = keypoints.measured(points, written.is_truth, written.faults)
        boxes = boxes.replaced(posed & boxless, extents)
    pixels = np.zeros(len(raster))
    if raster.any():
        _, _, _, pixels, corners = encoding.encode(outlines, written)
        boxes = boxes.replaced(raster & boxless, Boxes(corners, corners=True))
        warnings += encoding.misfits(outlines, written)[1]
    areas = checked_areas(boxes, written.faults, required=True)
    by_mask = raster & (sized_by_masks or written.is_truth)
    return Built(boxes, np.where(by_mask, pixels, areas), warnings)
