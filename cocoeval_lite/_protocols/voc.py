"""Pascal VOC, as its devkit scores it."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.greedy import take_best_only
from cocoeval_lite._engine.integration import Integration, area_under_curve, running_sum_at_levels
from cocoeval_lite._engine.metrics import MEAN_AP, Metric
from cocoeval_lite._engine.protocol import (
    AreaRange,
    Matcher,
    Protocol,
    Selection,
    evenly_spaced,
)
from cocoeval_lite._geometry.shapes import OverlapRule


def voc07(options: Options) -> Protocol:
    return Protocol(
        name="voc07",
        iou_type=options.iou_type or "bbox",
        iou_thresholds=(0.5,),
        max_dets=(UNLIMITED,),
        subsets=(AreaRange("all", -math.inf, math.inf),),
        select=select,
        matcher=Matcher(take_best_only),
        integration=Integration(running_sum_at_levels, evenly_spaced(0, 1, 11)),
        list_metrics=metrics,
        overlap=OverlapRule(inclusive_pixels=True),
    )


def voc12(options: Options) -> Protocol:
    integration = Integration(area_under_curve, evenly_spaced(0, 1, 101))
    return replace(voc07(options), name="voc12", integration=integration)


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """A crowd counts as a difficult object, and any number of predictions may fall on those."""
    truth = predictions.truth
    ignored = truth.crowd if protocol.count_difficult else truth.crowd | truth.marked_difficult
    every = np.ones(len(truth), bool)
    return Selection(
        predictions, predictions.label, truth.label, ignored, crowd=~every, reusable=every
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    about = "" if protocol.count_difficult else "not difficult"
    return {"mAP": Metric(MEAN_AP, protocol.limit, about=about)}
