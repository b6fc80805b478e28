"""Scan a whole COCO document: a list of records, JSON Lines, or a dataset's annotations."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._scanner import records
from cocoeval_lite._scanner.chunks import CHUNK_BYTES, Chunk, ChunkScanner, Declined, Window
from cocoeval_lite._scanner.interning import IntegerInterner, TextInterner

_SPACE = rb"[ \t\r\n]*"
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?%s(\[%s)?\{" % (_SPACE, _SPACE))
_ANNOTATIONS = re.compile(rb'"annotations"%s:%s(\[)%s\{' % (_SPACE, _SPACE, _SPACE))
HEAD_BYTES = 2**16


class Scan(NamedTuple):
    """Fields that no record has are left out. Where only some lack a number, it is NaN."""

    labels: dict[str, IdColumn]
    numbers: dict[str, Array]
    extras: list[Any]  # What `read_extra` gave for each chunk.
    rest: dict[str, Any] | None  # A dataset's other members.


def scan_document(
    file: IO[bytes],
    fields: Mapping[str, int],
    *,
    task: str = "Reading",
    lines: bool = False,
    read_extra: Callable[[Chunk], Any] | None = None,
    threads: int = 1,
    chunk_bytes: int = CHUNK_BYTES,
) -> Scan:
    """Read `fields`, the first of which every record must have, or raise Declined."""
    window = Window(file)
    opening = _OPENING.match(window.bytes(0, HEAD_BYTES))
    if opening is None or (lines and opening[1]):
        raise Declined
    is_dataset = not lines and not opening[1]
    bracket, start = _find_annotations(window) if is_dataset else (0, opening.end() - 1)

    scanner = ChunkScanner(
        window, fields, lines=lines, read_extra=read_extra, chunk_bytes=chunk_bytes
    )
    columns = _Columns(fields, window.size)
    end = start
    with contextlib.closing(scanner.chunks(start, threads)) as chunks:
        for chunk in chunks:
            columns.add(chunk)
            end = chunk.end
            progress.listener.working(task, end, window.size)
    tail = window.bytes(end, window.size)
    if is_dataset:
        return columns.finish(_other_members(window.bytes(0, bracket), tail))
    if tail.strip(b" \t\r\n"):
        raise Declined
    return columns.finish(None)


def _find_annotations(window: Window) -> tuple[int, int]:
    """Where the list seems to open, and its first record. `_other_members` proves it."""
    step = 16 * HEAD_BYTES
    for offset in range(0, window.size, step):
        if found := _ANNOTATIONS.search(window.read(offset, step + 4096).data):
            return offset + found.start(1), offset + found.end() - 1
    raise Declined


def _other_members(head: bytes, tail: bytes) -> dict[str, Any]:
    """Parse the document with a mark in place of the list, and see that it lands where due."""
    mark = os.urandom(16).hex()
    try:
        document: dict[str, Any] = json.loads(b'%s"%s"%s' % (head, mark.encode(), tail))
    except (ValueError, RecursionError):
        raise Declined from None
    if document.pop("annotations", None) != mark:
        raise Declined
    return document


class _Columns:
    """Gather chunks into whole columns, sized from the rate of records so far."""

    def __init__(self, fields: Mapping[str, int], file_size: int) -> None:
        self._fields = fields
        self._file_size = file_size
        self._arrays: dict[str, Array] = {}
        self._interners: dict[str, IntegerInterner | TextInterner] = {}
        self._extras: list[Any] = []
        self._rows = self._capacity = self._bytes = 0

    def add(self, chunk: Chunk) -> None:
        rows = slice(self._rows, self._rows + len(chunk.forms))
        self._bytes += chunk.end - chunk.start
        if rows.stop > self._capacity:
            to_come = 0 if chunk.finished else self._file_size - chunk.end
            self._grow(rows.stop + int(1.25 * rows.stop * to_come / self._bytes))
        for field, (name, kind) in enumerate(self._fields.items()):
            if kind == records.LABEL:
                self._add_labels(name, field, chunk, rows)
            elif kind != records.SPAN and (chunk.any_form >> field & 1 or name in self._arrays):
                values = (chunk.boxes if kind == records.BOX else chunk.cells[field]).view(float)
                if name not in self._arrays:
                    self._arrays[name] = np.empty((self._capacity, *values.shape[1:]))
                    self._arrays[name][: rows.start] = np.nan
                self._arrays[name][rows] = values
                if not chunk.all_forms >> field & 1:
                    self._arrays[name][rows][chunk.forms >> field & 1 == 0] = np.nan
        self._extras.append(chunk.extra)
        self._rows = rows.stop

    def _add_labels(self, name: str, field: int, chunk: Chunk, rows: slice) -> None:
        """Labels must be alike throughout: all absent, all integers or all strings."""
        present, quoted = 1 << field, 1 << (field + records.QUOTED_SHIFT)
        if (chunk.all_forms ^ chunk.any_form) & (present | quoted):
            raise Declined
        if rows.start == 0 and chunk.any_form & present:
            self._interners[name] = TextInterner() if chunk.any_form & quoted else IntegerInterner()
            self._arrays[name] = np.empty(self._capacity, np.int32)
        interner, cells = self._interners.get(name), chunk.cells[field]
        form = chunk.any_form & (present | quoted)
        if isinstance(interner, TextInterner) and form == present | quoted:
            self._arrays[name][rows] = interner.codes(chunk.text, cells)
        elif isinstance(interner, IntegerInterner) and form == present:
            self._arrays[name][rows] = interner.codes(cells)
        elif interner or form:
            raise Declined

    def _grow(self, capacity: int) -> None:
        self._capacity = capacity
        for name, old in self._arrays.items():
            self._arrays[name] = np.empty((capacity, *old.shape[1:]), old.dtype)
            self._arrays[name][: self._rows] = old[: self._rows]

    def finish(self, rest: dict[str, Any] | None) -> Scan:
        arrays = {name: array[: self._rows] for name, array in self._arrays.items()}
        labels = {}
        for name, interner in self._interners.items():
            if isinstance(interner, TextInterner):
                # Two spellings of one string, such as "é" and "\u00e9", become one value.
                decoded = IdColumn.of(json.loads(b"[%s]" % b",".join(interner.values())))
                labels[name] = decoded.take(arrays.pop(name))
            else:
                labels[name] = IdColumn(arrays.pop(name), list(interner.values()))
        return Scan(labels, arrays, self._extras, rest)
