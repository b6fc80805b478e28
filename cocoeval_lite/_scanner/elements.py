"""Find some elements in XML that has only bare tags and text: no attributes, comments or entities.

What is taken is well-formed, given that it is UTF-8.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Indexes, Ints, Ints2D, offsets_of
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at, bytes_alike, bytes_between, trailing_zeros
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.interning import TextInterner, word_before
from cocoeval_lite._scanner.records import SPAN_SHIFT

OPEN, CLOSE, SLASH, AMPERSAND, SPACE, TAB, RETURN, NEWLINE = b"<>/& \t\r\n"
LOWER_A, LOWER_Z, UPPER_A, UPPER_Z, ZERO, NINE, UNDERSCORE, HYPHEN, POINT = b"azAZ09_-."
MAX_NAME, MAX_DEPTH = 30, 32
# The kind of an element is the place of its path among those wanted, or one of these.
DOCUMENT, UNWANTED = -1, -2
PARENT, FIRST_WORD, SECOND_WORD = range(3)


class Elements(NamedTuple):
    """Those that are wanted, in the order of their start tags."""

    kinds: Indexes
    codes: Indexes  # Into `texts`.
    texts: list[bytes]  # What stands between a start tag and the next tag.


@inline
def end_of_name(text: Bytes, at: int) -> int:
    letters = bytes_between(text, at, LOWER_A, LOWER_Z) | bytes_between(text, at, UPPER_A, UPPER_Z)
    others = bytes_between(text, at, ZERO, NINE) | bytes_between(text, at, HYPHEN, POINT)
    length = trailing_zeros(~(letters | others | bytes_between(text, at, UNDERSCORE, UNDERSCORE)))
    return at + length if letters & 1 and length <= MAX_NAME else DECLINED


@inline
def end_of_text(text: Bytes, at: int) -> int:
    while True:
        byte = byte_at(text, at)
        is_blank = (byte == TAB) | (byte == NEWLINE) | (byte == RETURN)
        if (byte == OPEN) | (byte == CLOSE) | (byte == AMPERSAND) | ((byte < SPACE) > is_blank):
            return at
        at += 1


@inline
def kind_of(text: Bytes, start: int, end: int, parent: int, wanted: Ints2D) -> int:
    first = word_before(text, start, end)
    second = word_before(text, start + 8, end) if end - start > 8 else 0
    for kind in range(len(wanted)):
        is_alike = wanted[kind, FIRST_WORD] == first and wanted[kind, SECOND_WORD] == second
        if is_alike and wanted[kind, PARENT] == parent:
            return kind
    return UNWANTED


@kernel
def scan_elements(
    text: Bytes,
    starts: Ints,
    wanted: Ints2D,
    open_names: Ints,
    open_kinds: Ints,
    kinds: Indexes,
    spans: Ints,
) -> int:
    """Give each wanted element its kind and its text's span. Return their count, or DECLINED.

    Each document must be one wanted element, and a zero byte stands before the next of `starts`.
    The two arrays of what is open are stacks.
    """
    count = 0
    for document in range(len(starts) - 1):
        at, depth = starts[document], 0
        open_kinds[0] = DOCUMENT
        while depth > 0 or at == starts[document]:
            closes = byte_at(text, at + 1) == SLASH
            name = at + 1 + closes
            end = end_of_name(text, name)
            if byte_at(text, at) != OPEN or end == DECLINED or depth == MAX_DEPTH:
                return DECLINED
            close = end + (byte_at(text, end) == SPACE)
            is_empty = not closes and byte_at(text, close) == SLASH
            close += is_empty
            if byte_at(text, close) != CLOSE:
                return DECLINED
            at = end_of_text(text, close + 1)
            if closes:
                alike = trailing_zeros(~bytes_alike(text, name, open_names[depth]))
                if depth == 0 or alike <= end - name:  # The byte after the name counts too.
                    return DECLINED
                depth -= 1
            else:
                kind = kind_of(text, name, end, open_kinds[depth], wanted)
                if kind != UNWANTED:
                    kinds[count] = kind
                    spans[count] = 0 if is_empty else ((close + 1) << SPAN_SHIFT) | at
                    count += 1
                elif depth == 0:
                    return DECLINED
                open_names[depth + 1], open_kinds[depth + 1] = name, kind
                depth += not is_empty
        if at != starts[document + 1] - 1 or byte_at(text, at - 1) != CLOSE:
            return DECLINED
    return count


def scan(documents: Sequence[bytes], paths: Sequence[str]) -> Elements | None:
    """None if it declines. A path such as a/b comes with its parent's, and its name is short."""
    wanted = np.empty((len(paths), 3), np.int64)
    for kind, path in enumerate(paths):
        parent, _, name = path.rpartition("/")
        wanted[kind, PARENT] = paths.index(parent) if parent else DOCUMENT
        wanted[kind, FIRST_WORD:] = np.frombuffer(name.encode().ljust(15, b"\0") + b"\0", "<i8")
    starts = offsets_of([len(document) + 1 for document in documents])
    text = np.frombuffer(b"\0".join([*documents, bytes(PADDING)]), np.uint8)
    tags = int(np.count_nonzero(text == OPEN))
    kinds, spans = np.empty(tags, np.int32), np.empty(tags, np.int64)
    open_names, open_kinds = np.zeros((2, MAX_DEPTH + 1), np.int64)
    count = scan_elements(text, starts, wanted, open_names, open_kinds, kinds, spans)
    if count == DECLINED:
        return None
    interner = TextInterner()
    return Elements(kinds[:count], interner.codes(text, spans[:count]), interner.values())
