"""The paired gap from model A to model B: overall, by class and by slice."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.changes import Changes
from cocoeval_lite._analysis.class_metrics import ClassMetrics
from cocoeval_lite._analysis.clustered import MIN_UNITS, Clustered, corrected_bar
from cocoeval_lite._analysis.slicing import Slice, evaluated, groups_within
from cocoeval_lite._analysis.spread import Spread
from cocoeval_lite._analysis.statistics import NORMAL_QUANTILE, ROUNDING
from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Bytes, Floats, Indexes
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.resampling import on_draws, weighted_metric
from cocoeval_lite._engine.summary import Evaluation

Row = dict[str, Any]
BETTER, TIED, WORSE = "better", "tied", "worse"
MIN_JUDGED = 2 * MIN_UNITS  # With fewer, the draws say too little of the far tail.


class Gap(NamedTuple):
    metric: str
    a: float
    b: float
    spread: Spread
    lower_is_better: bool

    def row(self, z: float = NORMAL_QUANTILE, least_units: int = 0) -> Row:
        """The verdict is by so many standard errors."""
        delta, verdict = self.b - self.a, None
        if self.spread.units >= least_units:
            verdict = _verdict(*self.spread.around(-delta if self.lower_is_better else delta, z))
        interval = np.clip(self.spread.around(delta), -1, 1).tolist()
        values = {"metric": self.metric, "a": self.a, "b": self.b, "delta": delta}
        return values | {"delta_interval": interval, "verdict": verdict}


class Pair(NamedTuple):
    """Two evaluations of the same images, and how to compare them."""

    a: Evaluation
    b: Evaluation
    name: str
    metric: Metric
    resamples: int
    seed: int
    groups: Indexes | None

    def overall_and_classes(self, changes: Changes) -> tuple[Row, list[Row]]:
        """The verdicts on classes are corrected for their number."""
        truth, classes = changes.truth, ClassMetrics.of(self.a.matches, self.name, self.metric)
        draws = np.empty((1 + len(classes.labels), 0))
        if self.resamples:
            draws = self._draws([classes.weighted(e.matches, self.metric) for e in self[:2]])
        gaps, rows = [], []
        columns = classes.labels, classes.values(self.a), classes.values(self.b), draws[1:]
        for at, (label, a, b, own_draws) in enumerate(zip(*columns, strict=True)):
            (name, metric), objects = classes.metrics[at], classes.objects[at]
            spread = Spread.of(own_draws, truth, objects, self.groups)
            gaps.append(Gap(name, a, b, spread, metric.measure.lower_is_better))
            names = {"id": truth.classes.ids[label], "name": changes.a.outcomes.class_names[label]}
            rows.append(names | {"objects": len(objects)} | changes.among(objects))
        z = corrected_bar(2 * sum(gap.spread.units >= MIN_JUDGED for gap in gaps) or 2)
        rows = [row | gap.row(z, MIN_JUDGED) for row, gap in zip(rows, gaps, strict=True)]
        return self._gap(draws[0]).row(), rows

    def slices(
        self, changes: Changes, parts: Sequence[Slice], in_full: Sequence[bool]
    ) -> list[Row]:
        """Slices of images that are `in_full` compare the metric. The others compare recall."""
        truth, countable = changes.truth, changes.a.outcomes.countable
        a, b = changes.a.found[countable], changes.b.found[countable]
        gain = Clustered.of(b.astype(int) - a, truth.image[countable], self.groups)
        z, rows = corrected_bar(2 * len(parts) or 2), list[Row]()
        for part, is_full in zip(parts, in_full, strict=True):
            progress.listener.working("Slicing", len(rows), len(parts))
            inside = part.objects(truth)[countable]
            row = part.described(truth, countable) | changes.among(part.objects(truth))
            own = gain.part(inside)
            # A shift of threshold moves every recall, and the slices that moved more are the news.
            beyond_rest = gain._replace(values=-np.sign(own.mean) * gain.values).shortfall(inside)
            row["stands_out"] = beyond_rest > z
            if is_full:
                rows.append(row | self._on_images(part).row(z, MIN_JUDGED))
                continue
            recalls = [
                float(found[inside].mean()) if inside.any() else math.nan for found in (a, b)
            ]
            row |= {"metric": "recall", "a": recalls[0], "b": recalls[1], "delta": own.mean}
            row["delta_interval"] = np.clip(own.interval(), -1, 1).tolist()
            verdict = _verdict(*own.interval(z)) if own.units >= MIN_JUDGED else None
            rows.append(row | {"verdict": verdict})
        return rows

    def _on_images(self, part: Slice) -> Gap:
        groups = groups_within(self.groups, part)
        own = self._replace(a=evaluated(self.a, part), b=evaluated(self.b, part), groups=groups)
        return own._gap(own._draws([weighted_metric(e.matches, self.metric) for e in own[:2]]))

    def _gap(self, draws: Floats) -> Gap:
        metric, matches = self.metric, self.a.matches
        spread = Spread.of(draws, matches.truth, metric.counted_objects(matches), self.groups)
        a, b = (metric.measure.value(evaluation, metric) for evaluation in (self.a, self.b))
        return Gap(self.name, a, b, spread, metric.measure.lower_is_better)

    def _draws(self, weighted: Sequence[Callable[[Bytes], Floats]]) -> Floats:
        if not self.resamples:
            return np.empty(0)
        (a, b), images = weighted, len(self.a.matches.truth.images.ids)
        settings = self.resamples, self.seed, self.a.threads, self.groups
        return on_draws(lambda weights: b(weights) - a(weights), images, *settings)


def _verdict(low: float, high: float) -> str | None:
    """From the interval of B's gain."""
    if math.isnan(low):
        return None
    return BETTER if low > ROUNDING else WORSE if high < -ROUNDING else TIED
