"""Read lines that hold a head of one or more words, and then numbers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._arrays import Bytes, Indexes, Ints, Ragged
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.interning import TextInterner
from cocoeval_lite._scanner.numbers import MINUS, NINE, SIGN_BIT, power_table, read_number
from cocoeval_lite._scanner.records import SPAN_SHIFT

SPACE, TAB, RETURN, NEWLINE = b" \t\r\n"
LONGEST_TEXT = 2**31  # What a span can reach.


class Scanned(NamedTuple):
    """One row for each line that is not blank."""

    codes: Indexes
    heads: list[bytes]
    numbers: Ragged
    starts: Ints  # Where in the text each row begins.
    lines: Ints  # How many lines come before it.


@inline
def skip_blanks(text: Bytes, at: int) -> int:
    while byte_at(text, at) == SPACE or byte_at(text, at) == TAB:
        at += 1
    return at


@inline
def end_of_head(text: Bytes, at: int) -> int:
    """A head goes on through every word that starts with neither a digit nor a sign."""
    while True:
        while byte_at(text, at) > SPACE:
            at += 1
        if byte_at(text, at) != SPACE or byte_at(text, at + 1) <= NINE:
            return at
        at += 1


@kernel
def scan_lines(
    text: Bytes, powers: Ints, heads: Ints, lines: Ints, offsets: Ints, numbers: Ints
) -> int:
    """Return how many rows there are. Every line must end with a newline."""
    at = line = rows = count = 0
    while at < len(text) - PADDING:
        start = skip_blanks(text, at)
        at = start
        if byte_at(text, at) > SPACE:
            end = end_of_head(text, start)
            heads[rows], lines[rows] = (start << SPAN_SHIFT) | end, line
            at = skip_blanks(text, end)
            while at > end and byte_at(text, at) > SPACE:
                end, bits = read_number(text, at, powers)
                if end == DECLINED:
                    return DECLINED
                # Unlike JSON, float() keeps the sign of -0.
                numbers[count] = bits | SIGN_BIT if byte_at(text, at) == MINUS else bits
                count += 1
                at = skip_blanks(text, end)
            rows += 1
            offsets[rows] = count
        at += byte_at(text, at) == RETURN
        if byte_at(text, at) != NEWLINE:
            return DECLINED
        at += 1
        line += 1
    return rows


def scan(texts: list[bytes]) -> Scanned | None:
    """The rows of several texts joined by newlines, or None if the scanner declines."""
    joined = b"\n".join([*texts, bytes(PADDING)])
    if len(joined) >= LONGEST_TEXT:
        return None
    text = np.frombuffer(joined, np.uint8)
    most_rows = int(np.count_nonzero(text == NEWLINE))
    heads, lines = np.empty(most_rows, np.int64), np.empty(most_rows, np.int64)
    offsets, numbers = np.zeros(most_rows + 1, np.int64), np.empty(len(text) // 2, np.int64)
    rows = scan_lines(text, power_table(), heads, lines, offsets, numbers)
    if rows == DECLINED:
        return None
    interner = TextInterner()
    codes = interner.codes(text, heads[:rows])
    values = Ragged(numbers[: offsets[rows]].view(np.float64), offsets[: rows + 1])
    return Scanned(codes, interner.values(), values, heads[:rows] >> SPAN_SHIFT, lines[:rows])
