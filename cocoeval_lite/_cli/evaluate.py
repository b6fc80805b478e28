"""The `eval` command."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import click

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._base.text import text_table
from cocoeval_lite._checks.advice import advised_options
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note, show, show_json, show_warnings, suggest_command
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.hints import protocol_hint
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._views.summary import classes_table


def _gates(text: str) -> list[tuple[str, float]]:
    gates = []
    for item in text.split(","):
        name, _, value = item.partition("=")
        try:
            bound = float(value)
        except ValueError:
            bound = math.nan
        if not 0 <= bound <= 1:
            raise ValueError(f"{item!r} is not a metric and a fraction, such as AP=0.4.")
        gates.append((name.strip(), bound))
    return gates


@click.command("eval")
@click.option("--csv", type=OutputFile(), help="Write the per-class table to this file.")
@click.option(
    "--min",
    "minima",
    type=_gates,
    multiple=True,
    metavar="AP=0.4",
    help="Exit with status 1 if a metric is lower. May be repeated.",
)
@click.option(
    "--max",
    "maxima",
    type=_gates,
    multiple=True,
    metavar="MR=0.5",
    help="Exit with status 1 if a metric is higher. For those where lower is better.",
)
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    csv: str | None,
    minima: Sequence[Sequence[tuple[str, float]]],
    maxima: Sequence[Sequence[tuple[str, float]]],
    as_json: bool,
    **options: Any,
) -> int:
    """Print the summary and a per-class table.

    Several PRED files are the parts of one set of predictions, such as one for each rank.
    """
    result = scored(gt, pred, options)
    gates = [
        (flag, name, bound)
        for flag, groups in (("--min", minima), ("--max", maxima))
        for group in groups
        for name, bound in group
    ]
    for flag, name, _ in gates:
        _check_gate(flag, name, result._evaluation.protocol.metrics)
    if csv is not None:
        columns = list(result.per_class[0]) if result.per_class else ["id", "name", "AP"]
        write_atomically(csv, csv_text(columns, result.per_class))
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\n{text_table(*classes_table(result.per_class))}")
    show_warnings(result.warnings)
    if result.warnings:
        suggest_command(click.get_current_context().obj, advised_options(result._evaluation))

    if not options.get("protocol") and (hint := protocol_hint(result._evaluation.matches.truth)):
        note(hint)

    status = DONE
    for flag, name, bound in gates:
        value = result.metrics[name]
        if not (value >= bound if flag == "--min" else value <= bound):
            shown = "undefined" if math.isnan(value) else value
            note(f"failed: {name} is {shown}, and {flag} asks for {bound}.")
            status = CHECK_FAILED
    return status


def _check_gate(flag: str, name: str, metrics: Mapping[str, Metric]) -> None:
    """A gate that faces the wrong way would pass the worst models."""
    if name not in metrics:
        raise InputError(f"{flag} names {quote(name)}, but the metrics are {', '.join(metrics)}.")
    better, right = ("Higher", "--min")
    if metrics[name].measure.lower_is_better:
        better, right = "Lower", "--max"
    if flag != right:
        raise InputError(f"{better} is better for {name}, so give {right} in place of {flag}.")
