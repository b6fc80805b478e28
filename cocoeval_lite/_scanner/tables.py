"""Read the rows of a table that has no quotes, no spaces around its cells and no empty ones."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes, Flags, Ints, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.numbers import MINUS, SIGN_BIT, read_number
from cocoeval_lite._scanner.records import SPAN_SHIFT

SPACE, QUOTE, RETURN, NEWLINE = b' "\r\n'
MAX_CELL = 2**12


@inline
def end_of_text(text: Bytes, start: int, delimiter: int) -> int:
    end = start
    while byte_at(text, end) >= SPACE and byte_at(text, end) != delimiter:
        end += 1
    if end == start or end - start > MAX_CELL or byte_at(text, start) == QUOTE:
        return DECLINED
    return DECLINED if byte_at(text, start) == SPACE or byte_at(text, end - 1) == SPACE else end


@kernel
def scan_table(
    text: Bytes,
    start: int,
    first_row: int,
    stop_row: int,
    delimiter: int,
    is_number: Flags,
    powers: Ints,
    cells: Ints2D,
) -> int:
    """Fill in some rows of `cells`, which is [column, row], with floats' bits and texts' spans.

    Every row ends with a newline. Return where the last one does, or DECLINED.
    """
    columns, at = len(cells), start
    for row in range(first_row, stop_row):
        for column in range(columns):
            if is_number[column]:
                end, bits = read_number(text, at, powers)
                # Unlike JSON, float() keeps the sign of -0.
                cells[column, row] = bits | SIGN_BIT if byte_at(text, at) == MINUS else bits
            else:
                end = end_of_text(text, at, delimiter)
                cells[column, row] = (at << SPAN_SHIFT) | end
            if end == DECLINED:
                return DECLINED
            if column == columns - 1:
                end += byte_at(text, end) == RETURN
            if byte_at(text, end) != (NEWLINE if column == columns - 1 else delimiter):
                return DECLINED
            at = end + 1
    return at
