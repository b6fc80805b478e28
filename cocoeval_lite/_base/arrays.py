"""Array types. Kernels are compiled from these names, so each states dtype and dimensions."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
Bytes: TypeAlias = "np.ndarray[Any, np.dtype[np.uint8]]"
Flags: TypeAlias = "np.ndarray[Any, np.dtype[np.bool_]]"
Floats: TypeAlias = "np.ndarray[Any, np.dtype[np.float64]]"
Indexes: TypeAlias = "np.ndarray[Any, np.dtype[np.int32]]"
Ints: TypeAlias = "np.ndarray[Any, np.dtype[np.int64]]"
Quads: TypeAlias = "np.ndarray[Any, np.dtype[np.uint32]]"
Floats2D: TypeAlias = Floats
Floats3D: TypeAlias = Floats
Floats4D: TypeAlias = Floats
Indexes2D: TypeAlias = Indexes
Ints2D: TypeAlias = Ints

LAYOUTS = {
    "Bytes": ("uint8", 1),
    "Flags": ("bool", 1),
    "Floats": ("float64", 1),
    "Floats2D": ("float64", 2),
    "Floats3D": ("float64", 3),
    "Floats4D": ("float64", 4),
    "Indexes": ("int32", 1),
    "Indexes2D": ("int32", 2),
    "Ints": ("int64", 1),
    "Ints2D": ("int64", 2),
    "Quads": ("uint32", 1),
}
BLOCK_ROWS = 2**15
SPARE_ROOM = 1.25
LARGEST_REUSED_BLOCK = 2**25 - 2**16  # Bytes, just within glibc's bound.


@functools.cache
def keep_freed_memory() -> None:
    """Let the next evaluation reuse this one's memory, as fresh pages take up to a third of a run.

    glibc keeps twice as much as the largest block that was ever freed. This one is never touched.
    """
    np.empty(LARGEST_REUSED_BLOCK, np.uint8)


def offsets_of(lengths: Array | Sequence[int]) -> Ints:
    """Where each of several runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(np.asarray(lengths, np.int64), out=offsets[1:])
    return offsets


def expand_ranges(starts: Array, lengths: Array) -> Ints:
    """The positions start, start + 1, ... of every range, one range after another."""
    offsets = offsets_of(lengths)
    positions: Ints = np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])
    return positions


def blocks_of(count: int) -> list[slice]:
    """Rows in pieces whose temporary arrays stay in the processor's cache."""
    return [slice(start, start + BLOCK_ROWS) for start in range(0, count, BLOCK_ROWS)]


def look_up(table: Array, codes: Indexes) -> Array:
    """`table[codes]`, for which numpy would first copy all the codes to a wider type."""
    values = np.empty(len(codes), table.dtype)
    for block in blocks_of(len(codes)):
        values[block] = table.take(codes[block])
    return values


class Growing:
    """An array that takes rows at its end. Room that stays unwritten costs no memory."""

    def __init__(self) -> None:
        self._room: Array | None = None
        self.values: Array = np.empty(0)

    @staticmethod
    def expected(done: int, total: int) -> float:
        """The growth to allow for, once a part of the input is done."""
        return 1 + SPARE_ROOM * (total - done) / max(done, 1)

    def extend(self, rows: Array, growth: float) -> Array:
        """Return the new rows. `growth` is how many times as long it may yet become."""
        start, stop = len(self.values), len(self.values) + len(rows)
        if self._room is None or stop > len(self._room):
            self._room = np.empty((int(stop * growth), *rows.shape[1:]), rows.dtype)
            if start:
                self._room[:start] = self.values
        self._room[start:stop] = rows
        self.values = self._room[:stop]
        return self.values[start:]


def as_numpy(value: Any) -> Array:
    """An array from a list, an array, or a tensor of any device and precision."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # numpy has no bfloat16, and widening loses nothing.
        value = (value.double() if value.is_floating_point() else value).numpy()
    return np.asarray(value)


class Ragged(NamedTuple):
    """Rows of unequal length: row i is values[offsets[i]:offsets[i + 1]]."""

    values: Array
    offsets: Ints

    @staticmethod
    def of_rows(rows: Sequence[Array], dtype: type) -> Ragged:
        values: Array = np.concatenate([np.empty(0, dtype), *rows], dtype=dtype)
        return Ragged(values, offsets_of([len(row) for row in rows]))

    @staticmethod
    def concatenate(parts: Sequence[Ragged]) -> Ragged:
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([part.lengths for part in parts])
        return Ragged(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def row(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: Array) -> Ragged:
        lengths = self.lengths[rows]
        positions = expand_ranges(self.offsets[:-1][rows], lengths)
        return Ragged(self.values[positions], offsets_of(lengths))
