"""What models may be ranked by: a protocol's metrics, those of one class, and operating points."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial

import numpy as np

from cocoeval_lite._analysis.curves import curve_of
from cocoeval_lite._analysis.grouped_outcomes import samples_of
from cocoeval_lite._analysis.operating_points import Goal, choose
from cocoeval_lite._analysis.outcomes import Outcomes, usual_iou
from cocoeval_lite._base.arrays import Bytes, Flags, Floats
from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.summary import Evaluation, class_metrics
from cocoeval_lite._engine.weighted import DRAWS
from cocoeval_lite._engine.weighted_pooled import best_points

_RECALL_AT = re.compile(r"recall@(0?\.\d+|[01](?:\.0*)?)")


def metric_named(name: object, protocol: Protocol, truth: GroundTruth) -> Metric:
    """Such as "AP50", "AP:person", "F1" or "recall@0.9"."""
    metrics = protocol.metrics
    if isinstance(name, str):
        if name in metrics:
            return metrics[name]
        if name == "F1":
            return _best_point(Goal(), protocol)
        if precision := _RECALL_AT.fullmatch(name):
            return _best_point(Goal(min_precision=float(precision[1])), protocol)
        whole, colon, class_name = name.partition(":")
        metric = (metrics | class_metrics(protocol)).get(whole)
        if colon and metric and metric.measure.by_class and not metric.classes:
            return of_class(metric, _label_of(class_name, truth))
    raise InputError(
        f"metric cannot be {quote(name)}. Choose from {', '.join(metrics)}, or F1 for the best F1, "
        "recall@0.9 for the best recall at that precision, or AP:NAME for one class's AP."
    )


def of_class(metric: Metric, label: int) -> Metric:
    by_class = metric.measure.by_class
    assert by_class is not None

    def value(evaluation: Evaluation, _: Metric) -> float:
        has_objects = evaluation.matches.positives[metric.subset, label]
        return float(by_class(evaluation, metric)[label]) if has_objects else math.nan

    def only(truth: GroundTruth) -> Flags:
        chosen: Flags = np.arange(len(truth.classes.ids)) == label
        return chosen

    return metric._replace(measure=metric.measure._replace(value=value), classes=only)


def _label_of(key: str, truth: GroundTruth) -> int:
    for known in (truth.class_names, list(map(str, truth.classes.ids))):
        if key in known:
            return known.index(key)
    raise InputError(
        f"No class has the name or id {quote(key)}. The names are {some(truth.class_names, 20)}."
    )


def _best_point(goal: Goal, protocol: Protocol) -> Metric:
    measure = Measure(partial(_best_value, goal), None, partial(_best_on_draws, goal), pools=True)
    return Metric(measure, protocol.limit, iou=usual_iou(protocol))


def _best_value(goal: Goal, evaluation: Evaluation, _: Metric) -> float:
    outcomes = Outcomes(evaluation, usual_iou(evaluation.protocol))
    value: float = choose(curve_of(outcomes), goal)[goal.maximised]
    return value


def _best_on_draws(goal: Goal, matches: Matches, _: Metric) -> Callable[[Bytes], Floats]:
    """Each draw chooses its own threshold."""
    evaluation = Evaluation(matches.predictions, matches.protocol, 1, matches)
    pooled = samples_of(Outcomes(evaluation, usual_iou(matches.protocol)), None)[0]
    ends_tie = pooled.score != np.append(pooled.score[1:], np.nan)
    by_image = pooled.by_group(pooled.object_group)
    precision = -1.0 if goal.min_precision is None else goal.min_precision

    def on_draws(weights: Bytes) -> Floats:
        objects, (found, kept, best) = by_image @ weights, np.zeros((3, DRAWS))
        columns = pooled.group, pooled.is_true, ends_tie
        best_points(*columns, weights.reshape(-1), objects, precision, found, kept, best)
        return np.where(objects > 0, best, np.nan)

    return on_draws
