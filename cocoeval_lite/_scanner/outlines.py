"""The second pass over a chunk, which reads polygons, keypoints and run lengths."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Ints, Ints2D, Ragged
from cocoeval_lite._geometry.outlines import ABSENT, COMPRESSED, FLAT, NESTED, RUNS, Outlines
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import VECTOR_BYTES, byte_at, word_at
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.chunks import Chunk, Declined
from cocoeval_lite._scanner.numbers import MINUS, NINE, ZERO, power_table, read_integer, read_number
from cocoeval_lite._scanner.records import SPAN_END, SPAN_SHIFT
from cocoeval_lite._scanner.syntax import (
    BACKSLASH,
    CLOSE_LIST,
    CLOSE_OBJECT,
    COMMA,
    FOUR_BYTES,
    NULL,
    OPEN_LIST,
    OPEN_OBJECT,
    QUOTE,
    plain_run,
    skip_space,
)

SIZE_KEY, COUNTS_KEY = (int.from_bytes(key, "little") for key in (b'"size"', b'"counts"'))
SIX_BYTES = 2**48 - 1


def scan_outlines(chunk: Chunk, field: int) -> Outlines:
    """The values of one SPAN field, or raise Declined."""
    count = len(chunk.forms)
    if not chunk.any_form >> field & 1:
        return Outlines.absent(count)
    spans = chunk.cells[field] * (chunk.forms >> field & 1)
    length = int(((spans & SPAN_END) - (spans >> SPAN_SHIFT)).sum())
    # A number or a part takes two bytes at least. Pages that stay unwritten cost nothing.
    numbers, part_offsets = np.empty(length // 2, np.int64), np.empty(length // 2 + 1, np.int64)
    rle = np.empty(length + VECTOR_BYTES, np.uint8)
    first_part, rle_offsets = np.zeros(count + 1, np.int64), np.zeros(count + 1, np.int64)
    kinds, sizes = np.empty(count, np.uint8), np.zeros((count, 2), np.int64)
    columns = kinds, numbers, part_offsets, first_part, rle, rle_offsets, sizes
    if read_outlines(chunk.text, spans, power_table(), *columns) == DECLINED:
        raise Declined
    part_offsets = part_offsets[: first_part[-1] + 1].copy()
    numbers.resize(part_offsets[-1], refcheck=False)
    rle.resize(rle_offsets[-1], refcheck=False)
    parts = Ragged(numbers.view(np.float64), part_offsets)
    return Outlines(kinds, parts, first_part, Ragged(rle, rle_offsets), sizes)


@inline
def next_item(text: Bytes, at: int) -> int:
    """From the end of a value, go to the next one or to the closing bracket."""
    at = skip_space(text, at)
    return skip_space(text, at + 1) if byte_at(text, at) == COMMA else at


@inline
def copy_string(text: Bytes, at: int, rle: Bytes, used: int) -> tuple[int, int]:
    """`at` is the opening quote. Run lengths need no escape but that of the backslash."""
    at += 1
    while True:
        source, target = text[at : at + VECTOR_BYTES], rle[used : used + VECTOR_BYTES]
        for step in range(VECTOR_BYTES):
            target[step] = source[step]
        run = plain_run(text, at)
        at += run
        used += run
        if run < VECTOR_BYTES:
            if byte_at(text, at) == QUOTE:
                return at + 1, used
            if byte_at(text, at + 1) != BACKSLASH:
                return DECLINED, used
            at += 2
            used += 1


@inline
def read_mask(
    text: Bytes, at: int, powers: Ints, size: Ints, rle: Bytes, used: int
) -> tuple[int, int]:
    """Read an object of size and counts. Return where its counts start, and the new `used`."""
    counts, sized = DECLINED, False
    at = skip_space(text, at + 1)
    while byte_at(text, at) != CLOSE_OBJECT:
        key = word_at(text, at)
        is_size = key & SIX_BYTES == SIZE_KEY
        if not is_size and (key != COUNTS_KEY or counts != DECLINED):
            return DECLINED, used
        at = skip_space(text, skip_space(text, at + (6 if is_size else 8)) + 1)
        if not is_size:
            counts = at
        if not is_size and byte_at(text, at) == QUOTE:
            at, used = copy_string(text, at, rle, used)
        elif byte_at(text, at) != OPEN_LIST:
            return DECLINED, used
        elif is_size:
            for side in range(2):
                at, size[side] = read_integer(text, skip_space(text, at + 1), powers)
                if at < 0:
                    return DECLINED, used
                at = skip_space(text, at)
                if byte_at(text, at) != (CLOSE_LIST if side else COMMA):
                    return DECLINED, used
            at, sized = at + 1, True
        else:
            at += 1
            while byte_at(text, at) != CLOSE_LIST:
                if (byte_at(text, at) == QUOTE) | (byte_at(text, at) == OPEN_LIST):
                    return DECLINED, used
                at += 1
            at += 1
        if at < 0:
            return DECLINED, used
        at = next_item(text, at)
    return counts if sized else DECLINED, used


@inline
def read_numbers(text: Bytes, at: int, powers: Ints, numbers: Ints, used: int) -> tuple[int, int]:
    """Read the list that opens at `at`. Return its end, and the numbers used."""
    if byte_at(text, at) != OPEN_LIST:
        return DECLINED, used
    at = skip_space(text, at + 1)
    while byte_at(text, at) != CLOSE_LIST:
        if not (ZERO <= byte_at(text, at) <= NINE or byte_at(text, at) == MINUS):
            return DECLINED, used
        at, numbers[used] = read_number(text, at, powers)
        if at < 0:
            return DECLINED, used
        used += 1
        at = next_item(text, at)
    return at + 1, used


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

    Each span is valid JSON, or 0 where the record has none. A list of numbers becomes one part,
    as the bits of floats, and a string of run lengths is copied to `rle`.
    """
    parts = used = rle_used = part_offsets[0] = 0
    for row in range(len(spans)):
        at = spans[row] >> SPAN_SHIFT
        if spans[row] == 0 or word_at(text, at) & FOUR_BYTES == NULL:
            kind = ABSENT
        elif byte_at(text, at) == OPEN_OBJECT:
            at, rle_used = read_mask(text, at, powers, sizes[row], rle, rle_used)
            if at < 0:
                return DECLINED
            kind = COMPRESSED if byte_at(text, at) == QUOTE else RUNS
        elif byte_at(text, at) == OPEN_LIST:
            inside = skip_space(text, at + 1)
            kind = ABSENT if byte_at(text, inside) == CLOSE_LIST else FLAT
            if byte_at(text, inside) == OPEN_LIST:
                kind, at = NESTED, inside
        else:
            return DECLINED

        more = (kind != ABSENT) & (kind != COMPRESSED)
        while more:
            at, used = read_numbers(text, at, powers, numbers, used)
            if at < 0:
                return DECLINED
            parts += 1
            part_offsets[parts] = used
            at = next_item(text, at)
            more = kind == NESTED and byte_at(text, at) != CLOSE_LIST
        kinds[row], first_part[row + 1], rle_offsets[row + 1] = kind, parts, rle_used
    return 0
