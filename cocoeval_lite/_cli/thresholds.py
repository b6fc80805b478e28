"""The `thresholds` command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._analysis.operating_points import make_goal
from cocoeval_lite._analysis.thresholds import Thresholds, check_export
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._cli.console import show, show_json, show_warnings
from cocoeval_lite._cli.guard import InputPath, OutputFile
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._views.summary import heading


def _score_or_file(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


@click.command("thresholds")
@click.option(
    "--beta",
    type=float,
    default=1.0,
    metavar="B",
    help="Weigh recall B times as much as precision. Default: 1.",
)
@click.option(
    "--min-precision", type=float, metavar="P", help="Find the best recall at this precision."
)
@click.option(
    "--min-recall", type=float, metavar="R", help="Find the best precision at this recall."
)
@click.option(
    "--max-fp-per-image",
    type=float,
    metavar="N",
    help="Find the best recall at so many false positives per image.",
)
@click.option(
    "--guarantee",
    type=float,
    metavar="LEVEL",
    help="Be this sure, such as 0.95, that new images meet those targets too.",
)
@click.option(
    "--at",
    type=InputPath(readable=False),
    metavar="SCORE|FILE",
    help="Measure at this confidence, or at those that --export wrote.",
)
@click.option("--calibrate", is_flag=True, help="Also fit maps from score to precision.")
@click.option(
    "--export",
    type=OutputFile(),
    help="Write the thresholds as JSON, or as a table if FILE is .csv.",
)
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    beta: float,
    min_precision: float | None,
    min_recall: float | None,
    max_fp_per_image: float | None,
    guarantee: float | None,
    at: str | None,
    calibrate: bool,
    export: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Choose a confidence threshold, overall and for each class.

    By default it is the one with the best F1 at IoU 0.5. A prediction counts when its score is at
    or above the threshold.
    """
    goal = make_goal(
        beta, at and _score_or_file(at), min_precision, min_recall, max_fp_per_image, guarantee
    )
    if export is not None:
        check_export(export, calibrate)
    if len(options["iou"] or ()) > 1:
        raise InputError("A threshold is chosen at one IoU. Give --iou one value, such as 0.5.")
    result = scored(gt, pred, options)
    iou = goal.saved.iou if goal.saved and not options["iou"] else None
    thresholds = Thresholds(result._outcomes(iou), goal, calibrated=calibrate)
    result.warnings += thresholds.warnings
    if export is not None:
        thresholds.save(export)
    if as_json:
        show_json(result._document(**thresholds._fields()))
    else:
        show(f"{heading(result._evaluation)}\n{thresholds}")
    show_warnings(result.warnings)
