"""How a result reads in a terminal and in a notebook."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from cocoeval_lite._engine.protocol import UNLIMITED, Protocol
from cocoeval_lite._engine.summary import NAMED_THRESHOLDS, Evaluation, size_suffix
from cocoeval_lite._errors import counted
from cocoeval_lite._output import fraction

Table = tuple[list[str], list[list[object]]]
BANDS = {"r": "rare classes", "c": "common classes", "f": "frequent classes"}


def heading(evaluation: Evaluation) -> str:
    protocol, predictions = evaluation.protocol, evaluation.matches.predictions
    counts = (
        counted(len(predictions.truth.images.ids), "image"),
        counted(len(predictions.truth), "object"),
        counted(len(predictions), "prediction"),
    )
    return f"Protocol {protocol.name}, {protocol.iou_type}: {', '.join(counts)}"


def metrics_table(evaluation: Evaluation) -> Table:
    protocol = evaluation.protocol
    header = ["Metric", "OKS" if protocol.iou_type == "keypoints" else "IoU", "Objects"]
    rows: list[list[object]] = [
        [name, *_scope(name, protocol), fraction(value)]
        for name, value in evaluation.metrics.items()
    ]
    return [*header, "Limit", "Value"], rows


def classes_table(per_class: Sequence[Mapping[str, Any]]) -> Table:
    """Classes that neither side uses are left out."""
    scores = [name for name in ("AP", "AP50", "AP75", "AR") if per_class and name in per_class[0]]
    rows: list[list[object]] = [
        [row["name"], f"{row['objects']:,}", f"{row['predictions']:,}"]
        + [fraction(row[name]) for name in scores]
        for row in per_class
        if row["objects"] or row["predictions"]
    ]
    return ["Class", "Objects", "Predictions", *scores], rows


def _scope(name: str, protocol: Protocol) -> tuple[str, str, str]:
    """The thresholds, objects and detection limit that a metric is about."""
    low, high = min(protocol.iou_thresholds), max(protocol.iou_thresholds)
    iou = _level(low) if low == high else f"{_level(low)}:{_level(high)}"
    if protocol.summary == "map":
        objects = "all" if protocol.count_difficult else "not difficult"
        return iou, objects, "none" if protocol.limit == UNLIMITED else str(protocol.limit)
    suffix, limit = name[2:], str(protocol.limit)
    if suffix.isdigit() and name.startswith("AR") and protocol.summary != "keypoints":
        limit = suffix
    elif suffix in NAMED_THRESHOLDS:
        iou = _level(NAMED_THRESHOLDS[suffix])
    groups = BANDS | {size_suffix(area.name): area.name for area in protocol.area_ranges}
    return iou, groups.get(suffix, "all"), limit


def _level(iou: float) -> str:
    return f"{iou:.2f}" if abs(round(iou, 2) - iou) < 1e-9 else f"{iou:g}"
