"""Time evaluators side by side: each in a process of its own, taking turns, on the same cores.

This process stays small, because a child's peak memory starts from its parent's. Linux only.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from contenders import ANSWER, OURS

HERE = Path(__file__).parent
AGREEMENT = 1e-12


class Job(NamedTuple):
    contender: str
    gt: Path
    pred: Path
    iou_type: str = "bbox"
    threads: int = 2

    def worker(self) -> list[str]:
        return [sys.executable, str(HERE / "contenders.py"), *map(str, self)]

    def whole_command(self) -> list[str]:
        """We are timed through the command line, and a peer through the least that it needs."""
        if self.contender != OURS:
            return self.worker()
        options = ["--iou-type", self.iou_type, "--threads", str(self.threads), "--json"]
        return [sys.executable, "-m", "cocoeval_lite", "eval", *map(str, self[1:3]), *options]


def start(command: Sequence[str], threads: int, **environment: str) -> subprocess.Popen:
    cores = sorted(os.sched_getaffinity(0))[:threads]
    limits = dict.fromkeys(("RAYON_NUM_THREADS", "OMP_NUM_THREADS"), str(threads))
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        env=os.environ | limits | environment,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )


def warm(jobs: Sequence[Job], rounds: int) -> list[tuple[float, list[float] | None]]:
    """Each job's median seconds after one run to warm up, and its summary numbers."""
    workers = [start(job.worker(), job.threads) for job in jobs]
    answers = [[_ask(worker) for worker in workers] for _ in range(rounds + 1)]
    for worker in workers:
        worker.communicate()
    return [
        (statistics.median(seconds for seconds, _ in runs[1:]), runs[-1][1])
        for runs in zip(*answers, strict=True)
    ]


def whole(jobs: Sequence[Job], rounds: int) -> list[tuple[float, float]]:
    """Each job's median seconds and peak megabytes, as a new process."""
    runs = [[run_once(job.whole_command(), job.threads) for job in jobs] for _ in range(rounds)]
    return [
        tuple(map(statistics.median, zip(*one_job, strict=True)))
        for one_job in zip(*runs, strict=True)
    ]


def run_once(command: Sequence[str], threads: int, **environment: str) -> tuple[float, float]:
    began = time.perf_counter()
    with start(command, threads, **environment) as process:
        process.stdin.write("\n")
        process.stdin.close()
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def check_agreement(jobs: Sequence[Job], stats: Sequence[list[float] | None]) -> None:
    """pycocotools must agree with the first job exactly, and the others to rounding."""
    for job, numbers in zip(jobs, stats, strict=True):
        if numbers is not None:
            gap = max(abs(a - b) for a, b in zip(stats[0], numbers, strict=False))
            if gap > (0 if job.contender == "pycocotools" else AGREEMENT):
                raise SystemExit(f"{job.contender} differs by {gap:g} on {job.pred}")


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    print(f"\n{title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def _ask(worker: subprocess.Popen) -> tuple[float, list[float] | None]:
    print(file=worker.stdin, flush=True)
    for line in worker.stdout:
        if line.startswith(ANSWER):
            return tuple(json.loads(line.removeprefix(ANSWER)))
    raise SystemExit(f"failed: {' '.join(worker.args)}")
