"""Further columns of images, classes, objects or predictions, under the user's own names."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError

Columns: TypeAlias = Mapping[str, Array]
MAX_ATTRIBUTES = 1000


class Attributes(Mapping[str, Array]):
    """Columns by name, given as they are or as a picklable function that reads them.

    A column of numbers is float64, with NaN where missing and flags as 0 and 1. Any other holds
    objects as they were written, with None where missing. The function is called at the first
    look, which `len` and `if attributes` are too.
    """

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __init__(self, columns: Columns | Callable[[], Columns]) -> None:
        self._columns = columns
        self._some: dict[str, Array | None] = {}

    @staticmethod
    def of_dicts(rows: Sequence[Any], taken: Collection[str] = ()) -> Attributes:
        """The members of each row, but for those that are `taken` as something else."""
        return Attributes(_Members(list(rows), taken))

    @staticmethod
    def concatenate(parts: Sequence[Attributes], counts: Iterable[int]) -> Attributes:
        if all(part._columns == {} for part in set(parts)):
            return NO_ATTRIBUTES
        return Attributes(partial(_concatenated, parts, list(counts)))

    def take(self, rows: Array) -> Attributes:
        return self if self._columns == {} else Attributes(_Taken(self, rows))

    def only(self, widths: Mapping[str, int]) -> Columns:
        """Those of some columns that exist, each due to hold so many numbers, or with 0, one.

        A function that has a method `only` reads no others, and may give lists as a 2D array.
        """
        if missing := {name: width for name, width in widths.items() if name not in self._some}:
            read = getattr(self._columns, "only", None)
            found = read(missing) if read else self._read()
            self._some |= {name: found.get(name) for name in missing}
        return {name: column for name in widths if (column := self._some[name]) is not None}

    def __getitem__(self, name: str) -> Array:
        return self._read()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._read())

    def __len__(self) -> int:
        return len(self._read())

    def _read(self) -> Columns:
        if callable(columns := self._columns):
            columns = self._columns = columns()
        return columns


NO_ATTRIBUTES = Attributes({})


@dataclass(frozen=True, eq=False, repr=False)
class _Members:
    rows: Sequence[Any]
    taken: Collection[str]

    def __call__(self) -> Columns:
        return columns_of_members(self.rows, self.taken)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the columns, since the rows may hold large shapes too."""
        return dict, (self(),)


@dataclass(frozen=True, eq=False, repr=False)
class _Taken:
    whole: Attributes
    rows: Array

    def __call__(self) -> Columns:
        return {name: column[self.rows] for name, column in self.whole.items()}

    def only(self, widths: Mapping[str, int]) -> Columns:
        return {name: column[self.rows] for name, column in self.whole.only(widths).items()}


def typed(text: str) -> float | str | None:
    """The number or flag that a text spells, or else the text. None if it is blank."""
    if (word := text.strip().lower()) in ("true", "false"):
        return float(word == "true")
    try:
        return text.strip() if "_" in text else float(text)
    except ValueError:
        return text.strip() or None


def column_of(values: Sequence[Any]) -> Array:
    """A column of attributes from Python values, in which None and NaN are missing."""
    values = [value.tolist() if hasattr(value, "tolist") else value for value in values]
    kinds = set(map(type, values))
    if kinds <= {int, float, bool, type(None)} and not (
        int in kinds and any(type(value) is int and abs(value) > 2**53 for value in values)
    ):
        return np.array(values, float)
    return np.fromiter((None if value != value else value for value in values), object, len(values))


def columns_of_members(rows: Sequence[Any], taken: Collection[str] = ()) -> Columns:
    """Members of a member are named as in "extra.occ", and those of CVAT's "attributes" plainly."""
    rows = [row if isinstance(row, dict | Mapping) else {} for row in rows]
    names = {name: None for row in rows for name in row if name not in taken}
    if len(names) > MAX_ATTRIBUTES:
        raise InputError(
            f"The records have {len(names):,} further members, past the limit of "
            f"{MAX_ATTRIBUTES:,}. Give the same member the same name in every record."
        )
    columns = {}
    for name in names:
        values = [row.get(name) for row in rows]
        if dict not in map(type, values):
            columns[str(name)] = column_of(values)
            continue
        for inner, column in columns_of_members(values).items():
            plainly = name == "attributes" and inner not in names and inner not in taken
            columns[inner if plainly else f"{name}.{inner}"] = column
    return columns


def _concatenated(parts: Sequence[Attributes], counts: Sequence[int]) -> Columns:
    columns = {}
    for name in {name: None for part in parts for name in part}:
        column = np.concatenate(
            [part.get(name, np.full(n, np.nan)) for part, n in zip(parts, counts, strict=True)]
        )
        columns[name] = column_of(column.tolist()) if column.dtype == object else column
    return columns
