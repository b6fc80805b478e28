"""Know which files are read as data, so that no output replaces one.

Whatever opens an input calls `note_input`, so nothing here knows a format or a folder's layout.
"""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

from cocoeval_lite._base.errors import InputError

_observers: ContextVar[tuple[Callable[[Path], None], ...]] = ContextVar("observers", default=())


class _Refusal(BaseException):
    """No Exception, so that it passes the code that goes on after a file cannot be read."""


def note_input(path: Path) -> None:
    """Call this before reading a file as data. A look at what kind of file it is needs no call."""
    for observe in _observers.get():
        observe(path)


class InputFiles:
    """The files that something was loaded from."""

    def __init__(self) -> None:
        self._paths: dict[Path, set[Path]] = {}  # By the working directory that they start from.

    def recording(self) -> contextlib.AbstractContextManager[None]:
        try:
            folder = Path.cwd()
        except OSError:  # It was deleted, so only absolute paths can be read.
            folder = Path()
        return _observing(self._paths.setdefault(folder, set()).add)

    def __iter__(self) -> Iterator[Path]:
        return (folder / path for folder, paths in self._paths.items() for path in list(paths))


@contextlib.contextmanager
def guarding(
    outputs: Iterable[str | os.PathLike[str]], inputs: Iterable[Path] = ()
) -> Iterator[None]:
    """Raise `InputError` as soon as an output proves to be among `inputs`, or is about to be read.

    Files are compared by identity, which sees through links and other spellings of a path.
    """
    existing = {identity: path for path in outputs if (identity := file_identity(path))}
    if not existing:
        yield
        return

    def refuse(path: Path) -> None:
        output = existing.get(identity := file_identity(path))
        # Once an output has been replaced, a new file may be given its old inode.
        if output and file_identity(output) == identity:
            alias = "" if Path(output).absolute() == path.absolute() else f", as {path}"
            raise _Refusal(f"{output} is one of the inputs{alias}. Write to another file.")

    try:
        for path in inputs:
            refuse(path)
        with _observing(refuse):
            yield
    except _Refusal as refusal:
        raise InputError(str(refusal)) from None


def file_identity(path: str | os.PathLike[str]) -> object:
    """Equal for all the names of one regular file. None for anything else."""
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    # Some network drives give every file the inode 0.
    identity = status.st_dev, status.st_ino or os.path.normcase(os.path.realpath(path))
    return identity if stat.S_ISREG(status.st_mode) else None


@contextlib.contextmanager
def _observing(observe: Callable[[Path], None]) -> Iterator[None]:
    token = _observers.set((*_observers.get(), observe))
    try:
        yield
    finally:
        _observers.reset(token)
