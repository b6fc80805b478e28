"""Keep compiled kernels on disk, and load them with llvmlite alone.

Importing numba and loading from its own cache takes over a second; this takes milliseconds.
A missing, damaged, foreign or unwritable cache only costs a compile.
"""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from cocoeval_lite._base import progress
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._native.fingerprint import file_digest, fingerprint

CHECKSUM_BYTES = 32


def entry_address(function: Callable[..., Any]) -> int:
    key = _key(function)
    symbol = f"{function.__name__}_{key[:24]}"
    folder = cache_folder()
    code = _read(folder / symbol, key) if folder else None
    if code is None:
        progress.listener.compiling()
        from cocoeval_lite._native.compiler import object_code

        code = object_code(function, symbol, _target_machine(), _bounds_checked())
        if folder:
            with contextlib.suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(folder / symbol, _checksum(key, code) + code)
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))


def cache_folder() -> Path | None:
    chosen = os.environ.get("COCOEVAL_LITE_CACHE")
    if chosen:
        return None if chosen == "off" else Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("cocoeval-lite", appauthor=False)


def _bounds_checked() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


def _read(path: Path, key: str) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    code = stored[CHECKSUM_BYTES:]
    return code if stored[:CHECKSUM_BYTES] == _checksum(key, code) else None


def _checksum(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest()


def _key(function: Callable[..., Any]) -> str:
    """A digest of everything that the machine code depends on."""
    facts = [_toolchain(), str(_bounds_checked()), fingerprint(function)]
    return hashlib.sha256("\n".join(facts).encode()).hexdigest()


@functools.cache
def _toolchain() -> str:
    numba = importlib.util.find_spec("numba")
    if numba is None or numba.origin is None:
        raise ModuleNotFoundError("cocoeval-lite needs numba", name="numba")
    numba_version = file_digest(Path(numba.origin).with_name("_version.py"))
    return " ".join([llvmlite.__version__, numba_version, *_processor()])


@functools.cache
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every platform.
        features = ""
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


@functools.cache
def _engine() -> Any:
    """It owns the loaded code. Each kernel exports one symbol, so all can share it."""
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())


def _target_machine() -> Any:
    triple, name, features = _processor()
    target = llvm.Target.from_triple(triple)
    relocation = "static" if target.name.startswith("x86") else "default"
    return target.create_target_machine(
        cpu=name, features=features, opt=3, reloc=relocation, codemodel="jitdefault", jit=True
    )
