"""How a result reads in a terminal and in a notebook."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import html_table
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.repeats import region_copies
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry import GEOMETRIES

Table = tuple[list[str], list[list[object]]]


def heading(evaluation: Evaluation) -> str:
    predictions = counted(len(evaluation.matches.predictions), "prediction")
    return f"{truth_heading(evaluation)}, {predictions}"


def truth_heading(evaluation: Evaluation) -> str:
    protocol, truth = evaluation.protocol, evaluation.matches.truth
    objects = len(truth) - region_copies(truth, truth.crowd & ~evaluation.matches.countable[0])
    counts = f"{counted(len(truth.images.ids), 'image')}, {counted(objects, 'object')}"
    return f"Protocol {protocol.name}, {protocol.iou_type}: {counts}"


def notebook_html(
    title: str, warnings: Sequence[InputWarning], metrics: Table, classes: Table
) -> str:
    notes = [[warning.code, warning.message] for warning in warnings]
    return (
        f"<p>{title}</p>"
        + (html_table(["Warning", ""], notes) if notes else "")
        + html_table(*metrics)
        + f"<details><summary>Classes</summary>{html_table(*classes)}</details>"
    )


def metrics_table(evaluation: Evaluation) -> Table:
    protocol = evaluation.protocol
    header = ["Metric", GEOMETRIES[protocol.iou_type].overlap_name, "Objects"]
    rows: list[list[object]] = [
        [name, *_scope(metric, protocol), fraction(evaluation.metrics[name])]
        for name, metric in protocol.metrics.items()
    ]
    return [*header, "Limit", "Value"], rows


def classes_table(per_class: Sequence[Mapping[str, Any]]) -> Table:
    """Classes that neither side uses are left out."""
    columns = per_class[0] if per_class else ()
    scores = [name for name in columns if name not in ("id", "name", "objects", "predictions")]
    rows: list[list[object]] = [
        [row["name"], f"{row['objects']:,}", f"{row['predictions']:,}"]
        + [fraction(row[name]) for name in scores]
        for row in per_class
        if row["objects"] or row["predictions"]
    ]
    return ["Class", "Objects", "Predictions", *scores], rows


def ap_by_key(per_class: Sequence[Mapping[str, Any]]) -> dict[str, float]:
    """Names keep the characters that every logger takes, and gain their id if that confuses two."""
    names = [re.sub(r"[^\w -]", "_", row["name"]) for row in per_class]
    uses = Counter(names)
    return {
        f"AP/{name}" if uses[name] == 1 else f"AP/{name}.{row['id']}": row["AP"]
        for name, row in zip(names, per_class, strict=True)
    }


def criterion(protocol: Protocol, metric: str | Metric) -> str:
    """Such as "IoU 0.50:0.95"."""
    levels = _scope(protocol.metrics[metric] if isinstance(metric, str) else metric, protocol)[0]
    return f"{GEOMETRIES[protocol.iou_type].overlap_name} {levels}"


def _scope(metric: Metric, protocol: Protocol) -> tuple[str, str, str]:
    """The thresholds, objects and detection limit that a metric is about."""
    levels = protocol.iou_thresholds if metric.iou is None else [metric.iou]
    iou = ":".join(map(_level, sorted({min(levels), max(levels)})))
    objects = metric.about or protocol.subsets[metric.subset].name
    return iou, objects, "none" if metric.limit == UNLIMITED else str(metric.limit)


def _level(iou: float) -> str:
    return f"{iou:.2f}" if abs(round(iou, 2) - iou) < 1e-9 else f"{iou:g}"
