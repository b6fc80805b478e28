"""How far one model's metrics may be from those on unlimited images."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from cocoeval_lite._analysis.groups import image_groups
from cocoeval_lite._analysis.named_metrics import of_class
from cocoeval_lite._analysis.statistics import (
    CONFIDENCE,
    NORMAL_QUANTILE,
    Allowance,
    check_draws,
    few_images,
    judge,
    rare_classes,
    rarity_of,
)
from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Indexes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.repeating import repeated
from cocoeval_lite._engine.resampling import on_draws
from cocoeval_lite._engine.summary import Evaluation, class_metrics
from cocoeval_lite._engine.weighted_means import WeightedMetric

# Draws cannot show a kind of image that was never seen. A class in m images gets this over m more.
UNSEEN = 2.0
HEADING = f"{CONFIDENCE:.0%} interval"


class Intervals:
    """95% intervals, from resampling the images. Each is two ends, or None where undefined.

    `metrics` has one for each of the result's metrics. `per_class` has a row for each class, with
    `id`, `name`, `AP` and its `interval`.
    """

    def __init__(
        self, evaluation: Evaluation, resamples: int, seed: int, group_by: str | None = None
    ) -> None:
        check_draws(resamples, seed, allow_none=False)
        matches, metrics = evaluation.matches, evaluation.protocol.metrics
        truth, groups = matches.truth, image_groups(matches, group_by)
        self.resamples, self.seed, self._values = int(resamples), int(seed), evaluation.metrics
        defined = {name: metrics[name] for name in metrics if not math.isnan(self._values[name])}
        ap, images = class_metrics(evaluation.protocol)["AP"], len(truth.images.ids)
        of_weights = _Draws(matches, list(defined.values()), ap)
        draws = on_draws(of_weights, images, self.resamples, self.seed, evaluation.threads, groups)

        self.metrics: dict[str, list[float] | None] = dict.fromkeys(metrics)
        for (name, metric), own in zip(defined.items(), draws, strict=False):
            counted = metric.counted_objects(matches)
            allowance = Allowance.of(truth.image[counted], truth.label[counted], groups)
            if judged := judge(np.array([self._values[name]]), own[None], allowance):
                self.metrics[name] = judged.interval[0].tolist()
        rows = zip(
            evaluation.per_class(), draws[len(defined) :], _spread(matches, groups), strict=True
        )
        self.per_class: list[dict[str, Any]] = [
            {key: row[key] for key in ("id", "name", "AP")}
            | {"interval": _class_interval(row["AP"], own, spread)}
            for row, own, spread in rows
        ]
        rare = {name: rarity_of(matches, metric, groups) for name, metric in defined.items()}
        units = images if groups is None else int(groups.max(initial=-1)) + 1
        few = list(few_images(units, "image" if groups is None else "group"))
        self.warnings: list[InputWarning] = few or list(rare_classes(rare))

    def __str__(self) -> str:
        rows = [
            [name, fraction(self._values[name]), span(ends)] for name, ends in self.metrics.items()
        ]
        classes = [
            [row["name"], fraction(row["AP"]), span(row["interval"])]
            for row in self.per_class
            if row["interval"]
        ]
        tables = (["Metric", "Value", HEADING], rows), (["Class", "AP", HEADING], classes)
        return "\n\n".join(text_table(*table) for table in tables)

    def __repr__(self) -> str:
        name, ends = next(iter(self.metrics.items()))
        return f"<Intervals: {name} {span(ends)}>"


def span(interval: Sequence[float] | None) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else "-"


class _Draws:
    """From weights to [the metrics and then each class's AP, draw]."""

    def __init__(self, matches: Matches, metrics: Sequence[Metric], ap: Metric) -> None:
        self._matches, self._by_class = matches, None
        if isinstance(together := _quick(matches, ap), WeightedMetric):
            self._by_class = together.by_class
        else:
            metrics = [
                *metrics,
                *(of_class(ap, label) for label in range(len(matches.offsets) - 1)),
            ]
        self._quick = [_quick(matches, metric) for metric in metrics]
        self._slow = [m for m, quick in zip(metrics, self._quick, strict=True) if quick is None]

    def __call__(self, weights: Bytes) -> Floats2D:
        slow = self._repeating(weights)
        rows = [quick(weights) if quick else next(slow) for quick in self._quick]
        rows += list(self._by_class(weights)) if self._by_class else []
        return np.reshape(rows, (len(rows), weights.shape[1]))

    def _repeating(self, weights: Bytes) -> Iterator[Floats]:
        """Those with no kernel share one table of repeated images for each draw."""
        values = np.full((len(self._slow), weights.shape[1]), np.nan)
        for draw in np.flatnonzero(weights.any(axis=0)):
            matches = repeated(self._matches, weights[:, draw].astype(np.int64))
            evaluation = Evaluation(matches.predictions, matches.protocol, 1, matches)
            values[:, draw] = [metric.measure.value(evaluation, metric) for metric in self._slow]
        yield from values


def _quick(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats] | None:
    return metric.measure.weighted(matches, metric) if metric.measure.weighted else None


def _spread(matches: Matches, groups: Indexes | None) -> Floats:
    """How many images, or groups, each class's objects in effect lie in."""
    truth, countable = matches.truth, matches.countable[0]
    unit = truth.image[countable] if groups is None else groups[truth.image[countable]]
    size, classes = max(len(truth.images.ids), 1), len(truth.classes.ids)
    pairs, counts = np.unique(truth.label[countable] * np.int64(size) + unit, return_counts=True)
    total, squares = (np.bincount(pairs // size, terms, classes) for terms in (counts, counts**2))
    spread: Floats = total**2 / np.maximum(squares, 1)
    return spread


def _class_interval(value: float, draws: Floats, images: float) -> list[float] | None:
    draws = draws[~np.isnan(draws)]
    if math.isnan(value) or not images or len(draws) < 2:
        return None
    shown = Allowance(freedom=images).critical_value(NORMAL_QUANTILE) * float(draws.std(ddof=1))
    margin = math.hypot(shown, UNSEEN / images)
    return [max(value - margin, 0.0), min(value + margin, 1.0)]
