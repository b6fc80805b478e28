"""The `panoptic` command."""

from __future__ import annotations

from typing import Any

import click

from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._cli.console import progress
from cocoeval_lite._cli.guard import InputPath
from cocoeval_lite._cli.label_maps import map_options, show_result
from cocoeval_lite._data.options import OPTIONS
from cocoeval_lite._segmentation.panoptic import chosen_dilation
from cocoeval_lite._segmentation.panoptic_files import read_panoptic, score_panoptic

FOLDER = InputPath(exists=True, file_okay=False)


@click.command("panoptic")
@click.option("--boundary", is_flag=True, help="Score Boundary PQ.")
@click.option("--dilation", type=float, metavar="0.02", help=OPTIONS["dilation"].help)
@click.option("--gt-folder", type=FOLDER, metavar="DIR", help="The ground truth's PNGs.")
@click.option("--pred-folder", type=FOLDER, metavar="DIR", help="The predictions' PNGs.")
@map_options
def command(
    gt: str,
    pred: str,
    boundary: bool,
    dilation: float | None,
    gt_folder: str | None,
    pred_folder: str | None,
    only_predicted_images: bool,
    threads: int | None,
    **outputs: Any,
) -> int:
    """Print panoptic quality: PQ, SQ and RQ.

    GT and PRED are JSON files in COCO's panoptic format. The folder of each one's PNGs is by
    default named as the file is, without ".json".
    """
    dilation = chosen_dilation(boundary, dilation)
    with progress():
        sides = read_panoptic(gt, gt_folder, "gt"), read_panoptic(pred, pred_folder, "pred")
        result = score_panoptic(*sides, dilation, only_predicted_images, thread_count(threads))
    return show_result(result, **outputs)
