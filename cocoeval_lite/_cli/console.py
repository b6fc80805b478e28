"""Results go to standard output. Warnings, errors and progress go to standard error."""

from __future__ import annotations

import contextlib
import json
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import click

from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.output import printable
from cocoeval_lite._base.progress import Listener, listening
from cocoeval_lite._base.text import wrapped

QUIET_SECONDS = 0.7  # Work that ends sooner shows no progress.
LOGGED_EVERY_SECONDS = 10.0


def show(text: str = "") -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, "Standard output") from None


def show_json(document: Mapping[str, Any]) -> None:
    show(json.dumps(document, allow_nan=False))


def note(text: str) -> None:
    # A progress bar stands in for sys.stderr to keep lines apart from itself. click goes round it.
    with contextlib.suppress(OSError):  # Results must not be lost for want of a log.
        sys.stderr.write(printable(text) + "\n")


def complain(message: str) -> None:
    _labelled("error:", "red", message)


def show_warnings(warnings: Iterable[InputWarning]) -> None:
    for warning in warnings:
        _labelled("warning:", "yellow", str(warning))


def suggest_command(arguments: Sequence[str], changes: Mapping[str, Any]) -> None:
    """The command line again with some options set, on one line that can be copied."""
    if not changes:
        return
    import shlex
    import subprocess

    from cocoeval_lite._data.options import as_flags, flag_of

    flags, words = set(map(flag_of, changes)), ["cocoeval-lite"]
    for before, word in zip(["", *arguments], arguments, strict=False):
        if before not in flags and word.partition("=")[0] not in flags:
            words.append(word)
    end = words.index("--") if "--" in words else len(words)
    added = (as_flags({name: value}).split(" ", 1) for name, value in changes.items())
    words[end:end] = [word for pair in added for word in pair]
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    note(f"try: {join(words)}")


def _labelled(label: str, colour: str, message: str) -> None:
    # A log keeps each message on one line, where it can be searched for.
    text = f"{label} {printable(message)}"
    if sys.stderr.isatty():
        text = wrapped(text, rest="  ")
    with contextlib.suppress(OSError):
        click.echo(click.style(label, fg=colour, bold=True) + text[len(label) :], err=True)


@contextlib.contextmanager
def progress() -> Iterator[Listener]:
    """Show what the library is doing while the block runs."""
    with contextlib.closing(_Display()) as display, listening(display):
        yield display


class _Display(Listener):
    """A bar on a terminal, and an occasional line in a log."""

    _told_of_compiling = False  # A command may show several in turn.

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._due = time.monotonic() + (QUIET_SECONDS if self._live else LOGGED_EVERY_SECONDS)
        self._bar: Any = None

    def compiling(self) -> None:
        if not self._told_of_compiling:
            _Display._told_of_compiling = True
            note("Compiling, as this install has no machine code that fits. It takes some seconds.")
            self._due = 0 if self._live else self._due
        if self._live:
            self.working("Compiling")

    def working(self, task: str, done: int = 0, total: int = 0) -> None:
        if time.monotonic() < self._due:
            return
        if not self._live:
            self._due = time.monotonic() + LOGGED_EVERY_SECONDS
            note(f"{task}: {done / total:.0%}" if total else task)
            return
        if self._bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn()
            self._bar = Progress(
                *columns,
                TaskProgressColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._bar.add_task("", total=None)
            with contextlib.suppress(OSError):
                self._bar.start()
        (shown,) = self._bar.tasks
        shown.description, shown.completed, shown.total = printable(task), done, total or None

    def close(self) -> None:
        if self._bar is not None:
            with contextlib.suppress(OSError):
                self._bar.stop()
