"""One quiet, timed run of pycocotools under a protocol's settings."""

from __future__ import annotations

import contextlib
import io
import math
import time
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.reference import real_pycocotools
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import MEAN_RECALL, Metric
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols import make_protocol


class ReferenceRun(NamedTuple):
    arrays: dict[str, Floats]
    summary: dict[str, float]  # As it prints them, or `averages` where it cannot print any.
    averages: dict[str, float]  # The same means taken from its arrays, at the limits meant.
    seconds: float


def run_reference(
    dataset: Any, results: Any, protocol: Protocol, keep_areas: bool = False
) -> ReferenceRun:
    """Each side is a path or parsed JSON. With `keep_areas`, results are complete annotations."""
    library = real_pycocotools()
    progress.listener.working("Running pycocotools")

    def indexed(document: Any) -> Any:
        coco = library.COCO()
        coco.dataset = document
        coco.createIndex()
        return coco

    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()):
        truth = library.COCO(dataset) if isinstance(dataset, str) else indexed(dataset)
        found = (
            indexed(dataset | {"annotations": results}) if keep_areas else truth.loadRes(results)
        )
        run = library.COCOeval(truth, found, protocol.iou_type)
        _configure(run.params, protocol)
        run.evaluate()
        run.accumulate()
        metrics = protocol.metrics
        averages = {name: _average(run.eval, metric, protocol) for name, metric in metrics.items()}
        summary = averages
        if _has_usual_summary(protocol):
            run.summarize()
            stats = np.where(run.stats == -1, math.nan, run.stats).tolist()
            summary = dict(zip(metrics, stats, strict=True))
    return ReferenceRun(run.eval, summary, averages, time.perf_counter() - start)


def fuses_polygons() -> bool:
    """Whether this build rounds a multiply-add once, as those for ARM do. x86's round twice."""
    masks = real_pycocotools().mask
    (triangle,) = masks.frPyObjects([[0, 20, 1, 19, 6, 5]], 32, 32)
    return int(masks.area(triangle)) != 4


def _configure(params: Any, protocol: Protocol) -> None:
    """Only what the user changed is set, so that pycocotools' own defaults are put to the test."""
    usual = make_protocol(Options().replace(iou_type=protocol.iou_type))
    if protocol.iou_thresholds != usual.iou_thresholds:
        params.iouThrs = np.array(protocol.iou_thresholds)
    if protocol.max_dets != usual.max_dets:
        params.maxDets = list(protocol.max_dets)
    if protocol.area_ranges != usual.area_ranges:
        params.areaRng = [[low, high] for _, low, high in protocol.area_ranges]
        params.areaRngLbl = [area.name for area in protocol.area_ranges]
    if protocol.overlap != usual.overlap:
        params.kpt_oks_sigmas = np.array(protocol.overlap.sigmas)


def _has_usual_summary(protocol: Protocol) -> bool:
    usual = make_protocol(Options().replace(iou_type=protocol.iou_type))
    if [area.name for area in protocol.area_ranges] != [area.name for area in usual.area_ranges]:
        return False
    if GEOMETRIES[protocol.iou_type].is_points:
        return protocol.max_dets == usual.max_dets
    return len(protocol.max_dets) == len(set(protocol.max_dets)) == 3


def _average(arrays: dict[str, Floats], metric: Metric, protocol: Protocol) -> float:
    values = arrays["recall" if metric.measure == MEAN_RECALL else "precision"]
    values = values[..., metric.subset, protocol.max_dets.index(metric.limit)]
    values = values[protocol.thresholds_at(metric.iou)]
    defined = values[values > -1]
    return float(defined.mean()) if len(defined) else math.nan
