"""The thresholds that meet a goal's demands on new images too, with a stated confidence."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cocoeval_lite._analysis.bounds import Rate, Share, Sums, normal_quantile
from cocoeval_lite._analysis.curves import Curve, points_kept
from cocoeval_lite._analysis.grouped_outcomes import Sample
from cocoeval_lite._analysis.operating_points import Goal, choose, meets_demands
from cocoeval_lite._base.arrays import Flags, Floats, Indexes
from cocoeval_lite._engine.ranking import group_rows

# The design effect is itself an estimate, so part of the risk is kept in reserve.
RISK_TAKEN = 0.75
MOST_GROWTH = 1000.0  # A demand that needs more times the images than this is out of reach.


def choose_in(sample: Sample, goal: Goal) -> dict[str, Any]:
    curve = sample.curve(goal.beta)
    allowed = None if goal.guarantee is None else Guarantee(sample, curve, goal).allowed()
    return choose(curve, goal, allowed)


class Guarantee:
    """The evidence for each demand, at each point of a sample's curve."""

    def __init__(self, sample: Sample, curve: Curve, goal: Goal) -> None:
        assert goal.guarantee is not None
        self._curve, self._goal = curve, goal
        self._risk = RISK_TAKEN * (1 - goal.guarantee) / len(goal.limits)  # All must hold together.
        true, false, ends = sample.is_true, ~sample.is_true, curve.tp + curve.fp - 1
        true_before, false_before = _earlier_in_group(true, sample.group, len(sample.images))

        def running(steps: Any) -> Floats:
            return np.cumsum(steps, dtype=float)[ends]

        tp, fp = curve.tp.astype(float), curve.fp.astype(float)
        tt, ff = running(true * (2 * true_before + 1)), running(false * (2 * false_before + 1))
        self._shares: dict[str, Share] = {}
        self._rate: Rate | None = None
        if goal.min_precision is not None:
            tf = running(np.where(true, false_before, true_before))
            self._shares["precision"] = Share.of(Sums(tp, fp, tt, tf, ff))
        if goal.min_recall is not None:
            objects = sample.by_group(sample.object_group)
            to, oo = running(true * objects[sample.group]), (objects**2).sum()
            sums = Sums(tp, curve.objects - tp, tt, to - tt, oo - 2 * to + tt)
            self._shares["recall"] = Share.of(sums)
        if goal.max_fp_per_image is not None:
            fi, ii = running(false * sample.images[sample.group]), (sample.images**2).sum()
            self._rate = Rate.of(Sums(fp, curve.images, ff, fi, ii))

    def bounds(self, growth: float = 1.0, looks: float = 1.0) -> dict[str, Floats]:
        """The worst that each demanded figure may be, given `growth` times as many images."""
        z = normal_quantile(self._risk / looks)
        bounds = {
            name: Share(good * growth, bad * growth).lowest(z)
            for name, (good, bad) in self._shares.items()
        }
        if self._rate is not None:
            bounds["fp_per_image"] = Rate(*(part * growth for part in self._rate)).highest(z)
        return bounds

    def bounds_at(self, threshold: float) -> dict[str, float] | None:
        kept = points_kept(self._curve.confidence, threshold)
        return {name: float(at[kept - 1]) for name, at in self.bounds().items()} if kept else None

    def allowed(self, growth: float = 1.0) -> Flags:
        """Each demand is tested point by point, from where it is surest until it first fails."""
        allowed, limits = self._curve.tp > 0, self._goal.limits
        if not allowed.any():
            return allowed
        bounds = self.bounds(growth)
        if "recall" in limits:
            allowed &= _unbroken(bounds["recall"] >= limits["recall"], len(allowed) - 1)
        if "fp_per_image" in limits:
            allowed &= _unbroken(bounds["fp_per_image"] <= limits["fp_per_image"], 0)
        if "precision" in limits:  # Its surest point must be searched for, which has a price.
            strict = self.bounds(growth, self._looks(growth))["precision"]
            allowed &= strict.max() >= limits["precision"]
            allowed &= _unbroken(bounds["precision"] >= limits["precision"], int(strict.argmax()))
        return allowed

    def more_images(self) -> int | None:
        """How many it would take if they fared as these do. None if no number would do."""
        if not meets_demands(self._curve, self._goal).any() or not self.allowed(MOST_GROWTH).any():
            return None
        too_few, enough = 1.0, MOST_GROWTH
        while enough > 1.01 * too_few:
            middle = math.sqrt(too_few * enough)
            too_few, enough = (too_few, middle) if self.allowed(middle).any() else (middle, enough)
        return math.ceil((enough - 1) * self._curve.images)

    def _looks(self, growth: float) -> float:
        """Two for each doubling, from the fewest predictions that could show it to the most."""
        precision, curve = self._goal.limits["precision"], self._curve
        if not 0 < precision < 1:
            return 1.0
        fewest = max(math.log(self._risk) / math.log(precision), 1)
        most = growth * min(curve.tp[-1] + curve.fp[-1], curve.objects / precision)
        return 1 + 2 * math.log2(max(most / fewest, 1))


def _earlier_in_group(is_true: Flags, group: Indexes, groups: int) -> Floats:
    """For each prediction, how many true and how many false ones of its group come before it."""
    order, offsets = group_rows(group, groups)
    first, earlier = offsets[group[order]], np.empty((2, len(order)))
    true = np.append(0, np.cumsum(is_true[order]))
    true = true[:-1] - true[first]
    earlier[:, order] = true, np.arange(len(order)) - first - true
    return earlier


def _unbroken(holds: Flags, start: int) -> Flags:
    """The run that `start` is in, if it holds there."""
    breaks = np.cumsum(~holds)
    run: Flags = holds & (breaks == breaks[start]) & holds[start]
    return run
