"""Processor operations for kernels, on 64-bit words held in signed ints.

These bodies define what each one means. In a kernel, its twin in `intrinsics` runs instead.
"""

from __future__ import annotations

import struct

from cocoeval_lite._base.arrays import Array, Bytes, Quads
from cocoeval_lite._native.marks import inline

VECTOR_BYTES = 32
VECTOR_DIGITS = 24
VECTOR_QUADS = 8  # A quad is four bytes.
QUAD_BITS = 2**32 - 1
_WORD = 2**64


def signed(word: int) -> int:
    """The int64 with the same low 64 bits."""
    return (word + _WORD // 2) % _WORD - _WORD // 2


@inline
def byte_at(text: Bytes, at: int) -> int:
    return int(text[at])


@inline
def word_at(text: Bytes, at: int) -> int:
    """Eight bytes from any position, the first one lowest."""
    return int(struct.unpack_from("<q", text.data, at)[0])


@inline
def quad_at(quads: Quads, at: int) -> int:
    return int(quads[at])


@inline
def bytes_between(text: Bytes, at: int, low: int, high: int) -> int:
    """One bit for each of the next VECTOR_BYTES bytes, set where low <= byte <= high."""
    return sum(1 << step for step in range(VECTOR_BYTES) if low <= text[at + step] <= high)


@inline
def bytes_alike(text: Bytes, at: int, other: int) -> int:
    """One bit for each of the next VECTOR_BYTES bytes, set where the two places agree."""
    return sum(1 << step for step in range(VECTOR_BYTES) if text[at + step] == text[other + step])


@inline
def digits_before(text: Bytes, end: int, count: int, decimals: int) -> int:
    """The number that up to VECTOR_DIGITS digits spell, or -1 if it is 10**18 or more.

    A point stands before the last `decimals` of them. `end` must be above VECTOR_BYTES.
    """
    digits = (int(text[end - 1 - place - (place >= decimals)]) & 15 for place in range(count))
    number = sum(digit * 10**place for place, digit in enumerate(digits))
    return int(number) if number < 10**18 else -1


@inline
def copy_vector(source: Bytes, at: int, target: Bytes, to: int) -> None:
    target[to : to + VECTOR_BYTES] = source[at : at + VECTOR_BYTES]


@inline
def list_quads(text: Bytes, at: int, chosen: int, quads: Quads, to: int) -> None:
    """List the quads that start at those of the next eight bytes whose bit is set in `chosen`.

    It fills a whole vector, with the quad at `at` for the rest, and loads 16 bytes.
    """
    steps = [step for step in range(VECTOR_QUADS) if chosen >> step & 1] + [0] * VECTOR_QUADS
    for lane in range(VECTOR_QUADS):
        quads[to + lane] = word_at(text, at + steps[lane]) & QUAD_BITS


@inline
def running_sums(quads: Quads, count: int, stride: int) -> int:
    """Add to each quad the sum 1 or 2 places before it, modulo 2**32. Give the bits that any has.

    It goes on past `count` to the end of a vector.
    """
    seen = 0
    for at in range(count + -count % VECTOR_QUADS):
        quads[at] = (int(quads[at]) + (int(quads[at - stride]) if at >= stride else 0)) & QUAD_BITS
        seen |= int(quads[at])
    return seen


@inline
def seldom() -> None:
    """Tell the compiler that this path is seldom taken, so that it favours the others."""


@inline
def prefetch(array: Array, row: int) -> None:
    """Start bringing a row into the processor's cache. It changes no result."""


@inline
def trailing_zeros(word: int) -> int:
    return (word & -word).bit_length() - 1 if word else 64


@inline
def leading_zeros(word: int) -> int:
    return 64 - (word % _WORD).bit_length()


@inline
def count_ones(word: int) -> int:
    return (word % _WORD).bit_count()


@inline
def shift_right(word: int, places: int) -> int:
    """Shift zeros in from the left, where >> would repeat the sign."""
    return signed((word % _WORD) >> places)


@inline
def multiply_high(left: int, right: int) -> int:
    """The upper word of the unsigned 128-bit product."""
    return signed((left % _WORD) * (right % _WORD) >> 64)


@inline
def unsigned_below(left: int, right: int) -> bool:
    return left % _WORD < right % _WORD


@inline
def bits_of_float(value: float) -> int:
    return int(struct.unpack("<q", struct.pack("<d", value))[0])
