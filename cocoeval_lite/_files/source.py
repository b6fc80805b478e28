"""Open a user's file, which may be compressed or a pipe, within the limits on size."""

from __future__ import annotations

import contextlib
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import note_input

GZIP_MAGIC = b"\x1f\x8b"
MAX_FILE = 2**35
MAX_IN_MEMORY = 2**32  # What is decompressed, piped, or parsed whole.
# Annotations compress about 10 to 1. Far more than that is no real file, and shows early.
EXPANSION_ALLOWANCE, MAX_EXPANSION = 2**26, 200
BLOCK_BYTES = 2**22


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


def decoded(path: Path, data: bytes) -> str:
    """Text in UTF-8, 16 or 32, with or without a byte order mark."""
    try:
        return data.decode(json.detect_encoding(data))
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
