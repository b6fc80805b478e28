"""The `semantic` command."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._cli.console import progress
from cocoeval_lite._cli.guard import InputPath
from cocoeval_lite._cli.label_maps import map_options, show_result
from cocoeval_lite._evaluator.settings import class_names
from cocoeval_lite._segmentation.semantic import USUAL_IGNORE, SemanticRules, ignored_labels
from cocoeval_lite._segmentation.semantic_files import score_semantic


def _labels(text: str) -> list[int]:
    try:
        return [] if text.lower() == "none" else [int(item) for item in text.split(",")]
    except ValueError:
        raise ValueError(f"{text!r} is not a label, a list such as 0,255, or none.") from None


@click.command("semantic")
@click.option(
    "--names",
    type=InputPath(readable=False),
    metavar="FILE",
    help="Class names for classes numbered from 0.",
)
@click.option(
    "--ignore",
    type=_labels,
    default=str(USUAL_IGNORE),
    metavar="0,255",
    help=f"True labels whose pixels are left out, or none. Default: {USUAL_IGNORE}.",
)
@map_options
def command(
    gt: str,
    pred: str,
    names: str | None,
    ignore: list[int],
    only_predicted_images: bool,
    threads: int | None,
    **outputs: Any,
) -> int:
    """Print the mIoU of label maps.

    GT and PRED are folders of grey, palette or 16-bit PNGs, paired by name, or two such files.
    """
    rules = SemanticRules(class_names(names), ignored_labels(ignore))
    threads = thread_count(threads)
    with progress():
        result = score_semantic(Path(gt), Path(pred), rules, only_predicted_images, threads)
    return show_result(result, **outputs)
