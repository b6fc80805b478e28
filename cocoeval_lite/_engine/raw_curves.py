"""Measures of the curves that are not interpolated: miss rate, and AP by trapezoids.

They are for protocols with one threshold.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Indexes, Ints, Ints2D
from cocoeval_lite._engine.class_measures import ClassValue, class_measure, weight_of
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._native import kernel

# False positives per image: nine even steps on a log scale, rounded as the references have them.
FALSE_RATES = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)


class _Ranking:
    """A class's true and false positives, best first, in runs that share a score and an image."""

    def __init__(self, matches: Matches, metric: Metric, label: int) -> None:
        true, false = matches.outcomes(metric.subset)
        own = slice(*matches.offsets[label : label + 2])
        judged = own.start + np.flatnonzero(true[own] | false[own])
        rows, predictions = matches.order[judged], matches.predictions
        image, score = predictions.image[rows], predictions.score[rows]
        starts_run = np.ones(len(rows) + 1, bool)
        starts_run[1:-1] = (image[1:] != image[:-1]) | (score[1:] != score[:-1])
        self.true, self.starts = true[judged], np.flatnonzero(starts_run)
        self.image = image[self.starts[:-1]]
        objects = matches.countable[metric.subset] & (matches.selection.object_label == label)
        self.object_image = matches.truth.image[objects]

    def walk(self, weights: Bytes, budgets: Ints2D) -> tuple[Floats2D, Floats]:
        """The recall at each budget of false positives, or without budgets, the area."""
        objects = weight_of(self.object_image, weights)
        objects[objects == 0] = np.nan
        recall, area = np.empty(budgets.shape), np.empty(len(objects))
        walk_ranking(
            starts=self.starts,
            image=self.image,
            true=self.true,
            weights=weights.reshape(-1),
            objects=objects,
            budgets=budgets,
            recall=recall,
            area=area,
        )
        return recall, np.where(objects > 0, area, np.nan)


def _trapezoid_ap(matches: Matches, metric: Metric, label: int) -> ClassValue:
    ranking = _Ranking(matches, metric, label)
    return lambda weights: ranking.walk(weights, np.empty((weights.shape[1], 0), np.int64))[1]


def _miss_rate(
    is_within: Callable[[Floats, Floats], Flags], matches: Matches, metric: Metric, label: int
) -> ClassValue:
    """The geometric mean of 1 - recall, just before the false positives pass each rate."""
    ranking, rates = _Ranking(matches, metric, label), np.array(FALSE_RATES)

    def value(weights: Bytes) -> Floats:
        images = np.maximum(weights.sum(axis=0, dtype=np.int64), 1)[:, None]
        budgets = (rates * images).astype(np.int64) - 1
        for _ in range(3):  # The product may be rounded either way, so the quotients decide.
            budgets += is_within(budgets / images, rates)
        with np.errstate(divide="ignore"):
            means: Floats = np.exp(np.log(1 - ranking.walk(weights, budgets)[0]).mean(axis=1))
        if is_within is np.less:  # It is read at a point of the curve, so there must be one.
            means[weight_of(ranking.image, weights) == 0] = np.nan
        return means

    return value


TRAPEZOID_AP = class_measure(_trapezoid_ap)
# Read at the first point that reaches each rate, or at the last point that does not exceed it.
MISS_RATE_ON_REACHING = class_measure(partial(_miss_rate, np.less), lower_is_better=True)
MISS_RATE_WITHIN = class_measure(partial(_miss_rate, np.less_equal), lower_is_better=True)
MISS_RATES = (MISS_RATE_ON_REACHING, MISS_RATE_WITHIN)


@kernel
def walk_ranking(
    starts: Ints,
    image: Indexes,
    true: Flags,
    weights: Bytes,
    objects: Floats,
    budgets: Ints2D,
    recall: Floats2D,
    area: Floats,
) -> None:
    """Go down a `_Ranking` for each draw, taking each run once for each copy of its image.

    `recall` is [draw, budget], as it stands when the false positives come to that budget, or else
    at the end. `area` sums the trapezoids between neighbouring points of precision and recall.
    With budgets, the walk ends at the last one.
    """
    draws, steps = budgets.shape
    for draw in range(draws):
        found = false = step = 0
        total, area[draw] = objects[draw], 0.0
        for run in range(len(image)):
            first, stop, copies = starts[run], starts[run + 1], weights[image[run] * draws + draw]
            if stop - first == 1 and not true[first] and not steps:  # The long tail, made quick.
                false += int(copies)
                continue
            for _ in range(copies):
                for at in range(first, stop):
                    seen = found + false
                    if true[at] and seen:
                        height = (found / seen + (found + 1) / (seen + 1)) / 2
                        area[draw] += ((found + 1) / total - found / total) * height
                    found += int(true[at])
                    false += int(not true[at])
                    while step < steps and false >= budgets[draw, step]:
                        recall[draw, step] = found / total
                        step += 1
            if 0 < steps == step:
                break
        for rest in range(step, steps):
            recall[draw, rest] = found / total
