"""The kernel that reads a run of COCO records into columns."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Ints, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import (
    VECTOR_BYTES,
    bits_of_float,
    byte_at,
    bytes_alike,
    bytes_between,
    seldom,
    trailing_zeros,
    word_at,
)
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.numbers import NINE, read_integer, read_number
from cocoeval_lite._scanner.syntax import (
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    FALSE,
    FIVE_BYTES,
    FOUR_BYTES,
    NEWLINE,
    NULL,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    SPACE,
    TRUE,
    plain_run,
    skip_space,
    skip_unchecked,
    skip_value,
)

# What a field holds, and what its cell is given.
LABEL = 0  # An integer as itself, or a string as a span.
NUMBER = 1  # The bits of a float. Null counts as absent.
FLAG = 2  # The same, with true as 1 and false as 0.
BOX = 3  # Nothing: four numbers go to the boxes, and [] counts as absent.
SPAN = 4  # Any value, as a span for another kernel to read.
OUTLINE = 5  # The same, but left unchecked, so every chunk's must go through `scan_outlines`.

SPAN_SHIFT = 32  # A span is its start, shifted, and its end.
SPAN_END = 2**SPAN_SHIFT - 1
QUOTED_SHIFT = 32  # A record's form has a bit for each field present, and one if it is a string.
MAX_FIELDS = QUOTED_SHIFT - 1
OTHER_MEMBER = 1 << MAX_FIELDS  # Also in the form, if it has a member that is no field.
NAME_BYTES = 16  # A name is compared as two words, of which the last byte must be padding.

# The entries of `outcome`.
ROWS, NEXT, FINISHED, ALL_FORMS, ANY_FORM, NON_ASCII = range(6)


def can_read(fields: Mapping[str, int]) -> bool:
    short = all(name.isprintable() and len(name.encode()) < NAME_BYTES for name in fields)
    return short and len(fields) <= MAX_FIELDS


def key_table(fields: Mapping[str, int]) -> Ints2D:
    """For each field, its name as two words, and its kind."""
    names = b"".join(name.encode().ljust(NAME_BYTES, b"\0") for name in fields)
    return np.column_stack([np.frombuffer(names, np.int64).reshape(-1, 2), list(fields.values())])


@inline
def find_field(text: Bytes, at: int, length: int, keys: Ints2D) -> int:
    """The row of `keys` that has this name, or -1."""
    if length < NAME_BYTES:
        head, tail = word_at(text, at), 0
        if length < 8:
            head &= (1 << (8 * length)) - 1
        else:
            tail = word_at(text, at + 8) & ((1 << (8 * length - 64)) - 1)
        for field in range(len(keys)):
            if keys[field, 0] == head and keys[field, 1] == tail:
                return field
    return -1


@inline
def read_box(text: Bytes, at: int, powers: Ints, boxes: Ints2D, row: int) -> int:
    """`at` is the first of what must be four numbers and a closing bracket."""
    for side in range(4):
        at, boxes[row, side] = read_number(text, skip_space(text, at), powers)
        if at < 0:
            return DECLINED
        at = skip_space(text, at) + 1
        if byte_at(text, at - 1) != (COMMA if side < 3 else CLOSE_LIST):
            return DECLINED
    return at


@inline
def read_key(text: Bytes, at: int, keys: Ints2D) -> tuple[int, int]:
    """Read a key and its colon. Return where the value starts, and its field or -1."""
    at = skip_space(text, at)
    if byte_at(text, at) != QUOTE:
        return DECLINED, -1
    key = at = at + 1
    while plain_run(text, at) == VECTOR_BYTES:
        at += VECTOR_BYTES
    at += plain_run(text, at)
    colon = skip_space(text, at + 1)
    # The run may have ended at an escape, which could spell one of our keys.
    if byte_at(text, at) != QUOTE or byte_at(text, colon) != COLON:
        return DECLINED, -1
    return skip_space(text, colon + 1), find_field(text, key, at - key, keys)


@inline
def read_record(
    text: Bytes,
    at: int,
    keys: Ints2D,
    powers: Ints,
    leads: Ints2D,
    cells: Ints2D,
    boxes: Ints2D,
    row: int,
) -> tuple[int, int]:
    """Read the object that opens at `at`. Return its end and its form.

    What leads up to a value, such as `, "score": `, is nearly always what it was in the record
    before. `leads` remembers it for each member, so that one comparison reads it.
    """
    form = seen = member = 0
    while True:
        earlier, length, field = leads[member, 0], leads[member, 1], leads[member, 2]
        repeated = trailing_zeros(~bytes_alike(text, at, earlier)) >= length > 0
        if repeated and byte_at(text, at + length) > SPACE:
            start = at + length
        else:
            mark = skip_space(text, at)
            if member and byte_at(text, mark) != COMMA:
                return mark + 1 if byte_at(text, mark) == CLOSE_OBJECT else DECLINED, form
            seldom()
            start, field = read_key(text, mark + 1, keys)
            if start < 0:
                return DECLINED, 0
            leads[member, 0], leads[member, 1], leads[member, 2] = at, start - at, field
        member = min(member + 1, len(leads) - 1)
        at = start
        first = byte_at(text, at)

        kind, bit = SPAN, 0
        if field >= 0:
            kind, bit = keys[field, 2], 1 << field
            if seen & bit:
                return DECLINED, 0
            seen |= bit
        else:
            form |= OTHER_MEMBER
        cell = 0
        if kind == BOX:
            if first != OPEN_LIST:
                return DECLINED, 0
            if byte_at(text, at + 1) == CLOSE_LIST:
                at, bit = at + 2, 0
            else:
                at = read_box(text, at + 1, powers, boxes, row)
        elif kind == OUTLINE and (first == OPEN_LIST) | (first == OPEN_OBJECT):
            at = skip_unchecked(text, at)
            cell = (start << SPAN_SHIFT) | at
        elif kind >= SPAN or (kind == LABEL and first == QUOTE):
            at = skip_value(text, at)
            cell = (start << SPAN_SHIFT) | at
            if kind == LABEL:
                bit |= bit << QUOTED_SHIFT
        elif kind == LABEL:
            at, cell = read_integer(text, at, powers)
        elif first <= NINE:
            at, cell = read_number(text, at, powers)
        elif word_at(text, at) & FOUR_BYTES == NULL:
            at, bit = at + 4, 0
        elif kind == NUMBER:
            return DECLINED, 0
        elif word_at(text, at) & FOUR_BYTES == TRUE:
            at, cell = at + 4, bits_of_float(1.0)
        else:
            at = at + 5 if word_at(text, at) & FIVE_BYTES == FALSE else DECLINED
        if at < 0:
            return DECLINED, 0
        if field >= 0:
            cells[field, row] = cell
            form |= bit


@kernel
def scan_records(
    text: Bytes,
    at: int,
    stop: int,
    end_of_lines: int,
    keys: Ints2D,
    powers: Ints,
    leads: Ints2D,
    cells: Ints2D,
    boxes: Ints2D,
    forms: Ints,
    outcome: Ints,
) -> None:
    """Read the records that start from `at` up to `stop`, and halt before any that it cannot.

    Records are items of a list, or lines when `end_of_lines` is not negative: it is then where
    the file ends. A record counts only once whatever follows it has been seen.

    Record n gets cells[:, n], boxes[n] and forms[n]. `outcome` says how far the scan came, which
    bits every form and any form has, and whether the text needs checking as UTF-8.
    """
    start = at
    rows = finished = any_form = 0
    all_forms = -1
    while at < stop and rows < len(forms) and not finished and byte_at(text, at) == OPEN_OBJECT:
        end, form = read_record(text, at, keys, powers, leads, cells, boxes, rows)
        if end < 0 or not form & 1:  # Without the first field, it may be a part of a record.
            break
        after = skip_space(text, end)
        if end_of_lines >= 0:
            finished = after == end_of_lines
            while end < after and byte_at(text, end) != NEWLINE:
                end += 1
            separated = end < after
        else:
            finished = byte_at(text, after) == CLOSE_LIST
            separated = byte_at(text, after) == COMMA
            if separated | finished:
                after = after + 1 if finished else skip_space(text, after + 1)
        if not finished and not (separated and byte_at(text, after) == OPEN_OBJECT):
            break
        forms[rows] = form
        all_forms &= form
        any_form |= form
        rows += 1
        at = after

    non_ascii = 0
    for position in range(start, at, VECTOR_BYTES):
        non_ascii |= bytes_between(text, position, 128, 255)
    outcome[ROWS], outcome[NEXT], outcome[FINISHED] = rows, at, finished
    outcome[ALL_FORMS], outcome[ANY_FORM], outcome[NON_ASCII] = all_forms, any_form, non_ascii
