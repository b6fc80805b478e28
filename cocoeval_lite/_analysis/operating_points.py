"""Choose a point on a curve."""

from __future__ import annotations

import math
import os
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.curves import Curve, counts_at, f_score, ratio
from cocoeval_lite._analysis.outcomes import Outcomes, checked_number
from cocoeval_lite._analysis.saved_thresholds import Saved, read_saved
from cocoeval_lite._base.arrays import Flags, Floats, Ints
from cocoeval_lite._base.errors import InputError

PLATEAU = 0.99
# With fewer, the 95% interval of a recall can be wider than 0.18 on either side.
FEW_OBJECTS = 30
MAX_BETA = 1000
MAX_FP_PER_IMAGE = 1e9
GUARANTEES = 0.5, 0.9999
_DEMANDS = {
    "precision": "precision {:g} or more",
    "recall": "recall {:g} or more",
    "fp_per_image": "{:g} false positives per image or fewer",
}


class Goal(NamedTuple):
    beta: float = 1.0
    at: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None
    max_fp_per_image: float | None = None
    guarantee: float | None = None  # How sure it must be that new images meet the demands.
    saved: Saved | None = None  # Thresholds from a file. `at` is then its overall one.

    @property
    def f_name(self) -> str:
        return f"F{self.beta:g}"

    @property
    def limits(self) -> dict[str, float]:
        """The demands, by the name of a curve's array."""
        limits = self.min_precision, self.min_recall, self.max_fp_per_image
        named = zip(_DEMANDS, limits, strict=True)
        return {name: limit for name, limit in named if limit is not None}

    @property
    def demands(self) -> str:
        """Empty if there are none."""
        return " and ".join(_DEMANDS[name].format(limit) for name, limit in self.limits.items())

    @property
    def maximised(self) -> str:
        """The name of a curve's array."""
        if self.min_recall is None:
            return "recall" if self.limits else "f"
        return "precision" if len(self.limits) == 1 else "f"

    def __str__(self) -> str:
        if self.at is not None:
            return (
                f"the thresholds of {self.saved.source}" if self.saved else f"confidence {self.at}"
            )
        best = f"best {self.f_name if self.maximised == 'f' else self.maximised}"
        sure = f", {100 * self.guarantee:g}% sure" if self.guarantee else ""
        return f"{best} at {self.demands}{sure}" if self.demands else best


def checked_beta(beta: float) -> float:
    return checked_number("beta", beta, 1 / MAX_BETA, MAX_BETA)


def make_goal(
    beta: float,
    at: float | str | os.PathLike[str] | None,
    min_precision: float | None,
    min_recall: float | None,
    max_fp_per_image: float | None = None,
    guarantee: float | None = None,
) -> Goal:
    def checked(name: str, value: object, *ends: float) -> float | None:
        return None if value is None else checked_number(name, value, *ends)

    saved = read_saved(at) if isinstance(at, str | os.PathLike) else None
    goal = Goal(
        checked_beta(beta),
        saved.overall if saved else checked("The confidence", at),
        checked("The precision", min_precision, 0, 1),
        checked("The recall", min_recall, 0, 1),
        checked("The number of false positives per image", max_fp_per_image, 0, MAX_FP_PER_IMAGE),
        checked("The guarantee", guarantee, *GUARANTEES),
        saved,
    )
    if goal.at is not None and (goal.demands or goal.guarantee):
        raise InputError(
            "A fixed confidence leaves nothing to choose. Give either the confidence, or the "
            "precision or recall that you need."
        )
    if goal.guarantee and not goal.demands:
        raise InputError(
            "A guarantee needs a target. Give the precision, the recall or the number of false "
            "positives per image that you need."
        )
    return goal


def choose(curve: Curve, goal: Goal, allowed: Flags | None = None) -> dict[str, Any]:
    """The point that serves the goal, among any `allowed`. If none does, its threshold is NaN."""
    threshold, low, high = math.nan, math.nan, math.nan
    allowed = meets_demands(curve, goal) if allowed is None else allowed
    if goal.at is not None:
        threshold = goal.at
    elif allowed.any():
        merit = np.where(allowed, getattr(curve, goal.maximised), -1.0)
        equals = np.flatnonzero(merit == merit.max())
        best = equals[-1 if goal.maximised == "precision" else 0]
        worse = np.flatnonzero(merit < PLATEAU * merit[best])
        first = worse[worse < best].max(initial=-1) + 1
        below = worse[worse > best]
        threshold, low, high = curve.confidence[[best, -1, first]].tolist()
        if len(below):  # The plateau reaches down to just above the next score.
            low = math.nextafter(curve.confidence[below[0]], math.inf)

    tp, fp = counts_at(curve.confidence, curve.tp, curve.fp, threshold)
    return {
        "threshold": threshold,
        **point_metrics(tp, fp, curve.objects, curve.images, goal.beta),
        "plateau_low": low,
        "plateau_high": high,
        "objects": curve.objects,
        "out_of_reach": bool(goal.demands and curve.objects and math.isnan(threshold)),
        "few_objects": curve.objects < FEW_OBJECTS,
    }


def meets_demands(curve: Curve, goal: Goal) -> Flags:
    allowed = curve.tp > 0
    if goal.min_precision is not None:
        allowed &= curve.precision >= goal.min_precision
    if goal.min_recall is not None:
        allowed &= curve.recall >= goal.min_recall
    if goal.max_fp_per_image is not None:
        allowed &= curve.fp_per_image <= goal.max_fp_per_image
    return allowed


def point_metrics(tp: int, fp: int, objects: int, images: int, beta: float) -> dict[str, Any]:
    return {
        "precision": float(ratio(tp, tp + fp)),
        "recall": float(ratio(tp, objects)),
        "f": float(f_score(tp, fp, objects, beta)),
        "tp": tp,
        "fp": fp,
        "fn": objects - tp,
        "fp_per_image": float(ratio(fp, images)),
    }


def class_averages(tp: Ints, fp: Ints, objects: Ints, beta: float) -> dict[str, Floats]:
    """From [class, confidence], the mean of each metric over the classes that have objects.

    A class that keeps no predictions has no precision, and is left out of that mean alone.
    """
    tp, fp, objects = tp[objects > 0], fp[objects > 0], objects[objects > 0, None]
    values = {
        "precision": ratio(tp, tp + fp),
        "recall": tp / objects,
        "f": f_score(tp, fp, objects, beta),
    }
    return {
        name: ratio(np.nansum(value, axis=0), np.isfinite(value).sum(axis=0))
        for name, value in values.items()
    }


def keeps_everything(outcomes: Outcomes, point: dict[str, Any]) -> bool:
    """Whether the files may have been cut off above the best threshold."""
    lowest = outcomes.predictions.score.min(initial=math.inf)
    return bool(point["fn"] and point["threshold"] <= lowest)


def chosen_confidence(outcomes: Outcomes, confidence: float | None) -> float:
    """By default the one with the best pooled F1, or the lowest score if nothing is found."""
    if confidence is not None:
        return checked_number("The confidence", confidence)
    scores, true = np.sort(outcomes.score), np.sort(outcomes.score[outcomes.is_true])
    if not len(true):
        return float(scores[0]) if len(scores) else 0.0
    falling = true[::-1]  # F1 can peak only at a true positive.
    tp, kept = (len(some) - np.searchsorted(some, falling) for some in (true, scores))
    return float(falling[f_score(tp, kept - tp, int(outcomes.objects.sum()), 1.0).argmax()])
