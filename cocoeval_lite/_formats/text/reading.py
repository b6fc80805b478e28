"""Read text files into `Lines`, a block of files at a time: by the scanner, or else in Python."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Growing, Indexes, Ints, Ragged, offsets_of
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import Places
from cocoeval_lite._files.opening import contents, decoded
from cocoeval_lite._formats.text.lines import Lines, Numbers, split_line

if TYPE_CHECKING:
    from cocoeval_lite._scanner.interning import TextInterner
    from cocoeval_lite._scanner.lines import Scanned

# Less than this is read sooner in Python than a kernel is loaded.
MIN_SCAN = 2**18
BLOCK_BYTES = 2**20
MAX_GROWTH = 256  # The first files may be far longer than the rest.


class Block(NamedTuple):
    paths: Sequence[Path]
    texts: Sequence[bytes]


class Rows(NamedTuple):
    """The rows of some files, one for each line that is not blank."""

    heads: Indexes
    numbers: Ragged
    lines: Indexes  # From 1 in each file.
    counts: Ints  # Of rows in each file.
    difficult: Flags  # Whether the line ends with that word.


class Heads:
    """Numbers the heads of all blocks, so that Python looks at each distinct one only once."""

    def __init__(self) -> None:
        self.known: dict[Id, int] = {}
        self._interner: TextInterner | None = None
        self._codes = np.empty(0, np.int32)  # Of the interner's texts.

    def codes(self, heads: Iterable[str]) -> Indexes:
        known = self.known
        return np.array([known.setdefault(head, len(known)) for head in heads], np.int32)

    def scanned_codes(self, scanned: Scanned) -> Indexes | None:
        """None if Python would find some head to end elsewhere."""
        from cocoeval_lite._scanner.interning import TextInterner

        if self._interner is None:
            self._interner, self._codes = TextInterner(), np.empty(0, np.int32)
        places = scanned.interned(self._interner)
        new = [head.decode(errors="replace") for head in self._interner.values(len(self._codes))]
        if not all(map(_is_a_whole_head, new)):
            self._interner = None
            return None
        self._codes = np.append(self._codes, self.codes(new))
        return self._codes.take(places)


def _is_a_whole_head(head: str) -> bool:
    is_text = "\ufffd" not in head and not head.startswith("\ufeff")
    return is_text and (head.split() == [head] or split_line(head)[0] == head)


def read_lines(paths: Sequence[Path], threads: int, separators: bytes = b"") -> Lines:
    """`separators` part the fields as spaces do. The texts are not kept."""
    to_spaces = bytes.maketrans(separators, b" " * len(separators))
    only = contents(paths[0]) if len(paths) == 1 else None  # A pipe can be read only once.

    def text_of(path: Path) -> bytes:
        text = contents(path) if only is None else only
        return text.translate(to_spaces) if separators else text

    def scan(block: Block) -> Scanned | None:
        is_small = len(block.paths) == len(paths) and sum(map(len, block.texts)) < MIN_SCAN
        return None if is_small else scan_texts(block.texts)

    heads, blocks = Heads(), _blocks(paths, text_of)
    codes, values, offsets, numbers, difficult, counts = (Growing() for _ in range(6))
    offsets.extend(np.zeros(1, np.int64), 1)
    while some_blocks := list(islice(blocks, 2 * threads)):
        for block, scanned in zip(some_blocks, run_all(scan, some_blocks, threads), strict=True):
            rows = scanned_rows(scanned, heads) or parse_rows(block, heads)
            counts.extend(rows.counts, 2)
            growth = min(Growing.expected(len(counts.values), len(paths)), MAX_GROWTH)
            codes.extend(rows.heads, growth)
            offsets.extend(rows.numbers.offsets[1:] + len(values.values), growth)
            values.extend(rows.numbers.values, growth)
            numbers.extend(rows.lines, growth)
            difficult.extend(rows.difficult, growth)
    return Lines(
        IdColumn(codes.values, list(heads.known)),
        Numbers(values.values, offsets.values),
        difficult.values,
        Places(paths, "line", offsets_of(counts.values), numbers.values),
        paths,
        text_of,
    )


def _blocks(paths: Sequence[Path], text_of: Callable[[Path], bytes]) -> Iterator[Block]:
    texts: list[bytes] = []
    first = size = 0
    for at, path in enumerate(paths):
        if size >= BLOCK_BYTES:
            yield Block(paths[first:at], texts)
            first, size, texts = at, 0, []
        texts.append(text_of(path))
        size += len(texts[-1])
    yield Block(paths[first:], texts)


def parse_rows(block: Block, known: Heads) -> Rows:
    heads: list[str] = []
    values: list[float] = []
    lengths, lines, counts, flags = [], [], [], []
    for path, text in zip(*block, strict=True):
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
        known.codes(heads),
        Ragged(np.array(values, np.float64), offsets_of(lengths)),
        np.array(lines, np.int32),
        np.array(counts, np.int64),
        np.array(flags, bool),
    )


def scan_texts(texts: Sequence[bytes]) -> Scanned | None:
    from cocoeval_lite._scanner.lines import scan

    return scan([text.removeprefix(codecs.BOM_UTF8) for text in texts])


def scanned_rows(scanned: Scanned | None, heads: Heads) -> Rows | None:
    """What `parse_rows` gives, or None."""
    if scanned is None or (codes := heads.scanned_codes(scanned)) is None:
        return None
    return Rows(codes, scanned.numbers, scanned.lines, scanned.counts, np.zeros(len(codes), bool))
