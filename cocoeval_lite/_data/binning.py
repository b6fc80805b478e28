"""Turn a column into a few values and a code for each row."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Indexes

Value: TypeAlias = str | int | float | None
MAX_UNBINNED = 12  # So few numbers are levels or codes, such as of occlusion or of a camera.
BINS = 4


class Coded(NamedTuple):
    """Row i has values[codes[i]]. Every value is in use, and a missing one is None and last."""

    codes: Indexes
    values: list[Value]


def distinct(column: Array) -> Coded:
    """Each value by itself: numbers in order, and then texts."""
    if column.dtype != object:
        numbers, codes = np.unique(column, return_inverse=True)  # It merges NaNs, at the end.
        return Coded(codes.astype(np.int32), [_plain(number) for number in numbers.tolist()])
    cells = [_plain(cell) for cell in column.tolist()]
    values = sorted(set(cells), key=lambda value: (value is None, isinstance(value, str), value))
    code_of = {value: code for code, value in enumerate(values)}
    return Coded(np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells)), values)


def binned(column: Array, unit: str = "", most: int = MAX_UNBINNED) -> Coded:
    """Many numbers go into bins of about equal counts, at round edges. The rest stay distinct."""
    if column.dtype == object:
        return distinct(column)
    known = column[np.isfinite(column)]
    if len(np.unique(known)) <= most:
        return distinct(column)
    edges = _round_edges(known)
    if (known == np.rint(known)).all():
        ends = [int(end) for end in (known.min(), *np.unique(np.ceil(edges)), known.max() + 1)]
        names = [f"{a}" + (f" to {b - 1}" if b - 1 > a else "") + unit for a, b in pairwise(ends)]
        return between(column, ends[1:-1], names)
    return between(column, edges, range_names(edges, unit))


def between(column: Floats, edges: Sequence[float], names: Sequence[Value]) -> Coded:
    """A bin holds its lower edge, and not its upper one."""
    bins = np.where(np.isnan(column), len(names), np.searchsorted(edges, column, "right"))
    used = np.bincount(bins, minlength=len(names) + 1) > 0
    values = [name for name, keep in zip([*names, None], used, strict=True) if keep]
    return Coded((np.cumsum(used, dtype=np.int32) - 1)[bins], values)


def range_names(edges: Sequence[float], unit: str = "") -> list[str]:
    ends = [f"{edge:.15g}" for edge in edges]
    inner = [f"{low} to {high}{unit}" for low, high in pairwise(ends)]
    return [f"under {ends[0]}{unit}", *inner, f"{ends[-1]}{unit} or more"]


def _round_edges(known: Floats) -> list[float]:
    """Quantiles, with the fewest digits that leave the bins about as full."""
    known = np.sort(known)
    above_least = known[np.searchsorted(known, known[0], "right")]
    exact = np.maximum(known[np.arange(1, BINS) * len(known) // BINS], above_least)
    for digits in range(2, 18):
        edges = [float(f"{edge:.{digits}g}") for edge in exact]
        below = np.searchsorted(known, edges)
        moved = np.abs(below - np.searchsorted(known, exact)).max()
        if moved <= len(known) / (4 * BINS) and below.min() > 0 and below.max() < len(known):
            break
    return sorted(set(edges))


def _plain(cell: Any) -> Value:
    if isinstance(cell, float):
        return None if cell != cell else int(cell) if cell.is_integer() else cell
    if cell is None or isinstance(cell, int):
        return None if cell is None else int(cell)
    return str(cell).strip() or None
