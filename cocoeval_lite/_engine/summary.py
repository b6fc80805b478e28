"""One run of the engine: the match table, the curves, and the protocol's metrics."""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats4D
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.accumulation import (
    InterpolatedCurves,
    accumulate,
    at_every_limit,
    traced_classes,
)
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.metrics import MEAN_AP, MEAN_RECALL, Metric
from cocoeval_lite._engine.protocol import Protocol


class Evaluation:
    """Given a match table, it starts from that."""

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
        self.traced = traced_classes(self.matches)
        self.curves = accumulate(self.matches, protocol.limit, threads)
        self.metrics = {
            name: metric.measure.value(self, metric) for name, metric in protocol.metrics.items()
        }

    @property
    def headline(self) -> str:
        """The name of the metric that ranks models."""
        return next(iter(self.metrics))

    def curves_at(self, limit: int) -> InterpolatedCurves:
        if limit == self.protocol.limit:
            return self.curves
        return accumulate(self.matches, limit, self.threads)

    def of_every_class(self, of_traced: Floats) -> Floats:
        """Values of the traced classes, with NaN for the others."""
        values = np.full(len(self.matches.offsets) - 1, np.nan)
        values[self.traced] = of_traced
        return values

    def per_class(self) -> list[dict[str, Any]]:
        """A row for each class. Every protocol has AP and AR there, and may add to them."""
        truth, limit = self.matches.truth, self.protocol.limit
        metrics = {
            "AP": Metric(MEAN_AP, limit),
            **{name: metric for name, metric in self.protocol.metrics.items() if metric.per_class},
        }
        metrics.setdefault("AR", Metric(MEAN_RECALL, limit))
        columns: dict[str, Any] = {
            name: metric.measure.by_class(self, metric)
            for name, metric in metrics.items()
            if metric.measure.by_class
        }
        columns["objects"] = self.matches.positives[0]
        labels = self.matches.predictions.label
        columns["predictions"] = np.bincount(labels + 1, minlength=len(truth.classes.ids) + 1)[1:]
        columns = {name: column.tolist() for name, column in columns.items()}
        columns = {"id": truth.classes.ids, "name": truth.class_names, **columns}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def arrays(self) -> tuple[Floats, Floats4D, Floats]:
        """Precision, recall and scores at every limit, on the axes of `Result`."""
        return at_every_limit(self.matches, self.protocol.max_dets, self.threads)
