"""What `evaluate` returns."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from cocoeval_lite._arrays import Floats
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._errors import InputWarning
from cocoeval_lite._labels import Id
from cocoeval_lite._output import document
from cocoeval_lite._summary_text import classes_table, heading, metrics_table
from cocoeval_lite._tables import html_table, text_table


class Result:
    """The scores of one set of predictions. Every undefined number is NaN."""

    def __init__(self, evaluation: Evaluation, warnings: Sequence[InputWarning]) -> None:
        self._evaluation = evaluation
        rules, truth = evaluation.protocol, evaluation.matches.truth
        self.metrics: dict[str, float] = dict(evaluation.metrics)
        self.warnings: list[InputWarning] = list(warnings)
        self.protocol: str = rules.name
        self.iou_type: str = rules.iou_type
        # The axes of `precision`, in order.
        self.iou_thresholds: tuple[float, ...] = rules.iou_thresholds
        self.recall_levels: tuple[float, ...] = rules.recall_levels
        self.class_ids: list[Id] = truth.class_ids
        self.area_ranges = {name: (low, high) for name, low, high in rules.area_ranges}
        self.max_dets: tuple[int, ...] = rules.max_dets
        self.class_names: list[str] = truth.class_names

    @functools.cached_property
    def per_class(self) -> list[dict[str, Any]]:
        """One row for each class, in order of id, which pandas or polars take as they are."""
        return self._evaluation.per_class()

    @property
    def precision(self) -> Floats:
        """Interpolated precision: [IoU threshold, recall level, class, area range, limit]."""
        return self._arrays[0]

    @property
    def recall(self) -> Floats:
        """The highest recall reached: [IoU threshold, class, area range, limit]."""
        return self._arrays[1]

    @property
    def scores(self) -> Floats:
        """The score at which each recall level is reached, on the axes of `precision`."""
        return self._arrays[2]

    @functools.cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return self._evaluation.arrays()

    def to_dict(self) -> dict[str, Any]:
        """The document that `eval --json` prints, with None for NaN."""
        return self._document(metrics=self.metrics, per_class=self.per_class)

    def _document(self, **fields: Any) -> dict[str, Any]:
        return document(self.protocol, self.iou_type, self.warnings, **fields)

    def __str__(self) -> str:
        table = text_table(*metrics_table(self._evaluation), left=3)
        return f"{heading(self._evaluation)}\n\n{table}"

    def __repr__(self) -> str:
        name = self._evaluation.headline
        return f"<Result: {self.protocol} {self.iou_type}, {name} {self.metrics[name]:.3f}>"

    def _repr_html_(self) -> str:
        notes = [[warning.code, warning.message] for warning in self.warnings]
        return (
            f"<p>{heading(self._evaluation)}</p>"
            + (html_table(["Warning", ""], notes) if notes else "")
            + html_table(*metrics_table(self._evaluation))
            + f"<details><summary>Classes</summary>{html_table(*classes_table(self.per_class))}"
            + "</details>"
        )
