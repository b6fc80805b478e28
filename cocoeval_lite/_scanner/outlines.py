"""The second pass over a chunk, which reads polygons, keypoints and run lengths."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Ints, Ints2D, Ragged
from cocoeval_lite._geometry.outlines import ABSENT, COMPRESSED, FLAT, NESTED, RUNS, Outlines
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import VECTOR_BYTES, bits_of_float, byte_at, copy_vector, word_at
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.chunks import Chunk, Declined
from cocoeval_lite._scanner.numbers import (
    ZERO,
    digit_run,
    eight_digits,
    power_table,
    read_integer,
    read_number,
)
from cocoeval_lite._scanner.records import SPAN_END, SPAN_SHIFT
from cocoeval_lite._scanner.syntax import (
    BACKSLASH,
    CLOSE_LIST,
    CLOSE_OBJECT,
    COLON,
    COMMA,
    FOUR_BYTES,
    NULL,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    plain_run,
    skip_space,
    skip_unchecked,
)

SIZE_KEY, COUNTS_KEY = (int.from_bytes(key, "little") for key in (b'"size"', b'"counts"'))
SIX_BYTES = 2**48 - 1


def scan_outlines(chunk: Chunk, field: int) -> Outlines:
    """The values of a SPAN or OUTLINE field, which last as the chunk does, or raise Declined."""
    count, length = len(chunk.forms), len(chunk.text)
    if not chunk.any_form >> field & 1:
        return Outlines.absent(count)
    spans = chunk.cells[field] * (chunk.forms >> field & 1)
    if field not in chunk.spare or len(chunk.spare[field][0]) < length:
        # A number takes two bytes at least, and a part three. Unwritten pages cost nothing.
        lists = (np.empty(length // least, np.int64) for least in (2, 3))
        chunk.spare[field] = np.empty(length, np.uint8), *lists
    rle, numbers, part_offsets = chunk.spare[field]
    first_part, rle_offsets = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    kinds, sizes = np.empty(count, np.uint8), np.zeros((count, 2), np.int64)
    columns = kinds, numbers, part_offsets, first_part, rle, rle_offsets, sizes
    if read_outlines(chunk.text, spans, power_table(), *columns) == DECLINED:
        raise Declined
    part_offsets = part_offsets[: first_part[-1] + 1]
    parts = Ragged(numbers[: part_offsets[-1]].view(np.float64), part_offsets)
    return Outlines(kinds, parts, first_part, Ragged(rle[: rle_offsets[-1]], rle_offsets), sizes)


@inline
def next_item(text: Bytes, at: int, closer: int) -> tuple[int, bool]:
    """From a value's end, go to the next or past the closing bracket, and say if it closed."""
    at = skip_space(text, at)
    if byte_at(text, at) == COMMA:
        return skip_space(text, at + 1), False
    return at + 1 if byte_at(text, at) == closer else DECLINED, True


@inline
def copy_string(text: Bytes, at: int, rle: Bytes, used: int) -> tuple[int, int]:
    """`at` is the opening quote. Run lengths need no escape but that of the backslash."""
    at += 1
    while True:
        copy_vector(text, at, rle, used)
        run = plain_run(text, at)
        at += run
        used += run
        if run < VECTOR_BYTES:
            if byte_at(text, at) == QUOTE:
                return at + 1, used
            if (byte_at(text, at) != BACKSLASH) | (byte_at(text, at + 1) != BACKSLASH):
                return DECLINED, used
            at += 2
            used += 1


@inline
def read_size(text: Bytes, at: int, powers: Ints, size: Ints) -> int:
    if byte_at(text, at) != OPEN_LIST:
        return DECLINED
    for side in range(2):
        at, size[side] = read_integer(text, skip_space(text, at + 1), powers)
        if at < 0:
            return DECLINED
        at = skip_space(text, at)
        if byte_at(text, at) != (CLOSE_LIST if side else COMMA):
            return DECLINED
    return at + 1


