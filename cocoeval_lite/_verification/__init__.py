"""Run the real pycocotools on the same input, and account for every difference."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.errors import InputError, counted
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._loading.lookup import unquoted
from cocoeval_lite._loading.truth import SIZES_REMEDY
from cocoeval_lite._result import Result
from cocoeval_lite._verification.export import as_coco
from cocoeval_lite._verification.reference import Outcome, run_reference

ARRAYS = ("precision", "recall", "scores")
# These say nothing about how to read a COCO file, so pycocotools can have it as it is.
_NEUTRAL_OPTIONS = {"images", "gt_format", "pred_format"}
# These warnings name something that pycocotools reads otherwise.
_READ_OTHERWISE = ("pycocotools-differs", "classes-by-name")


class Explanation(NamedTuple):
    code: str
    message: str


class Verdict(NamedTuple):
    reference: Outcome
    differences: dict[str, int]  # How many numbers differ, in each array and in the summary.
    explanations: list[Explanation]
    explained: bool  # Whether nothing differs once the explanations are acted on.

    @property
    def identical(self) -> bool:
        return not any(self.differences.values())


def check_comparable(protocol: Protocol) -> None:
    if protocol.name != "coco" or protocol.iou_type not in ("bbox", "segm", "keypoints"):
        raise InputError(
            f"pycocotools has no {protocol.name} protocol for {protocol.iou_type}. It can verify "
            "--protocol coco with --iou-type bbox, segm or keypoints."
        )


def verify(result: Result) -> Verdict:
    protocol, predictions = result._evaluation.protocol, result._evaluation.matches.predictions
    if predictions.truth.unsized is not None:
        raise InputError(f"pycocotools needs pixels, and image sizes are unknown. {SIZES_REMEDY}.")
    explanations = []
    files = _plain_files(predictions)
    cause = "pycocotools does not take these formats or options"
    if files is not None:
        try:
            reference = run_reference(str(files[0]), str(files[1]), protocol)
        except Exception as error:  # It has no errors of its own, only whatever gives way.
            files, cause = None, f"pycocotools fails on these files with {error!r:.120}"
    if files is None:
        reference = run_reference(*as_coco(predictions, protocol), protocol, keep_areas=True)
        message = f"{cause}, so it scored the same shapes converted to plain COCO."
        explanations.append(Explanation("converted", message))

    differences = _differences(result, reference, reference.summary)
    proof = reference
    if files is not None and any(differences.values()):
        dataset, results = (json.loads(file.read_bytes()) for file in files)
        if repairs := list(_repair(dataset)):
            explanations += repairs
            proof = run_reference(dataset, results, protocol)
        if causes := [warning for warning in result.warnings if warning.code in _READ_OTHERWISE]:
            rerun = " It was rerun on the same shapes converted to plain COCO."
            explanations += [Explanation(cause.code, cause.message + rerun) for cause in causes]
            proof = run_reference(*as_coco(predictions, protocol), protocol, keep_areas=True)
    if _unequal(list(proof.summary.values()), list(proof.averages.values())):
        used = "has no AP (it prints -1)" if 100 not in protocol.max_dets else "takes AP there"
        message = (
            f"The summary of pycocotools is fixed to a limit of 100, and {used}. Its own arrays "
            f"at the largest limit, {protocol.limit}, give AP {proof.averages['AP']:.6f}."
        )
        explanations.append(Explanation("limit-not-100", message))
    explained = not any(_differences(result, proof, proof.averages).values())
    return Verdict(reference, differences, explanations, explained)


def _plain_files(predictions: Predictions) -> tuple[Path, Path] | None:
    """The two files, if pycocotools can be expected to read them as we did."""
    truth, records = predictions.given_truth, predictions.records
    if not (truth and truth.origin and predictions.origin and records is not None):
        return None
    origins = truth.origin, predictions.origin
    plain = all(
        isinstance(origin.source, Path)
        and origin.source.is_file()
        and set(origin.options.in_force()) <= _NEUTRAL_OPTIONS
        for origin in origins
    )
    coco = truth.format == records.format == "coco"
    return (origins[0].source, origins[1].source) if plain and coco else None


def _repair(dataset: Any) -> Iterator[Explanation]:
    """Mend, in place, only what is known to mislead pycocotools."""
    annotations = dataset["annotations"]
    ids = [unquoted(annotation["id"]) for annotation in annotations]
    if 0 in ids:
        message = "pycocotools takes a match to the annotation with id 0 for no match"
        yield Explanation("annotation-id-zero", f"{message}. It was rerun with ids from 1.")
    if repeats := len(ids) - len(set(ids)):
        message = (
            f"pycocotools keeps one annotation for each id, and so loses "
            f"{counted(repeats, 'object')}. It was rerun with unique ids."
        )
        yield Explanation("annotation-ids-repeated", message)
    for number, annotation in enumerate(annotations, 1):
        annotation["id"] = number


def _differences(result: Result, reference: Outcome, summary: dict[str, float]) -> dict[str, int]:
    counts = {name: _unequal(getattr(result, name), reference.arrays[name]) for name in ARRAYS}
    theirs = [summary.get(name, math.inf) for name in result.metrics]
    return counts | {"summary": _unequal(list(result.metrics.values()), theirs)}


def _unequal(ours: Any, theirs: Any) -> int:
    """Compare bits, with pycocotools' -1 standing for NaN."""
    ours, theirs = (np.where(np.isnan(side), -1.0, side) for side in (ours, theirs))
    if ours.shape != theirs.shape:
        return int(ours.size)
    return int(np.count_nonzero(ours.view(np.int64) != theirs.view(np.int64)))
