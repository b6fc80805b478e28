"""Number the distinct ids of a column in order of first appearance, with a hash table."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Indexes, Ints
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import byte_at, multiply_high, signed, word_at
from cocoeval_lite._scanner import PADDING
from cocoeval_lite._scanner.records import SPAN_END, SPAN_SHIFT

GOLDEN_RATIO = signed(0x9E3779B97F4A7C15)
EMPTY = -1


@inline
def scramble(word: int) -> int:
    return multiply_high(word, GOLDEN_RATIO) ^ (word * GOLDEN_RATIO)


@inline
def word_before(text: Bytes, at: int, end: int) -> int:
    """Up to eight bytes, stopping at `end`."""
    word = word_at(text, at)
    return word if end - at >= 8 else word & ((1 << (8 * (end - at))) - 1)


@kernel
def intern_integers(column: Ints, slots: Indexes, known: Ints, count: int, codes: Indexes) -> int:
    """Give each row its value's place in `known`, adding new values. Return how many there are.

    `slots` is the hash table, of places in `known`. Its length is a power of two.
    """
    mask = len(slots) - 1
    for row in range(len(column)):
        slot = scramble(column[row]) & mask
        while slots[slot] != EMPTY and known[slots[slot]] != column[row]:
            slot = (slot + 1) & mask
        if slots[slot] == EMPTY:
            slots[slot], known[count] = count, column[row]
            count += 1
        codes[row] = slots[slot]
    return count


@kernel
def intern_spans(
    text: Bytes, spans: Ints, slots: Indexes, pool: Bytes, ends: Ints, count: int, codes: Indexes
) -> int:
    """As `intern_integers`, for spans of text. Text number n is pool[ends[n]:ends[n + 1]]."""
    mask = len(slots) - 1
    for row in range(len(spans)):
        start, end = spans[row] >> SPAN_SHIFT, spans[row] & SPAN_END
        digest = 0
        for at in range(start, end, 8):
            digest = scramble(digest ^ word_before(text, at, end))
        slot = digest & mask
        while slots[slot] != EMPTY:
            code = slots[slot]
            if ends[code + 1] - ends[code] == end - start:
                differences = 0
                for step in range(0, end - start, 8):
                    kept = word_before(pool, ends[code] + step, ends[code + 1])
                    differences |= kept ^ word_before(text, start + step, end)
                if not differences:
                    break
            slot = (slot + 1) & mask
        if slots[slot] == EMPTY:
            for step in range(end - start):
                pool[ends[count] + step] = byte_at(text, start + step)
            slots[slot], ends[count + 1] = count, ends[count] + end - start
            count += 1
        codes[row] = slots[slot]
    return count


def _empty_slots(entries: int) -> Indexes:
    return np.full(2 << entries.bit_length(), EMPTY, np.int32)


class IntegerInterner:
    def __init__(self) -> None:
        self._slots = _empty_slots(0)
        self._known = np.empty(0, np.int64)
        self._count = 0

    def codes(self, column: Ints) -> Indexes:
        if self._count + len(column) > len(self._known):
            known = self._known[: self._count]
            self._known = np.empty(2 * (self._count + len(column)), np.int64)
            self._slots, self._count = _empty_slots(len(self._known)), 0
            self.codes(known)
        codes = np.empty(len(column), np.int32)
        self._count = intern_integers(column, self._slots, self._known, self._count, codes)
        return codes

    def values(self) -> list[int]:
        return list(self._known[: self._count].tolist())


class TextInterner:
    def __init__(self) -> None:
        self._slots = _empty_slots(0)
        self._pool = np.zeros(PADDING, np.uint8)
        self._ends = np.zeros(1, np.int64)
        self._count = 0

    def codes(self, text: Bytes, spans: Ints) -> Indexes:
        size = int(((spans & SPAN_END) - (spans >> SPAN_SHIFT)).sum() + self._ends[self._count])
        if self._count + len(spans) >= len(self._ends) or size + PADDING > len(self._pool):
            pool, ends = self._pool, self._ends[: self._count + 1]
            self._pool = np.zeros(2 * size + PADDING, np.uint8)
            self._ends = np.zeros(2 * (self._count + len(spans)) + 1, np.int64)
            self._slots, self._count = _empty_slots(len(self._ends)), 0
            self.codes(pool, (ends[:-1] << SPAN_SHIFT) | ends[1:])
        codes = np.empty(len(spans), np.int32)
        self._count = intern_spans(
            text, spans, self._slots, self._pool, self._ends, self._count, codes
        )
        return codes

    def values(self, first: int = 0) -> list[bytes]:
        ends = self._ends[first : self._count + 1]
        pool = self._pool[ends[0] : ends[-1]].tobytes()
        return [pool[start:end] for start, end in pairwise((ends - ends[0]).tolist())]
