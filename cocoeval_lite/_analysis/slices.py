"""Metrics for each value of a field."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cocoeval_lite._analysis.clustered import NO_INTERVAL
from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.groups import groups_by
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.slice_words import (
    NO_FIELDS,
    by_field,
    ceiling_text,
    interval_text,
    value_text,
    weakness_text,
)
from cocoeval_lite._analysis.slicing import Slice, evaluated, groups_within, slices_of
from cocoeval_lite._analysis.spread import Spread
from cocoeval_lite._analysis.statistics import check_draws, judge
from cocoeval_lite._analysis.weakness import Row, survey
from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import html_table, text_table, wrapped
from cocoeval_lite._data.fields import IMAGE, OBJECT
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.resampling import resample
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._loading.metadata import with_metadata


class Slices:
    """How a model fares on the images, or the objects, that have each value of a field.

    `slices` has a row for each, with its `metrics`, and its `recall` at `confidence` and `iou`.
    `interval` is the 95% interval of the metric that `interval_of` names: the headline for images,
    and recall for objects. `weak` lists those that are weaker than the rest by more than chance.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        outcomes: Outcomes,
        confidence: float,
        parts: Sequence[Slice],
        groups: Indexes | None,
        draws: tuple[int, int],  # How many, and their seed.
    ) -> None:
        self._outcomes, self._headline = outcomes, evaluation.headline
        self._ceiling = ceiling_text(evaluation)
        self.confidence, self.iou = confidence, outcomes.iou
        rows, weak = survey(outcomes, confidence, parts, groups)
        self.slices: list[dict[str, Any]] = []
        self.weak: list[dict[str, Any]] = weak
        self.warnings: list[InputWarning] = []
        for part, row in zip(parts, rows, strict=True):
            progress.listener.working("Slicing", len(self.slices), len(parts))
            own = evaluated(evaluation, part)
            if part.kind == OBJECT:
                metrics = {"recall": row["recall"], **own.metrics}
                name, interval = "recall", row["recall_interval"]
            else:
                metrics, name = own.metrics, self._headline
                interval = _interval(own, groups_within(groups, part), draws)
            self.slices.append(
                row | {"metrics": metrics, "interval": list(interval), "interval_of": name}
            )

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("confidence", "iou", "slices", "weak")}

    def __repr__(self) -> str:
        return f"<Slices: {len(self.slices):,}, of which {len(self.weak):,} weak>"

    def __str__(self) -> str:
        parts = [self._title(), self._conclusion()]
        parts += [text_table(*table) for table in self._tables()]
        return "\n\n".join([*parts, *map(wrapped, self._notes())])

    def _repr_html_(self) -> str:
        from html import escape

        texts = self._title(), self._conclusion(), *self._notes()
        title, conclusion, *notes = (
            f"<p>{escape(text).replace(chr(10), '<br>')}</p>" for text in texts
        )
        return "".join([title, conclusion, *(html_table(*t) for t in self._tables()), *notes])

    def _title(self) -> str:
        shown = format_threshold(self.confidence, curve_of(self._outcomes))
        return f"Recall and precision are at confidence {shown} and {self._outcomes.criterion}."

    def _conclusion(self) -> str:
        if not self.slices:
            return wrapped(NO_FIELDS)
        if all(row["weak"] is None for row in self.slices):
            return "No slice can be judged: there are too few images in it, or outside it."
        if not self.weak:
            return "No slice is weaker than the rest by more than chance."
        lines = [
            wrapped(weakness_text(row, self._outcomes.overlap_name), "  ", "    ")
            for row in self.weak
        ]
        return "\n".join(["Weaker than the rest by more than chance (*):", *lines])

    def _tables(self) -> list[tuple[list[str], list[list[str]]]]:
        tables = []
        for field, rows in by_field(self.slices).items():
            of_images = rows[0]["kind"] == IMAGE
            header = [field, "Images", "Objects", "Recall", "95% interval", self._headline]
            if of_images:
                header[3:] = [self._headline, "95% interval", "Recall", "Precision"]
            tables.append((header, [self._cells(row) for row in rows]))
        return tables

    def _cells(self, row: Row) -> list[str]:
        numbers = [row["recall"], row["metrics"][self._headline]]
        if row["kind"] == IMAGE:
            numbers = [*reversed(numbers), row["precision"]]
        first, *others = map(fraction, numbers)
        name = ("* " if row["weak"] else "  ") + value_text(row["value"])
        counts = f"{row['images']:,}", f"{row['objects']:,}"
        return [name, *counts, first, interval_text(row["interval"]), *others]

    def _notes(self) -> list[str]:
        notes = {
            IMAGE: f"{self._headline} follows the classes in a slice, and few objects of a class "
            "flatter it, beyond what its interval shows. So the search does not go by it.",
            OBJECT: "Judge slices of objects by recall. Every false positive counts against each "
            f"of them, so a small one has a poor {self._headline} for that reason alone.",
        }
        notes[IMAGE] = self._ceiling or notes[IMAGE]
        return [notes[kind] for kind in notes if any(row["kind"] == kind for row in self.slices)]


def sliced(
    evaluation: Evaluation,
    outcomes: Outcomes,
    confidence: float,
    by: str | Sequence[str] | None,
    options: Options,
    resamples: int,
    seed: int,
) -> Slices:
    """`options` may add metadata, and name another field to group by."""
    check_draws(resamples, seed)
    truth = replace(outcomes.truth, warnings=())
    if options.metadata is not None:
        truth = with_metadata(truth, truth, options.metadata)
    group_by = options.group_by or evaluation.protocol.group_by
    groups = None if group_by is None else groups_by(truth, group_by)
    parts = slices_of(truth, outcomes.countable, by)
    slices = Slices(evaluation, outcomes, confidence, parts, groups, (int(resamples), int(seed)))
    slices.warnings += truth.warnings
    return slices


def _interval(
    own: Evaluation, groups: Indexes | None, draws: tuple[int, int]
) -> tuple[float, float]:
    matches, metric = own.matches, own.protocol.metrics[own.headline]
    value = own.metrics[own.headline]
    if math.isnan(value):
        return NO_INTERVAL
    values = resample(matches, metric, *draws, own.threads, groups)
    spread = Spread.of(values, matches.truth, metric.counted_objects(matches), groups)
    judged = judge(np.array([value]), values[None], spread.allowance)
    if judged is None or math.isnan(spread.error):
        return NO_INTERVAL
    low, high = judged.interval[0].tolist()
    return low, high
