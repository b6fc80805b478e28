"""The `verify` command."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._api import protocol_of
from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import library_options, scored, scoring_options
from cocoeval_lite._data.options import Options
from cocoeval_lite._native import kernels
from cocoeval_lite._result import Result
from cocoeval_lite._verification import ARRAYS, Verdict, check_comparable, verify
from cocoeval_lite._views.summary import heading


@click.command("verify")
@scoring_options
def command(gt: str, pred: Sequence[str], as_json: bool, **options: Any) -> int:
    """Run pycocotools too, and compare every number.

    The exit status is 1 if a difference is left that no known fault of pycocotools explains.
    """
    check_comparable(protocol_of(Options.parse(library_options(options)[0])))
    start = time.perf_counter() - kernels.seconds_loading()
    result = scored(gt, pred, options)
    with progress():
        sizes = {name: getattr(result, name).size for name in ARRAYS}
        seconds = time.perf_counter() - kernels.seconds_loading() - start
        verdict = verify(result)
    if as_json:
        show_json(
            result._document(
                identical=verdict.identical,
                explained=verdict.explained,
                metrics=result.metrics,
                reference=verdict.reference.summary,
                differences=verdict.differences,
                explanations=[explanation._asdict() for explanation in verdict.explanations],
                seconds=seconds,
                reference_seconds=verdict.reference.seconds,
            )
        )
    else:
        _show(result, verdict, sizes | {"summary": len(result.metrics)}, seconds)
    show_warnings(result.warnings)
    return DONE if verdict.explained else CHECK_FAILED


def _show(result: Result, verdict: Verdict, sizes: dict[str, int], seconds: float) -> None:
    rows = []
    for name, value in result.metrics.items():
        ours, theirs = map(_in_full, (value, verdict.reference.summary[name]))
        rows.append([name, ours, theirs, "" if ours == theirs else "differs"])
    rows.append(["Time", f"{seconds:.3f} s", f"{verdict.reference.seconds:.3f} s", ""])
    show(f"{heading(result._evaluation)}\n")
    show(text_table(["Metric", "cocoeval-lite", "pycocotools", ""], rows, left=4) + "\n")
    counts = [[name, f"{sizes[name]:,}", f"{n:,}"] for name, n in verdict.differences.items()]
    show(text_table(["Compared", "Numbers", "Different"], counts) + "\n")
    for explanation in verdict.explanations:
        show(wrapped(explanation.message, "- ", "  "))
    if verdict.identical:
        show(f"Identical, bit for bit{', once converted' if verdict.explanations else ''}.")
    elif verdict.explained:
        show("With that mended, the two are identical, bit for bit.")
    else:
        show("A difference is left unexplained. Please report it, with these files.")


def _in_full(value: float) -> str:
    return "-" if math.isnan(value) else repr(value)
