"""Take a path, a value in memory or an object that is loaded already."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from cocoeval_lite import _formats
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import GroundTruth, Origin, Predictions
from cocoeval_lite._data.options import PREDICTIONS, TRUTH, Options
from cocoeval_lite._formats.request import Request
from cocoeval_lite._loading.predictions import build_predictions
from cocoeval_lite._loading.truth import build_truth

PARSING_OPTIONS = ("pred_format", "score_column")


def as_truth(source: Any, iou_type: str, options: Options, threads: int) -> GroundTruth:
    """A loaded object is read again only if it must hold other shapes or obey other options."""
    if isinstance(source, Predictions):
        raise InputError("The arguments are swapped: the ground truth comes first.")
    options = options.of(TRUTH)
    if isinstance(source, GroundTruth):
        if (origin := source.origin) is None:
            return source
        # What is meant for the predictions changes nothing here.
        unneeded = {"images", "drop_invalid", *(["names"] if any(source.classes.names) else [])}
        asked = options.replace(**dict.fromkeys(unneeded))
        if source.iou_type == iou_type and origin.options | asked == origin.options:
            return source
        source, options = _unchanged(origin), origin.options | options
    stamp = _stamp(source)
    records = _formats.read(source, Request(True, iou_type, options, threads))
    truth = build_truth(records, iou_type, options, threads)
    return replace(truth, origin=Origin(source, options, stamp))


def as_predictions(source: Any, truth: GroundTruth, options: Options, threads: int) -> Predictions:
    """A loaded object is joined afresh from the records that it holds, wherever those will do."""
    if isinstance(source, GroundTruth):
        raise InputError("Ground truth was given where predictions are due. It has no scores.")
    options, origin = options.of(PREDICTIONS), None
    if isinstance(source, Predictions):
        if (origin := source.origin) is None:
            return source
        options = origin.options | options
        if source.given_truth is truth and options == origin.options:
            return source
        parsed_alike = all(
            getattr(options, key) == getattr(origin.options, key) for key in PARSING_OPTIONS
        )
        if not parsed_alike or source.truth.iou_type != truth.iou_type:
            source, origin = _unchanged(origin), None
    if origin is None or origin.records is None:
        request = Request(False, truth.iou_type, options, threads, truth.images, truth.classes)
        origin = Origin(source, options, _stamp(source), _formats.read(source, request))
    assert origin.records is not None
    predictions = build_predictions(origin.records, truth, options, threads)
    return replace(predictions, origin=origin._replace(options=options))


def _stamp(source: Any) -> object:
    try:
        status = Path(source).stat() if isinstance(source, str | os.PathLike) else None
    except (OSError, ValueError):
        return None
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


def _unchanged(origin: Origin) -> Any:
    if _stamp(origin.source) != origin.stamp:
        raise InputError(
            f"{origin.source} must be read again for these settings, but has changed since it "
            "was loaded. Load it with the iou_type and options that you need."
        )
    return origin.source
