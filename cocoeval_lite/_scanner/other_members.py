"""Cut a data set down to the members of its annotations that no reader has taken.

They are a small part of a file, so `json` then parses them in a small part of the time.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at
from cocoeval_lite._scanner import DECLINED, PADDING
from cocoeval_lite._scanner.records import SPAN, can_read, key_table, read_key
from cocoeval_lite._scanner.syntax import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COMMA,
    OPEN_LIST,
    OPEN_OBJECT,
    skip_space,
    skip_value,
)


def other_members(data: bytes, taken: Collection[str]) -> bytes | None:
    """The list of annotations in a valid document, or None. A long name that is `taken` stays."""
    keys = key_table({name: SPAN for name in taken if can_read({name: SPAN})})
    text, kept = np.frombuffer(data + bytes(PADDING), np.uint8), np.empty(len(data) + 2, np.uint8)
    size = cut_document(text, len(data), key_table({"annotations": SPAN}), keys, kept)
    return None if size == DECLINED else kept[:size].tobytes()


@inline
def copy_records(text: Bytes, at: int, taken: Ints2D, kept: Bytes) -> tuple[int, int]:
    """Copy the list that opens at `at`. Return its end, and the size of the copy."""
    size = 0
    while byte_at(text, at) == (COMMA if size else OPEN_LIST):
        kept[size], kept[size + 1] = byte_at(text, at), OPEN_OBJECT
        first = size = size + 2
        at = skip_space(text, at + 1)
        mark = OPEN_OBJECT
        while byte_at(text, at) == mark:
            value, field = read_key(text, at + 1, taken)
            end = DECLINED if value < 0 else skip_value(text, value)
            if end < 0:
                return DECLINED, 0
            if field < 0:  # All but the first take their comma along.
                for position in range(at + (size == first), end):
                    kept[size] = byte_at(text, position)
                    size += 1
            at, mark = skip_space(text, end), COMMA
        if byte_at(text, at) != CLOSE_OBJECT:
            return DECLINED, 0
        kept[size] = CLOSE_OBJECT
        at, size = skip_space(text, at + 1), size + 1
    kept[size] = CLOSE_LIST
    return at + 1 if byte_at(text, at) == CLOSE_LIST else DECLINED, size + 1


@kernel
def cut_document(text: Bytes, length: int, wanted: Ints2D, taken: Ints2D, kept: Bytes) -> int:
    """Copy the `wanted` list to `kept`, without its records' `taken` members. Return its size."""
    at, mark, size = skip_space(text, 0), OPEN_OBJECT, DECLINED
    while byte_at(text, at) == mark:
        at, field = read_key(text, at + 1, wanted)
        if field >= 0:
            at, size = copy_records(text, at, taken, kept)
        elif at >= 0:
            at = skip_value(text, at)
        if at < 0:
            return DECLINED
        at, mark = skip_space(text, at), COMMA
    is_whole = byte_at(text, at) == CLOSE_OBJECT and skip_space(text, at + 1) == length
    return size if is_whole else DECLINED
