"""CrowdPose: COCO's keypoint rules for 14 points, with AP by how crowded the images are."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._geometry.kinds.keypoints import Skeletons
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._protocols import coco
from cocoeval_lite._protocols.common import numbers, only_shape

# In tenths: left and right shoulder, elbow, wrist, hip, knee and ankle, then head and neck.
SPREADS = (0.79, 0.79, 0.72, 0.72, 0.62, 0.62, 1.07, 1.07, 0.87, 0.87, 0.89, 0.89, 0.79, 0.79)
PERSON_SHARE = 0.53  # Of the box. The files have no areas.


class Crowding(NamedTuple):
    """The images whose crowdIndex is from `low` to below `high`."""

    name: str
    low: float
    high: float
    needs_pixels: bool = False

    def objects(self, truth: GroundTruth) -> Flags:
        return self._images(truth)[truth.image]

    def predictions(self, predictions: Predictions) -> Flags:
        return self._images(predictions.truth)[predictions.image]

    def _images(self, truth: GroundTruth) -> Flags:
        index = _crowd_index(truth)
        return (index >= self.low) & (index < self.high)


CROWDINGS = (
    Crowding("easy", -math.inf, 0.2),
    Crowding("medium", 0.2, 0.8),
    Crowding("hard", 0.8, math.inf),
)


def crowdpose(options: Options) -> Protocol:
    return replace(
        coco.coco(Options().replace(iou_type=only_shape(options, "keypoints"))),
        name="crowdpose",
        subsets=(coco.EVERY_SIZE, *CROWDINGS),
        select=select,
        list_metrics=metrics,
        overlap=OverlapRule(sigmas=tuple(spread / 10.0 for spread in SPREADS)),
        own_warnings=(),
        muted_warnings=("keypoint-area-missing",),
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    overall = coco.keypoint_metrics(replace(protocol, subsets=protocol.subsets[:1]))
    return overall | {
        f"AP_{subset.name}": overall["AP"]._replace(
            subset=number, about=f"{subset.name} images", per_class=False
        )
        for number, subset in enumerate(protocol.subsets[1:], 1)
    }


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    truth = predictions.truth
    assert isinstance(truth.shapes, Skeletons)
    area = truth.shapes.bounds.areas() * PERSON_SHARE
    truth = replace(truth, shapes=replace(truth.shapes, scale=area), area=area)
    selection = coco.select(replace(predictions, truth=truth), protocol)
    if not (lacking := int(np.isnan(_crowd_index(truth)).sum())):
        return selection
    message = (
        f"AP_easy, AP_medium and AP_hard leave out {counted(lacking, 'image')} with no "
        '"crowdIndex". Give each image the index that CrowdPose\'s annotations have.'
    )
    return selection._replace(warnings=(InputWarning("crowd-index-missing", message, lacking),))


def _crowd_index(truth: GroundTruth) -> Floats:
    images = truth.images
    return numbers(images.attributes, {"crowdIndex": 0}, len(images.ids), truth.source)[
        "crowdIndex"
    ]
