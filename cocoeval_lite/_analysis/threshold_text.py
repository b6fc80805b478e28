"""How thresholds read in a terminal."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from cocoeval_lite._analysis.curves import curve_of, format_plateau, format_threshold
from cocoeval_lite._analysis.operating_points import FEW_OBJECTS, Goal, keeps_everything
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.statistics import CONFIDENCE
from cocoeval_lite._base.errors import counted
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table, wrapped

if TYPE_CHECKING:
    from cocoeval_lite._analysis.thresholds import Thresholds

KINDS = {"overall": "one threshold for all classes", "per_class": "a threshold for each class"}


class ThresholdText(NamedTuple):
    chosen: Thresholds
    outcomes: Outcomes
    goal: Goal

    def __str__(self) -> str:
        title = f"{'At' if self.goal.at is not None else 'Goal:'} {self.goal}"
        parts = [
            wrapped(f"{title}, {self.outcomes.criterion}"),
            self._summary(),
            self._plateau(),
            self._classes(),
            self._footnotes(),
            self._held_out(),
            self._calibration(),
        ]
        return "\n\n".join(filter(None, parts))

    def _summary(self) -> str:
        chosen, goal = self.chosen, self.goal
        rows = self._rows("Pooled", chosen.overall, None)
        if not math.isnan(chosen.overall["threshold"]):
            rows.append(["Class average", rows[0][1], *self._cells(chosen.class_average)])
        if goal.at is None or goal.saved:
            rows.append(["Pooled", "per class", *self._cells(chosen.per_class_pooled)])
        return text_table(["All classes", *self._header()], rows, left=2)

    def _plateau(self) -> str:
        point = self.chosen.overall
        if math.isnan(point["plateau_low"]):
            return ""
        low, high = format_plateau(point, self._threshold(point, None))
        span = f"only {low}" if low == high else f"any confidence from {low} to {high}"
        notes = [f"Plateau: {span} is within 1% of the best."]
        if keeps_everything(self.outcomes, point):
            notes.append("It keeps every prediction. Saving lower scores too may do better.")
        return "\n".join(notes)

    def _classes(self) -> str:
        rows = [
            row
            for label, point in enumerate(self.chosen.per_class)
            if point["objects"] or point["fp"]
            for row in self._rows(
                ("* " if point["few_objects"] else "  ") + point["name"], point, label
            )
        ]
        return text_table(["  Class", *self._header()], rows, left=2) if rows else ""

    def _footnotes(self) -> str:
        points, notes = [self.chosen.overall, *self.chosen.per_class], []
        if any(point["guaranteed"] for point in points):
            notes.append("Under a figure is the worst that it may be on new images.")
        elif self.goal.guarantee is None:
            notes.append(f"Under a figure is its {CONFIDENCE:.0%} interval.")
            if self.goal.demands:
                notes.append("New images may well miss the target, unless you ask for a guarantee.")
        if any(point["more_images"] for point in points):
            notes.append("+N images: the guarantee would take about so many more.")
        if any(point["few_objects"] and (point["objects"] or point["fp"]) for point in points[1:]):
            notes.append(f"* Fewer than {FEW_OBJECTS} objects: too few to trust.")
        return "\n".join(notes)

    def _held_out(self) -> str:
        figures, best = self.chosen.cross_validated, self.chosen.recommended
        if figures is None or best is None or len(self.chosen.per_class) < 2:
            return ""
        if not any(figures[kind]["tp"] for kind in KINDS):
            return f"Recommended: {KINDS[best]}. The images are too few to cross-validate it."
        names = {"overall": "One threshold", "per_class": "Per class"}
        rows = [[name, *self._cells(figures[kind])] for kind, name in names.items()]
        table = text_table([f"Held out, {figures['folds']} folds", *self._header()[1:]], rows)
        return f"{table}\n\nRecommended: {KINDS[best]}."

    def _calibration(self) -> str:
        if (maps := self.chosen.calibration) is None:
            return ""
        own = counted(sum(row["own_map"] for row in maps["per_class"]), "class")
        names = {"raw": "As given", "overall": "One map", "per_class": f"Own maps for {own}"}
        rows = [
            [name, *(fraction(maps["held_out"][kind][error]) for error in ("ece", "brier"))]
            for kind, name in names.items()
        ]
        return text_table(["Scores, held out", "Calibration error", "Brier score"], rows)

    def _figures(self) -> dict[str, str]:
        """With a limit on false positives, their rate takes the place of F-beta."""
        if self.goal.max_fp_per_image is None:
            return {"precision": "Precision", "recall": "Recall", "f": self.goal.f_name}
        return {"precision": "Precision", "recall": "Recall", "fp_per_image": "FP/image"}

    def _header(self) -> list[str]:
        return ["Confidence", *self._figures().values(), "TP", "FP", "FN"]

    def _cells(self, point: dict[str, Any]) -> list[str]:
        if point.get("out_of_reach"):
            return [""] * 6
        counts = [f"{point[name]:,}" if name in point else "" for name in ("tp", "fp", "fn")]
        return [
            *(fraction(point[name]) if name in point else "" for name in self._figures()),
            *counts,
        ]

    def _rows(self, name: str, point: dict[str, Any], label: int | None) -> list[list[str]]:
        row = [name, self._threshold(point, label), *self._cells(point)]
        if math.isnan(point["threshold"]):
            return [row]
        if bounds := point["guaranteed"]:
            below = [_bound(key, bounds[key]) if key in bounds else "" for key in self._figures()]
        else:
            below = [_span(point["intervals"][key]) for key in self._figures()]
        return [row, ["", "", *below, "", "", ""]]

    def _threshold(self, point: dict[str, Any], label: int | None) -> str:
        if self.goal.at is not None and not self.goal.saved:
            return str(self.goal.at)
        if point["out_of_reach"]:
            return f"+{point['more_images']:,} images" if point["more_images"] else "out of reach"
        return format_threshold(point["threshold"], curve_of(self.outcomes, label))


def _bound(name: str, value: float) -> str:
    return f"{'<=' if name == 'fp_per_image' else '>='} {value:.3f}"


def _span(interval: list[float] | None) -> str:
    """In nine columns, as wide as the headings."""
    ends = (
        f"{end:.3f}"[1:] if end < 0.9995 else f"{end:#.3g}".rstrip(".") for end in interval or ()
    )
    return "-".join(ends)
