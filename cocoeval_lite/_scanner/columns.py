"""Gather the chunks of a list of records into whole columns."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import SPARE_ROOM, Array, Growing
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._scanner import records
from cocoeval_lite._scanner.chunks import Chunk, Declined
from cocoeval_lite._scanner.interning import IntegerInterner, TextInterner


class Scan(NamedTuple):
    """Fields that no record has are left out. Where only some lack a number, it is NaN."""

    labels: dict[str, IdColumn]
    numbers: dict[str, Array]
    extras: list[Array]  # The arrays that `read_extra` gave for each chunk, joined.
    has_others: bool  # Whether any record has a member that is not among the fields.
    rest: dict[str, Any] | None = None  # A dataset's other members.


class Columns:
    """Each is sized from the rate at which it has grown so far.

    `serials` are labels that hardly repeat. If they are integers, they go among the numbers.
    """

    def __init__(self, fields: Mapping[str, int], file_size: int, serials: Collection[str]) -> None:
        self._fields = fields
        self._serials = serials
        self._file_size = file_size
        self._arrays: dict[str | int, Growing] = {}  # The extras go by number.
        self._interners: dict[str, IntegerInterner | TextInterner] = {}
        self._rows = self._bytes = self._any_form = 0
        self._growth = 1.0

    def add(self, chunk: Chunk) -> None:
        self._bytes += chunk.end - chunk.start
        to_come = 0 if chunk.finished else self._file_size - chunk.end
        self._growth = 1 + SPARE_ROOM * to_come / self._bytes
        for field, (name, kind) in enumerate(self._fields.items()):
            if kind == records.LABEL:
                self._add_labels(name, field, chunk)
            elif kind < records.SPAN and (chunk.any_form >> field & 1 or name in self._arrays):
                values = (chunk.boxes if kind == records.BOX else chunk.cells[field]).view(float)
                if name not in self._arrays:
                    self._extend(name, np.full((self._rows, *values.shape[1:]), np.nan))
                added = self._extend(name, values)
                if not chunk.all_forms >> field & 1:
                    added[chunk.forms >> field & 1 == 0] = np.nan
        for number, extra in enumerate(chunk.extras):
            self._extend(number, extra)
        self._rows += len(chunk.forms)
        self._any_form |= chunk.any_form

    def _add_labels(self, name: str, field: int, chunk: Chunk) -> None:
        """Labels must be alike throughout: all absent, all integers or all strings."""
        present, quoted = 1 << field, 1 << (field + records.QUOTED_SHIFT)
        if (chunk.all_forms ^ chunk.any_form) & (present | quoted):
            raise Declined
        if self._rows == 0 and chunk.any_form & present:
            self._interners[name] = TextInterner() if chunk.any_form & quoted else IntegerInterner()
        interner, cells = self._interners.get(name), chunk.cells[field]
        form = chunk.any_form & (present | quoted)
        if isinstance(interner, TextInterner) and form == present | quoted:
            self._extend(name, interner.codes(chunk.text, cells))
        elif isinstance(interner, IntegerInterner) and form == present:
            self._extend(name, cells if name in self._serials else interner.codes(cells))
        elif interner or form:
            raise Declined

    def _extend(self, key: str | int, rows: Array) -> Array:
        if key not in self._arrays:
            self._arrays[key] = Growing()
        elif rows.shape[1:] != self._arrays[key].values.shape[1:]:
            raise Declined
        return self._arrays[key].extend(rows, self._growth)

    def finish(self) -> Scan:
        arrays = {key: array.values for key, array in self._arrays.items() if isinstance(key, str)}
        extras = [array.values for key, array in self._arrays.items() if isinstance(key, int)]
        labels = {}
        for name, interner in self._interners.items():
            if isinstance(interner, TextInterner):
                # Two spellings of one string, such as "é" and "\u00e9", become one value.
                decoded = IdColumn.of(json.loads(b"[%s]" % b",".join(interner.values())))
                labels[name] = decoded.take(arrays.pop(name))
            elif name not in self._serials:
                labels[name] = IdColumn(arrays.pop(name), list(interner.values()))
        return Scan(labels, arrays, extras, bool(self._any_form & records.OTHER_MEMBER))
