"""The command line. Each command is a module that defines `command`, imported on first use."""

from __future__ import annotations

import atexit
import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

import click

from cocoeval_lite import __version__
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._cli.console import complain, suggest_command
from cocoeval_lite._cli.guard import guarded

DONE, CHECK_FAILED, BAD_INPUT = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # As a shell reports those signals.
GRACE_SECONDS = 0.5
COMMANDS = {
    "eval": "evaluate",
    "verify": "verify",
    "diagnose": "diagnose",
    "thresholds": "thresholds",
    "report": "report",
    "browse": "browse",
    "batch": "batch",
    "slices": "slices",
    "diff": "diff",
    "panoptic": "panoptic",
    "semantic": "semantic",
    "check": "check",
    "convert": "convert",
    "run": "run_script",
    "warmup": "warmup",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name != "run":
            # Deep in a chain of imports this is slower: where Python's stack crosses from one
            # block of memory to the next, every call maps a block and frees it again.
            importlib.import_module("numpy")
        return guarded(importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}").command)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cocoeval-lite")
def _program() -> None:
    """Score object detectors, exactly and fast.

    GT and PRED are files, folders or archives: COCO, Pascal VOC, YOLO, KITTI, tables, the exports
    of labelling tools, and more. Their layout says which.
    """


def run(arguments: Sequence[str]) -> int:
    """Carry out a command line, and give its exit status."""
    try:
        with _program.make_context("cocoeval-lite", list(arguments), obj=arguments) as context:
            status: int | None = _program.invoke(context)
    except click.exceptions.Exit as request:
        return request.exit_code
    except click.ClickException as error:
        with contextlib.suppress(OSError):
            error.show()
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except InputError as error:
        complain(str(error))
        suggest_command(arguments, error._options)
        return BAD_INPUT
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}." if error.filename else f"{error}.")
        return BAD_INPUT
    except MemoryError:
        complain("Out of memory. Score fewer images, classes or thresholds at a time.")
        return BAD_INPUT
    return status or DONE


class _Interrupt(KeyboardInterrupt):
    """Once a plain one has left an `exec`, Python ends by the signal, whoever catches it."""


def _interrupt(*_: object) -> NoReturn:
    """Unwind as usual, but do not wait long for a thread that is compiling or in a kernel."""
    deadline = threading.Timer(GRACE_SECONDS, os._exit, [INTERRUPTED])
    deadline.daemon = True
    deadline.start()
    sys.unraisablehook = lambda _: None  # In a finaliser, the exception would only be printed.
    raise _Interrupt


def main() -> NoReturn:
    if sys.argv[1:2] != ["run"]:
        # Python has no stream for one that was closed when it started.
        sys.stderr = sys.stderr or io.StringIO()
        if not sys.stdout:
            complain(f"Standard output is closed. To discard it, send it to {os.devnull}.")
            _exit(BAD_INPUT)
        # We multiply no large matrices, and starting BLAS's threads slows numpy's import.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        # The search for cycles on the way out takes a tenth of a run, and frees nothing we need.
        atexit.register(gc.freeze)
        signal.signal(signal.SIGINT, _interrupt)
        for stream in (sys.stdout, sys.stderr):
            if hasattr(stream, "reconfigure"):
                stream.reconfigure(errors="backslashreplace")
    _exit(run(sys.argv[1:]))


def _exit(status: int) -> NoReturn:
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again on its way out, and change the status.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
