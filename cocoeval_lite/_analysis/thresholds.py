"""Confidence thresholds for all classes together and for each one."""

from __future__ import annotations

import json
import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._analysis.curves import curve_of, format_plateau, format_threshold
from cocoeval_lite._analysis.operating_points import (
    FEW_OBJECTS,
    Goal,
    choose,
    class_averages,
    keeps_everything,
    point_metrics,
)
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.errors import InputWarning, some
from cocoeval_lite._base.inputs import guarding
from cocoeval_lite._base.output import csv_text, document, fraction, write_atomically
from cocoeval_lite._base.text import text_table

COUNTS = ("tp", "fp", "fn")


class Thresholds:
    """Operating points at one IoU. A prediction counts when its score is at or above `threshold`.

    `overall` pools the counts of all classes at one threshold, and `class_average` is the mean
    over classes there. `per_class` has a row for each class at its own threshold, and
    `per_class_pooled` adds those rows up. A threshold of NaN keeps nothing.
    """

    def __init__(self, outcomes: Outcomes, goal: Goal) -> None:
        self._outcomes, self._goal = outcomes, goal
        self._pooled = curve_of(outcomes, None, goal.beta)
        self.iou, self.beta = outcomes.iou, goal.beta
        self.overall: dict[str, Any] = choose(self._pooled, goal)
        classes = zip(outcomes.truth.classes.ids, outcomes.class_names, strict=True)
        self.per_class: list[dict[str, Any]] = [
            {"id": id_, "name": name, **choose(curve_of(outcomes, label, goal.beta), goal)}
            for label, (id_, name) in enumerate(classes)
        ]
        tp, fp = outcomes.counts_by_class(np.array([self.overall["threshold"]]))
        means = class_averages(tp, fp, outcomes.objects, goal.beta)
        self.class_average: dict[str, float] = {name: float(means[name][0]) for name in means}
        true, false = (sum(row[name] for row in self.per_class) for name in ("tp", "fp"))
        self.per_class_pooled = point_metrics(true, false, self._pooled.objects, goal.beta)
        self.warnings: list[InputWarning] = self._out_of_reach()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the thresholds for deployment: a table if the name ends in .csv, or else JSON."""
        if Path(path).suffix.lower() == ".csv":
            rows = [{"id": None, "name": "(all classes)", **self.overall}, *self.per_class]
            rows = [{**row, "iou": self.iou, "beta": self.beta} for row in rows]
            text = csv_text(list(rows[0]), rows)
        else:
            rules = self._outcomes.protocol
            content = document(rules.name, rules.iou_type, self.warnings, **self._fields())
            text = json.dumps(content, indent=2, ensure_ascii=False) + "\n"
        with guarding([path], self._outcomes.predictions._input_files()):
            write_atomically(path, text)

    def _fields(self) -> dict[str, Any]:
        names = ("overall", "class_average", "per_class", "per_class_pooled")
        settings = {"iou": self.iou, **self._goal._asdict()}
        return settings | {name: getattr(self, name) for name in names}

    def _out_of_reach(self) -> list[InputWarning]:
        goal, curve = self._goal, self._pooled
        short = [row["name"] for row in self.per_class if row["out_of_reach"]]
        whom = [some(short)] if short else []
        ceiling = ""
        if self.overall["out_of_reach"]:
            whom.insert(0, "all classes together")
            ceiling = (
                f" Together, the highest precision is {curve.precision.max(initial=0):.3f} "
                f"and the highest recall {curve.recall.max(initial=0):.3f}."
            )
        message = (
            f"The target is out of reach for {', and for '.join(whom)}: no confidence gives "
            f"{goal.demands} at {self._outcomes.criterion}.{ceiling}"
        )
        return [InputWarning("target-out-of-reach", message, len(short) or 1)] if whom else []

    def __repr__(self) -> str:
        return f"<Thresholds: {self._goal}, overall {self.overall['threshold']:.3f}>"

    def __str__(self) -> str:
        goal = self._goal
        title = f"{'At' if goal.at is not None else 'Goal:'} {goal}"
        parts = [f"{title}, {self._outcomes.criterion}", self._summary()]
        return "\n\n".join(filter(None, [*parts, self._classes(), self._footnotes()]))

    def _summary(self) -> str:
        threshold = self._formatted(self.overall)
        rows = [["Pooled", threshold, *_cells(self.overall)]]
        if not math.isnan(self.overall["threshold"]):
            rows.append(["Class average", threshold, *_cells(self.class_average)])
        if self._goal.at is None:
            rows.append(["Pooled", "per class", *_cells(self.per_class_pooled)])
        table = text_table(["All classes", *self._header()], rows, left=2)
        if math.isnan(self.overall["plateau_low"]):
            return table
        low, high = format_plateau(self.overall, threshold)
        span = f"only {low}" if low == high else f"any confidence from {low} to {high}"
        notes = [f"Plateau: {span} is within 1% of the best."]
        if keeps_everything(self._outcomes, self.overall):
            notes.append("It keeps every prediction. Saving lower scores too may do better.")
        return "\n".join([table, "", *notes])

    def _classes(self) -> str:
        rows = [
            [
                ("* " if row["few_objects"] else "  ") + row["name"],
                self._formatted(row, label=label),
                *_cells(row),
            ]
            for label, row in enumerate(self.per_class)
            if row["objects"] or row["fp"]
        ]
        return text_table(["  Class", *self._header()], rows, left=2) if rows else ""

    def _footnotes(self) -> str:
        few = any(row["few_objects"] and (row["objects"] or row["fp"]) for row in self.per_class)
        return f"* Fewer than {FEW_OBJECTS} objects: too few to trust." if few else ""

    def _header(self) -> list[str]:
        return ["Confidence", "Precision", "Recall", self._goal.f_name, "TP", "FP", "FN"]

    def _formatted(self, row: dict[str, Any], label: int | None = None) -> str:
        if self._goal.at is not None:
            return str(self._goal.at)
        if row["out_of_reach"]:
            return "out of reach"
        curve = self._pooled if label is None else curve_of(self._outcomes, label)
        return format_threshold(row["threshold"], curve)


def goal_of(thresholds: Thresholds) -> Goal:
    return thresholds._goal


def _cells(row: dict[str, Any]) -> list[str]:
    if row.get("out_of_reach"):
        return [""] * 6
    counts = [f"{row[name]:,}" if name in row else "" for name in COUNTS]
    return [*(fraction(row[name]) for name in ("precision", "recall", "f")), *counts]
