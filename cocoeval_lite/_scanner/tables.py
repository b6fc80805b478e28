"""Read the rows of a table, as Python's csv does, where no cell holds a control character."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes, Indexes, Ints, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.numbers import MINUS, SIGN_BIT, read_number
from cocoeval_lite._scanner.records import SPAN_SHIFT

SPACE, QUOTE, RETURN, NEWLINE, COMMA, OPEN_LIST, CLOSE_LIST = b' "\r\n,[]'
# What a column holds. A box is a list of four numbers in one quoted cell.
TEXT, NUMBER, BOX = range(3)
MAX_CELL = 2**16


@inline
def skip_spaces(text: Bytes, at: int) -> int:
    while byte_at(text, at) == SPACE:
        at += 1
    return at


@inline
def skip_line_ends(text: Bytes, at: int, line: int) -> tuple[int, int]:
    while byte_at(text, at) == NEWLINE or byte_at(text, at) == RETURN:
        line += byte_at(text, at) == NEWLINE or byte_at(text, at + 1) != NEWLINE
        at += 1
    return at, line


@inline
def end_of_text(text: Bytes, at: int, delimiter: int, quoted: bool) -> int:
    """Within quotes, a quote is written twice."""
    stop = QUOTE if quoted else delimiter
    while True:
        byte = byte_at(text, at)
        if (byte < SPACE) | (byte == stop) | (byte == QUOTE):
            if not (quoted and byte == QUOTE and byte_at(text, at + 1) == QUOTE):
                return at
            at += 1
        at += 1


@inline
def read_float(text: Bytes, at: int, powers: Ints) -> tuple[int, int]:
    """Unlike JSON, float() keeps the sign of -0."""
    end, bits = read_number(text, at, powers)
    return end, bits | SIGN_BIT if byte_at(text, at) == MINUS else bits


@inline
def read_box(text: Bytes, at: int, powers: Ints, cells: Ints2D, place: int, row: int) -> int:
    for side in range(4):
        if byte_at(text, at) != (COMMA if side else OPEN_LIST):
            return DECLINED
        at, cells[place + side, row] = read_float(text, skip_spaces(text, at + 1), powers)
        if at == DECLINED:
            return DECLINED
    return at + 1 if byte_at(text, at) == CLOSE_LIST else DECLINED


@kernel
def scan_table(
    text: Bytes, size: int, delimiter: int, kinds: Ints, powers: Ints, cells: Ints2D, lines: Indexes
) -> int:
    """Read a row from each line that is not empty. Return how many there are, or DECLINED.

    `cells` is [place, row], with floats' bits and texts' spans. A box takes four places, and any
    other column one. `lines` gets the line of each row, from 0, and then that of the text's end.
    """
    at, line = skip_line_ends(text, 0, 0)
    for row in range(len(lines)):
        lines[row], place = line, 0
        if at == size:
            return row
        for column in range(len(kinds)):
            if column > 0 and byte_at(text, at) != delimiter:
                return DECLINED
            start = skip_spaces(text, at + (column > 0))
            quoted = byte_at(text, start) == QUOTE
            start += quoted
            if kinds[column] == NUMBER:
                end, cells[place, row] = read_float(text, start, powers)
            elif kinds[column] == BOX:
                end = read_box(text, start, powers, cells, place, row) if quoted else DECLINED
            else:
                end = end_of_text(text, start, delimiter, quoted)
                cells[place, row] = (start << SPAN_SHIFT) | end
            if (
                end == DECLINED
                or end - start > MAX_CELL
                or (quoted and byte_at(text, end) != QUOTE)
            ):
                return DECLINED
            at = end + quoted
            place += 4 if kinds[column] == BOX else 1
        at, line = skip_line_ends(text, at, line)
        if line == lines[row] and at != size:
            return DECLINED
    return DECLINED
