"""Step over JSON values, checking them against the grammar. Each returns an end or DECLINED."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Bytes
from cocoeval_lite._native import inline
from cocoeval_lite._native.bits import (
    VECTOR_BYTES,
    byte_at,
    bytes_between,
    leading_zeros,
    seldom,
    trailing_zeros,
    word_at,
)
from cocoeval_lite._scanner import DECLINED
from cocoeval_lite._scanner.numbers import (
    LOWER_CASE,
    MINUS,
    NINE,
    POINT,
    ZERO,
    measure_number,
)

TAB, NEWLINE, RETURN, SPACE, QUOTE, BACKSLASH, SLASH, COMMA, COLON = b'\t\n\r "\\/,:'
OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT = b"[]{}"
LETTER_A, LETTER_F, LETTER_U, LETTER_Z = b"afuz"
TRUE, FALSE, NULL = (int.from_bytes(word, "little") for word in (b"true", b"false", b"null"))
FOUR_BYTES, FIVE_BYTES = 2**32 - 1, 2**40 - 1
ESCAPE_LETTERS = sum(1 << (letter - LETTER_A) for letter in b"bfnrt")
MAX_DEPTH = 60  # Open brackets are remembered in the bits of one word.


@inline
def skip_space(text: Bytes, at: int) -> int:
    if byte_at(text, at) > SPACE:
        return at
    if byte_at(text, at) == SPACE and byte_at(text, at + 1) > SPACE:
        return at + 1
    seldom()
    while True:
        blank = bytes_between(text, at, SPACE, SPACE) | bytes_between(text, at, TAB, NEWLINE)
        run = trailing_zeros(~(blank | bytes_between(text, at, RETURN, RETURN)))
        at += run
        if run < VECTOR_BYTES:
            return at


@inline
def plain_run(text: Bytes, at: int) -> int:
    """How many bytes of a string stand for themselves here, counting one vector at most."""
    special = bytes_between(text, at, QUOTE, QUOTE) | bytes_between(text, at, 0, SPACE - 1)
    special |= bytes_between(text, at, BACKSLASH, BACKSLASH)
    return trailing_zeros(special | (1 << VECTOR_BYTES))


@inline
def skip_string(text: Bytes, at: int) -> int:
    """`at` is the opening quote. Whether the bytes are UTF-8 is checked for a whole chunk."""
    at += 1
    while True:
        run = plain_run(text, at)
        at += run
        if run == VECTOR_BYTES:
            continue
        if byte_at(text, at) != BACKSLASH:
            return at + 1 if byte_at(text, at) == QUOTE else DECLINED
        escaped = byte_at(text, at + 1)
        at += 2
        if escaped == LETTER_U:
            hexadecimal = bytes_between(text, at, ZERO, NINE)
            hexadecimal |= bytes_between(text, at, LETTER_A, LETTER_F)
            hexadecimal |= bytes_between(text, at, LETTER_A - LOWER_CASE, LETTER_F - LOWER_CASE)
            if hexadecimal & 15 != 15:
                return DECLINED
        elif LETTER_A <= escaped <= LETTER_Z:
            if not (ESCAPE_LETTERS >> (escaped - LETTER_A)) & 1:
                return DECLINED
        elif (escaped != BACKSLASH) & (escaped != QUOTE) & (escaped != SLASH):
            return DECLINED


@inline
def word_between(text: Bytes, at: int, low: int, high: int) -> int:
    """As `bytes_between`, for as many bytes as a word has bits."""
    further = bytes_between(text, at + VECTOR_BYTES, low, high)
    return bytes_between(text, at, low, high) | (further << VECTOR_BYTES)


@inline
def skip_plain_numbers(text: Bytes, at: int) -> int:
    """Inside a list, pass the items like `12.5, ` 64 bytes at a time. Polygons are little else."""
    while True:
        digit = word_between(text, at, ZERO, NINE)
        point = word_between(text, at, POINT, POINT)
        comma = word_between(text, at, COMMA, COMMA)
        blank = word_between(text, at, SPACE, SPACE) | word_between(text, at, TAB, NEWLINE)
        number = digit | point
        foreign = ~(number | comma | blank)
        comma &= (foreign - 1) & ~foreign
        if comma == 0:
            return at
        length = 64 - leading_zeros(comma)  # Through the last comma before anything foreign.
        wrong = comma ^ ((number << 1) & ~number)  # Commas must stand just where numbers end.
        wrong |= point & ~((digit << 1) & (digit >> 1))  # A point needs digits on both sides.
        wrong |= point & (digit + (point << 1))  # The carry runs to a number's second point.
        wrong |= word_between(text, at, ZERO, ZERO) & ~(number << 1) & (digit >> 1)  # As in 01.
        if trailing_zeros(wrong) < length:
            return at
        at += length
        if foreign:
            return at


@inline
def skip_unchecked(text: Bytes, at: int) -> int:
    """Where a list or an object ends, if no string in it holds a bracket of its kind."""
    opener, depth = byte_at(text, at), 0
    while True:
        marks = word_between(text, at, opener + 2, opener + 2)
        marks |= word_between(text, at, opener, opener) | word_between(text, at, 0, 0)
        while marks:
            place = at + trailing_zeros(marks)
            if byte_at(text, place) == 0:
                return DECLINED
            depth += 1 if byte_at(text, place) == opener else -1
            if depth == 0:
                return place + 1
            marks &= marks - 1
        at += 2 * VECTOR_BYTES


@inline
def skip_scalar(text: Bytes, at: int) -> int:
    word = word_at(text, at)
    first = word & 0xFF
    if first == QUOTE:
        return skip_string(text, at)
    if first <= NINE:
        return measure_number(text, at + (first == MINUS))[0]
    if word & FOUR_BYTES == TRUE or word & FOUR_BYTES == NULL:
        return at + 4
    return at + 5 if word & FIVE_BYTES == FALSE else DECLINED


@inline
def skip_value(text: Bytes, at: int) -> int:
    depth = 0
    objects = 0  # One bit for each open bracket, innermost lowest, set for an object.
    wants_key = False
    while True:
        if depth and not objects & 1:
            at = skip_plain_numbers(text, at)
        at = skip_space(text, at)
        first = byte_at(text, at)
        if wants_key and first != QUOTE:
            return DECLINED
        if (first == OPEN_LIST) | (first == OPEN_OBJECT):
            depth += 1
            if depth > MAX_DEPTH:
                return DECLINED
            wants_key = first == OPEN_OBJECT
            objects = 2 * objects + wants_key
            at = skip_space(text, at + 1)
            if byte_at(text, at) != first + 2:  # Each closing bracket is two after its opener.
                continue
            wants_key = False
        else:
            at = skip_scalar(text, at)
            if at < 0:
                return DECLINED
        while True:  # Past a key or a value: close brackets until a separator follows.
            if depth == 0:
                return at
            at = skip_space(text, at) + 1
            mark = byte_at(text, at - 1)
            if mark == (COLON if wants_key else COMMA):
                wants_key = mark == COMMA and objects & 1 == 1
                break
            if wants_key or mark != (CLOSE_OBJECT if objects & 1 else CLOSE_LIST):
                return DECLINED
            depth -= 1
            objects >>= 1
