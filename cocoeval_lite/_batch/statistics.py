"""Intervals and verdicts from paired bootstrap draws. docs/checkpoints.md gives the reasons."""

from __future__ import annotations

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cocoeval_lite._arrays import Flags, Floats, Floats2D

CONFIDENCE = 0.95
NORMAL_REACH = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)
ROUNDING = 1e-12  # A gap or a spread below this is no more than floating point's.


class Judgement(NamedTuple):
    """A row for each checkpoint."""

    interval: Floats2D
    delta_interval: Floats2D
    worse: Flags


def judge(values: Floats, draws: Floats2D) -> Judgement | None:
    """`draws` is [checkpoint, resample]. None if too few resamples have a defined metric."""
    draws = draws[:, ~np.isnan(draws).any(axis=0)]
    if draws.shape[1] < 2:
        return None
    best = int(np.argmax(values))
    gaps, gap_errors = values[best] - values, (draws - draws[best]).std(axis=1, ddof=1)
    return Judgement(
        _around(values, draws.std(axis=1, ddof=1)).clip(0, 1),
        _around(values - values[best], gap_errors).clip(-1, 1),
        _worse(gaps, gap_errors, draws - draws.mean(axis=1, keepdims=True)),
    )


def _around(values: Floats, errors: Floats) -> Floats2D:
    """Resampling biases AP upwards, so the draws give an interval its width and not its place."""
    return np.column_stack([values - NORMAL_REACH * errors, values + NORMAL_REACH * errors])


def _worse(gaps: Floats, gap_errors: Floats, noise: Floats2D) -> Flags:
    """Drop those whose gap is beyond what chance puts between any two of the rest, and repeat."""
    worse = np.zeros(len(gaps), bool)
    while True:
        beyond = gaps > _widest_by_chance(noise[~worse]) * gap_errors + ROUNDING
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
    return max(float(np.quantile(widest, CONFIDENCE)), NORMAL_REACH)
