"""Measure and intersect masks, each decoded to its flips: the pixels where runs start and end.

How many characters the next number has cannot be guessed, so usual masks are decoded in vectors,
with no branch on that. Any other, sound or not, is read one number at a time.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Indexes, Ints2D, Quads
from cocoeval_lite._geometry.rle import (
    DIGIT,
    FIRST_CHARACTER,
    MAX_PIXELS,
    MORE,
    read_count,
    read_runs,
)
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import (
    QUAD_BITS,
    VECTOR_BYTES,
    VECTOR_QUADS,
    byte_at,
    bytes_between,
    count_ones,
    list_quads,
    prefetch,
    quad_at,
    running_sums,
    seldom,
    shift_right,
)

UNUSUAL = 2**31  # A run or a position with this bit is negative, or too large for the vectors.
EACH_BYTE = 0x01010101
BATCH = 16  # Loops over a multiple of this compile to vectors alone, with no remainder.
LINE_BYTES = 64  # In one line of the processor's cache.
OPEN_CHARACTER, LAST_CHARACTER = FIRST_CHARACTER + MORE, FIRST_CHARACTER + 2 * MORE - 1


def room_for_flips(spans: Ints2D) -> Quads:
    """Scratch space for any one of these masks."""
    return np.empty(int((spans[:, 1] - spans[:, 0]).max(initial=0)) + 3 * BATCH, np.uint32)


@inline
def count_in(quad: int) -> int:
    """The number that ends within four sound characters, modulo 2**32."""
    codes = quad - FIRST_CHARACTER * EACH_BYTE
    endings = ~codes & MORE * EACH_BYTE
    ending = endings & -endings
    negative = codes << 1 & ending
    digits = (codes & (ending - 1) | -negative) & DIGIT * EACH_BYTE
    halves = digits & 0x001F001F | (digits >> 3) & 0x03E003E0
    value = halves & 0x003FF | (halves >> 6) & 0xFFC00
    return ((value ^ 0x80000) - 0x80000) & QUAD_BITS


@inline
def list_counts(rle: Bytes, at: int, stop: int, counts: Quads) -> int:
    """List a text's numbers modulo 2**32, and count them. Give 0 if it is no usual text.

    There, only the first and the last, which are the margins, have more than four characters.
    """
    at, first = read_count(rle, at, stop)
    last_at = stop - 1
    while last_at > at and byte_at(rle, last_at - 1) >= OPEN_CHARACTER:
        last_at -= 1
    last = read_count(rle, last_at, stop)[1]
    if at == stop or max(abs(first), abs(last)) >= UNUSUAL:
        return 0
    listed, unusual, opens = 1, 0, 0
    for block in range(at, last_at, VECTOR_BYTES):
        inside = (1 << min(last_at - block, VECTOR_BYTES)) - 1
        unusual |= inside & ~bytes_between(rle, block, FIRST_CHARACTER, LAST_CHARACTER)
        # The characters that more follow, from three before this block on.
        opens >>= VECTOR_BYTES
        opens |= (inside & bytes_between(rle, block, OPEN_CHARACTER, LAST_CHARACTER)) << 3
        unusual |= opens & opens >> 1 & opens >> 2 & opens >> 3
        starts = inside & ~(opens >> 2)
        for step in range(0, VECTOR_BYTES, VECTOR_QUADS):
            list_quads(rle, block + step, starts >> step & 0xFF, counts, listed)
            listed += count_ones(starts >> step & 0xFF)
    padding = counts[listed:]
    for index in range(BATCH):
        padding[index] = FIRST_CHARACTER * EACH_BYTE
    for index in range((listed + BATCH) & -BATCH):
        counts[index] = count_in(quad_at(counts, index))
    counts[0], counts[listed] = first & QUAD_BITS, last & QUAD_BITS
    return 0 if unusual else listed + 1


@inline
def list_usual_flips(rle: Bytes, at: int, stop: int, flips: Quads) -> int:
    """List where each run ends, and count them. Give 0 if it is no usual mask."""
    if at == stop or stop + 2 * VECTOR_BYTES > len(rle):
        return 0
    listed = list_counts(rle, at, stop, flips)
    if listed > 2:  # The third run is written in full. Make it a difference like the rest.
        flips[2] = (quad_at(flips, 2) - quad_at(flips, 0)) & QUAD_BITS
    runs = running_sums(flips, listed, 2)
    return 0 if (runs | running_sums(flips, listed, 1)) & UNUSUAL else listed


@inline
def list_flips(rle: Bytes, at: int, stop: int, flips: Quads) -> tuple[int, int]:
    """List the start and end of each foreground run, and then some empty runs beyond any pixel.

    Give the number of runs and of all pixels, which is -1 if the text is corrupt.
    """
    listed = list_usual_flips(rle, at, stop, flips)
    if listed:
        runs, position = listed >> 1, quad_at(flips, listed - 1)
    else:
        seldom()
        runs = gap = run = position = 0
        while at < stop:
            at, gap, run = read_runs(rle, at, stop, runs, gap, run)
            position += gap + run
            if (gap | run | (MAX_PIXELS - position)) < 0:
                return 0, -1
            flips[2 * runs], flips[2 * runs + 1] = position - run, position
            runs += 1
    padding = flips[2 * runs :]
    for index in range(2 * BATCH):
        padding[index] = MAX_PIXELS
    return runs, position


@inline
def measure_runs(flips: Quads, runs: int, height: int) -> tuple[np.uint32, np.uint32, np.uint32]:
    """The area, top and bottom. A run that goes on into the next column ends below the bottom."""
    reciprocal = QUAD_BITS // height & QUAD_BITS
    area = bottom = none = np.uint32(0)  # Narrow types, so that a vector holds more.
    top = side = np.uint32(height)
    for index in range((runs + BATCH - 1) & -BATCH):
        start = quad_at(flips, 2 * index)
        run = np.uint32(quad_at(flips, 2 * index + 1) - start)
        y = np.uint32(start - shift_right(start * reciprocal, 32) * height)  # A column out at most.
        y = np.uint32(y - (side if y >= side else none))
        area = np.uint32(area + run)
        top = min(top, y if run else side)
        bottom = max(bottom, np.uint32(y + run) if run else none)
    return area, top, bottom


@kernel
def measure_masks(
    rle: Bytes, spans: Ints2D, sizes: Ints2D, flips: Quads, areas: Floats, corners: Floats2D
) -> None:
    """Find each mask's area and bounds. The area is -1 unless the runs just fill the mask."""
    for row in range(len(spans)):
        runs, pixels = list_flips(rle, spans[row, 0], spans[row, 1], flips)
        height = sizes[row, 0]
        area, top, bottom = measure_runs(flips, runs, height)
        left = right = 0
        if area:
            first, last = 0, 2 * runs - 1
            while flips[first] == flips[first + 1]:
                first += 2
            while flips[last] == flips[last - 1]:
                last -= 2
            left, right = quad_at(flips, first) // height, (quad_at(flips, last) - 1) // height + 1
        areas[row] = float(area) if pixels == height * sizes[row, 1] else -1.0
        corners[row, 0], corners[row, 2] = left, right
        corners[row, 1] = top if 0 < bottom <= height else 0
        corners[row, 3] = min(bottom, height)


