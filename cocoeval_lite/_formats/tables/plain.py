"""The quick way through a CSV file as programs write it. Any other is left to Python's reader."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import IO, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Growing, Indexes, Ints, Ints2D, offsets_of
from cocoeval_lite._base.threads import in_order
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.chunks import Declined, Window
from cocoeval_lite._scanner.interning import TextInterner
from cocoeval_lite._scanner.numbers import power_table
from cocoeval_lite._scanner.tables import BOX, NEWLINE, NUMBER, TEXT, scan_table

CHUNK, MAX_LINE = 2**20, 2**20  # Bytes.
MAX_LINES = 2**30


class Table(NamedTuple):
    columns: dict[int, Floats | IdColumn]
    lines: Indexes  # Of each row, from 1.


class _Chunk(NamedTuple):
    end: int  # In the file.
    text: Bytes
    cells: Ints2D
    lines: Indexes


def first_line(file: IO[bytes]) -> str:
    """Empty unless it is plain ASCII, with or without a byte order mark."""
    line = _first_line(file).removeprefix(b"\xef\xbb\xbf")
    return line.decode() if line.isascii() and b"\r" not in line and b"\0" not in line else ""


def _first_line(file: IO[bytes]) -> bytes:
    file.seek(0)
    line = file.readline(MAX_LINE)
    return line.rstrip(b"\r\n") if line.endswith(b"\n") else b""


def plain_table(
    file: IO[bytes], delimiter: str, width: int, wanted: Mapping[int, int], threads: int
) -> Table | None:
    """The lines after the first, or None if it declines. `wanted` has the kinds of some columns."""
    kinds = np.array([wanted.get(at, TEXT) for at in range(width)], np.int64)
    with contextlib.suppress(Declined, UnicodeDecodeError):
        window = Window(file)

        def scan(part: range) -> _Chunk:
            return _scanned(window, part, delimiter, kinds)

        with contextlib.closing(in_order(scan, _parts(file, window.size), threads)) as chunks:
            return _gathered(chunks, window.size, kinds, list(wanted))
    return None


def _parts(file: IO[bytes], size: int) -> Sequence[range]:
    """Whole lines. The first part begins with the end of the header's."""
    if not (starts := [len(_first_line(file))])[0]:
        raise Declined
    while starts[-1] < size:
        start = file.seek(min(starts[-1] + CHUNK, size))
        starts.append(start + len(line := file.readline(MAX_LINE)))
        if starts[-1] < size and not line.endswith(b"\n"):
            raise Declined
    return [range(*ends) for ends in pairwise(starts)]


def _scanned(window: Window, part: range, delimiter: str, kinds: Ints) -> _Chunk:
    text = window.read(part.start, len(part))
    if text.max() > 127 and "\ufeff" in str(text[:-PADDING].data, "utf-8"):
        raise Declined
    most = min(int(np.count_nonzero(text == NEWLINE)), len(part) // len(kinds)) + 2
    cells, lines = np.empty((_places(kinds)[-1], most), np.int64), np.empty(most, np.int32)
    rows = scan_table(text, len(part), ord(delimiter), kinds, power_table(), cells, lines)
    if rows == DECLINED:
        raise Declined
    return _Chunk(part.stop, text, cells[:, :rows], lines[: rows + 1])


def _places(kinds: Ints) -> Ints:
    return offsets_of(np.where(kinds == BOX, 4, 1))


def _gathered(chunks: Iterable[_Chunk], size: int, kinds: Ints, wanted: Sequence[int]) -> Table:
    interners = {at: TextInterner() for at in wanted if kinds[at] == TEXT}
    arrays: dict[int, Growing] = defaultdict(Growing)
    lines, line, places = Growing(), 1, _places(kinds)
    for chunk in chunks:
        growth = Growing.expected(chunk.end, size)
        for at in wanted:
            cells = chunk.cells[places[at] : places[at + 1]]
            if at in interners:
                arrays[at].extend(interners[at].codes(chunk.text, cells[0]), growth)
            else:
                arrays[at].extend(
                    (cells[0] if kinds[at] == NUMBER else cells.T).view(float), growth
                )
        lines.extend(chunk.lines[:-1] + line, growth)
        if (line := line + int(chunk.lines[-1])) > MAX_LINES:
            raise Declined
    if not len(lines.values):
        raise Declined
    columns: dict[int, Floats | IdColumn] = {at: arrays[at].values for at in wanted}
    for at, interner in interners.items():
        texts = (value.decode().replace('""', '"') for value in interner.values())
        columns[at] = IdColumn(arrays[at].values, list(texts))
    return Table(columns, lines.values)
