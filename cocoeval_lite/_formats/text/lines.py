"""Text files in which each line has a head (a class or an image) followed by numbers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import (
    Array,
    Floats2D,
    Ints,
    Ragged,
    blocks_of,
    expand_ranges,
    offsets_of,
)
from cocoeval_lite._base.errors import quote
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import Places, Unreadable
from cocoeval_lite._files.opening import decoded
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

DIFFICULT = "difficult"


class Numbers(Ragged):
    """Those of each line. Nearly always all lines have as many, which spares most of the work."""

    @cached_property
    def width(self) -> int | None:
        """The length of every row, if they are alike."""
        rows = len(self.offsets) - 1
        width, ends = len(self.values) // max(rows, 1), self.offsets[1:]
        is_even = all((ends[at] - self.offsets[:-1][at] == width).all() for at in blocks_of(rows))
        return width if is_even and rows and self.offsets[-1] == len(self.values) else None

    @property
    def lengths(self) -> Ints:
        if self.width is None:
            return super().lengths
        return np.broadcast_to(np.int64(self.width), len(self.offsets) - 1)


class Lines(NamedTuple):
    heads: IdColumn
    numbers: Numbers
    difficult: Array
    places: Places
    paths: Sequence[Path]
    text_of: Callable[[Path], bytes]

    def usual_width(self) -> int:
        """How many numbers most lines have."""
        return self.numbers.width or int(np.bincount(self.numbers.lengths, minlength=1).argmax())

    def columns(self, width: int) -> Floats2D:
        """The first numbers of each line, or zeros if it has too few."""
        lengths = self.numbers.lengths
        if (lengths == width).all():
            return self.numbers.values.reshape(-1, width)
        table = np.zeros((len(lengths), width))
        starts = self.numbers.offsets[:-1][lengths >= width]
        table[lengths >= width] = self.numbers.values[starts[:, None] + np.arange(width)]
        return table

    def written(self, rows: Array) -> Iterator[str]:
        """Some lines as they stand in their files. The rows are in order."""
        assert isinstance(self.places.numbers, np.ndarray)
        files = np.searchsorted(self.places.offsets, rows, side="right") - 1
        pairs = zip(files.tolist(), self.places.numbers[rows].tolist(), strict=True)
        for file, group in groupby(pairs, lambda pair: pair[0]):
            lines = decoded(self.paths[file], self.text_of(self.paths[file])).splitlines()
            # The file is read again, and may have been cut short since.
            yield from ("".join(lines[number - 1 : number]).strip() for _, number in group)

    def first(self, chosen: Array) -> str:
        """The place and the text of the first line in a mask, to begin a message."""
        rows = np.flatnonzero(chosen)[:1]
        return f"{self.places(int(rows[0]))}: {quote(next(self.written(rows)))}"

    def unreadable(self, chosen: Array, layout: str) -> list[Unreadable]:
        rows = np.flatnonzero(chosen)
        return [
            Unreadable(row, f"{quote(text)} is not `{layout}`", remedy_for(text))
            for row, text in zip(rows.tolist(), self.written(rows), strict=True)
        ]

    def with_numbered_heads(self, width: int, accept: Callable[[str], bool]) -> Lines:
        """Give back to heads such as `route 66` the numbers beyond `width` that are theirs."""
        surplus = np.maximum(self.numbers.lengths - width, 0)
        rows = np.flatnonzero(surplus)
        if len(rows) == 0:
            return self
        heads = [self.heads.values[code] for code in self.heads.codes.tolist()]
        for row, text in zip(rows.tolist(), self.written(rows), strict=True):
            head = " ".join(text.split()[: -width - int(self.difficult[row])])
            if accept(head):
                heads[row] = head
            else:
                surplus[row] = 0
        numbers = trimmed(self.numbers, surplus, 0)
        return self._replace(heads=IdColumn.of(heads), numbers=numbers)


def remedy_for(line: str) -> str:
    if "," in line or ";" in line:
        return "Put spaces between the fields, and a point before decimals"
    return "Fix the line"


def trimmed(rows: Numbers, front: Array | int, back: Array | int) -> Numbers:
    """Each row without some numbers at its ends."""
    if (
        isinstance(front, int)
        and isinstance(back, int)
        and front + back < (width := rows.width or 0)
    ):
        kept = rows.values.reshape(-1, width)[:, front : width - back]
        return Numbers(kept.flatten(), np.arange(0, kept.size + 1, kept.shape[1]))
    lengths = np.maximum(rows.lengths - front - back, 0)
    positions = expand_ranges(rows.offsets[:-1] + front, lengths)
    return Numbers(rows.values[positions], offsets_of(lengths))


def shape_columns(points: Ragged, iou_type: str) -> tuple[Floats2D | None, Outlines | None]:
    """The `boxes` and `outlines` of records, from x y x y ...: their bounds if boxes are scored."""
    if GEOMETRIES[iou_type].is_box:
        return Boxes.around(points).values, None
    return None, Outlines.flat(Ragged(*points))


def quadrilaterals(corners: Array) -> Ragged:
    return Ragged(corners.ravel(), np.arange(0, corners.size + 1, 8))


def number_of(word: str) -> float | None:
    try:
        return None if "_" in word else float(word)
    except ValueError:
        return None


def split_line(line: str) -> tuple[str, list[float], bool]:
    """The head, the numbers after it, and whether the word `difficult` ends the line."""
    words = line.split()
    difficult = len(words) > 1 and words[-1].lower() == DIFFICULT
    if difficult:
        words.pop()
    numbers = []
    while len(words) > 1 and (number := number_of(words[-1])) is not None:
        numbers.append(number)
        words.pop()
    return " ".join(words), numbers[::-1], difficult
