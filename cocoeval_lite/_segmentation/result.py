"""What panoptic and semantic scoring return."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.output import document, fraction
from cocoeval_lite._base.text import text_table

Table = tuple[list[str], list[list[object]]]


class SegmentationResult:
    """The scores of panoptic or semantic segmentation. Every undefined number is NaN.

    `per_class` has a row for each class, which pandas or polars take as they are.
    """

    def __init__(
        self,
        protocol: str,
        iou_type: str,
        scope: str,
        metrics: dict[str, float],
        per_class: list[dict[str, Any]],
        warnings: Sequence[InputWarning],
    ) -> None:
        self.protocol: str = protocol
        self.iou_type: str = iou_type
        self.metrics: dict[str, float] = metrics
        self.per_class: list[dict[str, Any]] = per_class
        self.warnings: list[InputWarning] = list(warnings)
        self._heading = f"Protocol {protocol}, {iou_type}: {scope}"

    def to_dict(self) -> dict[str, Any]:
        """The document that the command prints with `--json`, with None for NaN."""
        fields = {"metrics": self.metrics, "per_class": self.per_class}
        return document(self.protocol, self.iou_type, self.warnings, **fields)

    def _metrics_table(self) -> Table:
        return ["Metric", "Value"], [[name, _cell(value)] for name, value in self.metrics.items()]

    def _classes_table(self) -> Table:
        """Classes that neither side uses are left out."""
        first = self.per_class[0] if self.per_class else {}
        keys = [key for key in first if key not in ("id", "name", "isthing")]
        rows: list[list[object]] = [
            [row["name"], *(_cell(row[key]) for key in keys)]
            for row in self.per_class
            if any(row[key] > 0 for key in keys)
        ]
        return ["Class", *(_HEADINGS.get(key, key) for key in keys)], rows

    def __str__(self) -> str:
        return f"{self._heading}\n\n{text_table(*self._metrics_table())}"

    def __repr__(self) -> str:
        name, value = next(iter(self.metrics.items()))
        return f"<SegmentationResult: {self.protocol} {self.iou_type}, {name} {value:.3f}>"

    def _repr_html_(self) -> str:
        from cocoeval_lite._views.summary import notebook_html

        tables = self._metrics_table(), self._classes_table()
        return notebook_html(self._heading, self.warnings, *tables)


_HEADINGS = {"tp": "TP", "fp": "FP", "fn": "FN"}


def _cell(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else fraction(value)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def mean(values: Iterable[float]) -> float:
    """Of those that are defined."""
    defined = [value for value in values if not math.isnan(value)]
    return ratio(math.fsum(defined), len(defined))
