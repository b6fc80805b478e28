"""Compile every kernel for a wheel: `python -m cocoeval_lite._native.shipping FOLDER own|all`."""

from __future__ import annotations

import functools
import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm

from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._native.cache import cached, write_code
from cocoeval_lite._native.discovery import every_kernel
from cocoeval_lite._native.loading import shipped_folder, symbol_of
from cocoeval_lite._native.targets import SHIPPED, Target, host

MAX_PROCESSES = 8  # Each takes a second and 200 MB to start numba.


def ship(function: Callable[..., Any], targets: Sequence[Target], root: Path) -> None:
    """Write one kernel's code for each target. numba's part, the slowest, is done once at most."""
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()

    @functools.cache
    def intermediate() -> str:
        from cocoeval_lite._native.compiler import intermediate_code

        return intermediate_code(function, checked=False)

    def compile_for(target: Target, symbol: str) -> bytes:
        from cocoeval_lite._native.compiler import object_code

        return object_code(intermediate(), symbol, target)

    for target in targets:
        symbol, folder = symbol_of(function, target), shipped_folder(root, target)
        folder.mkdir(parents=True, exist_ok=True)
        write_code(folder, symbol, cached(symbol, functools.partial(compile_for, target, symbol)))


def _ship_by_number(targets: Sequence[Target], root: Path, number: int) -> None:
    ship(every_kernel()[number].function, targets, root)


def main(root: str, platforms: str) -> None:
    targets = [target for target in SHIPPED if platforms == "all" or _is_own(target)]
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    # numba would optimise for the processor that builds. Each target's own pass does it instead.
    os.environ["NUMBA_OPT"] = "0"
    processes = min(thread_count(None), MAX_PROCESSES)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(processes, context, gc.set_threshold, (100_000,)) as pool:
        # The scanner's kernels come last and take longest, so they are started first.
        numbers = reversed(range(len(every_kernel())))
        list(pool.map(functools.partial(_ship_by_number, targets, Path(root)), numbers))


def _is_own(target: Target) -> bool:
    return target.platform == host().platform


if __name__ == "__main__":
    main(*sys.argv[1:])
