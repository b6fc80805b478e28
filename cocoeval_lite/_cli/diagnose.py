"""The `diagnose` command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._views.diagnosis import Diagnosis


@click.command("diagnose")
@click.option(
    "--at",
    type=float,
    metavar="SCORE",
    help="The confidence for the lists. Default: the one with the best F1.",
)
@click.option(
    "--top",
    type=click.IntRange(min=0),
    default=5,
    metavar="N",
    help="The length of each list. Default: 5.",
)
@scoring_options
def command(
    gt: str, pred: Sequence[str], at: float | None, top: int, as_json: bool, **options: Any
) -> None:
    """Explain why AP is low.

    First come any mistakes in the files, with the option that fixes each. Then the model's errors
    and the AP that they cost, the most confused classes, the worst images and likely label errors.
    """
    result = scored(gt, pred, options)
    with progress():
        diagnosis = Diagnosis(result, at, top)
    if as_json:
        show_json(diagnosis.to_dict())
    else:
        show(str(diagnosis))
    show_warnings(result.warnings)
