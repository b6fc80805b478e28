"""A metric for each class that has objects, to go with one for the whole."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.named_metrics import of_class
from cocoeval_lite._base.arrays import Bytes, Floats2D, Ints
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.resampling import weighted_metric
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._engine.weighted_means import WeightedMetric


class ClassMetrics(NamedTuple):
    labels: list[int]
    metrics: list[tuple[str, Metric]]  # With their names.
    objects: list[Ints]  # The rows that each is about.
    shared: Metric | None  # The metric that they are all parts of, if there is one.

    @staticmethod
    def of(matches: Matches, name: str, whole: Metric) -> ClassMetrics:
        """The parts of the first metric that has any, or else each class's own, as in KITTI."""
        label, shared = matches.truth.label, None
        found: dict[int, tuple[tuple[str, Metric], Ints]] = {}
        for own_name, metric in [(name, whole), *matches.protocol.metrics.items()]:
            objects = np.flatnonzero(metric.counted_objects(matches))
            labels = np.unique(label[objects]).tolist()
            if metric.measure.by_class and not found:
                shared, of_objects = metric, label[objects]
                found = {
                    one: ((own_name, of_class(metric, one)), objects[of_objects == one])
                    for one in labels
                }
                break
            if len(labels) == 1:
                found.setdefault(labels[0], ((own_name, metric), objects))
        labels = sorted(found)
        metrics, objects_of = [found[one][0] for one in labels], [found[one][1] for one in labels]
        return ClassMetrics(labels, metrics, objects_of, shared)

    def values(self, evaluation: Evaluation) -> list[float]:
        if self.shared and self.shared.measure.by_class:
            return list(
                map(float, self.shared.measure.by_class(evaluation, self.shared)[self.labels])
            )
        return [metric.measure.value(evaluation, metric) for _, metric in self.metrics]

    def weighted(self, matches: Matches, whole: Metric) -> Callable[[Bytes], Floats2D]:
        """From weights to [the whole and then each class, draw], in one pass if that will do."""
        overall = weighted_metric(matches, whole)
        together = overall if self.shared is whole else None
        if self.shared and not together:
            together = weighted_metric(matches, self.shared)
        if not isinstance(together, WeightedMetric):
            each = [overall, *(weighted_metric(matches, metric) for _, metric in self.metrics)]
            return lambda weights: np.array([one(weights) for one in each])
        is_mean = together is overall and not matches.protocol.objectless_class_scores_zero

        def in_one_pass(weights: Bytes) -> Floats2D:
            classes = together.by_class(weights)[self.labels]
            present = np.count_nonzero(~np.isnan(classes), axis=0)
            mean = np.nansum(classes, axis=0) / np.where(present, present, np.nan)
            return np.vstack([mean if is_mean else overall(weights), classes])

        return in_one_pass
