"""Ultralytics' mAP, P and R, in its three generations."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.repeats import repeated_rows
from cocoeval_lite._engine.best_f1 import PRECISION_AT_BEST_F1, RECALL_AT_BEST_F1
from cocoeval_lite._engine.greedy import take_best_only, take_first_best
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import (
    AreaRange,
    Matcher,
    Protocol,
    Selection,
    Step,
    evenly_spaced,
)
from cocoeval_lite._engine.ranking import image_order
from cocoeval_lite._engine.trapezoids import DROP, MEAN_TRAPEZOIDS, RAMP
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs
from cocoeval_lite._protocols import make_protocol
from cocoeval_lite._protocols import ultralytics_overlaps as overlaps
from cocoeval_lite._protocols.selecting import limited

# Each formula, and in words what COCO has in its place.
FORMULAS: dict[str, tuple[Callable[[Any, Any, Pairs], Floats], str]] = {
    "bbox": (overlaps.box_iou, "Doubles; later label wins ties"),
    "keypoints": (overlaps.keypoint_similarity, "OKS by area, not 0.53 of box"),
    "obb": (overlaps.gaussian_similarity, "Exact IoU, not ProbIoU"),
}
OTHER_SHAPES = InputWarning(
    "masks-at-full-size",
    "Ultralytics compares masks at a quarter of the network's input size, which saved files "
    "cannot reproduce. These are compared as they are, so its own numbers will differ a little.",
)


def current(options: Options) -> Protocol:
    """From 8.4.176."""
    iou_type = options.iou_type or "bbox"
    fit = overlaps.with_own_sigmas if GEOMETRIES[iou_type].is_points else overlaps.in_own_units
    return Protocol(
        name="ultralytics",
        iou_type=iou_type,
        iou_thresholds=evenly_spaced(0.5, 0.95, 10),
        max_dets=(UNLIMITED,),
        subsets=(AreaRange("all", -math.inf, math.inf),),
        select=select,
        matcher=GREEDY,
        integration=DROP,
        list_metrics=metrics,
        overlap=OverlapRule(formula=FORMULAS[iou_type][0] if iou_type in FORMULAS else None),
        count_unscorable=True,
        limit_scope="image",
        muted_warnings=("keypoint-area-missing",),
        fit_overlap=None if options.sigmas else fit,
        steps_from_coco=steps_from_coco,
    )


def middle(options: Options) -> Protocol:
    """From 8.4.37 to 8.4.175."""
    return replace(current(options), name="ultralytics-8.4.37", matcher=SINGLE_CHOICE)


def legacy(options: Options) -> Protocol:
    """YOLOv5 7.0, and up to 8.4.36."""
    return replace(middle(options), name="ultralytics-legacy", integration=RAMP)


def in_single_precision(threshold: float) -> float:
    return float(np.float32(threshold))


GREEDY = Matcher(take_first_best, image_order, in_single_precision)
SINGLE_CHOICE = GREEDY._replace(settle=take_best_only)


def metrics(protocol: Protocol) -> dict[str, Metric]:
    area = Metric(MEAN_TRAPEZOIDS, protocol.limit)
    return {
        "mAP50-95": area,
        "mAP50": area._replace(iou=0.5, per_class=True),
        "mAP75": area._replace(iou=0.75),
        "P": Metric(PRECISION_AT_BEST_F1, protocol.limit, iou=0.5, per_class=True),
        "R": Metric(RECALL_AT_BEST_F1, protocol.limit, iou=0.5, per_class=True),
    }


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """Its validator's own limit, `max_det`, is for each image."""
    truth, selection = predictions.truth, plain_labels(predictions, protocol)
    if GEOMETRIES[protocol.iou_type].is_points:
        from cocoeval_lite._geometry.kinds.keypoints import check_sigmas

        check_sigmas(protocol.overlap, truth.shapes, predictions.shapes)
    if protocol.iou_type not in FORMULAS:
        selection = selection._replace(warnings=(OTHER_SHAPES,))
    return limited(selection, predictions.image, len(truth.images.ids), protocol)


def plain_labels(predictions: Predictions, protocol: Protocol) -> Selection:
    """Its converters leave out crowds and difficult objects, and its loader repeated lines."""
    truth = predictions.truth
    dropped = truth.crowd | (truth.difficult & (not protocol.count_difficult))
    if truth.format == "yolo":
        dropped[_repeated_lines(truth)] = True
    none = np.zeros(len(truth), bool)
    object_label = np.where(dropped, np.int32(UNKNOWN), truth.label)
    return Selection(predictions, predictions.label, object_label, none, none, none)


def _repeated_lines(truth: GroundTruth) -> list[int]:
    """Shapes with the same bounds may still differ, unless they are boxes."""
    rows: list[int] = repeated_rows(truth).tolist()
    if GEOMETRIES[truth.iou_type].is_box:
        return rows

    def is_copy(row: int) -> bool:
        alike = (truth.image[:row] == truth.image[row]) & (truth.label[:row] == truth.label[row])
        earlier = map(truth.shapes.coco_members, np.flatnonzero(alike).tolist())
        return truth.shapes.coco_members(row) in earlier

    return list(filter(is_copy, rows))


def steps_from_coco(rules: Protocol) -> list[Step]:
    coco = make_protocol(Options().replace(iou_type=rules.iou_type, iou=rules.iou_thresholds))
    overlap_rule = rules.overlap._replace(formula=None)
    coco = replace(coco, overlap=overlap_rule, count_difficult=rules.count_difficult)
    labels = replace(coco, select=plain_labels, count_unscorable=True, subsets=rules.subsets)
    limit = replace(labels, select=select, max_dets=rules.max_dets)
    overlap = replace(limit, overlap=rules.overlap, matcher=GREEDY)
    trapezoids = replace(overlap, integration=DROP, list_metrics=metrics)
    single = replace(trapezoids, matcher=SINGLE_CHOICE)
    ramp = replace(single, integration=RAMP)
    formula = FORMULAS.get(rules.iou_type, FORMULAS["bbox"])[1]
    return [
        Step("coco", "", coco, "coco"),
        Step("crowds", "Ignored labels absorb matches", labels),
        Step("limit", f"Best {coco.limit} of image and class", limit),
        Step("overlap", formula, overlap),
        Step("trapezoids", "101 samples, not trapezoids", trapezoids, "ultralytics"),
        Step("single-choice", "Second choices are allowed", single, "ultralytics-8.4.37"),
        Step("ramp", "No ramp past the last recall", ramp, "ultralytics-legacy"),
    ]
