"""The `verify` command."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import click

from cocoeval_lite._api import protocol_of
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import library_options, scored, scoring_options
from cocoeval_lite._data.options import Options
from cocoeval_lite._native import kernels
from cocoeval_lite._verification import check_comparable
from cocoeval_lite._verification.steps import verified


@click.command("verify")
@scoring_options
def command(gt: str, pred: Sequence[str], as_json: bool, **options: Any) -> int:
    """Run pycocotools too, and compare every number.

    With --protocol ultralytics, show how its number becomes COCO's, one rule at a time.

    The exit status is 1 if a difference is left that no known fault of pycocotools explains.
    """
    check_comparable(protocol_of(Options.parse(library_options(options)[0])))
    start = time.perf_counter() - kernels.seconds_loading()
    result = scored(gt, pred, options)
    with progress():
        result.precision  # noqa: B018 (its time counts, since pycocotools computes the arrays too)
        seconds = time.perf_counter() - kernels.seconds_loading() - start
        verification = verified(result, seconds)
    if as_json:
        show_json(verification.to_dict())
    else:
        show(str(verification))
    show_warnings(result.warnings)
    return DONE if verification.explained else CHECK_FAILED
