"""Time the search for weak slices and a diff, each from the files, against one evaluation.

`python slices_and_diff.py FOLDER THREADS ROUNDS`, after `workload.py val FOLDER --checkpoints 2`.
"""

import statistics
import sys
import time
from pathlib import Path

from harness import print_table

import cocoeval_lite as cl

BUDGETS = {"evaluate": 1, "slices": 10, "diff": 6}


def main(folder: str, threads: int, rounds: int) -> None:
    truth, a, b = (Path(folder, f"{name}.json") for name in ("gt", "epoch_1", "epoch_2"))
    jobs = {
        "evaluate": lambda: cl.evaluate(truth, a, threads=threads),
        "slices": lambda: cl.evaluate(truth, a, threads=threads).slices(),
        "diff": lambda: cl.diff(truth, a, b, threads=threads),
    }
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):  # The first warms up.
        for name, job in jobs.items():
            start, cpu = time.perf_counter(), time.process_time()
            job()
            times[name].append((time.perf_counter() - start, time.process_time() - cpu))
    medians = {
        name: [statistics.median(column) for column in zip(*pairs[1:], strict=True)]
        for name, pairs in times.items()
    }
    wall_unit, cpu_unit = medians["evaluate"]
    rows = [
        [name, f"{wall:.3f}", f"{wall / wall_unit:.1f}", f"{cpu / cpu_unit:.1f}", BUDGETS[name]]
        for name, (wall, cpu) in medians.items()
    ]
    header = ["", "Warm (s)", "Evaluations", "By CPU time", "Budget"]
    print_table(f"1,000 draws, threads: {threads}", header, rows)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
