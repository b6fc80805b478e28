"""The output of `eval --intervals`."""

from __future__ import annotations

from cocoeval_lite._analysis.intervals import HEADING, Intervals, span
from cocoeval_lite._base.output import csv_text, write_atomically
from cocoeval_lite._base.text import text_table
from cocoeval_lite._cli.console import progress, show, show_json
from cocoeval_lite._result import Result
from cocoeval_lite._views.summary import classes_table, heading, metrics_table


def show_with_intervals(
    result: Result, resamples: int, seed: int, csv: str | None, as_json: bool
) -> None:
    with progress():
        found = Intervals(result._evaluation, resamples, seed)
    result.warnings += found.warnings
    pairs = zip(result.per_class, found.per_class, strict=True)
    classes = [(row, own["interval"]) for row, own in pairs]
    if csv is not None:
        rows = [
            row | dict(zip(("AP_low", "AP_high"), ends or (None, None), strict=True))
            for row, ends in classes
        ]
        write_atomically(csv, csv_text(list(rows[0]) if rows else ["id", "name", "AP"], rows))
    if as_json:
        per_class = [row | {"interval": ends} for row, ends in classes]
        fields = {"intervals": found.metrics, "resamples": resamples, "seed": seed}
        show_json(result._document(metrics=result.metrics, **fields, per_class=per_class))
        return
    header, lines = metrics_table(result._evaluation)
    lines = [[*line, span(found.metrics[str(line[0])])] for line in lines]
    summary = text_table([*header, HEADING], lines, left=3)
    header, lines = classes_table(result.per_class)
    listed = [ends for row, ends in classes if row["objects"] or row["predictions"]]
    at = header.index("AP") + 1 if "AP" in header else len(header)
    lines = [[*line[:at], span(ends), *line[at:]] for line, ends in zip(lines, listed, strict=True)]
    table = text_table([*header[:at], HEADING, *header[at:]], lines)
    show(f"{heading(result._evaluation)}\n\n{summary}\n\n{table}")
