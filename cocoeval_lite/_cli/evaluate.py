"""The `eval` command."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._base.text import text_table
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._views.summary import classes_table


def _gates(text: str) -> list[tuple[str, float]]:
    gates = []
    for item in text.split(","):
        name, _, value = item.partition("=")
        try:
            least = float(value)
        except ValueError:
            least = math.nan
        if not 0 <= least <= 1:
            raise ValueError(f"{item!r} is not a metric and a fraction, such as AP=0.4.")
        gates.append((name.strip(), least))
    return gates


@click.command("eval")
@click.option("--csv", type=OutputFile(), help="Write the per-class table to this file.")
@click.option(
    "--min",
    "gates",
    type=_gates,
    multiple=True,
    metavar="AP=0.4",
    help="Exit with status 1 if a metric is lower. May be repeated.",
)
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    csv: str | None,
    gates: Sequence[Sequence[tuple[str, float]]],
    as_json: bool,
    **options: Any,
) -> int:
    """Print the summary and a per-class table.

    Several PRED files are the parts of one set of predictions, such as one for each rank.
    """
    result = scored(gt, pred, options)
    required = [gate for group in gates for gate in group]
    for name, _ in required:
        if name not in result.metrics:
            known = ", ".join(result.metrics)
            raise InputError(f"--min names {quote(name)}, but the metrics are {known}.")
    if csv is not None:
        columns = list(result.per_class[0]) if result.per_class else ["id", "name", "AP"]
        write_atomically(csv, csv_text(columns, result.per_class))
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\n{text_table(*classes_table(result.per_class))}")
    show_warnings(result.warnings)

    missed = [(name, least) for name, least in required if not result.metrics[name] >= least]
    for name, least in missed:
        value = "undefined" if math.isnan(result.metrics[name]) else result.metrics[name]
        note(f"failed: {name} is {value}, and --min asks for {least}.")
    return CHECK_FAILED if missed else DONE
