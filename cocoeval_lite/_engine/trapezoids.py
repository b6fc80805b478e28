"""AP by trapezoids over a sampled curve, which ends in a drop to 0 or in a ramp down to (1, 0).

The curve joins its points by lines, but between two true positives its envelope is flat. So up to
the highest recall, a level takes the best precision of the true positives that pass it.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D
from cocoeval_lite._engine.integration import Integration
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric, averaged_classes, class_ap, weighted_ap
from cocoeval_lite._engine.protocol import evenly_spaced
from cocoeval_lite._engine.summary import Evaluation

LEVELS = evenly_spaced(0, 1, 101)


def with_drop(evaluation: Evaluation, metric: Metric) -> Floats2D:
    return _trapezoids(evaluation.curves_at(metric.limit).precision[:, metric.subset])


def with_ramp(evaluation: Evaluation, metric: Metric) -> Floats2D:
    """For rules that ignore no prediction, so that the last precision is that of them all."""
    matches, curves = evaluation.matches, evaluation.curves_at(metric.limit)
    cut = np.flatnonzero(matches.rank_under(metric.limit) >= metric.limit)
    predicted = np.diff(matches.offsets - np.searchsorted(cut, matches.offsets))[evaluation.traced]
    objects = matches.positives[metric.subset, evaluation.traced]
    recall, levels = curves.recall[:, metric.subset, :, None], np.array(LEVELS)
    last = np.rint(recall * objects[:, None, None]) / np.maximum(predicted, 1)[:, None, None]
    ramp = -last / np.where(recall < 1, 1 - recall, 1) * (levels - recall) + last
    on_ramp = (levels >= recall) & (levels < 1)
    return _trapezoids(np.where(on_ramp, ramp, curves.precision[:, metric.subset]))


def _weighted_drop(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    from cocoeval_lite._engine.weighted_means import WeightedMetric

    return WeightedMetric(matches, metric, of_recall=False, trapezoids=True)


def _weighted_ramp(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    from cocoeval_lite._engine.weighted_ramp import WeightedRamp

    return WeightedRamp(matches, metric)


DROP = Integration(with_drop, LEVELS, must_pass=True, weighted=_weighted_drop)
RAMP = Integration(with_ramp, LEVELS, must_pass=True, weighted=_weighted_ramp)


def _trapezoids(samples: Floats) -> Floats2D:
    areas: Floats2D = (np.diff(LEVELS) * (samples[..., 1:] + samples[..., :-1]) / 2).sum(axis=-1)
    return areas


def _mean_area(evaluation: Evaluation, metric: Metric) -> float:
    """One mean over classes and thresholds together."""
    protocol = evaluation.protocol
    areas = evaluation.once(protocol.integration.rule, metric._replace(iou=None, per_class=False))
    areas = areas[averaged_classes(evaluation, metric)]
    areas = areas.compress(protocol.thresholds_at(metric.iou), axis=1)
    return float(areas.ravel().mean()) if areas.size else math.nan


MEAN_TRAPEZOIDS = Measure(_mean_area, class_ap, weighted_ap)
