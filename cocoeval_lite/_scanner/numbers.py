"""Decimal text to float64, rounded exactly as `float()` rounds it."""

from __future__ import annotations

import functools

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Ints
from cocoeval_lite._native import inline
from cocoeval_lite._native.bits import (
    VECTOR_BYTES,
    VECTOR_DIGITS,
    bits_of_float,
    byte_at,
    bytes_between,
    digits_before,
    leading_zeros,
    multiply_high,
    seldom,
    shift_right,
    trailing_zeros,
    unsigned_below,
    word_at,
)
from cocoeval_lite._scanner import DECLINED

ZERO, NINE, POINT, PLUS, MINUS, LETTER_E = b"09.+-e"
LOWER_CASE = 0x20
SIGN_BIT = -(2**63)
WORD_DIGITS = 19  # As many as always fit an unsigned word.
SHORT_DIGITS = 9
# Within these powers of ten, no result is subnormal or infinite.
MAX_EXPONENT = 120
# Where 5**0 stands in the table of powers. The table begins with 10**0 to 10**8.
FIVES = 9 + 2 * MAX_EXPONENT


@functools.cache
def power_table() -> Ints:
    """Small powers of ten, then the leading 128 bits of each power of five as two words."""
    words = [10**power for power in range(9)]
    for power in range(-MAX_EXPONENT, MAX_EXPONENT + 1):
        five = 5 ** abs(power)
        if power >= 0:
            leading = (five << 128) >> five.bit_length()
        else:
            leading = (1 << (five.bit_length() + 127)) // five + (power >= -27)
        words += divmod(leading, 2**64)
    return np.array(words, np.uint64).view(np.int64)


@inline
def digit_run(text: Bytes, at: int) -> int:
    """How many digits stand in a row here, counting no further than one vector."""
    return trailing_zeros(~bytes_between(text, at, ZERO, NINE))


@inline
def eight_digits(text: Bytes, at: int, count: int) -> int:
    """The number that one to eight digits spell."""
    digits = (word_at(text, at) & 0x0F0F0F0F0F0F0F0F) << (64 - 8 * count)
    pairs = shift_right(digits * (10 * 2**8 + 1), 8) & 0x00FF00FF00FF00FF
    fours = shift_right(pairs * (100 * 2**16 + 1), 16) & 0x0000FFFF0000FFFF
    return shift_right(fours * (10_000 * 2**32 + 1), 32)


@inline
def append_digits(value: int, text: Bytes, at: int, count: int, powers: Ints) -> int:
    """Write `count` more digits after those of `value`."""
    while count > 0:
        taken = min(count, 8)
        value = value * powers[taken] + eight_digits(text, at, taken)
        at += 8
        count -= 8
    return value


@inline
def is_nearly_half_way(high: int) -> bool:
    """Only then could a carry into the upper word of a product change how it is rounded."""
    return shift_right(high, shift_right(high, 63)) & 0x3FF == 0x1FF


@inline
def float_of(mantissa: int, exponent: int, places: int) -> int:
    """The bits of a float, from 53 bits and one to round by, which were moved by `places`."""
    binary_exponent = ((217_706 * exponent) >> 16) + 63 + places  # 217706/2**16 is log2(10).
    # The mantissa's leading bit adds one to the exponent, or two if rounding carried into it.
    return ((binary_exponent + 1022) << 52) + ((mantissa + 1) >> 1)


@inline
def nearest_float(significand: int, exponent: int, powers: Ints) -> int:
    """The bits of the float nearest significand * 10**exponent, by Eisel and Lemire's method."""
    if significand == 0:
        return 0
    shift = leading_zeros(significand)
    scaled = significand << shift
    five = FIVES + 2 * exponent
    high, low = multiply_high(scaled, powers[five]), scaled * powers[five]
    if is_nearly_half_way(high):
        below = multiply_high(scaled, powers[five + 1])
        low += below
        high += unsigned_below(low, below)
    top = shift_right(high, 63)
    mantissa = shift_right(high, top + 9)
    if unsigned_below(low, 2) and -4 <= exponent <= 23 and mantissa << (top + 9) == high:
        mantissa -= mantissa & 3 == 1  # Exactly half way, so round to even.
    return float_of(mantissa, exponent, top - shift)


