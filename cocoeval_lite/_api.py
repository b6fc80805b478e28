"""The public functions, and the steps that they share with every other entry point."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cocoeval_lite._base.errors import InputError, InputWarning, NeedsOptions
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._checks import warnings_about
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.option_kinds import check_choice
from cocoeval_lite._data.options import PREDICTIONS, RULES, TRUTH, Options
from cocoeval_lite._data.signatures import takes_options
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._files.paths import expanded, paths_of
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._loading.sources import as_predictions, as_truth
from cocoeval_lite._loading.truth import SIZES_REMEDY
from cocoeval_lite._protocols import make_protocol
from cocoeval_lite._result import Result


@takes_options(TRUTH)
def load_ground_truth(
    source: Any, *, iou_type: str = "bbox", threads: int | None = None, **options: Any
) -> GroundTruth:
    """Read, check and index labelled objects once, from a file, a folder or parsed COCO JSON.

    `iou_type` is the kind of shape to hold. `threads` is by default the number of cores that
    this process may use.
    """
    check_choice("iou_type", iou_type, GEOMETRIES)
    with Wording(source, *options.values()) as wording:
        truth = as_truth(source, iou_type, Options.parse(options, TRUTH), thread_count(threads))
    return replace(truth, warnings=wording.warnings(truth.warnings)) if truth.warnings else truth


@takes_options(PREDICTIONS)
def load_predictions(
    source: Any, truth: Any, *, threads: int | None = None, **options: Any
) -> Predictions:
    """Read and check predictions, and join them to the images and classes of `truth`.

    `source` is a file, a folder, a glob, a list of paths, a list of dicts, a data frame or an
    N x 7 array. `truth` is a `GroundTruth`, or anything that `load_ground_truth` takes.
    """
    with Wording(source, truth, *options.values()) as wording:
        given, workers = Options.parse(options, PREDICTIONS), thread_count(threads)
        if not isinstance(truth, GroundTruth):
            truth = as_truth(truth, "bbox", given, workers)
        found = as_predictions(source, truth, given, workers)
    return replace(found, warnings=wording.warnings(found.warnings)) if found.warnings else found


@takes_options(TRUTH, PREDICTIONS, RULES)
def evaluate(truth: Any, predictions: Any, *, threads: int | None = None, **options: Any) -> Result:
    """Score predictions against ground truth.

    Each is a loaded object, or anything that `load_ground_truth` or `load_predictions` takes.
    `threads` is by default the number of cores that this process may use.

    Bad input raises `InputError`. Suspicious input is scored as given, with an `InputWarning`.
    """
    with Wording(truth, predictions, *options.values()) as wording:
        result = quiet_evaluate(truth, predictions, thread_count(threads), Options.parse(options))
    result.warnings = wording.warnings(result.warnings)
    announce(result.warnings)
    return result


def quiet_evaluate(truth: Any, predictions: Any, threads: int, options: Options) -> Result:
    def attempt(changes: dict[str, Any]) -> Evaluation:
        return _evaluate(truth, predictions, threads, options.replace(**changes))._evaluation

    try:
        return _evaluate(truth, predictions, threads, options)
    except NeedsOptions as refusal:
        from cocoeval_lite._checks.advice import with_all_options

        paths = expanded([*paths_of(truth), *paths_of(predictions)])
        if not all(path.is_file() or path.is_dir() for path in paths):
            raise  # A pipe can be read only once.
        raise with_all_options(refusal, attempt) from None


def _evaluate(truth: Any, predictions: Any, threads: int, options: Options) -> Result:
    protocol = protocol_of(options, truth)
    loaded = as_truth(truth, protocol.iou_type, options, threads)
    return score(as_predictions(predictions, loaded, options, threads), protocol, threads)


def score(predictions: Predictions, protocol: Protocol, threads: int) -> Result:
    truth = predictions.truth
    if not truth.in_pixels and protocol.pixel_rule:
        raise InputError(
            f"{protocol.pixel_rule} counts pixels, but {truth.source} holds fractions of "
            f"unknown image sizes. {SIZES_REMEDY}."
        )
    if protocol.fit_overlap:
        protocol = replace(protocol, overlap=protocol.fit_overlap(protocol.overlap, truth))
    if protocol.class_map:
        from cocoeval_lite._loading.class_map import mapped

        predictions = mapped(predictions, protocol.class_map)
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
