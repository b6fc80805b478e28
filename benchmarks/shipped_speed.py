"""Compare the wheel's machine code with code compiled on the spot for this very processor.

Both are loaded into one process and take turns on one thread. Times are CPU seconds, the least of
each's rounds, so other work on the machine matters little.
"""

import argparse
import collections
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import shape_workloads
import workload
from harness import print_table

import cocoeval_lite as cl
from cocoeval_lite._native import loading
from cocoeval_lite._native.discovery import every_kernel
from cocoeval_lite._native.kernels import Kernel

SHOWN_SECONDS = 0.002  # Quicker kernels are mostly noise.


def timed_entries(machine_code, spent):
    """Each kernel's entry from that folder, or compiled if there is none, adding up its time."""
    loading.MACHINE_CODE = machine_code

    def timed(kernel):
        entry = Kernel(kernel.function).load()

        def call(*arguments):
            start = time.thread_time()
            result = entry(*arguments)
            spent[kernel.__name__] += time.thread_time() - start
            return result

        return call

    return {kernel: timed(kernel) for kernel in every_kernel()}


def write_jobs(folder):
    jobs = {"boxes": "bbox", **shape_workloads.IOU_TYPES}
    for name in jobs:
        (folder / name).mkdir()
    workload.write("val", folder / "boxes", seed=0, checkpoints=1, rounded=False)
    for kind in shape_workloads.KINDS:
        shape_workloads.write(kind, folder / kind, images=300)
    return jobs


def main(rounds):
    warnings.simplefilter("ignore")
    spent, least = collections.Counter(), collections.defaultdict(dict)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shipping = [sys.executable, "-m", "cocoeval_lite._native.shipping"]
        subprocess.run([*shipping, folder / "code", "own"], check=True)
        sides = {"shipped": folder / "code", "compiled": folder / "nothing"}
        entries = {side: timed_entries(path, spent) for side, path in sides.items()}
        jobs = write_jobs(folder)
        for side in list(sides) * rounds:
            for kernel, entry in entries[side].items():
                kernel._entry = entry
            spent.clear()
            for job, iou_type in jobs.items():
                files = folder / job / "gt.json", folder / job / "pred.json"
                start = time.process_time()
                cl.evaluate(*files, iou_type=iou_type, threads=1)
                spent[f"**{job}, files to metrics**"] = time.process_time() - start
            for row, seconds in spent.items():
                least[row][side] = min(seconds, least[row].get(side, seconds))
    rows = [
        (row, f"{shipped:.4f}", f"{compiled:.4f}", f"{shipped / compiled:.2f}")
        for row, (shipped, compiled) in sorted((row, by.values()) for row, by in least.items())
        if compiled > SHOWN_SECONDS
    ]
    print_table("CPU seconds", ["Work", "Shipped", "Compiled on the spot", "Ratio"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=41)
    main(parser.parse_args().rounds)
