"""Take a path, a value in memory or an object that is loaded already."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cocoeval_lite import _formats
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import InputFiles
from cocoeval_lite._data.columns import GroundTruth, Origin, Predictions
from cocoeval_lite._data.options import PREDICTIONS, TRUTH, Options
from cocoeval_lite._files.paths import expanded, file_stamp, paths_of
from cocoeval_lite._formats.registry import SWAPPED, Request
from cocoeval_lite._loading.classes import with_chosen_labels
from cocoeval_lite._loading.predictions import build_predictions
from cocoeval_lite._loading.truth import build_truth


def as_truth(source: Any, iou_type: str, options: Options, threads: int) -> GroundTruth:
    """A loaded object is read again only if it must hold other shapes or obey other options."""
    if isinstance(source, Predictions):
        raise InputError(f"Predictions were given where ground truth is due. {SWAPPED}")
    options = options.of(TRUTH)
    if isinstance(source, GroundTruth):
        if (origin := source.origin) is None:
            return source
        # What is meant for the predictions changes nothing here.
        unneeded = {"drop_invalid", *(["names"] if any(source.classes.names) else [])}
        unneeded |= {"images"} - origin.consulted
        asked = options.replace(**dict.fromkeys(unneeded))
        if source.iou_type == iou_type and origin.options | asked == origin.options:
            return source
        source, options = _unchanged(origin), origin.options | options
    stamp, files = source_stamp(source), InputFiles()
    with files.recording():
        records = _formats.read(source, Request(True, iou_type, options, threads))
        truth = build_truth(records, iou_type, options, threads)
    stated = records.other_splits, records.keypoint_values
    origin = Origin(source, options, stamp, None, records.consulted, files, *stated)
    return replace(truth, origin=origin)


def as_predictions(source: Any, truth: GroundTruth, options: Options, threads: int) -> Predictions:
    """A loaded object is joined afresh from the records that it holds, wherever those will do."""
    if isinstance(source, GroundTruth):
        raise InputError(f"Ground truth was given where predictions are due. {SWAPPED}")
    options, origin = options.of(PREDICTIONS), None
    if isinstance(source, Predictions):
        if (origin := source.origin) is None:
            return source
        options = origin.options | options
        if source.given_truth is truth and options == origin.options:
            return source
        if not _would_be_read_alike(source, origin, truth, options):
            source, origin = _unchanged(origin), None
    files = (origin and origin.files) or InputFiles()
    with files.recording():
        if origin is None or origin.records is None:
            request = Request(False, truth.iou_type, options, threads, truth.images, truth.classes)
            request = request._replace(keypoint_values=_keypoint_values(truth))
            origin = Origin(source, options, source_stamp(source), _formats.read(source, request))
        assert origin.records is not None
        records = with_chosen_labels(origin.records, truth.classes, options)
        predictions = build_predictions(records, truth, options, threads)
    if records is origin.records and len(predictions) == len(records):
        origin = origin._replace(records=predictions.records)  # The same, in less memory.
    return replace(predictions, origin=origin._replace(options=options, files=files))


def _would_be_read_alike(
    loaded: Predictions, origin: Origin, truth: GroundTruth, options: Options
) -> bool:
    """Whether all that the reader consulted is as it was."""
    before = loaded.given_truth
    if origin.records is None or before is None or before.iou_type != truth.iou_type:
        return False
    consulted = origin.records.consulted
    if TRUTH in consulted and _listings(before) != _listings(truth):
        return False
    names = {*consulted, "pred_format"} - {TRUTH}
    return all(getattr(options, name) == getattr(origin.options, name) for name in names)


def _listings(truth: GroundTruth) -> tuple[object, ...]:
    images, classes = truth.images, truth.classes
    return *images[:2], *classes[:3], _keypoint_values(truth)


def _keypoint_values(truth: GroundTruth) -> int:
    return truth.origin.keypoint_values if truth.origin else 0


def source_stamp(source: Any) -> object:
    return [file_stamp(path) for path in expanded(paths_of(source))]


def _unchanged(origin: Origin) -> Any:
    if source_stamp(origin.source) != origin.stamp:
        raise InputError(
            f"{origin.source} must be read again for these settings, but has changed since it "
            "was loaded. Load it with the iou_type and options that you need."
        )
    return origin.source
