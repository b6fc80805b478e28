"""The quick way through a CSV file as programs write it. Any other is left to Python's reader."""

from __future__ import annotations

from collections.abc import Collection
from itertools import pairwise

import numpy as np

from cocoeval_lite._base.arrays import Floats, offsets_of
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.interning import TextInterner
from cocoeval_lite._scanner.lines import INTERNED_AT_ONCE, MAX_TEXT
from cocoeval_lite._scanner.numbers import power_table
from cocoeval_lite._scanner.tables import NEWLINE, scan_table

CHUNK = 2**20  # Bytes.


def first_line(data: bytes) -> str:
    """Empty unless it is plain ASCII, with or without a byte order mark."""
    line = data[: data.find(b"\n") + 1].removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n")
    return line.decode() if line.isascii() and b"\r" not in line and b"\0" not in line else ""


def plain_columns(
    data: bytes, delimiter: str, width: int, numeric: Collection[int], threads: int
) -> list[Floats | IdColumn] | None:
    """The columns of the lines after the first, a row for each, or None if it declines."""
    starts = [data.find(b"\n") + 1]
    if not 0 < starts[0] < len(data) < MAX_TEXT - 1:
        return None
    size = len(data) + (not data.endswith(b"\n"))
    text = np.zeros(size + PADDING, np.uint8)
    text[: len(data)], text[size - 1] = np.frombuffer(data, np.uint8), NEWLINE
    while starts[-1] < size:
        starts.append(data.find(b"\n", starts[-1] + CHUNK) + 1 or size)
    counts = [int(np.count_nonzero(text[start:end] == NEWLINE)) for start, end in pairwise(starts)]
    rows = offsets_of(counts).tolist()
    if 2 * rows[-1] * width > size:
        return None
    cells, is_number = np.empty((width, rows[-1]), np.int64), np.isin(range(width), list(numeric))

    def scan(chunk: int) -> int:
        place = starts[chunk], rows[chunk], rows[chunk + 1]
        return scan_table(text, *place, ord(delimiter), is_number, power_table(), cells)

    def column(at: int) -> Floats | IdColumn:
        if is_number[at]:
            numbers: Floats = cells[at].view(np.float64)
            return numbers
        interner, firsts = TextInterner(), range(0, rows[-1], INTERNED_AT_ONCE)
        codes = [interner.codes(text, cells[at, row : row + INTERNED_AT_ONCE]) for row in firsts]
        values: list[Id] = [value.decode().strip("\ufeff") for value in interner.values()]
        return IdColumn(np.concatenate(codes), values)

    workers = min(threads, len(counts))
    if DECLINED in run_all(scan, range(len(counts)), workers):
        return None
    try:
        return run_all(column, range(width), workers)
    except UnicodeDecodeError:
        return None
