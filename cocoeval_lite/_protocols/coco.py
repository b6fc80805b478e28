"""COCO, as pycocotools scores it."""

from __future__ import annotations

import math
from dataclasses import replace

from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.greedy import take_best_free
from cocoeval_lite._engine.integration import Integration, mean_at_levels
from cocoeval_lite._engine.metrics import MEAN_PRECISION, MEAN_RECALL, Metric
from cocoeval_lite._engine.protocol import (
    ANY_AREA,
    AreaRange,
    Matcher,
    Protocol,
    Selection,
    evenly_spaced,
)
from cocoeval_lite._engine.ranking import image_order
from cocoeval_lite._geometry import GEOMETRIES

EVERY_SIZE = AreaRange("all", 0.0, ANY_AREA)
SMALL = AreaRange("small", 0.0, 32.0**2)
MEDIUM = AreaRange("medium", 32.0**2, 96.0**2)
LARGE = AreaRange("large", 96.0**2, ANY_AREA)
SUFFIXES = {"small": "s", "medium": "m", "large": "l"}
NAMED_THRESHOLDS = {"": None, "50": 0.5, "75": 0.75}


def coco(options: Options) -> Protocol:
    rules = Protocol(
        name="coco",
        iou_type=options.iou_type or "bbox",
        iou_thresholds=evenly_spaced(0.5, 0.95, 10),
        max_dets=(1, 10, 100),
        subsets=(EVERY_SIZE, SMALL, MEDIUM, LARGE),
        select=select,
        matcher=Matcher(take_best_free, image_order, least_overlap),
        integration=Integration(mean_at_levels, evenly_spaced(0, 1, 101), guard=math.ulp(1.0)),
        list_metrics=detection_metrics,
        own_warnings=("annotation-ids", "pycocotools-differs"),
    )
    if not GEOMETRIES[rules.iou_type].is_points:
        return rules
    subsets = EVERY_SIZE, MEDIUM, LARGE
    return replace(rules, max_dets=(20,), subsets=subsets, list_metrics=keypoint_metrics)


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    truth, crowd = predictions.truth, predictions.truth.crowd
    heeds_ignore = GEOMETRIES[protocol.iou_type].heeds_both_flags
    ignored = crowd | truth.marked_ignore if heeds_ignore else crowd
    return Selection(
        predictions, predictions.label, truth.label, ignored=ignored, crowd=crowd, reusable=crowd
    )


def least_overlap(threshold: float) -> float:
    """So that a threshold of 1 survives rounding."""
    return min(threshold, 1 - 1e-10)


def detection_metrics(protocol: Protocol) -> dict[str, Metric]:
    return precision_metrics(protocol) | recall_metrics(protocol)


def keypoint_metrics(protocol: Protocol) -> dict[str, Metric]:
    recall = Metric(MEAN_RECALL, protocol.limit)
    by_threshold = _by_threshold("AR", recall)
    return precision_metrics(protocol) | by_threshold | _by_subset("AR", recall, protocol)


def precision_metrics(protocol: Protocol) -> dict[str, Metric]:
    precision = Metric(MEAN_PRECISION, protocol.limit)
    by_threshold = _by_threshold("AP", precision._replace(per_class=True))
    return by_threshold | _by_subset("AP", precision, protocol)


def recall_metrics(protocol: Protocol) -> dict[str, Metric]:
    by_limit = {f"AR{limit}": Metric(MEAN_RECALL, limit) for limit in protocol.max_dets}
    return by_limit | _by_subset("AR", Metric(MEAN_RECALL, protocol.limit), protocol)


def _by_threshold(prefix: str, metric: Metric) -> dict[str, Metric]:
    return {prefix + name: metric._replace(iou=iou) for name, iou in NAMED_THRESHOLDS.items()}


def _by_subset(prefix: str, metric: Metric, protocol: Protocol) -> dict[str, Metric]:
    return {
        prefix + SUFFIXES.get(subset.name, f"_{subset.name}"): metric._replace(subset=number)
        for number, subset in enumerate(protocol.subsets[1:], 1)
    }
