"""The headline and per-class numbers, summed in the same order as each reference sums them."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Floats4D
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.accumulation import accumulate, at_every_limit, recall_at, traced_classes
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.metrics import NAMED_THRESHOLDS, Metric, metrics_of
from cocoeval_lite._engine.protocol import Protocol


class Evaluation:
    """One run of the engine, or its second half on a match table that is given."""

    def __init__(
        self,
        predictions: Predictions,
        protocol: Protocol,
        threads: int,
        matches: Matches | None = None,
    ) -> None:
        self.protocol = protocol
        self.threads = threads
        self.matches = matches or match(predictions, protocol, threads)
        self.curves = accumulate(self.matches, protocol.limit, threads)
        self._traced = traced_classes(self.matches)
        self._defined = self.matches.positives > 0
        if predictions.truth.unsized is not None:  # Areas are not in pixels.
            self._defined[1:] = False
        self.metrics = {name: self._value(metric) for name, metric in metrics_of(protocol).items()}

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
            ap = self.curves.area_under[:, 0]
        else:
            ap = np.cumsum(precision / precision.shape[2], axis=2)[:, :, -1]
        ap = self._of_every_class(ap)
        if self.protocol.objectless_class_scores_zero:
            ap[~self._defined[0] & (np.diff(self.matches.offsets) > 0)] = 0
        return ap

    def per_class(self) -> list[dict[str, Any]]:
        truth, precision = self.matches.truth, self.curves.precision[:, 0]
        columns: dict[str, Any] = {"AP": self.class_ap.mean(axis=1)}
        if self.protocol.summary != "map":
            columns["AP"] = self._class_means(precision)
            for name, iou in NAMED_THRESHOLDS.items():
                columns[f"AP{name}"] = self._class_means(precision[:, self._thresholds(iou)])
        columns["AR"] = self._class_means(self.curves.recall[:, 0])
        columns["objects"] = self.matches.positives[0]
        labels = self.matches.predictions.label
        columns["predictions"] = np.bincount(labels + 1, minlength=len(truth.classes.ids) + 1)[1:]
        columns = {name: column.tolist() for name, column in columns.items()}
        columns = {"id": truth.classes.ids, "name": truth.class_names, **columns}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def arrays(self) -> tuple[Floats, Floats4D, Floats]:
        """Precision, recall and scores at every limit, on pycocotools' axes."""
        precision, recall, scores = at_every_limit(
            self.matches, self.protocol.max_dets, self.threads
        )
        if self.matches.truth.unsized is not None:
            for array in (precision, recall, scores):
                array[..., 1:, :] = np.nan
        return precision, recall, scores

    def _value(self, metric: Metric) -> float:
        if self.protocol.summary == "map":
            ap = self.class_ap.mean(axis=1)
            ap = ap[~np.isnan(ap)]
            if self.protocol.objectless_class_scores_zero:
                ap = np.append(ap, np.zeros(len(self.matches.predictions.unknown_classes)))
            return _mean(ap)
        classes, thresholds = self._defined[metric.size], self._thresholds(metric.iou)
        truth = self.matches.truth
        if metric.band and truth.federation:
            bands = [truth.federation.frequency.get(id_) for id_ in truth.classes.ids]
            classes = classes & (np.array(bands) == metric.band)
        classes = classes[self._traced]
        if not metric.of_recall:
            chosen = self.curves.precision[:, metric.size, thresholds][classes]
            return _mean(chosen.transpose(1, 2, 0))
        recall = self.curves.recall
        if metric.limit != self.protocol.limit:
            recall = recall_at(self.matches, metric.limit)
        return _mean(recall[:, metric.size, thresholds][classes].T)

    def _of_every_class(self, traced: Floats) -> Floats:
        values = np.full((self._defined.shape[1], *traced.shape[1:]), np.nan)
        values[self._traced] = traced
        return values

    def _class_means(self, values: Floats) -> Floats:
        if values.size == 0:
            return np.full(self._defined.shape[1], np.nan)
        rows = np.ascontiguousarray(values).reshape(len(values), -1)
        return self._of_every_class(rows.mean(axis=1))

    def _thresholds(self, iou: float | None) -> Flags | slice:
        return slice(None) if iou is None else np.array(self.protocol.iou_thresholds) == iou


def _mean(values: Floats) -> float:
    return float(values.ravel().mean()) if values.size else math.nan
