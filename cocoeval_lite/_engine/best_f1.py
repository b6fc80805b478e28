"""Precision and recall at the score where the classes' mean F1, once smoothed, is highest.

Each class's curves are interpolated by lines between its predictions, at evenly spaced scores.
It is for rules that ignore no prediction.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Floats3D, Indexes, Ints2D
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._native import inline, kernel

SCORES = np.linspace(0, 1, 1000)
WINDOW = 101  # Of the smoothing, in steps of SCORES.
GUARD = 1e-16
PRECISION, RECALL = range(2)
FOUND, SEEN = range(2)


class _Rankings:
    """The predictions of each class at one threshold, with their scores in single precision."""

    def __init__(self, matches: Matches, metric: Metric) -> None:
        protocol, truth = matches.protocol, matches.truth
        chosen = protocol.thresholds_at(metric.iou)
        lane = metric.subset * len(chosen) + int(np.argmax(chosen))
        true, false = matches.outcomes(lane)
        judged = np.flatnonzero(true | false)
        rows, largest = matches.order[judged], np.finfo(np.float32).max
        self.offsets, self.true = np.searchsorted(judged, matches.offsets), true[judged]
        self.image = matches.predictions.image[rows]
        score = matches.predictions.score[rows].clip(-largest, largest)
        self.score = score.astype(np.float32).astype(float)
        counted = np.flatnonzero(matches.countable[metric.subset] & chosen.any()).astype(np.int32)
        objects, self.object_offsets = group_rows(truth.label, len(self.offsets) - 1, counted)
        self.object_image = truth.image[objects]
        self.labels = np.flatnonzero(np.diff(self.object_offsets))

    def curves(self, weights: Bytes) -> Iterator[tuple[Floats3D, Flags]]:
        """For each of `labels`, [PRECISION or RECALL, score, draw], and the draws that hold it."""
        draws = weights.shape[1]
        for label in self.labels.tolist():
            own = slice(*self.offsets[label : label + 2])
            labelled = self.object_image[slice(*self.object_offsets[label : label + 2])]
            objects = weights[labelled].sum(axis=0, dtype=float)
            curves = np.zeros((2, len(SCORES), draws))
            interpolate_curves(
                score=self.score[own],
                image=self.image[own],
                true=self.true[own],
                weights=weights.reshape(-1),
                objects=objects,
                grid=SCORES,
                counts=np.zeros((2, draws), np.int64),
                last_score=np.zeros(draws),
                curves=curves,
            )
            yield curves, objects > 0


def _f1(curves: Floats3D) -> Floats2D:
    precision, recall = curves
    f1: Floats2D = 2 * precision * recall / (precision + recall + GUARD)
    return f1


def _best_score(mean_f1: Floats) -> int:
    padded = np.pad(mean_f1, WINDOW // 2, "edge")
    return int(np.convolve(padded, np.ones(WINDOW) / WINDOW, "valid").argmax())


def _at_best(evaluation: Evaluation, metric: Metric) -> Floats2D:
    """[PRECISION or RECALL, class]."""
    matches = evaluation.matches
    rankings, values = _Rankings(matches, metric), np.full((2, len(matches.offsets) - 1), np.nan)
    once_each = np.ones((len(matches.truth.images.ids), 1), np.uint8)
    if found := [curves[..., 0] for curves, _ in rankings.curves(once_each)]:
        curves = np.stack(found, axis=1)
        values[:, rankings.labels] = curves[..., _best_score(_f1(curves).mean(axis=0))]
    return values


def _by_class(kind: int, evaluation: Evaluation, metric: Metric) -> Floats:
    values: Floats = evaluation.once(_at_best, metric._replace(measure=RECALL_AT_BEST_F1))[kind]
    return values


def _value(kind: int, evaluation: Evaluation, metric: Metric) -> float:
    values = _by_class(kind, evaluation, metric)[metric.chosen_classes(evaluation.matches.truth)]
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _weighted(kind: int, matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    """Every class has a say in the score, even if the metric is about some only."""
    rankings = _Rankings(matches, metric)
    chosen = metric.chosen_classes(matches.truth)[rankings.labels]

    def value(weights: Bytes) -> Floats:
        f1, wanted = np.zeros((2, len(SCORES), weights.shape[1]))
        classes, averaged = np.zeros((2, weights.shape[1]))
        for (curves, present), is_chosen in zip(rankings.curves(weights), chosen, strict=True):
            f1 += _f1(curves)
            classes += present
            if is_chosen:
                wanted += curves[kind]
                averaged += present
        best = [_best_score(draw) for draw in (f1 / np.maximum(classes, 1)).T]
        means: Floats = wanted[best, np.arange(len(best))] / np.where(averaged, averaged, np.nan)
        return means

    return value


PRECISION_AT_BEST_F1, RECALL_AT_BEST_F1 = (
    Measure(partial(_value, kind), partial(_by_class, kind), partial(_weighted, kind))
    for kind in (PRECISION, RECALL)
)


@inline
def on_line(start: float, end: float, length: float, covered: float) -> float:
    return (end - start) / length * covered + start


@kernel
def interpolate_curves(
    score: Floats,
    image: Indexes,
    true: Flags,
    weights: Bytes,
    objects: Floats,
    grid: Floats,
    counts: Ints2D,
    last_score: Floats,
    curves: Floats3D,
) -> None:
    """Fill in one class's `curves`, which come as zeros, from the highest score of the grid down.

    For each draw, `counts` holds the weight FOUND and SEEN at or above that score, and
    `last_score` the lowest score among those. Above the first prediction, precision is 1.
    """
    draws, at = len(objects), 0
    found, seen = counts[FOUND], counts[SEEN]
    for step in range(len(grid) - 1, -1, -1):
        while at < len(score) and score[at] >= grid[step]:
            weight = weights[image[at] * draws : (image[at] + 1) * draws]
            for draw in range(draws):
                seen[draw] += weight[draw]
                found[draw] += weight[draw] * true[at]
                last_score[draw] = score[at] if weight[draw] else last_score[draw]
            at += 1
        for draw in range(draws):
            if objects[draw] == 0:
                continue
            following = at
            while following < len(score) and weights[image[following] * draws + draw] == 0:
                following += 1
            if seen[draw] == 0:
                curves[PRECISION, step, draw] = following < len(score)
                continue
            precision, recall = found[draw] / seen[draw], found[draw] / objects[draw]
            if following < len(score):
                gap, covered = last_score[draw] - score[following], last_score[draw] - grid[step]
                then = found[draw] + true[following]
                precision = on_line(precision, then / (seen[draw] + 1), gap, covered)
                recall = on_line(recall, then / objects[draw], gap, covered)
            curves[PRECISION, step, draw], curves[RECALL, step, draw] = precision, recall
