"""A digest of the sources that shape a kernel's machine code, the same on every platform."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import LAYOUTS
from cocoeval_lite._native.marks import parameters_of

try:  # This is hashlib's own, without the 4 MB of OpenSSL that hashlib loads.
    from _blake2 import blake2b
except ImportError:
    from hashlib import blake2b

COMPILER_FILES = ("compiler.py", "intrinsics.py", "marks.py", "targets.py")
DIGEST_BYTES = 32
ARRAYS, PLAIN_CONSTANTS = (np.ndarray, np.generic), (int, float, tuple)


def digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=DIGEST_BYTES).digest()


def fingerprint(function: Callable[..., Any]) -> str:
    facts = [
        function.__name__,
        *(str(LAYOUTS.get(kind, kind)) for kind in parameters_of(function).values()),
        *_compiler_digests(),
        *sorted(set(_sources(function, set()))),
    ]
    return digest("\n".join(facts).encode()).hex()


def _sources(function: Callable[..., Any], seen: set[object]) -> Iterator[str]:
    """The files and constants that a function draws on, through any depth of calls."""
    seen.add(function)
    file = file_digest(function.__code__.co_filename)
    yield file
    for name in function.__code__.co_names:
        value: Any = function.__globals__.get(name)
        if value is None:  # Most names are attributes or built in.
            continue
        if isinstance(value, ARRAYS):
            yield f"{file} {name}={value.dtype.str}{value.shape}{value.tobytes().hex()}"
        elif isinstance(value, PLAIN_CONSTANTS):
            yield f"{file} {name}={value!r}"
        elif hasattr(value, "inline") and value not in seen:
            yield from _sources(value, seen)


@functools.cache
def _compiler_digests() -> list[str]:
    return [file_digest(Path(__file__).with_name(name)) for name in COMPILER_FILES]


@functools.cache
def file_digest(path: str | Path) -> str:
    return digest(Path(path).read_bytes()).hex()