@inline
def read_mask(
    text: Bytes, at: int, powers: Ints, size: Ints, rle: Bytes, used: int
) -> tuple[int, int, int]:
    """Read an object of size and counts. Return its end, where its counts start, and `used`.

    Counts in a list are left for the caller to read and check.
    """
    counts, sized, closed = DECLINED, False, False
    at = skip_space(text, at + 1)
    while not closed:
        key = word_at(text, at)
        is_size = key & SIX_BYTES == SIZE_KEY
        if not is_size and (key != COUNTS_KEY or counts != DECLINED):
            return DECLINED, counts, used
        colon = skip_space(text, at + (6 if is_size else 8))
        if byte_at(text, colon) != COLON:
            return DECLINED, counts, used
        at = skip_space(text, colon + 1)
        if is_size:
            at, sized = read_size(text, at, powers, size), True
        elif byte_at(text, at) == QUOTE:
            counts = at
            at, used = copy_string(text, at, rle, used)
        else:
            counts = at
            at = skip_unchecked(text, at) if byte_at(text, at) == OPEN_LIST else DECLINED
        if at < 0:
            return DECLINED, counts, used
        at, closed = next_item(text, at, CLOSE_OBJECT)
    return at if sized and counts != DECLINED else DECLINED, counts, used


@inline
def read_numbers(text: Bytes, at: int, powers: Ints, numbers: Ints, used: int) -> tuple[int, int]:
    """Read the list that opens at `at`. Return its end, and the numbers used."""
    if byte_at(text, at) != OPEN_LIST:
        return DECLINED, used
    at = skip_space(text, at + 1)
    if byte_at(text, at) == CLOSE_LIST:
        return at + 1, used
    while True:
        digits = digit_run(text, at)
        if byte_at(text, at + digits) == COMMA and 0 < digits <= 8:
            if (digits > 1) & (byte_at(text, at) == ZERO):
                return DECLINED, used
            at, value = at + digits, bits_of_float(float(eight_digits(text, at, digits)))
        else:
            at, value = read_number(text, at, powers)
            if at < 0:
                return DECLINED, used
        numbers[used] = value
        used += 1
        at, closed = next_item(text, at, CLOSE_LIST)
        if closed:
            return at, used


@kernel
def read_outlines(
    text: Bytes,
    spans: Ints,
    powers: Ints,
    kinds: Bytes,
    numbers: Ints,
    part_offsets: Ints,
    first_part: Ints,
    rle: Bytes,
    rle_offsets: Ints,
    sizes: Ints2D,
) -> int:
    """Fill the columns of `Outlines` from each record's span. Return 0, or DECLINED.

    A span is 0 where the record has none. Its grammar is checked here. A list of numbers becomes
    one part, as the bits of floats, and a string of run lengths is copied to `rle`.
    """
    parts = used = rle_used = part_offsets[0] = 0
    for row in range(len(spans)):
        at, end = spans[row] >> SPAN_SHIFT, spans[row] & SPAN_END
        if spans[row] == 0 or word_at(text, at) & FOUR_BYTES == NULL:
            kind = ABSENT
        elif byte_at(text, at) == OPEN_OBJECT:
            mask_end, at, rle_used = read_mask(text, at, powers, sizes[row], rle, rle_used)
            if mask_end != end:
                return DECLINED
            kind = COMPRESSED if byte_at(text, at) == QUOTE else RUNS
        elif byte_at(text, at) == OPEN_LIST:
            inside = skip_space(text, at + 1)
            kind = ABSENT if byte_at(text, inside) == CLOSE_LIST else FLAT
            if byte_at(text, inside) == OPEN_LIST:
                kind, at = NESTED, inside
        else:
            return DECLINED

        # A sound list of numbers holds no strings, so it ends where its brackets said.
        closed = (kind == ABSENT) | (kind == COMPRESSED)
        while not closed:
            at, used = read_numbers(text, at, powers, numbers, used)
            closed = True
            if kind == NESTED and at >= 0:
                at, closed = next_item(text, at, CLOSE_LIST)
            if at < 0:
                return DECLINED
            parts += 1
            part_offsets[parts] = used
        kinds[row], first_part[row + 1], rle_offsets[row + 1] = kind, parts, rle_used
    return 0
