"""The `run` command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from pathlib import Path

import click

STARTUP = Path(__file__).resolve().parent.parent / "compat" / "_startup"


@click.command(
    "run", context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False}
)
@click.argument("script", type=click.UNPROCESSED)
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
def command(script: str, args: tuple[str, ...]) -> int:
    """Run a Python script with the drop-in in place of pycocotools and faster-coco-eval.

    This is `python SCRIPT ARGS`, so `-m MODULE` works too. The Python processes that the script
    starts get the drop-in as well.
    """
    line = [sys.executable, script, *args]
    search_path = os.pathsep.join(filter(None, [str(STARTUP), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": search_path}
    if os.name == "nt":  # Windows cannot replace a process.
        return _wait_for(line, environment)
    os.execve(sys.executable, line, environment)


def _wait_for(line: list[str], environment: dict[str, str]) -> int:
    """The script gets Ctrl-C from the console too, and may take its time to save a checkpoint."""
    for number in (signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGINT)):
        signal.signal(number, lambda *_: None)  # The script would inherit SIG_IGN.
    return subprocess.call(line, env=environment)
