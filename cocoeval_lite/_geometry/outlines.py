"""Shapes other than boxes, as a file spells them, before a geometry gives them meaning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import (
    Array,
    Bytes,
    Floats2D,
    Ints,
    Ints2D,
    Ragged,
    expand_ranges,
    offsets_of,
)

ABSENT = 0
FLAT = 1  # [1, 2, ...]: one part.
NESTED = 2  # [[1, 2, ...], ...]: several parts.
RUNS = 3  # {"size": [h, w], "counts": [1, 2, ...]}: one part.
COMPRESSED = 4  # {"size": [h, w], "counts": "..."}: no parts, but a text.
# What only a member's name can tell, so the reader marks it.
KEYPOINTS = 5  # Triples of x, y and visibility, in one part or in a part each.


def gather_texts(text: Bytes, starts: Ints, stops: Ints) -> Ragged:
    """Texts are long, so they are copied whole and not through an index of every byte."""
    view, spans = text.data, zip(starts.tolist(), stops.tolist(), strict=True)
    joined = b"".join([view[start:stop] for start, stop in spans] if len(text) else [])
    return Ragged(np.frombuffer(joined, np.uint8), offsets_of(stops - starts))


class Outlines(NamedTuple):
    kinds: Bytes
    parts: Ragged  # Lists of float64 numbers.
    first_part: Ints  # Record i has the parts from first_part[i] up to first_part[i + 1].
    texts: Ragged  # Bytes, one row for each record.
    sizes: Ints2D  # The height and width that a mask claims.

    @staticmethod
    def flat(rows: Ragged) -> Outlines:
        """One list of numbers for each record."""
        count = len(rows.offsets) - 1
        texts = Ragged(np.empty(0, np.uint8), np.zeros(count + 1, np.int64))
        kinds = np.where(rows.lengths > 0, FLAT, ABSENT).astype(np.uint8)
        return Outlines(kinds, rows, np.arange(count + 1), texts, np.zeros((count, 2), np.int64))

    @staticmethod
    def absent(count: int) -> Outlines:
        return Outlines.flat(Ragged(np.empty(0), np.zeros(count + 1, np.int64)))

    @staticmethod
    def concatenate(pieces: Sequence[Outlines]) -> Outlines:
        if len(pieces) == 1:
            return pieces[0]
        columns = zip(*(piece.columns() for piece in pieces), strict=True)
        return Outlines.of_columns([np.concatenate(column) for column in columns])

    @staticmethod
    def of_columns(columns: Sequence[Array]) -> Outlines:
        kinds, numbers, part_lengths, text, part_counts, text_lengths, sizes = columns
        parts = Ragged(numbers, offsets_of(part_lengths))
        texts = Ragged(text, offsets_of(text_lengths))
        return Outlines(kinds, parts, offsets_of(part_counts), texts, sizes)

    def columns(self) -> list[Array]:
        """With lengths in place of offsets, so that they can be joined end to end."""
        parts, texts, counts = self.parts, self.texts, np.diff(self.first_part)
        by_record = counts, texts.lengths, self.sizes
        return [self.kinds, parts.values, parts.lengths, texts.values, *by_record]

    @property
    def numbers(self) -> Ragged:
        """All the numbers of each record, whatever their parts."""
        return Ragged(self.parts.values, self.parts.offsets[self.first_part])

    @property
    def part_owners(self) -> Ints:
        return np.repeat(np.arange(len(self.kinds)), np.diff(self.first_part))

    def take(self, rows: Array) -> Outlines:
        counts = np.diff(self.first_part)[rows]
        parts = self.parts.take(expand_ranges(self.first_part[:-1][rows], counts))
        text, offsets = self.texts
        texts = gather_texts(text, offsets[:-1][rows], offsets[1:][rows])
        return Outlines(self.kinds[rows], parts, offsets_of(counts), texts, self.sizes[rows])

    def filled_from(self, other: Outlines) -> Outlines:
        """These outlines, with the other's wherever one is absent."""
        absent = self.kinds == ABSENT
        if absent.all() or not absent.any():
            return other if absent.all() else self
        rows = np.arange(len(absent)) + len(absent) * absent
        return Outlines.concatenate([self, other]).take(rows)

    def as_keypoints(self) -> Outlines:
        listed = (self.kinds == FLAT) | (self.kinds == NESTED)
        return self._replace(kinds=np.where(listed, np.uint8(KEYPOINTS), self.kinds))

    def moved(self, scale: Floats2D, shift: Floats2D) -> Outlines:
        """Points times `scale` plus `shift`, each an x and a y for every record.

        Run lengths and the visibility of keypoints stay as they are.
        """
        owner = np.repeat(self.part_owners, self.parts.lengths)
        place = expand_ranges(np.zeros_like(self.parts.lengths), self.parts.lengths)
        axis = place % np.where(self.kinds == KEYPOINTS, 3, 2)[owner]
        moving = (axis < 2) & (self.kinds != RUNS)[owner]
        owner, axis, values = owner[moving], axis[moving], self.parts.values.copy()
        values[moving] = values[moving] * scale[owner, axis] + shift[owner, axis]
        return self._replace(parts=Ragged(values, self.parts.offsets))
