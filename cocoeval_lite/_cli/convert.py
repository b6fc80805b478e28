"""The `convert` command."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._api import protocol_of
from cocoeval_lite._base.errors import InputError, InputWarning, counted
from cocoeval_lite._base.output import document, printable, write_atomically
from cocoeval_lite._cli.console import note, progress, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFolder
from cocoeval_lite._cli.options import library_options, scored, shared_options
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.protocol import ANY_AREA
from cocoeval_lite._loading.class_map import mapped_truth
from cocoeval_lite._loading.images import restricted
from cocoeval_lite._loading.pixels import with_sizes
from cocoeval_lite._loading.sources import as_truth
from cocoeval_lite._loading.truth import SIZES_REMEDY
from cocoeval_lite._verification.export import Numbering, coco_dataset, coco_results

TRUTH_FILE, PREDICTIONS_FILE = "gt.json", "predictions.json"
DIFFICULT_AREA = 10 * ANY_AREA


@click.command("convert")
@click.argument("gt")
@click.argument("pred", nargs=-1)
@click.option(
    "-o",
    "--output",
    type=OutputFolder(TRUTH_FILE, PREDICTIONS_FILE),
    required=True,
    help=f"The folder for {TRUTH_FILE} and {PREDICTIONS_FILE}.",
)
@shared_options()
def command(gt: str, pred: Sequence[str], output: str, as_json: bool, **options: Any) -> None:
    """Write what was read as COCO JSON.

    On the two files, pycocotools gives the numbers that `eval` gives under the coco protocol.
    They hold the shapes that --iou-type names, and the classes that a class map leaves.
    """
    if not output:
        raise InputError("Cannot write '': --output needs a folder's name.")
    keywords, threads = library_options(options)
    given = Options.parse(keywords)
    protocol, predictions = protocol_of(given), None
    if pred:
        result = scored(gt, pred, options)
        predictions, warnings = result._evaluation.matches.predictions, result.warnings
        truth = predictions.truth
    else:
        with progress():
            truth = _of_its_only_set(as_truth(Path(gt), protocol.iou_type, given, threads))
        truth, warnings = mapped_truth(truth, protocol.class_map), list(truth.warnings)
    if not truth.in_pixels:
        raise InputError(f"COCO JSON holds pixels, and image sizes are unknown. {SIZES_REMEDY}.")
    truth = replace(truth, images=with_sizes(truth.images, None, given, threads))

    ids = Numbering.of(truth, None if predictions is None else predictions.tie_order)
    dataset = coco_dataset(truth, ids, None if protocol.count_difficult else DIFFICULT_AREA)
    contents: dict[str, Any] = {TRUTH_FILE: dataset}
    counts = {"image": len(truth.images.ids), "object": len(truth)}
    if predictions is not None:
        contents[PREDICTIONS_FILE], resized = coco_results(predictions, ids)
        counts["prediction"] = len(contents[PREDICTIONS_FILE])
        if resized:
            message = (
                f"pycocotools will give {counted(resized, 'prediction')} another area, so its "
                "metrics by size may differ. Give every prediction a box, or none."
            )
            warnings.append(InputWarning("pycocotools-differs", message, resized))
    if (difficult := int(truth.difficult.sum())) and not protocol.count_difficult:
        message = (
            f"COCO has no difficult flag, so the area of {counted(difficult, 'object')} is "
            f"written as {DIFFICULT_AREA:g}, which pycocotools ignores. For labels to train on, "
            "add --count-difficult."
        )
        warnings.append(InputWarning("difficult-as-area", message, difficult))

    files = {
        Path(output, name): json.dumps(part, allow_nan=False) for name, part in contents.items()
    }
    Path(output).mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        write_atomically(path, text)
    if as_json:
        fields: dict[str, Any] = {f"{noun}s": count for noun, count in counts.items()}
        fields["files"] = list(map(str, files))
        show_json(document(protocol.name, protocol.iou_type, warnings, **fields))
    else:
        held = ", ".join(counted(count, noun) for noun, count in counts.items())
        show(printable(f"Wrote {' and '.join(map(str, files))}: {held}."))
    show_warnings(warnings)
    if predictions is None and (earlier := Path(output, PREDICTIONS_FILE)).exists():
        note(printable(f"{earlier} is from an earlier run, and its ids may not fit these labels."))


def _of_its_only_set(truth: GroundTruth) -> GroundTruth:
    return restricted(truth, *truth.image_sets.values()) if len(truth.image_sets) == 1 else truth
