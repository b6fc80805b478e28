"""Tell a listener, if there is one, what the library is doing. Only the command line listens."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator


class Listener:
    def compiling(self) -> None:
        """A kernel is about to be compiled, because the cache does not hold it."""

    def working(self, task: str, done: int = 0, total: int = 0) -> None:
        """`task` is under way. A total of 0 means that its length is unknown."""


listener = Listener()


@contextlib.contextmanager
def listening(new: Listener) -> Iterator[None]:
    global listener
    previous, listener = listener, new
    try:
        yield
    finally:
        listener = previous
