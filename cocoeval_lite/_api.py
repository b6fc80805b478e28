"""The public functions, and the steps that they share with every other entry point."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._checks import warnings_about
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.option_kinds import check_choice
from cocoeval_lite._data.options import PREDICTIONS, TRUTH, Options
from cocoeval_lite._engine.protocol import Protocol, make_protocol
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._loading.sources import as_predictions, as_truth
from cocoeval_lite._loading.truth import SIZES_REMEDY
from cocoeval_lite._result import Result


def load_ground_truth(
    source: Any,
    *,
    iou_type: str = "bbox",
    threads: int | None = None,
    **options: Any,
) -> GroundTruth:
    """Read, check and index labelled objects once, from a file, a folder or parsed COCO JSON.

    Options: `gt_format`, `gt_box_format`, `image_set`, `names`, `images` and `drop_invalid`.
    """
    check_choice("iou_type", iou_type, list(GEOMETRIES))
    return as_truth(source, iou_type, Options.parse(options, TRUTH), thread_count(threads))


def load_predictions(
    source: Any, truth: Any, *, threads: int | None = None, **options: Any
) -> Predictions:
    """Read and check predictions, and join them to the images and classes of `truth`.

    `source` is a file, a folder, a glob, a list of paths, a list of dicts or an N x 7 array.
    Options: `pred_format`, `box_format`, `score_column`, `normalized`, `input_size`, `resize`,
    `class_shift`, `contiguous_classes`, `coco_classes`, `join_by`, `only_predicted_images`,
    `names`, `images` and `drop_invalid`.
    """
    given, workers = Options.parse(options, PREDICTIONS), thread_count(threads)
    if not isinstance(truth, GroundTruth):
        truth = as_truth(truth, "bbox", given, workers)
    return as_predictions(source, truth, given, workers)


def evaluate(truth: Any, predictions: Any, *, threads: int | None = None, **options: Any) -> Result:
    """Score predictions against ground truth. Each is a path, parsed JSON or a loaded object.

    `protocol` is "coco" (the default), "voc07", "voc12", "lvis" or "dota". `iou_type` is "bbox",
    "segm", "polygon", "obb" or "keypoints". `iou`, `max_dets`, `area_ranges`, `sigmas` and
    `count_difficult` change the protocol's rules. The options of `load_ground_truth` and
    `load_predictions` apply too.

    Bad input raises `InputError`. Suspicious input is scored as given, with an `InputWarning`.
    """
    result = quiet_evaluate(truth, predictions, thread_count(threads), Options.parse(options))
    announce(result.warnings)
    return result


def quiet_evaluate(truth: Any, predictions: Any, threads: int, options: Options) -> Result:
    protocol = protocol_of(options, truth)
    loaded = as_truth(truth, protocol.iou_type, options, threads)
    return score(as_predictions(predictions, loaded, options, threads), protocol, threads)


def score(predictions: Predictions, protocol: Protocol, threads: int) -> Result:
    truth = predictions.truth
    if truth.unsized is not None and protocol.overlap.inclusive_pixels:
        raise InputError(
            f"The {protocol.name} protocol counts pixels, but {truth.source} holds fractions of "
            f"unknown image sizes. {SIZES_REMEDY}."
        )
    evaluation = Evaluation(predictions, protocol, threads)
    return Result(evaluation, warnings_about(evaluation))


def announce(found: Iterable[InputWarning]) -> None:
    """Warn on behalf of the public function that calls this."""
    for warning in found:
        warnings.warn(warning, stacklevel=3)


def protocol_of(options: Options, truth: Any = None) -> Protocol:
    """A loaded truth supplies the default shape."""
    if isinstance(truth, GroundTruth) and truth.iou_type != "bbox" and not options.iou_type:
        options = options.replace(iou_type=truth.iou_type)
    return make_protocol(options)
