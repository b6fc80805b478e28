"""Exact curves: one point for each distinct score, so that tied predictions move together."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Flags, Floats, Ints
from cocoeval_lite._data.ids import Id

DECIMALS = range(3, 17)


def ratio(part: Any, whole: Any) -> Floats:
    """NaN where both are 0."""
    with np.errstate(invalid="ignore"):
        result: Floats = np.true_divide(part, whole)
    return result


def f_score(tp: Any, fp: Any, objects: Any, beta: float) -> Floats:
    return ratio((1 + beta**2) * tp, beta**2 * objects + (tp + fp))


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """Arrays that say what is kept at or above each `confidence`, from the highest down."""

    confidence: Floats
    tp: Ints
    fp: Ints
    objects: int
    images: int
    beta: float

    @property
    def fn(self) -> Ints:
        return self.objects - self.tp

    @property
    def precision(self) -> Floats:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def interpolated_precision(self) -> Floats:
        """The best precision at this recall or any higher one."""
        from_here_on = np.maximum.accumulate(self.precision[::-1])[::-1]
        return from_here_on[np.searchsorted(self.tp, self.tp)]

    @property
    def recall(self) -> Floats:
        return ratio(self.tp, self.objects)

    @property
    def f(self) -> Floats:
        return f_score(self.tp, self.fp, self.objects, self.beta)

    @property
    def fp_per_image(self) -> Floats:
        """Recall against this is the FROC curve."""
        return ratio(self.fp, self.images)

    def __repr__(self) -> str:
        return f"<Curve: {len(self.confidence):,} points>"


def count_class(
    score: Floats, is_true: Flags, offsets: Ints, label: int | None
) -> tuple[Floats, Ints, Ints]:
    """Each distinct score of a class, or of all, with the true and false entries down to there."""
    if label is None:  # The order within a tie is of no account, so plain sorts will do.
        distinct, counts = np.unique(score, return_counts=True)
        true = np.bincount(np.searchsorted(distinct, score[is_true]), minlength=len(distinct))
        return distinct[::-1], true[::-1].cumsum(), (counts - true)[::-1].cumsum()
    own = slice(*offsets[label : label + 2])
    last = np.flatnonzero(score[own] != np.append(score[own][1:], np.nan))
    true = np.cumsum(is_true[own], dtype=np.int64)[last]
    return score[own][last], true, last + 1 - true


def points_kept(confidence: Floats, threshold: float) -> int:
    """How many of a curve's points are at or above the threshold."""
    return len(confidence) - int(np.searchsorted(confidence[::-1], threshold))


def counts_at(confidence: Floats, tp: Ints, fp: Ints, threshold: float) -> tuple[int, int]:
    kept = points_kept(confidence, threshold)
    return (int(tp[kept - 1]), int(fp[kept - 1])) if kept else (0, 0)


def _notation(threshold: float) -> tuple[str, int]:
    """A format's letter, and the power of ten that its decimals are counted from."""
    if threshold == 0 or 1e-6 <= abs(threshold) < 1e9:
        return "f", 0
    return "e", Decimal(threshold).adjusted()


def format_threshold(threshold: float, curve: Curve) -> str:
    """A threshold in as few decimals, from three up, as keep just the same predictions."""
    if np.isnan(threshold):
        return "-"
    kept, (letter, power) = points_kept(curve.confidence, threshold), _notation(threshold)
    for digits in DECIMALS:
        for near in (threshold, threshold - 0.5 * 10.0 ** (power - digits)):
            text = f"{near:.{digits}{letter}}"
            if points_kept(curve.confidence, float(text)) == kept:
                return text if float(text) else text.lstrip("-")
    return str(threshold)


def format_plateau(point: dict[str, Any], shown: str) -> tuple[str, str]:
    """Its ends, rounded inward to as few decimals as part them, but never past `shown`."""
    letter, power = _notation(float(shown))
    for digits in DECIMALS:
        step = Decimal(1).scaleb(power - digits)
        first = math.ceil(Decimal(str(point["plateau_low"])) / step) * step
        last = math.floor(Decimal(str(point["plateau_high"])) / step) * step
        if first < last:
            ends = [f"{end:f}" if letter == "f" else f"{float(end):.15g}" for end in (first, last)]
            return min(ends[0], shown, key=float), max(ends[1], shown, key=float)
    return shown, shown


def curve_of(outcomes: Outcomes, label: int | None = None, beta: float = 1.0) -> Curve:
    """The curve of one class, or by default of all of them pooled."""
    counts = count_class(outcomes.score, outcomes.is_true, outcomes.offsets, label)
    objects = outcomes.objects.sum() if label is None else outcomes.objects[label]
    return Curve(*counts, int(objects), len(outcomes.truth.images.ids), beta)


class Curves:
    """The curves at one IoU. `overall` pools the classes, and `of(name or id)` gives one."""

    def __init__(self, outcomes: Outcomes, beta: float) -> None:
        self._outcomes = outcomes
        self.iou = outcomes.iou
        self.beta = beta

    @functools.cached_property
    def overall(self) -> Curve:
        return curve_of(self._outcomes, None, self.beta)

    def of(self, name_or_id: Id) -> Curve:
        return curve_of(self._outcomes, self._outcomes.label_of(name_or_id), self.beta)

    def __repr__(self) -> str:
        return f"<Curves at {self._outcomes.criterion}>"
