"""What the spread of bootstrap draws says of one number."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.statistics import NORMAL_QUANTILE, Allowance
from cocoeval_lite._base.arrays import Array, Floats, Indexes
from cocoeval_lite._data.columns import GroundTruth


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
