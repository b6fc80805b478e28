"""How slices read, in a terminal, in Markdown and on a page."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from cocoeval_lite._engine.summary import Evaluation

Row = TypeVar("Row", bound=Mapping[str, Any])
NO_FIELDS = "No field tells the images or the objects apart. A table of metadata can add some."


def value_text(value: object) -> str:
    return "(no value)" if value is None else str(value)


def slice_text(row: Mapping[str, Any]) -> str:
    return f"{row['field']} = {value_text(row['value'])}"


def weakness_text(row: Mapping[str, Any], overlap_name: str) -> str:
    measure = row["measure"].replace("mean_iou", f"mean {overlap_name} of matches")
    return f"{slice_text(row)}: {measure} {row['inside']:.3f} against {row['outside']:.3f}"


def ceiling_text(evaluation: Evaluation) -> str:
    """Empty, unless few objects keep the headline low."""
    name = evaluation.headline
    if not (fewest := evaluation.protocol.metrics[name].measure.fewest_objects):
        return ""
    return (
        f"{name} takes {fewest} objects of its class to reach 1, so it is low in a slice with "
        "fewer, whatever the model. Judge those by recall."
    )


def interval_text(ends: Sequence[float], form: str = ".3f") -> str:
    return "-" if math.isnan(ends[0]) else f"{ends[0]:{form}} to {ends[1]:{form}}"


def by_field(rows: Iterable[Row]) -> dict[str, list[Row]]:
    fields: dict[str, list[Row]] = {}
    for row in rows:
        fields.setdefault(row["field"], []).append(row)
    return fields
