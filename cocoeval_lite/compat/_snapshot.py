"""A file's bytes in memory, so that the file itself may change or vanish."""

from __future__ import annotations

import io
import mmap
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from cocoeval_lite._base.arrays import Bytes
from cocoeval_lite._base.threads import even_shares, run_all, thread_count
from cocoeval_lite._scanner.chunks import Declined

MIN_READ = 2**22


def copy_of(path: Path) -> Bytes:
    """Threads share the reading, since most of its time goes to touching new pages."""
    size, threads = path.stat().st_size, thread_count(None)
    # Not np.empty, which asks for huge pages: a virtual machine can be slow to supply new ones.
    text = np.frombuffer(mmap.mmap(-1, size + 1, access=mmap.ACCESS_COPY), np.uint8, size)

    def read(share: slice) -> None:
        with path.open("rb") as file:
            file.seek(share.start)
            if file.readinto(text.data[share]) != share.stop - share.start:
                raise Declined

    run_all(read, even_shares(len(text), threads, MIN_READ), threads)
    return text


def as_file(text: Bytes) -> IO[bytes]:
    return cast("IO[bytes]", _ArrayFile(text))


class _ArrayFile(io.RawIOBase):
    """Unlike BytesIO, it copies nothing to begin with, and lets other threads run as it reads."""

    def __init__(self, text: Bytes) -> None:
        self._text = text
        self._position = 0

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, len(self._text))[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        part = self._text[self._position : self._position + len(buffer)]
        np.frombuffer(buffer, np.uint8)[: len(part)] = part
        self._position += len(part)
        return len(part)
