"""Intervals and verdicts from paired bootstrap draws. docs/checkpoints.md gives the reasons."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Indexes, Ints
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import MEAN_RECALL, Metric

CONFIDENCE = 0.95
NORMAL_QUANTILE = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
ROUNDING = 1e-12  # A gap or a spread below this is no more than floating point's.
# The share of a class's variance that draws show, on average, if it is in 1, 2, 3 or more images.
# In one image, for instance, a class scores the same in every draw that has it.
SHOWN_VARIANCE = np.array([0.58, 0.82, 0.96, 1.0])
MIN_RESAMPLES, MAX_RESAMPLES = 2, 100_000
FEW_IMAGES = 30
MAX_RARITY = 2.0  # Up to here, an interval of AP holds in at least 90% of simulated sets.


def check_draws(resamples: int, seed: int, allow_none: bool = True) -> None:
    is_sound = _is_count(resamples) and MIN_RESAMPLES <= resamples <= MAX_RESAMPLES
    if not (is_sound or (allow_none and _is_count(resamples) and resamples == 0)):
        raise InputError(
            f"resamples must be {'0, or ' * allow_none}from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, "
            f"not {quote(resamples)}."
        )
    if not _is_count(seed):
        raise InputError(f"seed must be a whole number from 0 up, not {quote(seed)}.")


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 0)


def few_images(count: int, noun: str) -> Iterator[InputWarning]:
    if count < FEW_IMAGES:
        yield InputWarning(
            "few-images",
            f"Resampling {counted(count, noun)} says little: the intervals may be too narrow "
            f"and the verdicts too sure. Score at least {FEW_IMAGES}.",
            count,
        )


def rarity(objects: Ints | Floats) -> float:
    """A class with n objects adds about 1 / n to both the bias of mean AP and its variance.

    So the bias, in standard errors, grows as the root of this sum over the classes.
    """
    return math.fsum(1 / objects[objects > 0])


def rarity_of(matches: Matches, metric: Metric, groups: Indexes | None) -> float:
    """A group counts as one image of it would. Recall, and a pooled figure, have no such bias."""
    if metric.measure.pools or metric.measure.by_class is MEAN_RECALL.by_class:
        return 0.0
    truth, own = matches.truth, metric.counted_objects(matches)
    shares = None if groups is None else 1 / np.bincount(groups)[groups[truth.image[own]]]
    return rarity(np.bincount(truth.label[own], shares))


def rare_classes(rarities: Mapping[str, float]) -> Iterator[InputWarning]:
    """From the rarity of each metric."""
    if names := [name for name, value in rarities.items() if value > MAX_RARITY]:
        yield InputWarning(
            "rare-classes",
            f"Classes with few objects flatter {', '.join(names)}: more images would tend to give "
            f"less, so the interval holds the true value less often than {CONFIDENCE:.0%}. Gaps "
            "between models still hold. Label more objects of the rare classes, or merge them.",
            len(names),
        )


class Allowance(NamedTuple):
    """For the doubt that draws cannot show, when a class is in few images."""

    widening: float = 1.0  # Of every standard error.
    freedom: float = math.inf  # How many images the standard errors in effect rest on.

    @staticmethod
    def of(image: Indexes, label: Indexes, groups: Indexes | None = None) -> Allowance:
        """From the objects that count. A class in m images is taken to have a variance of 1 / m."""
        if not len(image):
            return Allowance(1.0, 1.0)
        image = image if groups is None else groups[image]
        span = int(image.max()) + 1
        label, image = np.divmod(np.unique(label.astype(np.int64) * span + image), span)
        images = np.bincount(label)[label]
        variance = 1.0 / images**2
        shown = variance * SHOWN_VARIANCE[np.minimum(images, len(SHOWN_VARIANCE)) - 1]
        by_image = np.bincount(image, variance)
        return Allowance(
            math.sqrt(math.fsum(variance) / math.fsum(shown)),
            math.fsum(by_image) ** 2 / math.fsum(by_image**2),  # Satterthwaite's.
        )

    def critical_value(self, z: float) -> float:
        """From the normal distribution's, to Student's t to first order, widened."""
        return self.widening * z * (1 + (z**2 + 1) / (4 * self.freedom))


class Judgement(NamedTuple):
    """A row for each checkpoint."""

    interval: Floats2D
    delta_interval: Floats2D
    worse: Flags


def judge(
    values: Floats, draws: Floats2D, allowance: Allowance, lower_is_better: bool = False
) -> Judgement | None:
    """`draws` is [checkpoint, resample]. None if too few resamples have a defined metric."""
    draws = draws[:, ~np.isnan(draws).any(axis=0)]
    if draws.shape[1] < 2:
        return None
    best = int(np.argmin(values) if lower_is_better else np.argmax(values))
    critical = allowance.critical_value(NORMAL_QUANTILE)
    gaps, gap_errors = np.abs(values[best] - values), (draws - draws[best]).std(axis=1, ddof=1)
    # As the draws stand to the value, so it stands to the truth. One end makes room for that.
    bias = draws.mean(axis=1) - values
    room = np.column_stack([-bias.clip(min=0), -bias.clip(max=0)])
    return Judgement(
        (_around(values, critical * draws.std(axis=1, ddof=1)) + room).clip(0, 1),
        _around(values - values[best], critical * gap_errors).clip(-1, 1),
        _worse(gaps, gap_errors, draws - draws.mean(axis=1, keepdims=True), allowance),
    )


def _around(values: Floats, margin: Floats) -> Floats2D:
    """Resampling biases AP upwards, so the draws' percentiles would be in the wrong place."""
    return np.column_stack([values - margin, values + margin])


def _worse(gaps: Floats, gap_errors: Floats, noise: Floats2D, allowance: Allowance) -> Flags:
    """Drop those whose gap is beyond what chance puts between any two of the rest, and repeat."""
    worse = np.zeros(len(gaps), bool)
    while True:
        bar = allowance.critical_value(_widest_by_chance(noise[~worse]))
        beyond = gaps > bar * gap_errors + ROUNDING
        if not (beyond & ~worse).any():
            return worse
        worse |= beyond


def _widest_by_chance(noise: Floats2D) -> float:
    """The largest gap among all pairs, in standard errors, that CONFIDENCE of draws stay within."""
    widest = np.zeros(noise.shape[1])
    for row in range(len(noise) - 1):
        gaps = noise[row + 1 :] - noise[row]
        errors = np.maximum(gaps.std(axis=1, ddof=1, keepdims=True), ROUNDING)
        widest = np.maximum(widest, (np.abs(gaps) / errors).max(axis=0))
    # So a checkpoint is never worse while the interval of its gap holds 0.
    return max(float(np.quantile(widest, CONFIDENCE)), NORMAL_QUANTILE)
