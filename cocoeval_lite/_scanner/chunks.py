"""Scan a file's records in chunks across threads, without holding the file in memory.

A thread can only guess where its chunk's first record starts, since the chunk may begin inside a
string or a nested value. Its work is used if the chunk before ended exactly there. Any gap is
scanned again from a known record, so a wrong guess costs time and nothing else.
"""

from __future__ import annotations

import contextlib
import io
import os
import re
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Ints, Ints2D
from cocoeval_lite._base.threads import even_shares, in_order, run_all
from cocoeval_lite._scanner import PADDING, records
from cocoeval_lite._scanner.numbers import power_table

CHUNK_BYTES = 2**21
MAX_RECORD = 2**28
BYTES_PER_ROW = 48  # Few records are shorter. A chunk with more of them is finished as a gap.
GUESSES = 64
LEAD_BYTES = 256  # Those before a chunk, which show a record's start.
REMEMBERED_MEMBERS = 32

_BETWEEN_ITEMS = re.compile(rb"\}\s*,\s*\{")
_BETWEEN_LINES = re.compile(rb"\n\s*\{")


class Declined(Exception):
    """The scanner leaves this file to the library parser."""


class Window:
    """Read any part of one open file, or of its bytes, from any thread."""

    def __init__(self, file: IO[bytes] | Bytes) -> None:
        self._file: Any = file
        self._lock = threading.Lock()
        self._at_any_place = hasattr(os, "preadv") and isinstance(file, io.BufferedReader)
        self.size = len(file) if isinstance(file, np.ndarray) else file.seek(0, io.SEEK_END)

    def read(self, start: int, length: int, room: Bytes | None = None) -> Bytes:
        """The bytes that the file has there, and then the padding."""
        length = max(0, min(length, self.size - start))
        text = np.empty(length + PADDING, np.uint8) if room is None else room[: length + PADDING]
        if self._read_into(text.data[:length], start) != length:
            raise Declined
        text[length:] = 0
        return text

    def whole(self, threads: int) -> Bytes:
        text = np.empty(self.size, np.uint8)
        parts = even_shares(self.size, threads, CHUNK_BYTES)
        counts = run_all(lambda part: self._read_into(text.data[part], part.start), parts, threads)
        if sum(counts) != self.size:
            raise Declined
        return text

    def _read_into(self, buffer: memoryview, start: int) -> int:
        if isinstance(self._file, np.ndarray):
            np.asarray(buffer)[:] = self._file[start : start + len(buffer)]
            return len(buffer)
        # Reading in turns would be a tenth of the work that no number of threads could share.
        if self._at_any_place and len(buffer) <= MAX_RECORD:
            return os.preadv(self._file.fileno(), [buffer], start)
        with self._lock:
            self._file.seek(start)
            return int(self._file.readinto(buffer))

    def bytes(self, start: int, length: int) -> bytes:
        return self.read(start, length)[:-PADDING].tobytes()


class _Room(NamedTuple):
    """Arrays that serve one chunk after another, since fresh memory is slow to touch."""

    text: Bytes
    cells: Ints2D
    boxes: Ints2D
    forms: Ints
    spare: dict[int, Any]


class Chunk(NamedTuple):
    """Its arrays hold only until the next chunk is asked for."""

    start: int  # In the file, as is `end`.
    end: int
    finished: bool  # Whether the last record of all is in this chunk.
    text: Bytes
    cells: Ints2D
    boxes: Ints2D
    forms: Ints
    all_forms: int
    any_form: int
    spare: dict[int, Any]  # By field, where `read_extra` may keep its arrays for a later chunk.
    extras: Sequence[Array] = ()


ReadExtra: TypeAlias = Callable[[Chunk], Sequence[Array]]


