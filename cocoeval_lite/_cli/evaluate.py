"""The `eval` command."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._base.text import text_table
from cocoeval_lite._cli.console import note, show, show_json, show_warnings, suggest_command
from cocoeval_lite._cli.gates import Bounds, bounds_in, checked_gates, status_at
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.hints import protocol_hint
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._result import Result
from cocoeval_lite._views.summary import classes_table


@click.command("eval")
@click.option("--csv", type=OutputFile(), help="Write the per-class table to this file.")
@click.option(
    "--min",
    "minima",
    type=bounds_in,
    multiple=True,
    metavar="AP=0.4",
    help="Exit with status 1 if a metric is lower. May be repeated.",
)
@click.option(
    "--max",
    "maxima",
    type=bounds_in,
    multiple=True,
    metavar="MR=0.5",
    help="Exit with status 1 if a metric is higher. For those where lower is better.",
)
@click.option("--intervals", is_flag=True, help="Add 95% intervals, for each class's AP too.")
@click.option("--resamples", default=1000, metavar="N", help="Draws for those. Default: 1000.")
@click.option("--seed", default=0, metavar="N", help="Seed of the draws. Default: 0.")
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    csv: str | None,
    minima: Bounds,
    maxima: Bounds,
    intervals: bool,
    resamples: int,
    seed: int,
    as_json: bool,
    **options: Any,
) -> int:
    """Print the summary and a per-class table.

    Several PRED files are the parts of one set of predictions, such as one for each rank.
    """
    result = scored(gt, pred, options)
    metrics = result._evaluation.protocol.metrics.items()
    lower_is_better = {name: metric.measure.lower_is_better for name, metric in metrics}
    gates = checked_gates(minima, maxima, lower_is_better)
    if intervals:
        from cocoeval_lite._cli.intervals import show_with_intervals

        show_with_intervals(result, resamples, seed, csv, as_json)
    else:
        _show(result, csv, as_json)
    show_warnings(result.warnings)
    if result.warnings:
        from cocoeval_lite._checks.advice import advised_options

        suggest_command(click.get_current_context().obj, advised_options(result._evaluation))

    if not options.get("protocol") and (hint := protocol_hint(result._evaluation.matches.truth)):
        note(hint)
    return status_at(gates, result.metrics)


def _show(result: Result, csv: str | None, as_json: bool) -> None:
    if csv is not None:
        columns = list(result.per_class[0]) if result.per_class else ["id", "name", "AP"]
        write_atomically(csv, csv_text(columns, result.per_class))
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\n{text_table(*classes_table(result.per_class))}")
