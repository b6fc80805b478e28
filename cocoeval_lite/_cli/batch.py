"""The `batch` command."""

from __future__ import annotations

import contextlib
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._base import progress as _progress
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.output import printable, write_atomically
from cocoeval_lite._batch.leaderboard import Leaderboard
from cocoeval_lite._batch.runner import Outcome, Runner, open_runner
from cocoeval_lite._batch.scoring import Failure, make_job
from cocoeval_lite._batch.sources import named_checkpoints
from cocoeval_lite._batch.watching import Watcher
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import note, progress, show, show_json, show_warnings
from cocoeval_lite._cli.options import library_options, scoring_options

POLL_SECONDS = 0.5


@click.command("batch")
@click.option("--metric", metavar="NAME", help="What to rank by. Default: AP, or mAP.")
@click.option(
    "--resamples", default=1000, metavar="N", help="Bootstrap draws, or 0 for none. Default: 1000."
)
@click.option("--seed", default=0, metavar="N", help="Seed of the draws. Default: 0.")
@click.option("--out", metavar="DIR", help="Keep results here, and score only what is new.")
@click.option("--csv", metavar="FILE", help="Write the leaderboard as CSV.")
@click.option("--markdown", metavar="FILE", help="Write the leaderboard as Markdown.")
@click.option("--html", metavar="FILE", help="Write the leaderboard as a page with charts.")
@click.option("--watch", is_flag=True, help="Score checkpoints as they appear, until Ctrl-C.")
@click.option(
    "--stop-when-idle",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="End --watch after so long with nothing new.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Score on the workers of this Dask cluster.")
@scoring_options
def command(
    gt: str,
    pred: Sequence[str],
    metric: str | None,
    resamples: int,
    seed: int,
    out: str | None,
    watch: bool,
    stop_when_idle: float | None,
    scheduler: str | None,
    as_json: bool,
    **options: Any,
) -> int:
    """Rank checkpoints, and say which differ by more than chance.

    Each PRED is a checkpoint's predictions, a folder of checkpoints, or a glob.
    """
    if stop_when_idle is not None and not watch:
        raise InputError("--stop-when-idle ends --watch. Give both, or neither.")
    files = {kind: path for kind in ("csv", "markdown", "html") if (path := options.pop(kind))}
    given, threads = library_options(options)
    paths, others = [Path(path) for path in pred], [gt, out, given.get("names"), *files.values()]
    sources = {} if watch else named_checkpoints(paths, others)
    with progress():
        job = make_job(Path(gt), given, metric, resamples, seed, threads)
    with open_runner(job, out, scheduler, threads) as runner:
        for path in map(Path, files.values()):  # Before the work, and not after it.
            if not path.parent.is_dir():
                raise InputError(f"Cannot write {path}: its folder does not exist. Make it first.")
            if path.is_dir():
                raise InputError(f"Cannot write {path}: it is a folder. Give a file's name.")
        if scheduler:
            note(f"Connected to {scheduler}. Checkpoints wait there until a worker is free.")
        if watch:
            note("Watching for checkpoints. Press Ctrl-C to stop.")
            idle = math.inf if stop_when_idle is None else stop_when_idle
            outcomes = _watch(runner, Watcher(runner, paths, others), idle, files, as_json)
        else:
            outcomes = _score(runner, sources)

    board = Leaderboard(job, outcomes)
    if as_json:
        show_json(board.to_dict())
    else:
        show(str(board))
    show_warnings(board.warnings)
    _write(board, files)
    return CHECK_FAILED if any(row["error"] for row in board.checkpoints) else DONE


class _Tally(_progress.Listener):
    """Show how many checkpoints are done, in place of the steps of several at once."""

    def __init__(self, total: int) -> None:
        self.done, self._total = 0, total
        self._display, self._lock = _progress.listener, threading.Lock()

    def compiling(self) -> None:
        with self._lock:
            self._display.compiling()

    def working(self, task: str = "", done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._display.working("Scoring checkpoints", self.done, self._total)


def _score(runner: Runner, sources: Mapping[str, Any]) -> dict[str, Outcome]:
    outcomes: dict[str, Outcome] = {}
    with progress(), contextlib.closing(runner.outcomes(sources)) as finished:
        tally = _progress.listener = _Tally(len(sources))
        for name, outcome in finished:
            outcomes[name], tally.done = outcome, tally.done + 1
            line = f"[{tally.done}/{len(sources)}] {name}: {_news(outcome, runner.job.metric)}"
            sys.stderr.write(printable(line) + "\n")  # Unlike click, this prints above the bar.
            tally.working()
    return {name: outcomes[name] for name in sources}


def _watch(
    runner: Runner, watcher: Watcher, idle: float, files: Mapping[str, str], quiet: bool
) -> dict[str, Outcome]:
    shown: dict[str, Outcome] = {}
    busy_at = time.monotonic()
    with contextlib.suppress(KeyboardInterrupt), _interrupted_by(signal.SIGTERM):
        while True:
            looked_at = time.monotonic()
            for path, outcome in watcher.poll(looked_at):
                busy_at = time.monotonic()
                if isinstance(outcome.result, Failure):
                    note(f"{path}: waiting for it to change. {outcome.result.cause}")
                else:
                    note(f"{path}: {_news(outcome, runner.job.metric)}")
            if (outcomes := watcher.outcomes(time.monotonic())) != shown:
                shown, board = outcomes, Leaderboard(runner.job, outcomes)
                if not quiet:
                    click.echo(f"\n{board}\n")
                try:
                    _write(board, files)
                except OSError as error:
                    note(f"Cannot write {error.filename} for now: {error.strerror}.")
            if not watcher.is_waiting and time.monotonic() - busy_at >= idle:
                break
            # Folders of many small files take long to look through, and training needs the disk.
            time.sleep(max(POLL_SECONDS, 4 * (time.monotonic() - max(looked_at, busy_at))))
    return watcher.outcomes(math.inf)


@contextlib.contextmanager
def _interrupted_by(number: signal.Signals) -> Iterator[None]:
    """A job scheduler's request to stop does what Ctrl-C does."""
    previous = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _news(outcome: Outcome, metric: str) -> str:
    if isinstance(outcome.result, Failure):
        return "failed"
    return f"{metric} {outcome.result.metrics[metric]:.4f}{' (stored)' if outcome.stored else ''}"


def _write(board: Leaderboard, files: Mapping[str, str]) -> None:
    texts: dict[str, Callable[[], str]] = {
        "csv": board.to_csv,
        "markdown": board.to_markdown,
        "html": board.to_html,
    }
    for kind, path in files.items():
        write_atomically(path, texts[kind]())
