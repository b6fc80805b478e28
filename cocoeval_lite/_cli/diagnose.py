"""The `diagnose` command."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._cli.console import note, progress, show, show_json, show_warnings
from cocoeval_lite._cli.guard import OutputFile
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
@click.option(
    "--write-class-map",
    type=OutputFile(),
    help="Save the class map that it proposes, for --class-map.",
)
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    at: float | None,
    top: int,
    write_class_map: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Explain why AP is low.

    First come any mistakes in the files, with the option that fixes each. Then the model's errors
    and the AP that they cost, the most confused classes, the worst images and likely label errors.
    """
    result = scored(gt, pred, options)
    with progress():
        diagnosis = Diagnosis(result, at, top)
    class_map, in_force = diagnosis._class_map, result._evaluation.protocol.class_map
    if write_class_map:
        best = class_map or dict(in_force.renames if in_force else ())
        # JSON is YAML too, so any suffix will do.
        text = json.dumps(best, indent=2, ensure_ascii=False)
        write_atomically(write_class_map, text + "\n")
        diagnosis._class_map_file = write_class_map
    if as_json:
        show_json(diagnosis.to_dict())
    else:
        show(str(diagnosis))
    show_warnings(result.warnings)
    if class_map and write_class_map:
        note(f"Wrote the class map. To use it, add --class-map {shlex.quote(write_class_map)}")
    elif class_map:
        note("To save the class map for --class-map, add --write-class-map FILE.")
    elif write_class_map:
        note(f"No class map scores better, so {write_class_map} changes nothing further.")
