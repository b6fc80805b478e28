"""Confidence thresholds for all classes together and for each one."""

from __future__ import annotations

import functools
import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._analysis.cross_validation import cross_validate, recommend
from cocoeval_lite._analysis.grouped_outcomes import Sample, samples_of
from cocoeval_lite._analysis.groups import image_groups
from cocoeval_lite._analysis.guarantee import Guarantee
from cocoeval_lite._analysis.operating_points import Goal, choose, class_averages, point_metrics
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.saved_thresholds import ALL_CLASSES
from cocoeval_lite._analysis.score_maps import calibrate
from cocoeval_lite._analysis.threshold_text import ThresholdText
from cocoeval_lite._base.errors import InputError, InputWarning, some
from cocoeval_lite._base.inputs import guarding
from cocoeval_lite._base.output import csv_text, document, write_atomically

_FIRST_COLUMNS = """id name threshold precision recall f tp fp fn plateau_low plateau_high objects
    out_of_reach few_objects iou beta"""  # Programs may count on their places.


class Thresholds:
    """Operating points at one IoU. A prediction counts when its score is at or above `threshold`.

    `overall` pools the counts of all classes at one threshold, and `class_average` is the mean
    over classes there. `per_class` has a row for each class at its own threshold, and
    `per_class_pooled` adds those rows up. A threshold of NaN keeps nothing. `calibration` holds
    the maps from score to precision, if they were asked for.
    """

    def __init__(
        self, outcomes: Outcomes, goal: Goal, group_by: str | None = None, calibrated: bool = False
    ) -> None:
        self._outcomes, self._goal = outcomes, goal
        self._group_by = outcomes.protocol.group_by if group_by is None else group_by
        self._pooled, self._classes = samples_of(outcomes, image_groups(outcomes.matches, group_by))
        self.iou, self.beta = outcomes.iou, goal.beta
        self.warnings: list[InputWarning] = []
        ids, names = outcomes.truth.classes.ids, outcomes.class_names
        goals = [goal] * len(ids)
        if goal.saved:
            fixed, self.warnings = goal.saved.of_classes(ids, names)
            goals = [goal._replace(at=threshold) for threshold in fixed]
        self.overall: dict[str, Any] = _point(self._pooled, goal)
        self.per_class: list[dict[str, Any]] = [
            {"id": id_, "name": name, **_point(sample, own)}
            for id_, name, sample, own in zip(ids, names, self._classes, goals, strict=True)
        ]
        tp, fp = outcomes.counts_by_class(np.array([self.overall["threshold"]]))
        means = class_averages(tp, fp, outcomes.objects, goal.beta)
        self.class_average: dict[str, float] = {name: float(means[name][0]) for name in means}
        true, false = (sum(row[name] for row in self.per_class) for name in ("tp", "fp"))
        objects, images = self.overall["objects"], len(outcomes.truth.images.ids)
        self.per_class_pooled = point_metrics(true, false, objects, images, goal.beta)
        self.calibration: dict[str, Any] | None = (
            calibrate(outcomes, self._pooled, self._classes) if calibrated else None
        )
        self.warnings += [*self._out_of_reach(), *self._short_of_images()]

    @functools.cached_property
    def cross_validated(self) -> dict[str, Any] | None:
        """Pooled figures on held-out folds, for `overall` and `per_class`. None with `at`."""
        if self._goal.at is not None:
            return None
        return cross_validate(self._pooled, self._classes, self._goal)

    @property
    def recommended(self) -> str | None:
        """Which did better on the held-out folds: "overall" or "per_class"."""
        if self.cross_validated is None or math.isnan(self.overall["threshold"]):
            chosen = self.cross_validated and self.per_class_pooled["tp"]
            return "per_class" if chosen else None
        return recommend(self.cross_validated, self._goal)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the thresholds for deployment: a table if the name ends in .csv, or else JSON."""
        check_export(path, self.calibration is not None)
        if _is_table(path):
            points = [{"id": None, "name": ALL_CLASSES, **self.overall}, *self.per_class]
            asked = {"iou": self.iou, "beta": self.beta, "guarantee": self._goal.guarantee}
            rows = [_flat(point) | asked for point in points]
            text = csv_text(list(dict.fromkeys([*_FIRST_COLUMNS.split(), *rows[0]])), rows)
        else:
            rules = self._outcomes.protocol
            content = document(rules.name, rules.iou_type, self.warnings, **self._fields())
            text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        with guarding([path], self._outcomes.predictions._input_files()):
            write_atomically(path, text)

    def _fields(self) -> dict[str, Any]:
        asked = self._goal._asdict()
        if saved := asked.pop("saved"):
            asked["at"] = None
        asked |= {"at_file": saved and saved.source, "group_by": self._group_by}
        names = """overall class_average per_class per_class_pooled cross_validated recommended
            calibration"""
        return {"iou": self.iou, **asked, **{name: getattr(self, name) for name in names.split()}}

    def _whom(self, points: list[dict[str, Any]]) -> tuple[str, int]:
        names = [point["name"] for point in points if point is not self.overall]
        whom = ["all classes together"] * (len(names) < len(points)) + [some(names)] * bool(names)
        return ", and for ".join(whom), len(names) or 1

    def _out_of_reach(self) -> Iterator[InputWarning]:
        points = self.overall, *self.per_class
        if not (short := [p for p in points if p["out_of_reach"] and p["more_images"] is None]):
            return
        (whom, count), goal, ceiling = self._whom(short), self._goal, ""
        if short[0] is self.overall:
            curve = self._pooled.curve(goal.beta)
            ceiling = (
                f" Together, the highest precision is {curve.precision.max(initial=0):.3f} "
                f"and the highest recall {curve.recall.max(initial=0):.3f}."
            )
        message = (
            f"The target is out of reach for {whom}: no confidence "
            f"{'guarantees' if goal.guarantee else 'gives'} {goal.demands} at "
            f"{self._outcomes.criterion}.{ceiling}"
        )
        yield InputWarning("target-out-of-reach", message, count)

    def _short_of_images(self) -> Iterator[InputWarning]:
        if not (short := [p for p in (self.overall, *self.per_class) if p["more_images"]]):
            return
        (whom, count), needed = self._whom(short), sorted({p["more_images"] for p in short})
        span = f"{needed[0]:,}" + (f" to {needed[-1]:,}" if len(needed) > 1 else "")
        message = (
            f"These images are too few to guarantee {self._goal.demands} for {whom}. It would "
            f"take about {span} more images that fare as these do, or a lower target."
        )
        yield InputWarning("guarantee-needs-images", message, count)

    def __repr__(self) -> str:
        return f"<Thresholds: {self._goal}, overall {self.overall['threshold']:.3f}>"

    def __str__(self) -> str:
        return str(ThresholdText(self, self._outcomes, self._goal))


def goal_of(thresholds: Thresholds) -> Goal:
    return thresholds._goal


def check_export(path: str | os.PathLike[str], calibrated: bool) -> None:
    if calibrated and _is_table(path):
        raise InputError(f"{path} is a table, with no place for calibrated scores. Write JSON.")


def _is_table(path: str | os.PathLike[str]) -> bool:
    return Path(path).suffix.lower() == ".csv"


def _point(sample: Sample, goal: Goal) -> dict[str, Any]:
    curve = sample.curve(goal.beta)
    guarantee = None if goal.guarantee is None else Guarantee(sample, curve, goal)
    point = choose(curve, goal, guarantee.allowed() if guarantee else None)
    return point | {
        "intervals": sample.intervals_at(point["threshold"], goal.beta),
        "guaranteed": guarantee and guarantee.bounds_at(point["threshold"]),
        "more_images": guarantee.more_images() if guarantee and point["out_of_reach"] else None,
    }


def _flat(point: dict[str, Any]) -> dict[str, Any]:
    row = {name: value for name, value in point.items() if name not in ("intervals", "guaranteed")}
    for name, interval in point["intervals"].items():
        row[f"{name}_low"], row[f"{name}_high"] = interval or (None, None)
    return row
