"""The report on one set of predictions."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._analysis.calibration import Calibration, are_probabilities
from cocoeval_lite._analysis.confusion import Confusion, excerpt
from cocoeval_lite._analysis.curves import curve_of, format_plateau, format_threshold
from cocoeval_lite._analysis.errors import Errors
from cocoeval_lite._analysis.operating_points import (
    FEW_OBJECTS,
    Goal,
    chosen_confidence,
    keeps_everything,
)
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.presence import Presence
from cocoeval_lite._analysis.table import ERROR_TYPES
from cocoeval_lite._analysis.thresholds import Thresholds
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.inputs import guarding
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._base.text import shorten
from cocoeval_lite._data.columns import Origin
from cocoeval_lite._data.repeats import region_copies
from cocoeval_lite._engine.raw_curves import MISS_RATES
from cocoeval_lite._engine.summary import Evaluation, class_metrics
from cocoeval_lite._views.pages.chart_data import chart_data
from cocoeval_lite._views.pages.gallery import Gallery, make_gallery
from cocoeval_lite._views.pages.page import render
from cocoeval_lite._views.pages.slices import slices_shown
from cocoeval_lite._views.paths import without_roots
from cocoeval_lite._views.summary import criterion, heading, metrics_table

# These two keep the page under 2 MB.
MAX_CLASSES = 1500
NAMES_WIDTH = 80 * MAX_CLASSES  # Of their names, all together.
LIST_LENGTH = 8


def write_report(
    path: str | os.PathLike[str],
    evaluation: Evaluation,
    outcomes: Outcomes,
    warnings: Sequence[InputWarning],
    images: str | os.PathLike[str] | None,
) -> list[InputWarning]:
    """Also give any warnings about the images."""
    with guarding([path], outcomes.predictions._input_files()):
        confidence = chosen_confidence(outcomes, None)
        gallery = Gallery() if images is None else make_gallery(outcomes, confidence, Path(images))
    thresholds, errors = Thresholds(outcomes, Goal()), Errors(outcomes, confidence)
    confusion, presence = Confusion(outcomes, confidence), Presence(outcomes, confidence)
    calibration = Calibration(outcomes, 10, 0.0) if are_probabilities(outcomes) else None
    protocol, summaries = evaluation.protocol, evaluation.per_class()
    defined = [name for name, value in evaluation.metrics.items() if not math.isnan(value)]
    in_use = [label for label, row in enumerate(summaries) if row["objects"] or row["predictions"]]
    shown = sorted(in_use, key=lambda label: -summaries[label]["objects"])[:MAX_CLASSES]
    names = shorten([outcomes.class_names[at] for at in shown], NAMES_WIDTH // max(len(shown), 1))
    image_names = without_roots(outcomes.image_names)
    best = thresholds.overall if outcomes.is_true.any() else None
    recommended = format_threshold(confidence, curve_of(outcomes))

    def class_row(label: int, name: str) -> dict[str, Any]:
        own = thresholds.per_class[label]
        threshold = format_threshold(own["threshold"], curve_of(outcomes, label))
        return {**summaries[label], **own, "name": name, "threshold": threshold}

    page = render(
        "report.html",
        predictions=_file_name(outcomes.predictions.origin),
        truth=_file_name(outcomes.truth.origin),
        heading=heading(evaluation),
        warnings=[*warnings, *gallery.warnings],
        metrics=metrics_table(evaluation)[1],
        lower_is_better=[
            name for name, metric in protocol.metrics.items() if metric.measure.lower_is_better
        ],
        limit_scope=protocol.limit_scope,
        overlap_name=outcomes.overlap_name,
        ignored=_ignored(outcomes),
        by_ap=sorted((row for row in summaries if row["objects"]), key=lambda row: row["AP"]),
        overlap=outcomes.criterion,
        confidence=recommended,
        best=best,
        plateau=best and format_plateau(best, recommended),
        keeps_everything=keeps_everything(outcomes, thresholds.overall),
        per_class_pooled=thresholds.per_class_pooled,
        classes=list(map(class_row, shown, names)),
        classes_in_use=len(in_use),
        classes_unused=len(summaries) - len(in_use),
        ap_columns=["AP", *(name for name in ("AP50", "mAP50") if name in defined)],
        ap_overlap=criterion(protocol, class_metrics(protocol)["AP"]) + protocol.exceptions,
        few_objects=FEW_OBJECTS,
        matrix=excerpt(confusion),
        most_confused=confusion.most_confused(LIST_LENGTH),
        errors=errors,
        ap_name=outcomes.ap_name,
        meanings=ERROR_TYPES,
        worst_images=errors.worst_images(LIST_LENGTH),
        label_errors=errors.label_errors(LIST_LENGTH),
        presence=presence.overall,
        calibration=calibration,
        miss_rate=_miss_rate(evaluation),
        gallery=gallery,
        slices=slices_shown(evaluation, outcomes, confidence),
        data=chart_data(outcomes, confidence, shown, presence, calibration),
        has_images=images is not None,
        image_name=lambda name: image_names.get(name, name),
    )
    write_atomically(path, page)
    return list(gallery.warnings)


def _miss_rate(evaluation: Evaluation) -> tuple[str, float] | None:
    """The name and value of the one that the analyses' objects give, if the protocol has it."""
    metrics = evaluation.protocol.metrics
    names = [name for name, metric in metrics.items() if metric.measure in MISS_RATES]
    return (names[0], evaluation.metrics[names[0]]) if names else None


def _ignored(outcomes: Outcomes) -> dict[str, int]:
    """How many objects are not to be found, and why, and how many predictions are not judged."""
    truth, ignored = outcomes.truth, ~outcomes.countable
    difficult = (truth.difficult | truth.marked_difficult) & ~truth.crowd
    copies = region_copies(truth, ignored & truth.crowd)
    return {
        "objects": int(np.sum(ignored)) - copies,
        "crowds": int(np.sum(ignored & truth.crowd)) - copies,
        "difficult": int(np.sum(ignored & difficult)),
        "predictions": len(outcomes.predictions) - len(outcomes.row),
    }


def _file_name(origin: Origin | None) -> str:
    """Without its folders. Empty if there is none."""
    source = origin.source if origin else None
    return Path(source).name if isinstance(source, str | os.PathLike) else ""
