"""Run the real pycocotools on the same input, and account for every difference."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cocoeval_lite._base.errors import InputError, counted
from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._loading.lookup import unquoted
from cocoeval_lite._loading.sources import source_stamp
from cocoeval_lite._loading.truth import SIZES_REMEDY
from cocoeval_lite._verification.export import as_coco
from cocoeval_lite._verification.reference import ReferenceRun, fuses_polygons, run_reference
from cocoeval_lite._views.summary import heading

if TYPE_CHECKING:
    from cocoeval_lite._result import Result

ARRAYS = ("precision", "recall", "scores")
# These say nothing about how to read a COCO file, so pycocotools can have it as it is.
_NEUTRAL_OPTIONS = {"images", "gt_format", "pred_format"}
# These warnings name something that pycocotools reads otherwise.
_READ_OTHERWISE = ("pycocotools-differs", "classes-by-name")


class Explanation(NamedTuple):
    code: str
    message: str


_FUSED = Explanation(
    "polygons-filled-otherwise",
    "This build of pycocotools, like those for ARM, fills a few polygons one pixel otherwise than "
    "its builds for x86 do. cocoeval-lite gives x86's pixels on every machine.",
)


class Verification:
    """A result beside pycocotools' own. Make one with `Result.verify`, and print it.

    It is `identical` if every bit of the three arrays and the summary agrees, and `explained` if
    that is so once the `explanations`, each a dict of `code` and `message`, are acted on.
    `reference` has pycocotools' metrics, and `differences` how many numbers of each array differ.
    """

    def __init__(self, result: Result, seconds: float = math.nan) -> None:
        self._result, self._seconds = result, seconds
        self._run, proof, explanations = _run_and_explain(result)
        self.reference: dict[str, float] = self._run.summary
        self.differences: dict[str, int] = _differences(result, self._run, self.reference)
        self.explanations: list[dict[str, str]] = [found._asdict() for found in explanations]
        self.identical: bool = not any(self.differences.values())
        self.explained: bool = not any(_differences(result, proof, proof.averages).values())

    def to_dict(self) -> dict[str, Any]:
        """The document that `verify --json` prints. Only the command measures `seconds`."""
        return self._result._document(
            identical=self.identical,
            explained=self.explained,
            metrics=self._result.metrics,
            reference=self.reference,
            differences=self.differences,
            explanations=self.explanations,
            seconds=self._seconds,
            reference_seconds=self._run.seconds,
        )

    def __repr__(self) -> str:
        return f"<Verification: identical={self.identical}, explained={self.explained}>"

    def __str__(self) -> str:
        result, rows = self._result, []
        for name, value in result.metrics.items():
            both = ["-" if math.isnan(one) else repr(one) for one in (value, self.reference[name])]
            rows.append([name, *both, "" if both[0] == both[1] else "differs"])
        if not math.isnan(self._seconds):
            rows.append(["Time", f"{self._seconds:.3f} s", f"{self._run.seconds:.3f} s", ""])
        sizes = {name: getattr(result, name).size for name in ARRAYS}
        counts = [
            [name, f"{sizes.get(name, len(result.metrics)):,}", f"{count:,}"]
            for name, count in self.differences.items()
        ]
        lines = [wrapped(found["message"], "- ", "  ") for found in self.explanations]
        if self.identical:
            lines.append(f"Identical, bit for bit{', once converted' if lines else ''}.")
        elif self.explained:
            lines.append("With that fixed, the two are identical, bit for bit.")
        else:
            lines.append("A difference is left unexplained. Please report it, with these files.")
        tables = [
            text_table(["Metric", "cocoeval-lite", "pycocotools", ""], rows, left=4),
            text_table(["Compared", "Numbers", "Different"], counts),
        ]
        return "\n\n".join([heading(result._evaluation), *tables, "\n".join(lines)])


def check_comparable(protocol: Protocol) -> None:
    if "oLRP" in protocol.metrics:
        raise InputError("pycocotools has no LRP to compare with. Leave out --lrp.")
    has_rules = protocol.name == "coco" or protocol.steps_from_coco
    if not has_rules or protocol.iou_type not in ("bbox", "segm", "keypoints"):
        raise InputError(
            f"pycocotools has no {protocol.name} protocol for {protocol.iou_type}. It can verify "
            "--protocol coco with --iou-type bbox, segm or keypoints, and for those explain the "
            "gap to --protocol ultralytics."
        )


def _run_and_explain(result: Result) -> tuple[ReferenceRun, ReferenceRun, list[Explanation]]:
    """The run on the input as given, the run with its known faults avoided, and what they were."""
    protocol, predictions = result._evaluation.protocol, result._evaluation.matches.predictions
    check_comparable(protocol)
    if not predictions.truth.in_pixels:
        raise InputError(f"pycocotools needs pixels, and image sizes are unknown. {SIZES_REMEDY}.")
    explanations = []
    files = _plain_files(predictions)
    cause = "pycocotools does not take these formats, objects or options"
    if files is not None:
        try:
            reference = run_reference(str(files[0]), str(files[1]), protocol)
        except Exception as error:  # It has no errors of its own, only whatever gives way.
            files, cause = None, f"pycocotools fails on these files with {error!r:.120}"
    if files is None:
        reference = run_reference(*as_coco(predictions, protocol), protocol, keep_areas=True)
        message = f"{cause}, so it scored the same shapes converted to plain COCO."
        explanations.append(Explanation("converted", message))

    proof = reference
    if files is not None and any(_differences(result, reference, reference.summary).values()):
        dataset, results = (json.loads(file.read_bytes()) for file in files)
        if repairs := list(_repair(dataset)):
            explanations += repairs
            proof = run_reference(dataset, results, protocol)
        causes = [
            Explanation(warning.code, warning.message)
            for warning in result.warnings
            if warning.code in _READ_OTHERWISE
        ]
        unexplained = any(_differences(result, proof, proof.averages).values())
        if unexplained and protocol.iou_type == "segm" and fuses_polygons():
            causes.append(_FUSED)
        if causes:
            rerun = " It was rerun on the same shapes converted to plain COCO."
            explanations += [Explanation(cause.code, cause.message + rerun) for cause in causes]
            proof = run_reference(*as_coco(predictions, protocol), protocol, keep_areas=True)
    summary = dict(proof.summary)
    for name, metric in protocol.metrics.items():
        inexact = metric.iou is not None and metric.iou not in protocol.iou_thresholds
        if inexact and _unequal([summary[name]], [proof.averages[name]]):
            summary[name] = proof.averages[name]
            message = (
                f"pycocotools has no {name} (it prints -1), as rounding leaves no threshold at "
                f"exactly {metric.iou}. Its own arrays at the nearest give {summary[name]:.6f}."
            )
            explanations.append(Explanation("threshold-inexact", message))
    if _unequal(list(summary.values()), list(proof.averages.values())):
        used = "has no AP (it prints -1)" if 100 not in protocol.max_dets else "takes AP there"
        message = (
            f"The summary of pycocotools is fixed to a limit of 100, and {used}. Its own arrays "
            f"at the largest limit, {protocol.limit}, give AP {proof.averages['AP']:.6f}."
        )
        explanations.append(Explanation("limit-not-100", message))
    return reference, proof, explanations


def _plain_files(predictions: Predictions) -> tuple[Path, Path] | None:
    """The two files, if they are unchanged, and pycocotools should read them as we did."""
    truth, records = predictions.given_truth, predictions.records
    if not (truth and truth.origin and predictions.origin and records is not None):
        return None
    origins = truth.origin, predictions.origin
    plain = all(
        isinstance(origin.source, str | os.PathLike)
        and Path(origin.source).is_file()
        and source_stamp(origin.source) == origin.stamp
        and set(origin.options.in_force()) <= _NEUTRAL_OPTIONS
        for origin in origins
    )
    coco = truth.from_coco_json and records.format == truth.format
    return (Path(origins[0].source), Path(origins[1].source)) if plain and coco else None


def _repair(dataset: Any) -> Iterator[Explanation]:
    """Fix, in place, only what is known to mislead pycocotools."""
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


def _differences(
    result: Result, reference: ReferenceRun, summary: dict[str, float]
) -> dict[str, int]:
    counts = {name: _unequal(getattr(result, name), reference.arrays[name]) for name in ARRAYS}
    theirs = [summary.get(name, math.inf) for name in result.metrics]
    return counts | {"summary": _unequal(list(result.metrics.values()), theirs)}


def _unequal(ours: Any, theirs: Any) -> int:
    """Compare bits, with pycocotools' -1 standing for NaN."""
    ours, theirs = (np.where(np.isnan(side), -1.0, side) for side in (ours, theirs))
    if ours.shape != theirs.shape:
        return int(ours.size)
    return int(np.count_nonzero(ours.view(np.int64) != theirs.view(np.int64)))