@inline
def shared_pixels(flips: Quads, runs: int, other_flips: Quads, other_runs: int) -> int:
    """A run is left once it cannot reach the other's next, so most steps take a run of each."""
    total = one = other = 0
    while one < 2 * runs and other < 2 * other_runs:
        end, other_end = quad_at(flips, one + 1), quad_at(other_flips, other + 1)
        total += max(min(end, other_end) - max(quad_at(flips, one), quad_at(other_flips, other)), 0)
        next_start, other_next_start = quad_at(flips, one + 2), quad_at(other_flips, other + 2)
        if end > other_next_start:
            seldom()
            other += 2
        elif other_end > next_start:
            seldom()
            one += 2
        else:
            one, other = one + 2, other + 2
    return total


@kernel
def intersect_masks(
    rle: Bytes,
    spans: Ints2D,
    rows: Indexes,
    other_rle: Bytes,
    other_spans: Ints2D,
    other_rows: Indexes,
    flips: Quads,
    other_flips: Quads,
    shared: Floats,
) -> None:
    """Count the pixels that each pair shares. The other mask is decoded only when it changes."""
    other_runs = 0
    for index in range(len(rows)):
        prefetch(spans, rows[min(index + 2, len(rows) - 1)])  # Masks come from all over memory.
        coming = rows[min(index + 1, len(rows) - 1)]
        for at in range(spans[coming, 0], spans[coming, 1], LINE_BYTES):
            prefetch(rle, at)
        row, other = rows[index], other_rows[index]
        if index == 0 or other != other_rows[index - 1]:
            at, stop = other_spans[other, 0], other_spans[other, 1]
            other_runs = list_flips(other_rle, at, stop, other_flips)[0]
        runs = list_flips(rle, spans[row, 0], spans[row, 1], flips)[0]
        shared[index] = shared_pixels(flips, runs, other_flips, other_runs)
