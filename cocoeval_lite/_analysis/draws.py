"""How many bootstrap draws to make, and what their spread says of one number."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.statistics import NORMAL_QUANTILE, Allowance
from cocoeval_lite._base.arrays import Array, Floats, Indexes
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.columns import GroundTruth

MIN_RESAMPLES, MAX_RESAMPLES = 2, 100_000


class Draws(NamedTuple):
    resamples: int
    seed: int

    @staticmethod
    def checked(resamples: int, seed: int) -> Draws:
        if not _is_count(resamples) or 0 < resamples < MIN_RESAMPLES or resamples > MAX_RESAMPLES:
            raise InputError(
                f"resamples must be 0, or from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, not "
                f"{quote(resamples)}."
            )
        if not _is_count(seed):
            raise InputError(f"seed must be a whole number from 0 up, not {quote(seed)}.")
        return Draws(int(resamples), int(seed))


class Spread(NamedTuple):
    error: float  # The standard error, or NaN if the draws cannot show it.
    allowance: Allowance
    units: int  # How many images, or groups of them, hold the objects.

    @staticmethod
    def of(values: Floats, truth: GroundTruth, objects: Array, groups: Indexes | None) -> Spread:
        """From a number's value in each draw, and the objects that it is about."""
        values, image = values[~np.isnan(values)], truth.image[objects]
        units = len(np.unique(image if groups is None else groups[image]))
        error = float(values.std(ddof=1)) if min(len(values), units) > 1 else math.nan
        return Spread(error, Allowance.of(image, truth.label[objects], groups), units)

    def around(self, value: float, z: float = NORMAL_QUANTILE) -> tuple[float, float]:
        margin = self.allowance.critical_value(z) * self.error
        return value - margin, value + margin


def _is_count(value: object) -> bool:
    return isinstance(value, int | np.integer) and bool(value >= 0)
