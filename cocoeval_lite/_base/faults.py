"""Refuse corrupt records by name, or drop and count them when the user asks for that."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags
from cocoeval_lite._base.errors import InputError, InputWarning, counted


class Faults:
    def __init__(self, count: int, locate: Callable[[int], str], drop: bool) -> None:
        self.count = count
        self.locate = locate
        self.dropped: Flags | None = None
        self._drop = drop
        self._first = ""

    def add(self, bad: Array, cause: str | Callable[[int], str], remedy: str) -> None:
        """`bad` is a mask or a list of rows. `cause` words what is wrong with one row."""
        rows = np.flatnonzero(bad) if bad.dtype == bool else bad
        if self.dropped is not None:
            rows = rows[~self.dropped[rows]]
        if len(rows) == 0:
            return
        row = int(rows[0])
        fault = f"{self.locate(row)}: {cause if isinstance(cause, str) else cause(row)}"
        # To drop every record would give a number that means nothing.
        if len(rows) == self.count > 1:
            raise InputError(f"{fault}. All {len(rows):,} records are like this. {remedy}.")
        if not self._drop:
            alike = f" ({len(rows):,} records are like this)" if len(rows) > 1 else ""
            raise InputError(
                f"{fault}{alike}. {remedy}, or leave such records out with --drop-invalid."
            )
        if self.dropped is None:
            self.dropped, self._first = np.zeros(self.count, bool), fault
        self.dropped[rows] = True

    def warnings(self) -> list[InputWarning]:
        if self.dropped is None:
            return []
        count = int(self.dropped.sum())
        message = f"Dropped {counted(count, 'invalid record')}, such as {self._first}."
        return [InputWarning("records-dropped", message, count)]
