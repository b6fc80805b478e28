"""What a summary number is about, and the usual measures, each summed as its reference sums it."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._engine.accumulation import recall_at
from cocoeval_lite._engine.matching import Matches

if TYPE_CHECKING:
    from cocoeval_lite._engine.summary import Evaluation


class Measure(NamedTuple):
    """A function of the match table, or of the curves traced from it."""

    value: Callable[[Evaluation, Metric], float]
    by_class: Callable[[Evaluation, Metric], Floats] | None = None
    # Makes a function from the images' weights in each draw to the value in each draw. Without
    # it, `value` is taken of the table with its images repeated, which is far slower.
    weighted: Callable[[Matches, Metric], Callable[[Bytes], Floats] | None] | None = None
    lower_is_better: bool = False
    # The objects that it is about, where the match table does not tell.
    objects: Callable[[Matches, Metric], Flags] | None = None
    pools: bool = False  # Whether it adds up the classes' counts, and is no mean over classes.
    fewest_objects: int = 0  # With fewer, even perfect predictions score below 1.


class Metric(NamedTuple):
    measure: Measure
    limit: int
    subset: int = 0  # An index into the protocol's.
    iou: float | None = None  # None is all thresholds.
    classes: Callable[[GroundTruth], Flags] | None = None  # None is all.
    about: str = ""  # Its objects in words, where the subset's name does not say it.
    per_class: bool = False  # Whether the table of classes has a column for it.

    def chosen_classes(self, truth: GroundTruth) -> Flags:
        return self.classes(truth) if self.classes else np.ones(len(truth.classes.ids), bool)

    def counted_objects(self, matches: Matches) -> Flags:
        """The objects that it is about."""
        if self.measure.objects:
            return self.measure.objects(matches, self)
        truth = matches.truth
        counted: Flags = matches.countable[self.subset] & self.chosen_classes(truth)[truth.label]
        return counted


def _mean(values: Floats) -> float:
    return float(values.ravel().mean()) if values.size else math.nan


def averaged_classes(evaluation: Evaluation, metric: Metric) -> Flags:
    """Among the traced classes, the metric's own that have objects to find."""
    matches = evaluation.matches
    chosen: Flags = metric.chosen_classes(matches.truth) & (matches.positives[metric.subset] > 0)
    return chosen[evaluation.traced]


def _at_thresholds(values: Floats, evaluation: Evaluation, metric: Metric) -> Floats:
    """Narrow [class, threshold, ...] to the metric's thresholds."""
    if metric.iou is None:
        return values
    return values.compress(evaluation.protocol.thresholds_at(metric.iou), axis=1)


def _class_means(values: Floats) -> Floats:
    if values.size == 0:
        return np.full(len(values), np.nan)
    means: Floats = np.ascontiguousarray(values).reshape(len(values), -1).mean(axis=1)
    return means


def _precision(evaluation: Evaluation, metric: Metric) -> Floats:
    precision = evaluation.curves_at(metric.limit).precision
    return _at_thresholds(precision[:, metric.subset], evaluation, metric)


def mean_precision(evaluation: Evaluation, metric: Metric) -> float:
    """One mean over thresholds, recall levels and classes together."""
    chosen = _precision(evaluation, metric)[averaged_classes(evaluation, metric)]
    return _mean(chosen.transpose(1, 2, 0))


def class_precision(evaluation: Evaluation, metric: Metric) -> Floats:
    return evaluation.of_every_class(_class_means(_precision(evaluation, metric)))


def mean_ap(evaluation: Evaluation, metric: Metric) -> float:
    """The mean of the classes' APs, each by the protocol's integration."""
    predictions = evaluation.matches.predictions
    ap = class_ap(evaluation, metric)[metric.chosen_classes(predictions.truth)]
    ap = ap[~np.isnan(ap)]
    if evaluation.protocol.objectless_class_scores_zero and metric.classes is None:
        ap = np.append(ap, np.zeros(len(predictions.unknown_classes)))
    return _mean(ap)


def class_ap(evaluation: Evaluation, metric: Metric) -> Floats:
    protocol, matches = evaluation.protocol, evaluation.matches
    by_threshold = _at_thresholds(protocol.integration.rule(evaluation, metric), evaluation, metric)
    ap = evaluation.of_every_class(_class_means(by_threshold))
    if protocol.objectless_class_scores_zero:
        ap[(matches.positives[metric.subset] == 0) & (np.diff(matches.offsets) > 0)] = 0
    return ap


def _recall(evaluation: Evaluation, metric: Metric) -> Floats:
    recall = evaluation.curves.recall
    if metric.limit != evaluation.protocol.limit:
        recall = recall_at(evaluation.matches, metric.limit, evaluation.threads)
    return _at_thresholds(recall[:, metric.subset], evaluation, metric)


def mean_recall(evaluation: Evaluation, metric: Metric) -> float:
    return _mean(_recall(evaluation, metric)[averaged_classes(evaluation, metric)].T)


def class_recall(evaluation: Evaluation, metric: Metric) -> Floats:
    return evaluation.of_every_class(_class_means(_recall(evaluation, metric)))


def weighted_ap(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats] | None:
    from cocoeval_lite._engine.weighted_means import WeightedMetric  # Only intervals pay for it.

    if own := matches.protocol.integration.weighted:
        return own(matches, metric)
    if not matches.protocol.integration.has_weighted_kernel:
        return None
    return WeightedMetric(matches, metric, of_recall=False)


def weighted_recall(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    from cocoeval_lite._engine.weighted_means import WeightedMetric

    return WeightedMetric(matches, metric, of_recall=True)


MEAN_PRECISION = Measure(mean_precision, class_precision, weighted_ap)
MEAN_AP = Measure(mean_ap, class_ap, weighted_ap)
MEAN_RECALL = Measure(mean_recall, class_recall, weighted_recall)
