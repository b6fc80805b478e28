"""The `diff` command."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._analysis.changes import COLUMNS
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note, progress, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.options import library_options, shared_options
from cocoeval_lite._data.options import Options
from cocoeval_lite._diff import checked_margin, quiet_diff


@click.command("diff")
@click.argument("gt")
@click.argument("a")
@click.argument("b")
@click.option("--metric", metavar="NAME", help="What to compare, as in batch. Default: AP, or mAP.")
@click.option(
    "--at",
    type=float,
    multiple=True,
    metavar="SCORE",
    help="Count objects at this confidence. Give it twice for A and B. Default: best F1.",
)
@click.option(
    "--by", multiple=True, metavar="FIELD", help="Slice by this field. Repeat it for several."
)
@click.option("--fail-if-worse", is_flag=True, help="Exit with 1 if B is worse beyond chance.")
@click.option(
    "--margin", type=float, metavar="GAP", help="A loss that --fail-if-worse allows, such as 0.005."
)
@click.option(
    "--resamples", default=1000, metavar="N", help="Bootstrap draws, or 0 for none. Default: 1000."
)
@click.option("--seed", default=0, metavar="N", help="Seed of the draws. Default: 0.")
@click.option("--csv", type=OutputFile(), help="Write each object and false positive that changed.")
@click.option("--markdown", type=OutputFile(), help="Write a summary for a pull request.")
@click.option("--html", type=OutputFile(), help="Write a page, with crops if --images is given.")
@shared_options()
def command(
    gt: str,
    a: str,
    b: str,
    metric: str | None,
    at: Sequence[float],
    by: Sequence[str],
    fail_if_worse: bool,
    margin: float | None,
    resamples: int,
    seed: int,
    csv: str | None,
    markdown: str | None,
    html: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Say what model B broke, and what it fixed, against model A.

    A and B are two sets of predictions for the same images, each a file, a folder or a glob.
    """
    if margin is not None and not fail_if_worse:
        raise InputError("--margin loosens --fail-if-worse. Give both, or neither.")
    margin = checked_margin(margin or 0.0)
    given, threads = library_options(options)
    with progress():
        settings = metric, at or None, by, resamples, seed, threads, Options.parse(given)
        diff = quiet_diff(Path(gt), (Path(a), Path(b)), *settings)
        if html is not None:
            write_atomically(html, diff.to_html(images=options["images"]))
    if markdown is not None:
        write_atomically(markdown, diff.to_markdown())
    if csv is not None:
        write_atomically(csv, csv_text(COLUMNS, diff.changes()))
    if as_json:
        show_json(diff.to_dict())
    else:
        show(str(diff))
    show_warnings(diff.warnings)
    if fail_if_worse and math.isnan(diff.delta):
        note(f"failed: {diff.metric} is undefined, so --fail-if-worse cannot clear B.")
    elif fail_if_worse and diff.is_worse(margin):
        beyond = f"the margin of {margin:g}" if margin else "chance" if diff.verdict else "0"
        note(f"failed: B's {diff.metric} is worse by {abs(diff.delta):.4f}, beyond {beyond}.")
    else:
        return DONE
    return CHECK_FAILED
