"""A column of image or class identifiers, each distinct one held once."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from cocoeval_lite._base.arrays import Array, Indexes, look_up

Id: TypeAlias = int | str


class IdColumn(NamedTuple):
    """Row i has the identifier values[codes[i]]."""

    codes: Indexes
    values: list[Id]

    @staticmethod
    def of(column: Iterable[Id]) -> IdColumn:
        known: dict[Id, int] = defaultdict(itertools.count().__next__)
        return IdColumn(np.fromiter(map(known.__getitem__, column), np.int32), list(known))

    @staticmethod
    def of_integers(column: Array) -> IdColumn:
        values, codes = np.unique(column, return_inverse=True)
        return IdColumn(codes.astype(np.int32), values.tolist())

    @staticmethod
    def concatenate(parts: Sequence[IdColumn]) -> IdColumn:
        if len(parts) == 1:
            return parts[0].renamed(parts[0].values)
        merged = IdColumn.of(itertools.chain.from_iterable(part.values for part in parts))
        columns, first = [], 0
        for part in parts:
            columns.append(merged.codes[first : first + len(part.values)].take(part.codes))
            first += len(part.values)
        return IdColumn(np.concatenate(columns), merged.values)

    def at(self, row: int) -> Id:
        return self.values[int(self.codes[row])]

    def take(self, rows: Array) -> IdColumn:
        return IdColumn(self.codes[rows], self.values)

    def renamed(self, values: Iterable[Id]) -> IdColumn:
        """The same column with each identifier replaced. Those that become equal are merged."""
        new = IdColumn.of(values)
        is_merged = len(new.values) < len(new.codes)
        return IdColumn(look_up(new.codes, self.codes) if is_merged else self.codes, new.values)

    def sharing(self, places: Indexes, by_row: Indexes) -> IdColumn:
        """The same column on `by_row`, which is places[codes], if that only numbers it anew."""
        order = np.argsort(places)
        if (places[order] != np.arange(len(places))).any():
            return self
        return IdColumn(by_row, [self.values[code] for code in order.tolist()])

    def without_unused(self) -> IdColumn:
        used = np.bincount(self.codes, minlength=len(self.values)) > 0
        values = [value for value, keep in zip(self.values, used, strict=True) if keep]
        return IdColumn((np.cumsum(used, dtype=np.int32) - 1)[self.codes], values)
