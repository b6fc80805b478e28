"""What the `panoptic` and `semantic` commands share."""

from __future__ import annotations

from typing import Any

import click

from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._base.text import text_table
from cocoeval_lite._cli.console import show, show_json, show_warnings
from cocoeval_lite._cli.gates import Bounds, bounds_in, checked_gates, status_at
from cocoeval_lite._cli.guard import OutputFile
from cocoeval_lite._cli.options import Command
from cocoeval_lite._segmentation.result import SegmentationResult


def map_options(command: Command) -> Command:
    """The arguments GT and PRED, and the shared options. Put it below a command's own."""
    shared: list[Any] = [
        click.argument("gt"),
        click.argument("pred"),
        click.option(
            "--only-predicted-images", is_flag=True, help="Leave out images with no prediction."
        ),
        click.option(
            "--threads",
            help="Default: the cores this process may use.",
            type=click.IntRange(min=1),
            metavar="N",
        ),
        click.option("--csv", type=OutputFile(), help="Write the per-class table to this file."),
        click.option(
            "--min",
            "minima",
            type=bounds_in,
            multiple=True,
            metavar="METRIC=0.4",
            help="Exit with status 1 if a metric is lower. May be repeated.",
        ),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
    ]
    for decorate in reversed(shared):
        command = decorate(command)
    return command


def show_result(result: SegmentationResult, csv: str | None, minima: Bounds, as_json: bool) -> int:
    """Write what the shared options ask for, and give the exit status."""
    gates = checked_gates(minima, (), dict.fromkeys(result.metrics, False))
    if csv is not None:
        columns = list(result.per_class[0]) if result.per_class else ["id", "name"]
        write_atomically(csv, csv_text(columns, result.per_class))
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\n{text_table(*result._classes_table())}")
    show_warnings(result.warnings)
    return status_at(gates, result.metrics)
