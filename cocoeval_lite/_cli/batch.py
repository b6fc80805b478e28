"""The `batch` command."""

from __future__ import annotations

import contextlib
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import file_identity, note_input
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._base.progress import Listener, listening
from cocoeval_lite._batch.leaderboard import Leaderboard, is_leaderboard
from cocoeval_lite._batch.runner import Attempt, Runner, open_runner
from cocoeval_lite._batch.scoring import Failure, make_job
from cocoeval_lite._batch.sources import files_of, find_checkpoints, named_checkpoints, side_files
from cocoeval_lite._batch.watching import Watcher
from cocoeval_lite._cli import CHECK_FAILED, DONE
from cocoeval_lite._cli.console import (
    note,
    progress,
    show,
    show_json,
    show_warnings,
    suggest_command,
)
from cocoeval_lite._cli.guard import OutputFile, OutputFolder
from cocoeval_lite._cli.options import library_options, scoring_options
from cocoeval_lite._data.options import Options

POLL_SECONDS = 0.5
LEADERBOARD_FILE = OutputFile(is_own=is_leaderboard)


@click.command("batch")
@click.option(
    "--metric",
    metavar="NAME",
    help="What to rank by: a metric, AP:CLASS, F1 or recall@PRECISION. Default: AP, or mAP.",
)
@click.option(
    "--resamples", default=1000, metavar="N", help="Bootstrap draws, or 0 for none. Default: 1000."
)
@click.option("--seed", default=0, metavar="N", help="Seed of the draws. Default: 0.")
@click.option("--out", type=OutputFolder(), help="Keep results here, and score only what is new.")
@click.option("--csv", type=LEADERBOARD_FILE, help="Write the leaderboard as CSV.")
@click.option("--markdown", type=LEADERBOARD_FILE, help="Write the leaderboard as Markdown.")
@click.option("--html", type=LEADERBOARD_FILE, help="Write the leaderboard as a page with charts.")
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
    paths, others = [Path(path) for path in pred], [gt, out, *side_files(Options.parse(given))]
    if any(map(file_identity, files.values())):
        # The guard hears of them now, as they may be read much later, or on a cluster.
        for _, file in files_of(find_checkpoints(paths, others)):
            note_input(file)
    others += files.values()
    sources = {} if watch else named_checkpoints(paths, others)
    with progress():
        job = make_job(Path(gt), given, metric, resamples, seed, threads)
    with open_runner(job, out, scheduler, threads) as runner:
        if scheduler:
            note(f"Connected to {scheduler}. Checkpoints wait there until a worker is free.")
        if watch:
            note("Watching for checkpoints. Press Ctrl-C to stop.")
            idle = math.inf if stop_when_idle is None else stop_when_idle
            attempts = _watch(runner, Watcher(runner, paths, others), idle, files, as_json)
        else:
            attempts = _score(runner, sources)

    board = Leaderboard(job, attempts)
    try:
        if as_json:
            show_json(board.to_dict())
        else:
            show(str(board))
        show_warnings(board.warnings)
        suggest_command(click.get_current_context().obj, _options_for_all(attempts))
    finally:
        _write(board, files)
    return CHECK_FAILED if any(row["error"] for row in board.checkpoints) else DONE


def _options_for_all(attempts: Mapping[str, Attempt]) -> Mapping[str, Any]:
    """Those that every checkpoint failed for want of. One command cannot serve some alone."""
    needs = [
        at.result.options if isinstance(at.result, Failure) else {} for at in attempts.values()
    ]
    return needs[0] if needs and needs.count(needs[0]) == len(needs) else {}


class _Tally(Listener):
    """Show how many checkpoints are done, in place of the steps of several at once."""

    def __init__(self, display: Listener, total: int) -> None:
        self.done, self._total = 0, total
        self._display, self._lock = display, threading.Lock()

    def compiling(self) -> None:
        with self._lock:
            self._display.compiling()

    def working(self, task: str = "", done: int = 0, total: int = 0) -> None:
        with self._lock:
            self._display.working("Scoring checkpoints", self.done, self._total)


def _score(runner: Runner, sources: Mapping[str, Any]) -> dict[str, Attempt]:
    attempts: dict[str, Attempt] = {}
    with (
        progress() as display,
        listening(tally := _Tally(display, len(sources))),
        contextlib.closing(runner.attempts(sources)) as finished,
    ):
        for name, attempt in finished:
            attempts[name], tally.done = attempt, tally.done + 1
            note(f"[{tally.done}/{len(sources)}] {name}: {_news(attempt, runner.job.metric)}")
            tally.working()
    return {name: attempts[name] for name in sources}


def _watch(
    runner: Runner, watcher: Watcher, idle: float, files: Mapping[str, str], quiet: bool
) -> dict[str, Attempt]:
    shown: dict[str, Attempt] = {}
    busy_at = time.monotonic()
    with contextlib.suppress(KeyboardInterrupt), _interrupted_by(signal.SIGTERM):
        while True:
            looked_at = time.monotonic()
            for path, attempt in watcher.poll(looked_at):
                busy_at = time.monotonic()
                if isinstance(attempt.result, Failure):
                    note(f"{path}: waiting for it to change. {attempt.result.cause}")
                else:
                    note(f"{path}: {_news(attempt, runner.job.metric)}")
            if (attempts := watcher.attempts(time.monotonic())) != shown:
                shown, board = attempts, Leaderboard(runner.job, attempts)
                if not quiet:
                    show(f"\n{board}\n")
                try:
                    _write(board, files)
                except OSError as error:
                    note(f"Cannot write {error.filename} for now: {error.strerror}.")
            if not watcher.is_waiting and time.monotonic() - busy_at >= idle:
                break
            # Folders of many small files take long to look through, and training needs the disk.
            time.sleep(max(POLL_SECONDS, 4 * (time.monotonic() - max(looked_at, busy_at))))
    return watcher.attempts(time.monotonic(), final=True)


@contextlib.contextmanager
def _interrupted_by(number: signal.Signals) -> Iterator[None]:
    """A job scheduler's request to stop does what Ctrl-C does."""
    previous = signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _news(attempt: Attempt, metric: str) -> str:
    if isinstance(attempt.result, Failure):
        return "failed"
    return f"{metric} {attempt.result.metrics[metric]:.4f}{' (stored)' if attempt.stored else ''}"


def _write(board: Leaderboard, files: Mapping[str, str]) -> None:
    texts: dict[str, Callable[[], str]] = {
        "csv": board.to_csv,
        "markdown": board.to_markdown,
        "html": board.to_html,
    }
    for kind, path in files.items():
        write_atomically(path, texts[kind]())
