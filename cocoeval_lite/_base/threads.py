"""Parallel work: serial kernels that release the GIL, in threads started for each call.

No thread outlives its call, so forked children and concurrent callers are safe.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Sequence
from contextvars import copy_context
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Ints
from cocoeval_lite._base.errors import InputError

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


class _Team(Generic[Item, Value]):
    """Threads take the items in turn, at most `lead` ahead of the one whose outcome is next."""

    def __init__(self, work: Callable[[Item], Value], items: Sequence[Item], lead: int) -> None:
        self._work, self._items = work, items
        self._changed = threading.Condition()
        self._taken, self._allowed, self._end = 0, lead, len(items)
        self._values: dict[int, Value] = {}
        self._errors: dict[int, BaseException] = {}

    def help(self) -> None:
        while (number := self._take(lambda: self._taken >= self._end)) is not None:
            self._do(number, BaseException)

    def outcome(self, wanted: int) -> Value:
        """The caller works meanwhile, since waking a thread can take longer than an item."""

        def is_ready() -> bool:
            return wanted in self._values or wanted in self._errors

        while (number := self._take(is_ready)) is not None:
            self._do(number, Exception)  # Ctrl-C passes.
        with self._changed:
            if wanted in self._errors:
                raise self._errors.pop(wanted)
            self._allowed += 1
            self._changed.notify()
            return self._values.pop(wanted)

    def stop(self) -> None:
        with self._changed:
            self._end = 0
            self._changed.notify_all()

    def _take(self, is_over: Callable[[], bool]) -> int | None:
        with self._changed:
            while not is_over():
                if self._taken < min(self._allowed, self._end):
                    self._taken += 1
                    return self._taken - 1
                self._changed.wait(WAIT_SECONDS)
        return None

    def _do(self, number: int, kept: type[BaseException]) -> None:
        try:
            self._values[number] = self._work(self._items[number])
        except kept as error:
            self._errors[number] = error
        with self._changed:
            self._changed.notify_all()


def in_order(
    work: Callable[[Item], Value], items: Sequence[Item], threads: int, lead: int | None = None
) -> Generator[Value]:
    """Yield work(item) for each item in turn, working only a little ahead of the reader."""
    if threads == 1 or len(items) < 2:
        yield from map(work, items)
        return
    team, helpers = _Team(work, items, lead or threads + threads // 2 + 1), []
    try:
        for _ in range(min(threads, len(items)) - 1):
            helper = threading.Thread(target=copy_context().run, args=[team.help], daemon=True)
            helper.start()
            helpers.append(helper)
        yield from map(team.outcome, range(len(items)))
    finally:
        team.stop()
        for helper in helpers:
            helper.join()


def run_all(work: Callable[[Item], Value], items: Sequence[Item], threads: int) -> list[Value]:
    return list(in_order(work, items, threads, lead=len(items)))


def together(steps: Sequence[Callable[[], object]], threads: int, rows: int) -> None:
    """Take steps that need nothing of each other, at once if so many rows make it worth it."""
    run_all(lambda step: step(), steps, threads if rows >= MAX_SHARE else 1)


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
