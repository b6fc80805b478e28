"""COCO's compressed run lengths, which every mask is kept as.

Pixels are numbered down the columns, and runs alternate, background first. From the fourth on, a
run is written as its difference from the run two before. A number is written five bits to a
character, lowest first, in two's complement. A sixth bit says that more characters follow.
"""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Indexes, Ints, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at

FIRST_CHARACTER, MORE, SIGN, DIGIT, DIGIT_BITS = 48, 32, 16, 31, 5
MAX_PIXELS = 2**32 - 1  # The format counts in 32 bits.
MAX_CHARACTERS = 7  # To a number.
CORRUPT = 2**40  # More than any run, and than any difference between two.


@inline
def read_count(rle: Bytes, at: int, stop: int) -> tuple[int, int]:
    """The end and the value of the number at `at`, which is before `stop`."""
    code = byte_at(rle, at) - FIRST_CHARACTER
    if 0 <= code < MORE:
        return at + 1, (code ^ SIGN) - SIGN
    value = 0
    for place in range(min(stop - at, MAX_CHARACTERS)):
        code = byte_at(rle, at + place) - FIRST_CHARACTER
        if not 0 <= code < 2 * MORE:
            break
        if code < MORE:
            return at + place + 1, value + (((code ^ SIGN) - SIGN) << (DIGIT_BITS * place))
        value |= (code & DIGIT) << (DIGIT_BITS * place)
    return stop, CORRUPT


@inline
def read_runs(
    rle: Bytes, at: int, stop: int, pair: int, gap: int, run: int
) -> tuple[int, int, int]:
    """Read pair number `pair` of a gap and a foreground run, given the pair before it.

    Where the text ends after the gap, the run is empty.
    """
    at, change = read_count(rle, at, stop)
    gap = change + (gap if pair > 1 else 0)
    if at == stop:
        return at, gap, 0
    at, change = read_count(rle, at, stop)
    return at, gap, run + change


@inline
def write_runs(runs: Ints, rle: Bytes, at: int) -> int:
    """Write one mask's runs from `at` on, and give the end."""
    for index in range(len(runs)):
        value = runs[index] - (runs[index - 2] if index > 2 else 0)
        while not -SIGN <= value < SIGN:
            rle[at] = FIRST_CHARACTER + MORE + (value & DIGIT)
            value >>= DIGIT_BITS
            at += 1
        rle[at] = FIRST_CHARACTER + (value & DIGIT)
        at += 1
    return at


@kernel
def compress_runs(runs: Ints, offsets: Ints, rle: Bytes, ends: Ints) -> None:
    """Write the masks' runs one after another, and note where each one's text ends."""
    at = 0
    for row in range(len(ends)):
        at = ends[row] = write_runs(runs[offsets[row] : offsets[row + 1]], rle, at)


@kernel
def measure_masks(
    rle: Bytes, spans: Ints2D, sizes: Ints2D, areas: Floats, corners: Floats2D
) -> None:
    """Find each mask's area and bounds. The area is -1 unless the runs just fill the mask."""
    for row in range(len(spans)):
        at, stop = spans[row, 0], spans[row, 1]
        height, pixels = sizes[row, 0], sizes[row, 0] * sizes[row, 1]
        pair = gap = run = position = area = y = first = last = bottom = 0
        top = height
        while at < stop:
            at, gap, run = read_runs(rle, at, stop, pair, gap, run)
            pair += 1
            position += gap + run
            if (gap | run | (pixels - position)) < 0:
                position = -1
                break
            y += gap
            y -= height if y >= height else 0
            if y >= height:  # Seldom, which spares most runs a division.
                y %= height
            if run:
                first = first if area else position - run
                last = position - 1
                area += run
                top = min(top, y)
                y += run
                bottom = max(bottom, y)
        areas[row] = area if position == pixels else -1
        corners[row, 0], corners[row, 2] = first // height, last // height + (area > 0)
        # A run that goes on into the next column touches both the bottom and the top.
        corners[row, 1] = top if 0 < bottom <= height else 0
        corners[row, 3] = min(bottom, height)


@inline
def list_foreground(rle: Bytes, at: int, stop: int, starts: Ints, ends: Ints) -> int:
    """List where each foreground run of a sound mask starts and ends, and then a sentinel."""
    pair = gap = run = position = 0
    while at < stop:
        at, gap, run = read_runs(rle, at, stop, pair, gap, run)
        starts[pair] = position + gap
        position = ends[pair] = position + gap + run
        pair += 1
    starts[pair] = ends[pair] = CORRUPT
    return pair


@kernel
def decode_mask(rle: Bytes, starts: Ints, ends: Ints) -> int:
    """List where each foreground run of one mask starts and ends, and count them."""
    return list_foreground(rle, 0, len(rle), starts, ends)


@kernel
def intersect_masks(
    rle: Bytes,
    spans: Ints2D,
    rows: Indexes,
    other_rle: Bytes,
    other_spans: Ints2D,
    other_rows: Indexes,
    starts: Ints,
    ends: Ints,
    shared: Floats,
) -> None:
    """Count the pixels that each pair shares. The other mask is decoded only when it changes."""
    for index in range(len(rows)):
        other = other_rows[index]
        if index == 0 or other != other_rows[index - 1]:
            list_foreground(other_rle, other_spans[other, 0], other_spans[other, 1], starts, ends)
        at, stop = spans[rows[index], 0], spans[rows[index], 1]
        pair = gap = run = end = total = ahead = 0
        while at < stop:
            at, gap, run = read_runs(rle, at, stop, pair, gap, run)
            pair += 1
            start = end + gap
            end = start + run
            while ends[ahead] <= end:
                total += max(ends[ahead] - max(starts[ahead], start), 0)
                ahead += 1
            total += max(end - max(starts[ahead], start), 0)
        shared[index] = total
