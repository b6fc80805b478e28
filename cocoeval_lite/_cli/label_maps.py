"""What the `panoptic` and `semantic` commands share."""

from __future__ import annotations

from typing import Any

import click

from cocoeval_lite._base.text import text_table
from cocoeval_lite._cli.console import show, show_json, show_warnings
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
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
    ]
    for decorate in reversed(shared):
        command = decorate(command)
    return command


def show_result(result: SegmentationResult, as_json: bool) -> None:
    if as_json:
        show_json(result.to_dict())
    else:
        show(f"{result}\n\n{text_table(*result._classes_table())}")
    show_warnings(result.warnings)
