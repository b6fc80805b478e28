"""COCO's compressed run lengths, which every mask is kept as.

Pixels are numbered down the columns, and runs alternate, background first. From the fourth on, a
run is written as its difference from the run two before. A number is written five bits to a
character, lowest first, in two's complement. A sixth bit says that more characters follow.
"""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes, Ints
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
def decode_mask(rle: Bytes, starts: Ints, ends: Ints) -> int:
    """List where each foreground run of one sound mask starts and ends, and count them."""
    at = pair = gap = run = position = 0
    while at < len(rle):
        at, gap, run = read_runs(rle, at, len(rle), pair, gap, run)
        starts[pair] = position + gap
        position = ends[pair] = position + gap + run
        pair += 1
    return pair
