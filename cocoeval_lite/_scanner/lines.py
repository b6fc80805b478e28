"""Read lines that hold a head of one or more words, and then numbers."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Indexes, Ints, Ragged, offsets_of
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.interning import TextInterner
from cocoeval_lite._scanner.numbers import MINUS, NINE, SIGN_BIT, power_table, read_number
from cocoeval_lite._scanner.records import SPAN_SHIFT

SPACE, TAB, RETURN, NEWLINE = b" \t\r\n"
MAX_TEXT = 2**31  # What a span can reach.
INTERNED_AT_ONCE = 2**14  # The table makes room for all the rows it is given to be new.


class Scanned(NamedTuple):
    """One row for each line that is not blank."""

    text: Bytes
    heads: Ints  # Spans of the text.
    numbers: Ragged
    lines: Indexes  # From 1 in each file.
    counts: Ints  # Of rows in each file.

    def interned(self, interner: TextInterner) -> Indexes:
        codes = np.empty(len(self.heads), np.int32)
        for first in range(0, len(codes), INTERNED_AT_ONCE):
            some = slice(first, first + INTERNED_AT_ONCE)
            codes[some] = interner.codes(self.text, self.heads[some])
        return codes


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


@inline
def read_numbers(text: Bytes, end: int, powers: Ints, numbers: Ints, count: int) -> tuple[int, int]:
    """Append the numbers that follow `end` on its line. Give where they stop, and the new count."""
    at = skip_blanks(text, end)
    while at > end and byte_at(text, at) > SPACE:
        end, bits = read_number(text, at, powers)
        if end == DECLINED:
            return DECLINED, count
        # Unlike JSON, float() keeps the sign of -0.
        numbers[count] = bits | SIGN_BIT if byte_at(text, at) == MINUS else bits
        count += 1
        at = skip_blanks(text, end)
    return at, count


@kernel
def scan_lines(
    text: Bytes,
    ends: Ints,
    powers: Ints,
    heads: Ints,
    lines: Indexes,
    offsets: Ints,
    numbers: Ints,
    counts: Ints,
) -> int:
    """Read a row from each line that is not blank. Return how many there are, or DECLINED.

    Each file has a newline just before its place in `ends`, and its number of rows goes to
    `counts`. Row n gets the span of its head, its line number, and the bits of its floats in
    numbers[offsets[n]:offsets[n + 1]].
    """
    at = rows = count = 0
    for file in range(len(ends)):
        line, first_row = 1, rows
        while at < ends[file]:
            start = skip_blanks(text, at)
            at = start
            if byte_at(text, at) > SPACE:
                end = end_of_head(text, start)
                at, count = read_numbers(text, end, powers, numbers, count)
                if at == DECLINED:
                    return DECLINED
                heads[rows], lines[rows] = (start << SPAN_SHIFT) | end, line
                rows += 1
                offsets[rows] = count
            at += byte_at(text, at) == RETURN
            if byte_at(text, at) != NEWLINE:
                return DECLINED
            at += 1
            line += 1
        counts[file] = rows - first_row
    return rows


def scan(texts: list[bytes]) -> Scanned | None:
    """The rows of several files, or None if the scanner declines."""
    ends = offsets_of([len(text) + 1 for text in texts])[1:]
    if len(texts) and ends[-1] >= MAX_TEXT:
        return None
    text = np.frombuffer(b"\n".join([*texts, bytes(PADDING)]), np.uint8)
    max_rows = int(np.count_nonzero(text == NEWLINE))
    heads, lines = np.empty(max_rows, np.int64), np.empty(max_rows, np.int32)
    offsets, numbers = np.zeros(max_rows + 1, np.int64), np.empty(len(text) // 2, np.int64)
    counts = np.empty(len(texts), np.int64)
    rows = scan_lines(text, ends, power_table(), heads, lines, offsets, numbers, counts)
    if rows == DECLINED:
        return None
    values = Ragged(numbers[: offsets[rows]].view(np.float64), offsets[: rows + 1])
    return Scanned(text, heads[:rows], values, lines[:rows], counts)
