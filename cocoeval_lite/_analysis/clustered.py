"""Means of values that come in clusters, such as whether each object of an image is found.

A *unit* is an image, or a group of related images. Units are independent, and items within one
are not. docs/slices.md gives the reasons, and benchmarks/weak_slices.py the evidence.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.bounds import Share, Sums, normal_quantile
from cocoeval_lite._analysis.statistics import CONFIDENCE, NORMAL_QUANTILE, ROUNDING, Allowance
from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes

MIN_UNITS = 5  # On each side of a comparison.
NO_INTERVAL = (math.nan, math.nan)


def corrected_bar(tests: int) -> float:
    """The z that any of so many one-sided tests passes by chance in at most 5% of sets."""
    return normal_quantile((1 - CONFIDENCE) / max(tests, 1))


class Clustered(NamedTuple):
    """A value for each item, such as an object or a prediction, and where the item is."""

    values: Floats
    image: Indexes
    unit: Indexes

    @staticmethod
    def of(values: Array, image: Array, groups: Indexes | None) -> Clustered:
        return Clustered(values.astype(float), image, image if groups is None else groups[image])

    def part(self, inside: Flags) -> Clustered:
        return Clustered(self.values[inside], self.image[inside], self.unit[inside])

    @property
    def mean(self) -> float:
        return float(self.values.mean()) if len(self.values) else math.nan

    @property
    def units(self) -> int:
        return int(np.count_nonzero(np.bincount(self.unit)))

    def share_interval(self) -> list[float]:
        """Of values that are 0 or 1."""
        ones, zeros = np.bincount(self.unit, self.values), np.bincount(self.unit, 1 - self.values)
        return Share.of(Sums.of(ones, zeros)).interval(NORMAL_QUANTILE) or list(NO_INTERVAL)

    def interval(self, z: float = NORMAL_QUANTILE) -> tuple[float, float]:
        if (units := self.units) < 2:
            return NO_INTERVAL
        sums = np.bincount(self.unit, self.values - self.mean)
        error = math.sqrt(sums @ sums * units / (units - 1)) / len(self.values)
        margin = error * Allowance(freedom=units - 1).critical_value(z)
        return self.mean - margin, self.mean + margin

    def shortfall(self, inside: Flags) -> float:
        """By how many standard errors the mean inside is below the rest's. NaN if too few tell."""
        own, rest = self.part(inside), self.part(~inside)
        if min(own.units, rest.units) < MIN_UNITS:
            return math.nan
        weight = np.where(inside, -1 / len(own.values), 1 / len(rest.values))
        by_unit = np.bincount(self.unit, weight * (self.values - self.mean))
        about_own = np.bincount(
            self.unit, weight * (self.values - np.where(inside, own.mean, rest.mean))
        )
        # Each estimate of the variance is too small where the other is not.
        variance = max(float(about_own @ about_own), self._variance_if_alike(weight))
        # Half of the largest step is the correction for continuity: one unit proves nothing.
        return float(by_unit.sum() - by_unit.max() / 2) / max(math.sqrt(variance), ROUNDING)

    def _variance_if_alike(self, weight: Floats) -> float:
        """Of a weighted sum, if all items vary alike and any two of a unit are as related."""
        residual, sizes = self.values - self.mean, np.bincount(self.unit)
        squares, sums = float(residual @ residual), np.bincount(self.unit, residual)
        variance, pairs = squares / len(residual), max(int(sizes @ (sizes - 1)), 1)
        shared = min(max((float(sums @ sums) - squares) / pairs, 0.0), variance)
        weights = np.bincount(self.unit, weight)
        return float((variance - shared) * (weight @ weight) + shared * (weights @ weights))
