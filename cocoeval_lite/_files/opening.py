"""Open a user's file, which may be compressed or a pipe, within the limits on size."""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import note_input

GZIP_MAGIC = b"\x1f\x8b"
MAX_FILE = 2**35
MAX_IN_MEMORY = 2**32  # What is decompressed, piped, or parsed whole.
# Annotations compress about 10 to 1. Far more than that is no real file, and shows early.
EXPANSION_ALLOWANCE, MAX_EXPANSION = 2**26, 200
BLOCK_BYTES, SMALL_FILE, PEEK_BYTES = 2**22, 2**16, 2**12
FILES_PEEKED = 16


@contextlib.contextmanager
def opened(path: Path, *, peek: bool = False) -> Iterator[IO[bytes]]:
    """The file's contents, decompressed and seekable. A peek at its kind makes it no input."""
    if not peek:
        note_input(path)
    try:
        with path.open("rb") as file:
            if file.peek(2)[:2] == GZIP_MAGIC:
                yield _decompressed(path, file)
            elif not path.is_file():
                yield _buffered(path, iter(lambda: file.read(BLOCK_BYTES), b""))
            else:
                _check_size(path, path.stat().st_size, MAX_FILE)
                yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def whole(path: Path, file: IO[bytes]) -> bytes:
    _check_size(path, file.seek(0, io.SEEK_END), MAX_IN_MEMORY)
    file.seek(0)
    return file.read()


def read_bytes(path: Path, *, peek: bool = False) -> bytes:
    with opened(path, peek=peek) as file:
        return whole(path, file)


def contents(path: Path) -> bytes:
    """What `read_bytes` gives for a regular file, in fewer system calls if it is small."""
    with contextlib.suppress(OSError):  # The slower way words the error.
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, SMALL_FILE)
            if not os.read(descriptor, 1) and not data.startswith(GZIP_MAGIC):
                note_input(path)
                return data
        finally:
            os.close(descriptor)
    return read_bytes(path)


def first_text(path: Path) -> str:
    """How a regular file begins, without leading white space."""
    try:
        with path.open("rb") as file:
            start = file.read(PEEK_BYTES)
        if start.startswith(GZIP_MAGIC):
            start = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, PEEK_BYTES)
    except (OSError, zlib.error):
        start = read_bytes(path, peek=True)[:PEEK_BYTES]  # That words the error.
    return start.decode(json.detect_encoding(start), "replace").lstrip()


def first_lines(paths: Sequence[Path]) -> list[str]:
    """Those of the first few files that are not blank."""
    texts = islice(filter(None, map(first_text, paths)), FILES_PEEKED)
    return [text.splitlines()[0].strip() for text in texts]


def decoded(path: Path, data: bytes, errors: str = "strict") -> str:
    """Text in UTF-8, 16 or 32. Files joined end to end keep their byte order marks: drop those."""
    try:
        text = data.decode(json.detect_encoding(data), errors)
        return re.sub(r"(?<![^\r\n])\ufeff+", "", text) if "\ufeff" in text else text
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: not text in the UTF-8 encoding. Save the file as UTF-8."
        ) from None


def read_text(path: Path) -> str:
    return decoded(path, read_bytes(path))


def _check_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds more than the limit of {limit >> 30} GiB. Split it into several files."
        )


def _buffered(path: Path, blocks: Iterator[bytes]) -> IO[bytes]:
    buffer = io.BytesIO()
    for block in blocks:
        buffer.write(block)
        _check_size(path, buffer.tell(), MAX_IN_MEMORY)
    buffer.seek(0)
    return buffer


def _decompressed(path: Path, file: IO[bytes]) -> IO[bytes]:
    import gzip

    packed = _buffered(path, iter(lambda: file.read(BLOCK_BYTES), b""))

    def blocks() -> Iterator[bytes]:
        with gzip.GzipFile(fileobj=packed) as stream:
            while block := stream.read(BLOCK_BYTES):
                if stream.tell() > EXPANSION_ALLOWANCE + MAX_EXPANSION * packed.tell():
                    raise InputError(
                        f"{path} expands past the limit of {MAX_EXPANSION} times its size. "
                        "If it is sound, decompress it first."
                    )
                yield block

    try:
        return _buffered(path, blocks())
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is a damaged or cut-off gzip file ({error}). Write or copy it again."
        ) from None
