"""COCO's compressed run lengths, which every mask is kept as.

Pixels are numbered down the columns, and runs alternate, background first. From the fourth on, a
run is written as its difference from the run two before. A number is written five bits to a
character, lowest first, in two's complement. A sixth bit says that more characters follow.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Floats2D, Indexes, Ints, Ints2D
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import (
    VECTOR_BYTES,
    byte_at,
    bytes_between,
    count_ones,
    prefetch,
    seldom,
    trailing_zeros,
    word_at,
)

FIRST_CHARACTER, MORE, SIGN, DIGIT, DIGIT_BITS = 48, 32, 16, 31, 5
PIXEL_BITS = 32  # What the format counts in.
MAX_PIXELS = 2**PIXEL_BITS - 1
MAX_CHARACTERS = 7  # To a number.
CORRUPT = 2**40  # More than any run, and than any difference between two.
EACH_CHARACTER = 0x01010101010101  # Times a value, it gives that in each byte of a number.
OVERREAD = 3 * VECTOR_BYTES  # How far past its end a text may be loaded.
LINE_BYTES = 64  # In one line of the processor's cache.


def room_to_decode(spans: Ints2D) -> Ints:
    """Scratch space for the numbers of any one of these texts."""
    return np.empty(int((spans[:, 1] - spans[:, 0]).max(initial=0)) + VECTOR_BYTES, np.int64)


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
def count_in(word: int) -> int:
    """The number that a word of sound characters begins with, found without a branch."""
    codes = word - FIRST_CHARACTER * EACH_CHARACTER
    endings = ~codes & MORE * EACH_CHARACTER
    ending = endings & -endings
    sign = codes & (ending >> 1)
    digits = (codes & (ending - 1) | -sign) & DIGIT * EACH_CHARACTER
    twos = digits & 0x001F001F001F001F | (digits >> 3) & 0x03E003E003E003E0
    fours = twos & 0x000003FF000003FF | (twos >> 6) & 0x000FFC00000FFC00
    value = fours & 0xFFFFF | (fours >> 32) << 20
    top = 1 << (DIGIT_BITS * MAX_CHARACTERS - 1)
    return (value ^ top) - top if ending else CORRUPT


@inline
def list_counts(rle: Bytes, at: int, stop: int, counts: Ints) -> int:
    """List a text's numbers, and say how many there are. A corrupt text has one that is CORRUPT.

    How long the next number is cannot be guessed, so nothing branches on that. The word at the
    start of each is listed first, and then all are decoded in a loop that compiles to vectors.
    """
    listed = 0
    if stop + OVERREAD > len(rle):
        while at < stop:
            at, counts[listed] = read_count(rle, at, stop)
            listed += 1
        return listed
    foreign, opens = 0, 1
    for block in range(at, stop, VECTOR_BYTES):
        inside = (1 << min(stop - block, VECTOR_BYTES)) - 1
        sound = bytes_between(rle, block, FIRST_CHARACTER, FIRST_CHARACTER + 2 * MORE - 1)
        endings = bytes_between(rle, block, FIRST_CHARACTER, FIRST_CHARACTER + MORE - 1)
        starts, opens = (endings << 1 | opens) & inside, endings >> (VECTOR_BYTES - 1)
        foreign |= inside & ~sound
        words = counts[listed:]
        listed += count_ones(starts)
        for step in range(VECTOR_BYTES):  # Those past the last start are written over.
            words[step] = word_at(rle, block + trailing_zeros(starts))
            starts &= starts - 1
    for index in range((listed + 15) & -16):  # Whole vectors leave no remainder to loop over.
        counts[index] = count_in(counts[index])
    if at < stop and (foreign or byte_at(rle, stop - 1) >= FIRST_CHARACTER + MORE):
        counts[0] = CORRUPT
    return listed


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


@inline
def list_changes(rle: Bytes, at: int, stop: int, counts: Ints) -> int:
    """As `list_counts`, with every number as the change from the run two before."""
    listed = list_counts(rle, at, stop, counts)
    if listed > 2:
        counts[2] -= counts[0]  # The second gap is written in full.
    return listed


@inline
def first_pixel(counts: Ints) -> int:
    """Where the foreground starts, from the changes of a sound mask that has some."""
    pair, gap, position = 0, counts[0], counts[0]
    while counts[2 * pair + 1] == 0:
        pair += 1
        gap += counts[2 * pair]
        position += gap
    return int(position)


@kernel
def measure_masks(
    rle: Bytes, spans: Ints2D, sizes: Ints2D, counts: Ints, areas: Floats, corners: Floats2D
) -> None:
    """Find each mask's area and bounds. The area is -1 unless the runs just fill the mask."""
    for row in range(len(spans)):
        listed = list_changes(rle, spans[row, 0], spans[row, 1], counts)
        height, pixels = sizes[row, 0], sizes[row, 0] * sizes[row, 1]
        gap = run = gaps = area = y = bottom = 0
        top, gaps_to_last = height, 0
        for pair in range(listed >> 1):
            gap += counts[2 * pair]
            run += counts[2 * pair + 1]
            gaps += gap
            y += gap
            y -= height if y >= height else 0
            if (gap | (run - 1)) >> PIXEL_BITS or y >= height:  # As for the first run of most.
                seldom()
                if (gap | run) >> PIXEL_BITS:
                    gaps = CORRUPT
                    break
                y %= height
                if run == 0:
                    continue
            top = min(top, y)
            y += run
            bottom = max(bottom, y)
            area += run
            gaps_to_last = gaps
        last_gap = gap + counts[listed - 1] if listed & 1 else 0
        sound = last_gap >= 0 and gaps + area + last_gap == pixels
        areas[row] = area if sound else -1
        first, last = (first_pixel(counts), gaps_to_last + area - 1) if sound and area else (0, 0)
        corners[row, 0], corners[row, 2] = first // height, last // height + (area > 0)
        # A run that goes on into the next column touches both the bottom and the top.
        corners[row, 1] = top if 0 < bottom <= height else 0
        corners[row, 3] = min(bottom, height)


