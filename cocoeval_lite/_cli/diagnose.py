"""The `diagnose` command."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._checks.repairs import Repair, find_repairs
from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import scored, scoring_options
from cocoeval_lite._views.summary import heading

Rows = Sequence[Mapping[str, Any]]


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

    First come any mistakes in the files, with the option that mends each. Then the model's errors
    and the AP that they cost, the most confused classes, the worst images and likely label errors.
    """
    result = scored(gt, pred, options)
    with progress():
        repairs = find_repairs(result._evaluation)
        errors = result.errors(confidence=at)
        lists = {
            "most_confused": result.confusion(confidence=errors.confidence).most_confused(top),
            "worst_images": errors.worst_images(top),
            "label_errors": errors.label_errors(top),
        }
    if as_json:
        document = result._document(
            metrics=result.metrics,
            repairs=[repair._asdict() for repair in repairs],
            iou=errors.iou,
            errors=errors.types,
            confidence=errors.confidence,
            **lists,
        )
        show_json(document)
    else:
        outcomes = result._outcomes()
        confidence = format_threshold(errors.confidence, curve_of(outcomes)) if at is None else at
        setting = f"at confidence {confidence}, {outcomes.criterion}"
        name = result._evaluation.headline
        top_lines = f"{heading(result._evaluation)}\n{name} is {fraction(result.metrics[name])}"
        show("\n\n".join([top_lines, _repairs(repairs), str(errors), *_lists(setting, **lists)]))
    show_warnings(result.warnings)


def _repairs(repairs: Sequence[Repair]) -> str:
    if not repairs:
        return "No other reading of the files scores better."
    items = [wrapped(repair.message, "- ", "  ") for repair in repairs]
    return "\n".join(
        ["Mend the input first. The errors below are for the files as given.\n", *items]
    )


def _lists(
    setting: str, most_confused: Rows, worst_images: Rows, label_errors: Rows
) -> Iterator[str]:
    if most_confused:
        rows = [[row["actual"], row["predicted"], f"{row['count']:,}"] for row in most_confused]
        yield f"Most confused classes {setting}"
        yield text_table(["Object", "Taken for", "Count"], rows, left=2)
    if worst_images:
        rows = [[row["image"], row["tp"], row["fp"], row["fn"]] for row in worst_images]
        yield f"Worst images {setting}"
        yield text_table(["Image", "TP", "FP", "FN"], rows)
    if label_errors:
        rows = [
            [row["image"], row["class_name"], fraction(row["score"]), _box(row["bbox"])]
            for row in label_errors
        ]
        yield "Likely label errors: confident predictions where nothing is labelled"
        yield text_table(["Image", "Class", "Score", "x, y, width, height"], rows, left=2)


def _box(values: Sequence[float]) -> str:
    digits = 0 if max(values) > 2 else 2  # Fractions of an image need their decimals.
    return ", ".join(f"{value:.{digits}f}" for value in values)
