"""Text files in which each line has a head (a class or an image) followed by numbers."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats2D, Ints, Ragged, expand_ranges, offsets_of
from cocoeval_lite._base.errors import quote
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import Places, Unreadable
from cocoeval_lite._files.opening import contents, decoded
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

# Less than this is read sooner in Python than a kernel is loaded.
MIN_SCAN = 2**18
BLOCK_BYTES = 2**22
DIFFICULT = "difficult"


class Rows(NamedTuple):
    """The rows of some files, one for each line that is not blank."""

    heads: IdColumn
    numbers: Ragged
    lines: Ints  # From 1 in each file.
    counts: Ints  # Of rows in each file.
    difficult: Array  # Whether the line ends with that word.


class Lines(NamedTuple):
    heads: IdColumn
    numbers: Ragged
    difficult: Array
    places: Places
    paths: Sequence[Path]
    texts: Sequence[bytes]

    def usual_width(self) -> int:
        """How many numbers most lines have."""
        return int(np.bincount(self.numbers.lengths, minlength=1).argmax())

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
            lines = decoded(self.paths[file], self.texts[file]).splitlines()
            yield from (lines[number - 1].strip() for _, number in group)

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


def trimmed(rows: Ragged, front: Array | int, back: Array | int) -> Ragged:
    """Each row without some numbers at its ends."""
    lengths = np.maximum(rows.lengths - front - back, 0)
    positions = expand_ranges(rows.offsets[:-1] + front, lengths)
    return Ragged(rows.values[positions], offsets_of(lengths))


def shape_columns(points: Ragged, iou_type: str) -> tuple[Floats2D | None, Outlines | None]:
    """The `boxes` and `outlines` of records, from x y x y ...: their bounds if boxes are scored."""
    if GEOMETRIES[iou_type].is_box:
        return Boxes.around(points).values, None
    return None, Outlines.flat(points)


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


def read_lines(paths: Sequence[Path], threads: int, separators: bytes = b"") -> Lines:
    """`separators` part the fields as spaces do."""
    texts = [contents(path) for path in paths]
    if separators:
        to_spaces = bytes.maketrans(separators, b" " * len(separators))
        texts = [text.translate(to_spaces) for text in texts]
    starts = offsets_of([len(text) for text in texts])
    cuts = [0, *(np.flatnonzero(np.diff(starts[:-1] // BLOCK_BYTES)) + 1).tolist(), len(texts)]

    def read(block: slice) -> Rows:
        scanned = scan_rows(texts[block]) if starts[-1] >= MIN_SCAN else None
        return scanned or parse_rows(paths[block], texts[block])

    blocks = run_all(read, list(map(slice, cuts, cuts[1:])), threads)
    heads, numbers, lines, counts, difficult = zip(*blocks, strict=True)
    places = Places(paths, "line", offsets_of(np.concatenate(counts)), np.concatenate(lines))
    return Lines(
        IdColumn.concatenate(heads),
        Ragged.concatenate(numbers),
        np.concatenate(difficult),
        places,
        paths,
        texts,
    )


def parse_rows(paths: Sequence[Path], texts: Sequence[bytes]) -> Rows:
    heads: list[str] = []
    values: list[float] = []
    lengths, lines, counts, flags = [], [], [], []
    for path, text in zip(paths, texts, strict=True):
        first = len(heads)
        for number, line in enumerate(decoded(path, text).splitlines(), 1):
            head, numbers, difficult = split_line(line)
            if head:
                heads.append(head)
                values += numbers
                lengths.append(len(numbers))
                lines.append(number)
                flags.append(difficult)
        counts.append(len(heads) - first)
    return Rows(
        IdColumn.of(heads),
        Ragged(np.array(values, np.float64), offsets_of(lengths)),
        np.array(lines, np.int64),
        np.array(counts, np.int64),
        np.array(flags, bool),
    )


def scan_rows(texts: Sequence[bytes]) -> Rows | None:
    """What `parse_rows` gives, or None."""
    from cocoeval_lite._scanner.lines import scan

    scanned = scan([text.removeprefix(codecs.BOM_UTF8) for text in texts])
    if scanned is None:
        return None
    try:
        heads = [head.decode() for head in scanned.heads]
    except UnicodeDecodeError:
        return None
    if any(head.split() != [head] and split_line(head)[0] != head for head in heads):
        return None
    if any(head.startswith("\ufeff") for head in heads):
        return None
    column = IdColumn(scanned.codes, list(heads))
    difficult = np.zeros(len(scanned.codes), bool)
    return Rows(column, scanned.numbers, scanned.lines, scanned.counts, difficult)
