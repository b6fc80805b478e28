"""Confidence bounds for counts that come in groups, as objects do in images.

They are Clopper and Pearson's, on the counts divided by the design effect: how many times the
variance exceeds that of independent counts. docs/thresholds.md gives the reasons.
"""

from __future__ import annotations

from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats


def normal_quantile(risk: float) -> float:
    return -NormalDist().inv_cdf(risk)


class Sums(NamedTuple):
    """Over the groups, of two counts that each group has. Each is a number or an array."""

    a: Any
    b: Any
    aa: Any
    ab: Any
    bb: Any

    @staticmethod
    def of(a: Any, b: Any) -> Sums:
        return Sums(*(float(terms.sum()) for terms in (a, b, a * a, a * b, b * b)))


class Share(NamedTuple):
    """Successes and failures, in as many independent trials as they are worth."""

    good: Any
    bad: Any

    @staticmethod
    def of(sums: Sums) -> Share:
        """From each group's successes and failures."""
        good, bad, gg, gb, bb = sums
        trials = good + bad
        shown = _over(gg * bad**2 - 2 * gb * good * bad + bb * good**2, good * bad * trials)
        groups = np.minimum(_over(good**2, gg), _over(bad**2, bb))
        effect = _design_effect(shown, groups, _over(gg + 2 * gb + bb, trials))
        return Share(good / effect, bad / effect)

    def lowest(self, z: float) -> Floats:
        """The beta distribution's quantile, by Paulson's approximation."""
        good, bad = np.maximum(self.good, 1 / 9), self.bad + 1
        a, b = 1 / (9 * good), 1 / (9 * bad)
        middle, last = (1 - a) * (1 - b), np.maximum((1 - a) ** 2 - z**2 * a, 0)
        root = np.sqrt(np.maximum(middle**2 - ((1 - b) ** 2 - z**2 * b) * last, 0))
        odds = _over(last, middle + root) ** 3 * good / bad
        bound: Floats = odds / (1 + odds)
        return bound

    def interval(self, z: float) -> list[float] | None:
        if not self.good + self.bad:
            return None
        return [float(self.lowest(z)), 1 - float(Share(self.bad, self.good).lowest(z))]


class Rate(NamedTuple):
    """Events and images, scaled to as many independent events as they are worth."""

    events: Any
    images: Any

    @staticmethod
    def of(sums: Sums) -> Rate:
        """From each group's events and images."""
        events, images, ee, ei, ii = sums
        rate = _over(events, images)
        shown = _over(ee - 2 * rate * ei + rate**2 * ii, events)
        effect = _design_effect(shown, _over(events**2, ee), _over(ii, images))
        return Rate(events / effect, images / effect)

    def highest(self, z: float) -> Floats:
        return _over(_gamma_quantile(self.events + 1, z), self.images)

    def interval(self, z: float) -> list[float] | None:
        if not self.images:
            return None
        return [float(_gamma_quantile(self.events, -z) / self.images), float(self.highest(z))]


def _design_effect(shown: Floats, groups: Floats, worst: Floats) -> Floats:
    """What so many groups show, with half a one that fails whole: a few failures say little."""
    effect: Floats = np.maximum((groups * shown + worst / 2) / (groups + 0.5), 1)
    return effect


def _gamma_quantile(shape: Any, z: float) -> Floats:
    """By Wilson and Hilferty's approximation."""
    spread = _over(1, 9 * shape)
    quantile: Floats = shape * np.maximum(1 - spread + z * np.sqrt(spread), 0) ** 3
    return quantile


def _over(part: Any, whole: Any) -> Floats:
    """0 where the whole is."""
    quotient: Floats = part / np.where(whole > 0, whole, np.inf)
    return quotient
