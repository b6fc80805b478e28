"""`--min` and `--max`: bounds on metrics, which decide the exit status."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note

Bounds = Sequence[Sequence[tuple[str, float]]]  # A list for each time that the flag is given.


class Gate(NamedTuple):
    flag: str
    name: str
    bound: float


def bounds_in(text: str) -> list[tuple[str, float]]:
    bounds = []
    for item in text.split(","):
        name, _, value = item.partition("=")
        try:
            bound = float(value)
        except ValueError:
            bound = math.nan
        if not 0 <= bound <= 1:
            raise ValueError(f"{item!r} is not a metric and a fraction, such as AP=0.4.")
        bounds.append((name.strip(), bound))
    return bounds


def checked_gates(
    minima: Bounds, maxima: Bounds, lower_is_better: Mapping[str, bool]
) -> list[Gate]:
    """A gate that faces the wrong way would pass the worst models."""
    gates = [
        Gate(flag, name, bound)
        for flag, groups in (("--min", minima), ("--max", maxima))
        for group in groups
        for name, bound in group
    ]
    for flag, name, _ in gates:
        if name not in lower_is_better:
            known = ", ".join(lower_is_better)
            raise InputError(f"{flag} names {quote(name)}, but the metrics are {known}.")
        better, right = ("Lower", "--max") if lower_is_better[name] else ("Higher", "--min")
        if flag != right:
            raise InputError(f"{better} is better for {name}, so give {right} in place of {flag}.")
    return gates


def status_at(gates: Sequence[Gate], metrics: Mapping[str, float]) -> int:
    """The exit status. Each gate that fails gets a line."""
    status = DONE
    for flag, name, bound in gates:
        value = metrics[name]
        if not (value >= bound if flag == "--min" else value <= bound):
            shown = "undefined" if math.isnan(value) else value
            note(f"failed: {name} is {shown}, and {flag} asks for {bound}.")
            status = CHECK_FAILED
    return status
