"""Choose a point on a curve."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.curves import Curve, counts_at, curve_of, f_score, ratio
from cocoeval_lite._analysis.outcomes import Outcomes, checked_number
from cocoeval_lite._base.arrays import Flags, Floats, Ints
from cocoeval_lite._base.errors import InputError

PLATEAU = 0.99
# With fewer, the 95% interval of a recall can be wider than 0.18 on either side.
FEW_OBJECTS = 30
MAX_BETA = 1000


class Goal(NamedTuple):
    beta: float = 1.0
    at: float | None = None
    min_precision: float | None = None
    min_recall: float | None = None

    @property
    def f_name(self) -> str:
        return f"F{self.beta:g}"

    @property
    def demands(self) -> str:
        """Empty if there are none."""
        least = {"precision": self.min_precision, "recall": self.min_recall}
        return " and ".join(
            f"{name} {value:g} or more" for name, value in least.items() if value is not None
        )

    @property
    def maximised(self) -> str:
        """The name of a curve's array."""
        if (self.min_precision is None) == (self.min_recall is None):
            return "f"
        return "precision" if self.min_precision is None else "recall"

    def __str__(self) -> str:
        if self.at is not None:
            return f"confidence {self.at}"
        best = f"best {self.f_name if self.maximised == 'f' else self.maximised}"
        return f"{best} at {self.demands}" if self.demands else best


def checked_beta(beta: float) -> float:
    return checked_number("beta", beta, 1 / MAX_BETA, MAX_BETA)


def make_goal(
    beta: float, at: float | None, min_precision: float | None, min_recall: float | None
) -> Goal:
    goal = Goal(
        checked_beta(beta),
        None if at is None else checked_number("The confidence", at),
        None if min_precision is None else checked_number("The precision", min_precision, 0, 1),
        None if min_recall is None else checked_number("The recall", min_recall, 0, 1),
    )
    if goal.at is not None and goal.demands:
        raise InputError(
            "A fixed confidence leaves nothing to choose. Give either the confidence, or the "
            "precision or recall that you need."
        )
    return goal


def choose(curve: Curve, goal: Goal) -> dict[str, Any]:
    """The point that serves the goal. Its threshold is NaN if there is none."""
    threshold, low, high = math.nan, math.nan, math.nan
    allowed = _allowed(curve, goal)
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
        **point_metrics(tp, fp, curve.objects, goal.beta),
        "plateau_low": low,
        "plateau_high": high,
        "objects": curve.objects,
        "out_of_reach": bool(goal.demands and curve.objects and math.isnan(threshold)),
        "few_objects": curve.objects < FEW_OBJECTS,
    }


def _allowed(curve: Curve, goal: Goal) -> Flags:
    allowed = curve.tp > 0
    if goal.min_precision is not None:
        allowed &= curve.precision >= goal.min_precision
    if goal.min_recall is not None:
        allowed &= curve.recall >= goal.min_recall
    return allowed


def point_metrics(tp: int, fp: int, objects: int, beta: float) -> dict[str, Any]:
    return {
        "precision": float(ratio(tp, tp + fp)),
        "recall": float(ratio(tp, objects)),
        "f": float(f_score(tp, fp, objects, beta)),
        "tp": tp,
        "fp": fp,
        "fn": objects - tp,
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
    curve = curve_of(outcomes)
    if not outcomes.is_true.any():
        return float(curve.confidence[-1]) if len(curve.confidence) else 0.0
    return float(curve.confidence[curve.f.argmax()])
