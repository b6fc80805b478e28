"""AP by trapezoids over a sampled curve, which ends in a drop to 0 or in a ramp down to (1, 0).

The curve joins its points by lines, but between two true positives its envelope is flat. So up to
the highest recall, a level takes the best precision of the true positives that pass it.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Ints
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.integration import Integration
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric, averaged_classes, class_ap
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


DROP = Integration(with_drop, LEVELS, must_pass=True)
RAMP = Integration(with_ramp, LEVELS, must_pass=True)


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


def _weighted(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    from cocoeval_lite._engine.weighted_means import Members, WeightedMetric

    dropping = WeightedMetric(matches, metric, of_recall=False, trapezoids=True)
    protocol, image = matches.protocol, matches.predictions.image[matches.order]
    if protocol.integration.rule is with_drop:
        return dropping
    scored = matches.rank_under(metric.limit) < metric.limit

    def members(positions: Ints) -> Members:
        return Members(image[positions], np.searchsorted(positions, matches.offsets))

    first_lane = metric.subset * len(protocol.iou_thresholds)
    lanes = first_lane + np.flatnonzero(protocol.thresholds_at(metric.iou))
    hits = [
        members(np.flatnonzero(scored & (matches.hit[word] >> bit & 1 == 1)))
        for word, bit in zip(*np.divmod(lanes, WORD_LANES), strict=True)
    ]
    predicted = members(np.flatnonzero(scored))

    def value(weights: Bytes) -> Floats:
        flat = weights.reshape(-1)
        objects, seen = dropping.objects.totals(flat), predicted.totals(flat)
        ramps = sum(_ramp_area(found.totals(flat), objects, seen).sum(axis=0) for found in hits)
        terms = np.maximum(np.count_nonzero(objects, axis=0) * len(hits), 1)
        means: Floats = dropping(weights) + ramps / terms
        return means

    return value


def _ramp_area(found: Floats2D, objects: Floats2D, predicted: Floats2D) -> Floats2D:
    levels = np.array(LEVELS)
    shares = (1 - levels) * np.where(levels > 0, 1, 0.5) / (len(levels) - 1)
    from_level = np.cumsum(shares[::-1])[::-1]
    found = found * (objects > 0)  # A metric of one class has no objects in the others.
    recall, last = found / np.maximum(objects, 1), found / np.maximum(predicted, 1)
    slope = last / np.where(recall < 1, 1 - recall, 1)
    area: Floats2D = slope * from_level[np.searchsorted(levels, recall)]
    return area


MEAN_TRAPEZOIDS = Measure(_mean_area, class_ap, _weighted)