@kernel
def decode_mask(rle: Bytes, starts: Ints, ends: Ints) -> int:
    """List where each foreground run of one sound mask starts and ends, and count them."""
    at = pair = gap = run = position = 0
    while at < len(rle):
        at, gap, run = read_runs(rle, at, len(rle), pair, gap, run)
        starts[pair] = position + gap
        position = ends[pair] = position + gap + run
        pair += 1
    return pair


@inline
def list_flips(rle: Bytes, at: int, stop: int, flips: Ints) -> None:
    """List the start and the end of each foreground run of a sound mask, and then a sentinel."""
    pairs = list_changes(rle, at, stop, flips) >> 1
    gap = run = end = 0
    for pair in range(pairs):
        gap += flips[2 * pair]
        run += flips[2 * pair + 1]
        flips[2 * pair] = end + gap
        end = flips[2 * pair + 1] = end + gap + run
    flips[2 * pairs] = flips[2 * pairs + 1] = CORRUPT


@kernel
def intersect_masks(
    rle: Bytes,
    spans: Ints2D,
    rows: Indexes,
    other_rle: Bytes,
    other_spans: Ints2D,
    other_rows: Indexes,
    counts: Ints,
    flips: Ints,
    shared: Floats,
) -> None:
    """Count the pixels that each pair shares. The other mask is decoded only when it changes."""
    for index in range(len(rows)):
        # Masks come from all over memory.
        prefetch(spans, rows[min(index + 2, len(rows) - 1)])
        coming = rows[min(index + 1, len(rows) - 1)]
        for at in range(spans[coming, 0], spans[coming, 1], LINE_BYTES):
            prefetch(rle, at)
        row, other = rows[index], other_rows[index]
        if index == 0 or other != other_rows[index - 1]:
            list_flips(other_rle, other_spans[other, 0], other_spans[other, 1], flips)
        gap = run = end = total = ahead = 0
        for pair in range(list_changes(rle, spans[row, 0], spans[row, 1], counts) >> 1):
            gap += counts[2 * pair]
            run += counts[2 * pair + 1]
            start = end + gap
            end = start + run
            while flips[ahead + 1] <= end:
                total += max(flips[ahead + 1] - max(flips[ahead], start), 0)
                ahead += 2
            total += max(end - max(flips[ahead], start), 0)
        shared[index] = total
