"""The headline and per-class numbers, summed in the same order as each reference sums them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from cocoeval_lite._arrays import Flags, Floats, Floats2D, Floats3D, Floats4D
from cocoeval_lite._columns import Predictions
from cocoeval_lite._engine.accumulation import accumulate, recall_at
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.protocol import Protocol

SUFFIXES = {"small": "s", "medium": "m", "large": "l"}
NAMED_THRESHOLDS = {"50": 0.5, "75": 0.75}


class Evaluation:
    """One run of the engine."""

    def __init__(self, predictions: Predictions, protocol: Protocol, threads: int) -> None:
        self.protocol = protocol
        self.threads = threads
        self.matches: Matches = match(predictions, protocol, threads)
        self.curves = accumulate(self.matches, protocol.limit, threads)
        self._defined = self.matches.positives > 0
        if predictions.truth.unsized is not None:  # Areas are not in pixels.
            self._defined[1:] = False
        self.metrics = self._map_metrics() if protocol.summary == "map" else self._coco_metrics()

    @property
    def headline(self) -> str:
        """The name of the metric that ranks models."""
        return next(iter(self.metrics))

    @functools.cached_property
    def class_ap(self) -> Floats2D:
        """[class, threshold], in the first area range."""
        precision = self.curves.precision[:, 0]
        if self.protocol.integration == "mean":
            ap: Floats2D = precision.mean(axis=2)
        elif self.protocol.integration == "area":
            ap = self.curves.area_under[:, 0].copy()
        else:
            ap = np.cumsum(precision / precision.shape[2], axis=2)[:, :, -1]
        if self.protocol.objectless_class_scores_zero:
            ap[~self._defined[0] & (np.diff(self.matches.offsets) > 0)] = 0
        return ap

    def per_class(self) -> list[dict[str, Any]]:
        truth, precision = self.matches.truth, self.curves.precision[:, 0]
        columns: dict[str, Any] = {"AP": self.class_ap.mean(axis=1)}
        if self.protocol.summary != "map":
            columns["AP"] = _row_means(precision)
            for name, iou in NAMED_THRESHOLDS.items():
                columns[f"AP{name}"] = _row_means(precision[:, self._thresholds(iou)])
        columns["AR"] = _row_means(self.curves.recall[:, 0])
        columns["objects"] = self.matches.positives[0]
        labels = self.matches.predictions.label
        columns["predictions"] = np.bincount(labels + 1, minlength=len(precision) + 1)[1:]
        columns = {name: column.tolist() for name, column in columns.items()}
        columns = {"id": truth.classes.ids, "name": truth.class_names, **columns}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def arrays(self) -> tuple[Floats, Floats4D, Floats]:
        """Precision, recall and scores at every limit, on pycocotools' axes."""
        classes, ranges, thresholds, levels = self.curves.precision.shape
        limits = self.protocol.max_dets
        precision = np.empty((thresholds, levels, classes, ranges, len(limits)))
        recall = np.empty((thresholds, classes, ranges, len(limits)))
        scores = np.empty_like(precision)
        for index, limit in enumerate(limits):
            curves = accumulate(self.matches, limit, self.threads, with_scores=True)
            precision[..., index] = curves.precision.transpose(2, 3, 0, 1)
            scores[..., index] = curves.scores.transpose(2, 3, 0, 1)
            recall[..., index] = curves.recall.transpose(2, 0, 1)
        if self.matches.truth.unsized is not None:
            for array in (precision, recall, scores):
                array[..., 1:, :] = np.nan
        return precision, recall, scores

    def _map_metrics(self) -> dict[str, float]:
        ap = self.class_ap.mean(axis=1)
        ap = ap[~np.isnan(ap)]
        if self.protocol.objectless_class_scores_zero:
            ap = np.append(ap, np.zeros(len(self.matches.predictions.unknown_classes)))
        return {"mAP": _mean(ap)}

    def _coco_metrics(self) -> dict[str, float]:
        protocol, recall = self.protocol, self.curves.recall
        sizes = {
            size_suffix(area.name): size for size, area in enumerate(protocol.area_ranges) if size
        }
        metrics = {"AP": self._precision(0)}
        for name, iou in NAMED_THRESHOLDS.items():
            metrics[f"AP{name}"] = self._precision(0, iou)
        metrics |= {f"AP{suffix}": self._precision(size) for suffix, size in sizes.items()}
        federation = self.matches.truth.federation
        if protocol.federated and federation is not None:
            bands = np.array([federation.frequency.get(i) for i in self.matches.truth.classes.ids])
            metrics |= {f"AP{band}": self._precision(0, among=bands == band) for band in "rcf"}
        if protocol.summary == "keypoints":
            metrics["AR"] = self._recall(recall, 0)
            for name, iou in NAMED_THRESHOLDS.items():
                metrics[f"AR{name}"] = self._recall(recall, 0, iou)
        else:
            for limit in protocol.max_dets[:-1]:
                metrics[f"AR{limit}"] = self._recall(recall_at(self.matches, limit), 0)
            metrics[f"AR{protocol.limit}"] = self._recall(recall, 0)
        metrics |= {f"AR{suffix}": self._recall(recall, size) for suffix, size in sizes.items()}
        return metrics

    def _thresholds(self, iou: float | None) -> Flags | slice:
        return slice(None) if iou is None else np.array(self.protocol.iou_thresholds) == iou

    def _precision(self, size: int, iou: float | None = None, among: Flags | None = None) -> float:
        classes = self._defined[size] if among is None else self._defined[size] & among
        chosen = self.curves.precision[:, size, self._thresholds(iou)][classes]
        return _mean(chosen.transpose(1, 2, 0))

    def _recall(self, recall: Floats3D, size: int, iou: float | None = None) -> float:
        return _mean(recall[:, size, self._thresholds(iou)][self._defined[size]].T)


def size_suffix(area_range: str) -> str:
    return SUFFIXES.get(area_range, f"_{area_range}")


def _mean(values: Floats) -> float:
    return float(values.ravel().mean()) if values.size else math.nan


def _row_means(values: Floats) -> Floats:
    if values.size == 0:
        return np.full(len(values), np.nan)
    means: Floats = np.ascontiguousarray(values).reshape(len(values), -1).mean(axis=1)
    return means
