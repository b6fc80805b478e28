"""How the precision and recall of a class become its AP."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D
from cocoeval_lite._engine.protocol import evenly_spaced

if TYPE_CHECKING:
    from cocoeval_lite._engine.matching import Matches
    from cocoeval_lite._engine.metrics import Metric
    from cocoeval_lite._engine.summary import Evaluation


class Integration(NamedTuple):
    # Gives [traced class, threshold] for a metric's subset and limit, from the curves or matches.
    rule: Callable[[Evaluation, Metric], Floats2D]
    levels: tuple[float, ...]  # The recalls at which interpolated precision is kept.
    guard: float = 0.0  # What the reference adds to the denominator of precision.
    must_pass: bool = False  # Whether recall must be above a level, and not just reach it.
    # As `Measure.weighted`, for a rule that has its own way to many draws at once.
    weighted: Callable[[Matches, Metric], Callable[[Bytes], Floats]] | None = None

    @property
    def needs_area(self) -> bool:
        return self.rule is area_under_curve

    @property
    def has_weighted_kernel(self) -> bool:
        """Whether AP is the area under the curve, or a mean over even levels from 0 to 1."""
        is_even = len(self.levels) > 1 and self.levels == evenly_spaced(0, 1, len(self.levels))
        return self.needs_area or (is_even and self.rule in (mean_at_levels, running_sum_at_levels))


def mean_at_levels(evaluation: Evaluation, metric: Metric) -> Floats2D:
    ap: Floats2D = evaluation.curves_at(metric.limit).precision[:, metric.subset].mean(axis=2)
    return ap


def running_sum_at_levels(evaluation: Evaluation, metric: Metric) -> Floats2D:
    """The same mean, rounded as by a loop that adds each level's share."""
    precision = evaluation.curves_at(metric.limit).precision[:, metric.subset]
    return np.cumsum(precision / precision.shape[2], axis=2)[:, :, -1]


def area_under_curve(evaluation: Evaluation, metric: Metric) -> Floats2D:
    return evaluation.curves_at(metric.limit).area_under[:, metric.subset]
