"""The `slices` command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._analysis.slices import sliced
from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._data.options import Options
from cocoeval_lite._views.summary import heading


@click.command("slices")
@click.option(
    "--by", multiple=True, metavar="FIELD", help="Slice by this field. Repeat it for several."
)
@click.option(
    "--at", type=float, metavar="SCORE", help="Confidence for recall. Default: that of the best F1."
)
@click.option(
    "--resamples", default=1000, metavar="N", help="Bootstrap draws, or 0 for none. Default: 1000."
)
@click.option("--seed", default=0, metavar="N", help="Seed of the draws. Default: 0.")
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    by: Sequence[str],
    at: float | None,
    resamples: int,
    seed: int,
    as_json: bool,
    **options: Any,
) -> None:
    """Say where a model is weak: by weather, camera, object size and so on.

    Without --by it searches every field of the images and objects, and names the slices that are
    weaker than the rest by more than chance.
    """
    result = scored(gt, pred, options)
    with progress():
        point = result._operating_point(at, None)
        slices = sliced(result._evaluation, *point, by, Options(), resamples, seed)
    if as_json:
        show_json(result._document(**slices._fields()))
    else:
        show(f"{heading(result._evaluation)}\n{slices}")
    show_warnings(result.warnings)
