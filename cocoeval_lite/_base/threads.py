"""Parallel work: serial kernels that release the GIL, under a pool made for each call.

No pool outlives its call, so forked children and concurrent callers are safe.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextvars import copy_context
from itertools import pairwise
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Ints
from cocoeval_lite._base.errors import InputError

if TYPE_CHECKING:
    from concurrent.futures import Future

Item = TypeVar("Item")
Value = TypeVar("Value")

# Below this many rows, handing work to another thread costs more than it saves.
MIN_SHARE = 16_384
# A share's working arrays should stay in the processor's cache.
MAX_SHARE = 65_536
MAX_THREADS = 1024  # More than any machine can use.
# Windows notices Ctrl-C only between waits, so none may be longer.
WAIT_SECONDS = 0.1


def thread_count(threads: int | None) -> int:
    """The number asked for, or else the cores this process may use."""
    if threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(threads, int | np.integer) or threads < 1:
        raise InputError(f"threads must be a whole number from 1 up, not {threads!r}.")
    return min(int(threads), MAX_THREADS)


def in_order(
    work: Callable[[Item], Value], items: Sequence[Item], threads: int
) -> Generator[Value]:
    """Yield work(item) for each item in turn, working only a little ahead of the reader."""
    if threads == 1 or len(items) < 2:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    try:
        pending: deque[Future[Value]] = deque()
        for item in items:
            pending.append(pool.submit(copy_context().run, work, item))
            if len(pending) > 2 * threads:
                yield _awaited(pending.popleft())
        while pending:
            yield _awaited(pending.popleft())
    finally:
        pool.shutdown(cancel_futures=True)


def _awaited(future: Future[Value]) -> Value:
    from concurrent.futures import wait

    while not future.done():
        wait([future], WAIT_SECONDS)
    return future.result()


def run_all(work: Callable[[Item], Value], items: Sequence[Item], threads: int) -> list[Value]:
    return list(in_order(work, items, threads))


def shares(offsets: Ints, threads: int) -> list[slice]:
    """Split groups, which start at `offsets`, into slices of similar total size."""
    total = int(offsets[-1])
    size = min(max(total // (2 * threads) + 1, MIN_SHARE), MAX_SHARE)
    cuts = np.searchsorted(offsets, np.arange(size, total, size)).tolist()
    return [slice(*ends) for ends in pairwise(sorted({0, *cuts, len(offsets) - 1}))]


def even_shares(count: int, threads: int, smallest: int = MIN_SHARE) -> list[slice]:
    """Split `count` rows into slices of equal size, none above 64 times the smallest."""
    size = min(max(count // threads + 1, smallest), 64 * smallest)
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
