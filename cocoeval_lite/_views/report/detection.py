"""The report on one set of predictions."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._analysis.calibration import Calibration, are_probabilities
from cocoeval_lite._analysis.confusion import Confusion
from cocoeval_lite._analysis.curves import spelled
from cocoeval_lite._analysis.error_types import MEANINGS
from cocoeval_lite._analysis.errors import Errors
from cocoeval_lite._analysis.operating_points import FEW_OBJECTS, Goal, chosen_confidence
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.presence import Presence
from cocoeval_lite._analysis.thresholds import Thresholds
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.output import printable, write_atomically
from cocoeval_lite._data.columns import Origin
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._views.report.chart_data import chart_data
from cocoeval_lite._views.report.gallery import Gallery, make_gallery
from cocoeval_lite._views.report.page import render
from cocoeval_lite._views.summary import heading

# These two keep the page under 2 MB.
MAX_CLASSES = 1500
MAX_NAME = 80
MATRIX_CLASSES = 20
LIST_LENGTH = 8
LEADING_METRICS = 3


def write_report(
    path: str | os.PathLike[str],
    evaluation: Evaluation,
    outcomes: Outcomes,
    warnings: Sequence[InputWarning],
    images: str | os.PathLike[str] | None,
) -> list[InputWarning]:
    """Also give any warnings about the pictures."""
    confidence = chosen_confidence(outcomes, None)
    thresholds, errors = Thresholds(outcomes, Goal()), Errors(outcomes, confidence)
    confusion, presence = Confusion(outcomes, confidence), Presence(outcomes, confidence)
    calibration = Calibration(outcomes, 10, 0.0) if are_probabilities(outcomes) else None
    gallery = Gallery([], [], []) if images is None else make_gallery(errors, Path(images))
    summaries = evaluation.per_class()
    in_use = [label for label, row in enumerate(summaries) if row["objects"] or row["predictions"]]
    shown = sorted(in_use, key=lambda label: -summaries[label]["objects"])[:MAX_CLASSES]
    pooled, metrics = thresholds._curves.overall, list(evaluation.metrics.items())

    page = render(
        "report.html",
        predictions=_file_name(outcomes.predictions.origin),
        truth=_file_name(outcomes.truth.origin),
        heading=heading(evaluation),
        warnings=[*warnings, *gallery.warnings],
        leading_metrics=metrics[:LEADING_METRICS],
        other_metrics=metrics[LEADING_METRICS:],
        by_ap=sorted((row for row in summaries if row["objects"]), key=lambda row: row["AP"]),
        overlap=f"{outcomes.overlap_name} {outcomes.iou:g}",
        confidence=spelled(confidence, pooled),
        best=thresholds.overall if outcomes.is_true.any() else None,
        plateau=thresholds._plateau() if outcomes.is_true.any() else None,
        keeps_everything=thresholds._keeps_everything,
        per_class_pooled=thresholds.per_class_pooled,
        classes=[_class_row(summaries[label], thresholds, label) for label in shown],
        classes_in_use=len(in_use),
        ap_columns=["AP", "AP50"] if "AP50" in evaluation.metrics else ["AP"],
        few_objects=FEW_OBJECTS,
        matrix=_matrix(confusion),
        most_confused=confusion.most_confused(LIST_LENGTH),
        errors=errors,
        ap_name=errors._ap_name,
        error_bars=_error_bars(errors),
        worst_images=errors.worst_images(LIST_LENGTH),
        label_errors=errors.label_errors(LIST_LENGTH),
        presence=presence.overall,
        calibration=calibration,
        gallery=gallery,
        data=chart_data(thresholds._curves, confidence, shown, presence, calibration),
        name=_name,
    )
    write_atomically(path, page)
    return gallery.warnings


def _file_name(origin: Origin | None) -> str:
    """Without its folders, which are no business of the page's readers. Empty if there is none."""
    source = origin.source if origin else None
    return Path(source).name if isinstance(source, str | os.PathLike) else ""


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MAX_NAME else text[: MAX_NAME - 1] + "…"


def _class_row(summary: dict[str, Any], thresholds: Thresholds, label: int) -> dict[str, Any]:
    best = thresholds.per_class[label]
    threshold = spelled(best["threshold"], thresholds._curves._of_label(label))
    return {**summary, **best, "threshold": threshold}


def _matrix(confusion: Confusion) -> dict[str, Any]:
    """Each cell is shaded by its share of the row."""
    shown = confusion._most_involved(MATRIX_CLASSES)
    names, counts = confusion._excerpt(shown)
    shades = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round(2)
    return {
        "names": names,
        "classes": len(shown),
        "counts": counts.tolist(),
        "shades": shades.tolist(),
    }


def _error_bars(errors: Errors) -> list[dict[str, Any]]:
    costs = np.nan_to_num([measured["dAP"] for measured in errors.types.values()])
    widths = (100 * costs / (costs.max() or 1)).round(1).tolist()
    return [
        {"name": name, "meaning": MEANINGS[name], "width": width, **measured}
        for (name, measured), width in zip(errors.types.items(), widths, strict=True)
    ]
