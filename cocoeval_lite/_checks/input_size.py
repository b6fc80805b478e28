"""Estimate the size of the network input in which boxes were left."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Floats2D
from cocoeval_lite._checks.probe import Probe
from cocoeval_lite._data.options import Options
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._loading.pixels import STRIDE, placement

MAX_PAIRS = 2000
MIN_ESTIMATES, MAX_ESTIMATES = 3, 200  # Each is compared with every other.
# As logarithms: how far one pair's two estimates may differ, and how far two pairs' may.
CONSISTENT, ALIKE = 0.25, 0.04
MIN_SIDE, MAX_SIDE = 64, 8192
# As shares of a side: how far an input may be from square, and a side from a round number.
SQUARE, ROUNDED = 0.02, 0.012
USUAL_LIMITS = 1333, 800  # Of DETR, detectron2 and MMDetection.


def likely_input_sizes(probe: Probe, boxes: Boxes) -> Iterator[dict[str, Any]]:
    """For each way of resizing, the options that would put the most boxes on objects.

    If a prediction is of an object, then its centre and its size both stand to the object's
    as the network's input does to a unit square. The true pairs agree on that ratio.
    """
    places, objects = probe.pairs(MAX_PAIRS)
    sizes = probe.truth.images.sizes[probe.image[places]]
    predicted = boxes.xywh()[places]
    labelled = probe.truth.shapes.bounds.take(objects).xywh()
    for resize in ("stretch", "letterbox", "letterbox-corner", "keep-ratio"):
        where = placement(sizes, False, Options().replace(input_size=1, resize=resize))
        assert where is not None
        with np.errstate(all="ignore"):
            by_centre = np.log(
                _centres(predicted) * where.scale / (_centres(labelled) - where.shift)
            )
            by_size = np.log(predicted[:, 2:] * where.scale / labelled[:, 2:])
            agreeing = (np.abs(by_centre - by_size) < CONSISTENT).all(axis=1)
        if resize != "stretch":
            agreeing[agreeing] = np.abs(np.diff(by_centre[agreeing])[:, 0]) < 2 * ALIKE
        estimates = by_centre[agreeing][:MAX_ESTIMATES]
        if len(estimates) < MIN_ESTIMATES:
            continue
        alike = (np.abs(estimates[:, None] - estimates) < ALIKE).all(axis=2)
        size = np.exp(np.median(estimates[alike[alike.sum(axis=1).argmax()]], axis=0))
        if resize != "stretch" or abs(size[0] / size[1] - 1) < SQUARE:
            size[:] = size.mean()
        width, height = map(_usual_side, size.tolist())
        if not MIN_SIDE <= min(width, height) <= max(width, height) <= MAX_SIDE:
            continue
        if resize == "keep-ratio" and width == USUAL_LIMITS[1]:
            yield {"input_size": USUAL_LIMITS, "resize": resize}
        yield {"input_size": width if width == height else (width, height), "resize": resize}
        if resize == "letterbox-corner":  # A rectangular letterbox is only a few pixels from it.
            yield {"input_size": round(size[0] / STRIDE) * STRIDE, "resize": "letterbox-rect"}


def _centres(xywh: Floats2D) -> Floats2D:
    return xywh[:, :2] + xywh[:, 2:] / 2


def _usual_side(side: float) -> int:
    for step in (STRIDE, 100, 10):
        if abs(round(side / step) * step - side) < ROUNDED * side:
            return round(side / step) * step
    return round(side)
