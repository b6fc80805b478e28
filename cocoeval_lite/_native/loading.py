"""Find a kernel's machine code in the wheel or the cache, or compile it, and load it.

Importing numba and loading from its own cache takes over a second. This takes milliseconds.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cocoeval_lite._base import progress
from cocoeval_lite._native.cache import cached, read_code
from cocoeval_lite._native.fingerprint import digest, fingerprint
from cocoeval_lite._native.linking import linked
from cocoeval_lite._native.processor import this_computer
from cocoeval_lite._native.targets import Target, host, runnable_on

MACHINE_CODE = Path(__file__).with_name("machine_code")  # Only a built wheel has it.


def entry_address(function: Callable[..., Any]) -> int:
    symbol, code = shipped_code(function) or _compiled_code(function)
    return linked(code, symbol) or _linked_by_llvm(code, symbol)


def _linked_by_llvm(code: bytes, symbol: str) -> int:
    import llvmlite.binding as llvm

    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return int(engine.get_function_address(symbol))


def symbol_of(function: Callable[..., Any], target: Target, *, checked: bool = False) -> str:
    """A name that changes with anything that the machine code depends on, but the toolchain."""
    facts = f"{fingerprint(function)} {tuple(target)} {checked}"
    return f"{function.__name__}_{digest(facts.encode()).hex()[:24]}"


def shipped_folder(root: Path, target: Target) -> Path:
    return root / target.platform / target.processor


def shipped_code(function: Callable[..., Any]) -> tuple[str, bytes] | None:
    if MACHINE_CODE.is_dir() and not _bounds_checked():
        for target in runnable_on(this_computer()):
            symbol = symbol_of(function, target)
            if code := read_code(shipped_folder(MACHINE_CODE, target), symbol):
                return symbol, code
    return None


def _compiled_code(function: Callable[..., Any]) -> tuple[str, bytes]:
    checked = _bounds_checked()
    symbol = symbol_of(function, this_computer(), checked=checked)

    def compile_it() -> bytes:
        progress.listener.compiling()
        from cocoeval_lite._native.compiler import intermediate_code, object_code

        return object_code(intermediate_code(function, checked=checked), symbol, host())

    return symbol, cached(symbol, compile_it)


def _bounds_checked() -> bool:
    return os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@functools.cache
def _engine() -> Any:
    """It owns the loaded code. Each kernel exports one symbol, so all can share it."""
    import llvmlite.binding as llvm

    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), host().machine())
