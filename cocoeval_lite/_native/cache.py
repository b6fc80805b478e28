"""Keep machine code in files: in the user's cache, and in the wheel.

A file opens with a checksum of its key and its code, so one that is damaged, stale or made
elsewhere counts as missing. That, or a cache that cannot be written, only costs a compile.
"""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path

import llvmlite

from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._native.fingerprint import DIGEST_BYTES, digest, file_digest


def cache_folder() -> Path | None:
    chosen = os.environ.get("COCOEVAL_LITE_CACHE")
    if chosen:
        return None if chosen == "off" else Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("cocoeval-lite", appauthor=False)


def cached(symbol: str, compile_it: Callable[[], bytes]) -> bytes:
    """The code that this version of numba and llvmlite makes for the symbol."""
    folder, key = cache_folder(), f"{symbol}_{_toolchain()}"
    code = read_code(folder, key) if folder else None
    if code is None:
        code = compile_it()
        if folder:
            with contextlib.suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_code(folder, key, code)
    return code


def read_code(folder: Path, key: str) -> bytes | None:
    try:
        stored = (folder / key).read_bytes()
    except OSError:
        return None
    code = stored[DIGEST_BYTES:]
    return code if stored[:DIGEST_BYTES] == _checksum(key, code) else None


def write_code(folder: Path, key: str, code: bytes) -> None:
    write_atomically(folder / key, _checksum(key, code) + code)


def _checksum(key: str, code: bytes) -> bytes:
    return digest(key.encode() + code)


@functools.cache
def _toolchain() -> str:
    numba = importlib.util.find_spec("numba")
    if numba is None or numba.origin is None:
        raise ModuleNotFoundError("cocoeval-lite needs numba", name="numba")
    return f"{llvmlite.__version__}_{file_digest(Path(numba.origin).with_name('_version.py'))[:8]}"
