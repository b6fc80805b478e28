"""What more threads give: `python scaling.py WORKLOAD_FOLDER...`

Hashing, which shares perfectly, is timed beside it to show what the machine itself gives.
"""

import hashlib
import statistics
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from unittest import mock

from harness import print_table

import cocoeval_lite as cl
from cocoeval_lite._base import threads

ROUNDS = 7


def evaluate(folder: Path, count: int) -> object:
    return cl.evaluate(folder / "gt.json", folder / "pred.json", threads=count).metrics


def seconds(work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def serial_share(folder: Path) -> float:
    """With helpers that do nothing, the share of a run that lies outside the shared items."""
    spans, do = [], threads._Team._do

    def timed(*arguments) -> None:
        before = len(spans)
        taken = seconds(partial(do, *arguments))
        spans[before:] = [taken]  # In place of any items within this one.

    with mock.patch.multiple(threads._Team, help=lambda _: None, _do=timed):
        whole = seconds(partial(evaluate, folder, 2))
    return 1 - sum(spans) / whole


def row(folder: Path) -> list[str]:
    blocks = [bytes(2**25)] * 2
    jobs = [partial(evaluate, folder, count) for count in (1, 2, 32)]
    jobs += [partial(threads.run_all, hashlib.md5, blocks, count) for count in (1, 2)]
    rounds = [[seconds(job) for job in jobs] for _ in range(ROUNDS + 1)][1:]
    one, two, many, hash_one, hash_two = map(statistics.median, zip(*rounds, strict=True))
    serial = statistics.median(serial_share(folder) for _ in range(3))
    expected = [1 / (serial + (1 - serial) / cores) for cores in (2, 8, 32)]
    gains = [f"{gain:.2f}" for gain in (one / two, hash_one / hash_two, one / many)]
    return [folder.name, *gains, f"{serial:.0%}", *(f"{gain:.1f}" for gain in expected)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["", "2 threads", "Hashing", "32 threads", "Serial", "2 cores", "8", "32"]
    title = "Times as fast as one thread: measured, and then by Amdahl's law"
    print_table(title, header, [row(Path(folder)) for folder in sys.argv[1:]])
