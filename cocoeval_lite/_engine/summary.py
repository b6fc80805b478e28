"""One run of the engine: the match table, the curves, and the protocol's metrics."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats4D, blocks_of
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.accumulation import InterpolatedCurves, accumulate, traced_classes
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.metrics import MEAN_AP, MEAN_RECALL, Metric
from cocoeval_lite._engine.protocol import Protocol

Value = TypeVar("Value")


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
        self._computed: dict[Hashable, Any] = {}

    def once(self, compute: Callable[..., Value], *arguments: Hashable) -> Value:
        """`compute(self, *arguments)`, kept for the other metrics that need it."""
        key = compute, *arguments
        if key not in self._computed:
            self._computed[key] = compute(self, *arguments)
        value: Value = self._computed[key]
        return value

    @property
    def metrics(self) -> dict[str, float]:
        return self.once(_metrics)

    @property
    def curves(self) -> InterpolatedCurves:
        return self.once(_curves)

    @property
    def headline(self) -> str:
        """The name of the metric that ranks models."""
        return next(iter(self.metrics))

    def headline_value(self) -> float:
        """Without the cost of the other metrics."""
        metric = next(iter(self.protocol.metrics.values()))
        return metric.measure.value(self, metric)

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
        truth, metrics = self.matches.truth, class_metrics(self.protocol)
        columns: dict[str, Any] = {
            name: metric.measure.by_class(self, metric)
            for name, metric in metrics.items()
            if metric.measure.by_class
        }
        columns.update((name, column(self)) for name, column in self.protocol.class_columns)
        columns["objects"] = self.matches.positives[0]
        labels = self.matches.predictions.label
        counts = np.zeros(len(truth.classes.ids) + 1, np.int64)
        for block in blocks_of(len(labels)):
            counts += np.bincount(labels[block] + 1, minlength=len(counts))
        columns["predictions"] = counts[1:]
        columns = {name: column.tolist() for name, column in columns.items()}
        columns = {"id": truth.classes.ids, "name": truth.class_names, **columns}
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def arrays(self) -> tuple[Floats, Floats4D, Floats]:
        """Precision, recall and scores at every limit, on the axes of `Result`."""
        from cocoeval_lite._engine.full_arrays import at_every_limit

        return at_every_limit(self.matches, self.protocol.max_dets, self.threads)


def class_metrics(protocol: Protocol) -> dict[str, Metric]:
    """The columns of the table of classes."""
    metrics = {
        "AP": Metric(MEAN_AP, protocol.limit),
        **{name: metric for name, metric in protocol.metrics.items() if metric.per_class},
    }
    metrics.setdefault("AR", Metric(MEAN_RECALL, protocol.limit))
    return metrics


def _metrics(evaluation: Evaluation) -> dict[str, float]:
    metrics = evaluation.protocol.metrics
    return {name: metric.measure.value(evaluation, metric) for name, metric in metrics.items()}


def _curves(evaluation: Evaluation) -> InterpolatedCurves:
    return accumulate(evaluation.matches, evaluation.protocol.limit, evaluation.threads)