class ChunkScanner:
    """`read_extra` is run on each chunk in its own thread, and may raise Declined."""

    def __init__(
        self,
        window: Window,
        fields: Mapping[str, int],
        *,
        lines: bool = False,
        read_extra: ReadExtra | None = None,
        chunk_bytes: int = CHUNK_BYTES,
    ) -> None:
        if not records.can_read(fields):
            raise Declined
        self.window, self.fields = window, fields
        self._keys = records.key_table(fields)
        self._lines = lines
        self._read_extra = read_extra
        self._chunk_bytes = chunk_bytes
        self._overrun = chunk_bytes // 32 + 1

    def chunks(self, start: int, threads: int) -> Generator[Chunk]:
        """Yield consecutive chunks from the record at `start` to the last one."""
        at = start
        offsets = range(start, self.window.size, self._chunk_bytes)
        free: list[_Room] = []

        def work(offset: int) -> tuple[Chunk | None, _Room]:
            try:
                room = free.pop()
            except IndexError:
                room = self._room(LEAD_BYTES + self._chunk_bytes + self._overrun)
            return self._guess(offset, offset == start, room), room

        guesses = in_order(work, offsets, threads)
        with contextlib.closing(guesses):
            for offset, (guess, room) in zip(offsets, guesses, strict=True):
                stop = min(offset + self._chunk_bytes, self.window.size)
                while at < stop:
                    if guess is not None and guess.start == at:
                        chunk = guess
                    else:
                        ahead = guess.start if guess is not None and guess.start > at else stop
                        chunk = self._fill_gap(at, ahead)
                    yield chunk
                    if chunk.finished:
                        return
                    at = chunk.end
                free.append(room)
        raise Declined

    def _room(self, length: int) -> _Room:
        length = min(length, self.window.size)
        rows = length // BYTES_PER_ROW + 1
        cells, boxes = np.empty((len(self._keys), rows), np.int64), np.empty((rows, 4), np.int64)
        text = np.empty(length + PADDING, np.uint8)
        return _Room(text, cells, boxes, np.empty(rows, np.int64), {})

    def _guess(self, offset: int, is_record: bool, room: _Room) -> Chunk | None:
        lead = 0 if is_record else min(offset, LEAD_BYTES)
        text = self.window.read(offset - lead, lead + self._chunk_bytes + self._overrun, room.text)
        stop = lead + self._chunk_bytes
        between = _BETWEEN_LINES if self._lines else _BETWEEN_ITEMS
        found = (match.end() - 1 for match in between.finditer(text.data, 0, stop))
        starts = [0] if is_record else (start for start in found if start >= lead)
        with contextlib.suppress(Declined):
            for _, start in zip(range(GUESSES), starts, strict=False):
                if chunk := self._scan(text, offset - lead, start, stop, room):
                    return chunk
        return None

    def _fill_gap(self, start: int, stop: int) -> Chunk:
        length, room = stop - start + self._overrun, self._room(stop - start)
        while True:
            if chunk := self._scan(self.window.read(start, length), start, 0, stop - start, room):
                return chunk
            if start + length >= self.window.size or length > MAX_RECORD:
                raise Declined
            length *= 4

    def _scan(self, text: Bytes, origin: int, start: int, stop: int, room: _Room) -> Chunk | None:
        """Scan `text`, which is the file from `origin` on. None if no record could be read."""
        _, cells, boxes, forms, spare = room
        outcome = np.empty(6, np.int64)
        end_of_lines = self.window.size - origin if self._lines else -1
        records.scan_records(
            text,
            start,
            stop,
            end_of_lines,
            keys=self._keys,
            powers=power_table(),
            leads=np.zeros((REMEMBERED_MEMBERS, 3), np.int64),
            cells=cells,
            boxes=boxes,
            forms=forms,
            outcome=outcome,
        )
        rows, end, finished, all_forms, any_form, non_ascii = outcome.tolist()
        if rows == 0:
            return None
        if non_ascii:
            try:
                str(text.data[start:end], "utf-8")
            except UnicodeDecodeError:
                raise Declined from None
        columns = cells[:, :rows], boxes[:rows], forms[:rows]
        chunk = Chunk(
            origin + start, origin + end, finished > 0, text, *columns, all_forms, any_form, spare
        )
        return chunk._replace(extras=self._read_extra(chunk)) if self._read_extra else chunk
