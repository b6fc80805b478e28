"""Calibrated scores: a rising map from a prediction's score to the chance that it is right."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.grouped_outcomes import Sample, folds_of
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Flags, Floats
from cocoeval_lite._base.errors import InputError

ENOUGH = 30  # True positives, and as many false ones, for a class to have a map of its own.
BINS = 10


class ScoreMap(NamedTuple):
    """Straight lines between these points, and level beyond them."""

    score: Floats
    precision: Floats

    def __call__(self, score: Floats) -> Floats:
        return np.interp(score, self.score, self.precision)

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score.tolist(), "precision": self.precision.tolist()}


def fit(sample: Sample) -> ScoreMap:
    """Isotonic regression, with each step at its mean score, so that the scores' order survives."""
    try:
        from scipy.optimize import isotonic_regression
    except ImportError:
        raise InputError(
            "Calibrating scores needs scipy 1.12 or later. Install the calibration extra, or: "
            "pip install -U scipy"
        ) from None
    curve = sample.curve(1.0)
    true, count = (np.diff(sums, prepend=0)[::-1] for sums in (curve.tp, curve.tp + curve.fp))
    first = isotonic_regression(true / count, weights=count).blocks[:-1]
    score, true, count = (
        np.add.reduceat(column, first) for column in (curve.confidence[::-1] * count, true, count)
    )
    return ScoreMap(score / count, true / count)


def calibrate(outcomes: Outcomes, pooled: Sample, classes: Sequence[Sample]) -> dict[str, Any]:
    """A class has its own map only if that does better than the pooled one on held-out folds."""
    folds = folds_of(len(pooled.images))
    if len(np.unique(pooled.group)) < 2 or any(fold[pooled.group].all() for fold in folds):
        raise InputError(
            "Too few images have predictions to fit calibrated scores on some and judge them on "
            "others. Score more images."
        )
    overall, shared = fit(pooled), [fit(pooled.within(~fold)) for fold in folds]
    rows, by_overall, by_chosen = [], [], []
    for id_, name, sample in zip(
        outcomes.truth.class_ids, outcomes.class_names, classes, strict=True
    ):
        by_overall.append(chances := _held_out(sample, folds, shared))
        has_own = False
        if _has_enough(sample, folds):
            own = _held_out(sample, folds, [fit(sample.within(~fold)) for fold in folds])
            has_own = _brier(own, sample.is_true) < _brier(chances, sample.is_true)
            chances = own if has_own else chances
        by_chosen.append(chances)
        points = (fit(sample) if has_own else overall).to_dict()
        rows.append({"id": id_, "name": name, "own_map": has_own, **points})
    kinds = {
        "raw": outcomes.score,
        "overall": np.concatenate(by_overall),
        "per_class": np.concatenate(by_chosen),
    }
    errors = {kind: _errors(chances, outcomes.is_true) for kind, chances in kinds.items()}
    return {"overall": overall.to_dict(), "per_class": rows, "held_out": errors}


def _has_enough(sample: Sample, folds: Sequence[Flags]) -> bool:
    true = int(sample.is_true.sum())
    is_spread = not any(fold[sample.group].all() for fold in folds)
    return min(true, len(sample.score) - true) >= ENOUGH and is_spread


def _held_out(sample: Sample, folds: Sequence[Flags], maps: Sequence[ScoreMap]) -> Floats:
    chances = np.empty(len(sample.score))
    for fold, score_map in zip(folds, maps, strict=True):
        held = fold[sample.group]
        chances[held] = score_map(sample.score[held])
    return chances


def _brier(chances: Floats, is_true: Flags) -> float:
    return float(np.mean((chances - is_true) ** 2))


def _errors(chances: Floats, is_true: Flags) -> dict[str, float]:
    """Undefined for raw scores that are no probabilities."""
    if chances.min() < 0 or chances.max() > 1:
        return {"ece": math.nan, "brier": math.nan}
    gaps = np.bincount(np.searchsorted(np.arange(1, BINS) / BINS, chances), chances - is_true)
    return {"ece": float(np.abs(gaps).sum() / len(chances)), "brier": _brier(chances, is_true)}
