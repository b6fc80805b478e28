"""Scan a whole COCO document: a list of records, JSON Lines, or a dataset's annotations."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import IO, Any

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Bytes
from cocoeval_lite._scanner.chunks import CHUNK_BYTES, ChunkScanner, Declined, ReadExtra, Window
from cocoeval_lite._scanner.columns import Columns, Scan

_SPACE = rb"[ \t\r\n]*"
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?%s(\[%s)?\{" % (_SPACE, _SPACE))
HEAD_BYTES = 2**16


def other_members(window: Window, scanned: Mapping[str, range]) -> dict[str, Any]:
    """Parse a dataset with a mark in place of each scanned list, which must land where due."""
    mark, pieces, at = os.urandom(16).hex(), [], 0
    for name, place in sorted(scanned.items(), key=lambda item: item[1].start):
        pieces += [window.bytes(at, place.start - at), f'"{mark}{name}"'.encode()]
        at = place.stop
    try:
        document: dict[str, Any] = json.loads(b"".join([*pieces, window.bytes(at, window.size)]))
    except (ValueError, RecursionError):
        raise Declined from None
    if any(document.pop(name, None) != mark + name for name in scanned):
        raise Declined
    return document


def scan_document(
    file: IO[bytes] | Bytes,
    fields: Mapping[str, int],
    *,
    task: str = "Reading",
    lines: bool = False,
    serials: Collection[str] = (),
    read_extra: ReadExtra | None = None,
    read_rest: Callable[[Window, Mapping[str, range]], dict[str, Any]] = other_members,
    threads: int = 1,
    chunk_bytes: int = CHUNK_BYTES,
) -> Scan:
    """Read `fields`, the first of which every record must have, or raise Declined."""
    window = Window(file)
    opening = _OPENING.match(window.bytes(0, HEAD_BYTES))
    if opening is None or (lines and opening[1]):
        raise Declined
    is_dataset = not lines and not opening[1]
    bracket, start = 0, opening.end() - 1
    if is_dataset:
        bracket, start = find_list(window, "annotations", range(window.size))
    scanner = ChunkScanner(
        window, fields, lines=lines, read_extra=read_extra, chunk_bytes=chunk_bytes
    )
    scan, end = scan_list(scanner, start, serials, task, threads)
    if is_dataset:
        return scan._replace(rest=read_rest(window, {"annotations": range(bracket, end)}))
    if window.bytes(end, window.size).strip(b" \t\r\n"):
        raise Declined
    return scan


def scan_list(
    scanner: ChunkScanner, start: int, serials: Collection[str], task: str, threads: int
) -> tuple[Scan, int]:
    """The columns of the records from `start` on, and where their list ends."""
    columns, end = Columns(scanner.fields, scanner.window.size, serials), start
    with contextlib.closing(scanner.chunks(start, threads)) as chunks:
        for chunk in chunks:
            columns.add(chunk)
            end = chunk.end
            progress.listener.working(task, end, scanner.window.size)
    return columns.finish(), end


def find_list(window: Window, name: str, *places: range) -> tuple[int, int]:
    """Where a member's list seems to open, and its first record. `other_members` proves it."""
    opening = re.compile(rb'"%s"%s:%s(\[)%s\{' % (name.encode(), _SPACE, _SPACE, _SPACE))
    step = 4 * HEAD_BYTES
    for place in places:
        for offset in place[::step]:
            text = window.read(offset, min(step + 4096, place.stop - offset))
            if found := opening.search(text.data):
                return offset + found.start(1), offset + found.end() - 1
    raise Declined