@inline
def measure_number(text: Bytes, at: int) -> tuple[int, int, int, int]:
    """Check an unsigned JSON number: its end, digits before and after the point, and exponent."""
    others = ~bytes_between(text, at, ZERO, NINE)
    whole = trailing_zeros(others)
    end = at + whole
    valid = 0 < whole < VECTOR_BYTES and (whole == 1 or byte_at(text, at) != ZERO)
    decimals = exponent = 0
    if byte_at(text, end) == POINT:
        length = trailing_zeros(others & (others - 1))
        end, decimals = at + length, length - whole - 1
        valid &= decimals > 0 and length < VECTOR_BYTES
    if byte_at(text, end) | LOWER_CASE == LETTER_E:
        sign = byte_at(text, end + 1)
        end += 1 + ((sign == MINUS) | (sign == PLUS))
        length = digit_run(text, end)
        valid &= 0 < length < 5
        exponent = eight_digits(text, end, min(max(length, 1), 8))
        end += length
        if sign == MINUS:
            exponent = -exponent
    return end if valid else DECLINED, whole, decimals, exponent


@inline
def read_number(text: Bytes, at: int, powers: Ints) -> tuple[int, int]:
    """The end of the JSON number at `at`, and the bits of its value as a float.

    Nearly all look like 12.345. They take the same few steps whatever their length, as a branch on
    that would be hard to guess.
    """
    others = ~bytes_between(text, at, ZERO, NINE)
    whole, length = trailing_zeros(others), trailing_zeros(others & (others - 1))
    end, decimals = at + length, length - whole - 1
    if byte_at(text, at + whole) == POINT and byte_at(text, end) | LOWER_CASE != LETTER_E:
        starts_well = (whole == 1) | ((whole > 1) & (byte_at(text, at) != ZERO))
        if starts_well and decimals > 0 and length <= VECTOR_DIGITS and end > VECTOR_BYTES:
            significand = digits_before(text, end, length - 1, decimals)
            shift = leading_zeros(significand | 1)
            high = multiply_high(significand << shift, powers[FIVES - 2 * decimals])
            if significand >= 0 and not is_nearly_half_way(high):
                top = shift_right(high, 63)
                value = float_of(shift_right(high, top + 9), -decimals, top - shift)
                return end, value if significand else 0
    seldom()
    return read_any_number(text, at, powers)


@inline
def read_any_number(text: Bytes, at: int, powers: Ints) -> tuple[int, int]:
    negative = byte_at(text, at) == MINUS
    at += negative
    end, whole, decimals, exponent = measure_number(text, at)
    significand = append_digits(0, text, at, whole, powers)
    kept = decimals
    if whole + decimals > WORD_DIGITS:
        room = WORD_DIGITS - whole
        if room < 0:
            return DECLINED, 0
        if significand == 0:  # Leading zeros take no room.
            room += 1 + trailing_zeros(~bytes_between(text, at + 2, ZERO, ZERO))
        kept = min(decimals, room)
    significand = append_digits(significand, text, at + whole + 1, kept, powers)
    exponent -= kept
    if end < 0 or abs(exponent) > MAX_EXPONENT:
        return DECLINED, 0
    if whole + decimals <= SHORT_DIGITS and -8 <= exponent <= 0:
        value = bits_of_float(significand / powers[-exponent])  # Both are exact as floats.
    else:
        value = nearest_float(significand, exponent, powers)
    if kept < decimals and value != nearest_float(significand + 1, exponent, powers):
        return DECLINED, 0  # The digits left out would decide the rounding.
    if negative and (value != 0 or end > at + whole):  # JSON's integer -0 is plain 0.
        value |= SIGN_BIT
    return end, value


@inline
def read_integer(text: Bytes, at: int, powers: Ints) -> tuple[int, int]:
    """The end and the value of an int64, which may be written as 12 or as 12.0."""
    negative = byte_at(text, at) == MINUS
    at += negative
    length = digit_run(text, at)
    end = at + length
    if 0 < length <= 8:
        value = eight_digits(text, at, length)
    else:
        seldom()
        value = append_digits(0, text, at, length, powers)
    if not 0 < length <= WORD_DIGITS or value < 0 or (length > 1 and byte_at(text, at) == ZERO):
        return DECLINED, 0
    if byte_at(text, end) == POINT and byte_at(text, end + 1) == ZERO and value < 2**53:
        end += 2
    # Should more of a number follow, the caller finds no separator and declines.
    return end, -value if negative else value
