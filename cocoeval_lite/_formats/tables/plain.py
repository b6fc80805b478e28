"""The quick way through a CSV file as programs write it. Any other is left to Python's reader."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Ints
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.interning import TextInterner
from cocoeval_lite._scanner.lines import INTERNED_AT_ONCE, MAX_TEXT
from cocoeval_lite._scanner.numbers import power_table
from cocoeval_lite._scanner.tables import NEWLINE, scan_table


def plain_columns(
    body: str, delimiter: str, width: int, numeric: Collection[int]
) -> list[Floats | IdColumn] | None:
    """The columns of the lines after the header, a row for each, or None if it declines."""
    data = body.encode(errors="surrogatepass").rstrip(b"\r\n")
    if not 0 < len(data) < MAX_TEXT - 1:
        return None
    text = np.frombuffer(b"\n".join([data, bytes(PADDING)]), np.uint8)
    rows = int(np.count_nonzero(text == NEWLINE))
    if 2 * rows * width > len(text):
        return None
    cells, is_number = np.empty((width, rows), np.int64), np.isin(range(width), list(numeric))
    if scan_table(text, ord(delimiter), is_number, power_table(), cells) == DECLINED:
        return None
    return [
        column.view(np.float64) if number else _texts(text, column)
        for column, number in zip(cells, is_number, strict=True)
    ]


def _texts(text: Bytes, spans: Ints) -> IdColumn:
    interner, starts = TextInterner(), range(0, len(spans), INTERNED_AT_ONCE)
    codes = [interner.codes(text, spans[start : start + INTERNED_AT_ONCE]) for start in starts]
    values = [value.decode(errors="surrogatepass") for value in interner.values()]
    return IdColumn(np.concatenate(codes), [*values])
