"""The optimal LRP error of each class (Oksuz and others): the least along its ranking.

LRP = (the true positives' 1 - IoU, summed and divided by 1 - threshold, + FP + FN) / (TP + FP + FN)
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Floats3D, Indexes, Ints
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry.shapes import Pairs
from cocoeval_lite._native import inline, kernel

ERROR, LOCALISATION, FALSE_SHARE, MISSED_SHARE, SCORE = PARTS = range(5)


def _with_partners(matches: Matches, threads: int) -> Matches:
    """The table at the first threshold alone, which notes each prediction's object."""
    rules = replace(matches.protocol, iou_thresholds=matches.protocol.iou_thresholds[:1])
    return match(matches.predictions, rules, threads, with_partners=True)


class _Rankings:
    """Of each class in one subset, the predictions that can bear on its least error."""

    def __init__(self, matches: Matches, subset: int) -> None:
        assert matches.partners is not None
        predictions, truth, (true, false) = (
            matches.predictions,
            matches.truth,
            matches.outcomes(subset),
        )
        # The first is where the error stays if it never falls below 1, even an ignored one.
        kept = true | false
        kept[matches.offsets[:-1][np.diff(matches.offsets) > 0]] = True
        positions = np.flatnonzero(kept)
        rows, self.offsets = matches.order[positions], np.searchsorted(positions, matches.offsets)
        self.true, self.false = true[positions], false[positions]
        self.image, self.score = predictions.image[rows], predictions.score[rows]
        self.overlap = np.zeros(len(rows))
        if self.true.any():
            found = matches.partners[subset, true]
            crowd, rule = matches.selection.crowd[found], matches.protocol.overlap
            pairs = Pairs(rows[self.true], found, crowd, 0, rule)
            self.overlap[self.true] = predictions.shapes.overlaps(truth.shapes, pairs)
        self.thresholds = matches.protocol.thresholds_by_class(truth)
        countable = matches.countable[subset]
        self.objects = truth.label[countable], truth.image[countable]

    def optima(self, weights: Bytes) -> Floats3D:
        """[part, class, draw]. NaN where a class has no objects, or a part is undefined."""
        objects = np.zeros((len(self.thresholds), weights.shape[1]))
        label, image = self.objects
        count_objects(label, image, weights.reshape(-1), objects)
        optima = np.full((len(PARTS), *objects.shape), np.nan)
        find_optima(
            offsets=self.offsets,
            image=self.image,
            score=self.score,
            true=self.true,
            false=self.false,
            overlap=self.overlap,
            thresholds=self.thresholds,
            weights=weights.reshape(-1),
            objects=objects,
            optima=optima,
        )
        return optima


def _matched(evaluation: Evaluation) -> Matches:
    return _with_partners(evaluation.matches, evaluation.threads)


def _optima(evaluation: Evaluation, subset: int) -> Floats3D:
    matches = evaluation.once(_matched)
    return _Rankings(matches, subset).optima(np.ones((len(matches.truth.images.ids), 1), np.uint8))


def _means(values: Floats2D) -> Floats:
    """Of [class, draw], over the classes where they are defined."""
    defined = [draw[~np.isnan(draw)] for draw in values.T]
    return np.array([draw.mean() if len(draw) else np.nan for draw in defined])


def _by_class(part: int, evaluation: Evaluation, metric: Metric) -> Floats:
    return evaluation.once(_optima, metric.subset)[part, :, 0]


def _value(part: int, evaluation: Evaluation, metric: Metric) -> float:
    chosen = metric.chosen_classes(evaluation.matches.truth)
    return float(_means(evaluation.once(_optima, metric.subset)[part, chosen])[0])


def _weighted(part: int, matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    rankings = _Rankings(_with_partners(matches, 1), metric.subset)
    chosen = metric.chosen_classes(matches.truth)
    return lambda weights: _means(rankings.optima(weights)[part, chosen])


def optimal_thresholds(evaluation: Evaluation) -> Floats:
    return evaluation.once(_optima, 0)[SCORE, :, 0]


OPTIMAL_LRP, LRP_LOCALISATION, LRP_FALSE, LRP_MISSED = (
    Measure(partial(_value, part), partial(_by_class, part), partial(_weighted, part), True)
    for part in PARTS[:SCORE]
)


@kernel
def count_objects(label: Indexes, image: Indexes, weights: Bytes, objects: Floats2D) -> None:
    """Add the weight of each object's image to `objects`, which is [class, draw]."""
    draws = objects.shape[1]
    for row in range(len(label)):
        for draw in range(draws):
            objects[label[row], draw] += weights[image[row] * draws + draw]


@inline
def end_of_run(image: Indexes, score: Floats, first: int, stop: int) -> int:
    """Predictions that share an image and a score are repeated together: a, b, a, b."""
    end = first + 1
    while end < stop and image[end] == image[first] and score[end] == score[first]:
        end += 1
    return end


@kernel
def find_optima(
    offsets: Ints,
    image: Indexes,
    score: Floats,
    true: Flags,
    false: Flags,
    overlap: Floats,
    thresholds: Floats,
    weights: Bytes,
    objects: Floats2D,
    optima: Floats3D,
) -> None:
    """Go down each class's ranking for each draw, and note the parts at the first least error.

    A false positive never lowers the error, so it is measured only at the start and at true ones.
    """
    draws = objects.shape[1]
    for label in range(len(offsets) - 1):
        stop = offsets[label + 1]
        while stop > offsets[label] and not true[stop - 1]:
            stop -= 1
        if stop > offsets[label]:  # What ties with the last true positive comes before its copy.
            stop = end_of_run(image, score, stop - 1, offsets[label + 1])
        for draw in range(draws):
            total, best = objects[label, draw], optima[:, label, draw]
            if total == 0:
                continue
            found = wrong = overlaps = 0.0
            least, first = np.inf, offsets[label]
            while first < stop:
                end = end_of_run(image, score, first, stop)
                for _ in range(weights[image[first] * draws + draw]):
                    for at in range(first, end):
                        found += true[at]
                        wrong += false[at]
                        overlaps += overlap[at]
                        if not true[at] and least < np.inf:
                            continue
                        astray, missed = found - overlaps, total - found
                        error = astray / (1 - thresholds[label]) + wrong + missed
                        error /= found + wrong + missed
                        if error < least:
                            least, best[SCORE], best[MISSED_SHARE] = (
                                error,
                                score[at],
                                missed / total,
                            )
                            best[LOCALISATION] = astray / found if found else np.nan
                            best[FALSE_SHARE] = wrong / (found + wrong) if found + wrong else np.nan
                first = end
            best[ERROR] = least
            if found == 0:
                best[ERROR] = best[MISSED_SHARE] = 1.0
                best[LOCALISATION] = best[FALSE_SHARE] = best[SCORE] = np.nan
