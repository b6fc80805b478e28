"""The `report` command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._base.output import printable
from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.options import scored, scoring_options


@click.command("report")
@click.option(
    "-o",
    "--output",
    default="report.html",
    type=OutputFile(),
    help="Where to write the page. Default: report.html.",
)
@scoring_options
def command(gt: str, pred: Sequence[str], output: str, as_json: bool, **options: Any) -> None:
    """Write one HTML page to share, which works offline.

    With --images, it shows the worst false positives and misses on their images.
    """
    from cocoeval_lite._views.pages.report import write_report

    result = scored(gt, pred, options)
    with progress():
        result.warnings += write_report(
            output, result._evaluation, result._outcomes(), result.warnings, options["images"]
        )
    if as_json:
        show_json(result._document(metrics=result.metrics, report=output))
    else:
        show(f"Wrote {printable(output)}")
    show_warnings(result.warnings)
