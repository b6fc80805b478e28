"""Measures that are written once, for weighted images. The plain value has weights of 1."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Indexes
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.summary import Evaluation

# From weights as [image, draw] to a class's value in each draw, or NaN where it has none.
ClassValue = Callable[[Bytes], Floats]


def class_measure(
    of_class: Callable[[Matches, Metric, int], ClassValue], *, lower_is_better: bool = False
) -> Measure:
    """The mean over the metric's classes that have objects. `of_class` gets each one's label."""

    def prepared(matches: Matches, metric: Metric) -> dict[int, ClassValue]:
        chosen = metric.chosen_classes(matches.truth) & (matches.positives[metric.subset] > 0)
        return {
            label: of_class(matches, metric, label) for label in np.flatnonzero(chosen).tolist()
        }

    def measured(evaluation: Evaluation, metric: Metric) -> Floats:
        matches = evaluation.matches
        values = np.full(len(matches.offsets) - 1, np.nan)
        for label, value_of in prepared(matches, metric).items():
            (values[label],) = value_of(unit_weights(matches))
        return values

    def by_class(evaluation: Evaluation, metric: Metric) -> Floats:
        return evaluation.once(measured, metric)

    def value(evaluation: Evaluation, metric: Metric) -> float:
        return float(_mean_of_defined(by_class(evaluation, metric)[:, None])[0])

    def weighted(matches: Matches, metric: Metric) -> ClassValue:
        classes = prepared(matches, metric).values()
        return lambda weights: _mean_of_defined(
            np.reshape([value_of(weights) for value_of in classes], (-1, weights.shape[1]))
        )

    return Measure(value, by_class, weighted, lower_is_better)


def unit_weights(matches: Matches) -> Bytes:
    return np.ones((len(matches.truth.images.ids), 1), np.uint8)


def weight_of(image: Indexes, weights: Bytes) -> Floats:
    """In each draw, the weight of some rows, which are given by their images."""
    total: Floats = np.bincount(image, minlength=len(weights)).astype(float) @ weights
    return total


def _mean_of_defined(values: Floats2D) -> Floats:
    defined = np.count_nonzero(~np.isnan(values), axis=0)
    means: Floats = np.nansum(values, axis=0) / np.where(defined > 0, defined, np.nan)
    return means
