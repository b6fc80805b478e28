"""Time the way from `pip install` to the first answer, for us and for the Rust evaluators.

Each gets a new environment, and each first run an empty home folder. The packages are fetched
beforehand, so that the network plays no part. The workloads have 100 images.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from contenders import OURS, RUST_PEERS
from harness import HERE, Job, print_table, run_once

THREADS = 2
KINDS = {"bbox": "masks", "segm": "masks", "keypoints": "keypoints"}
FROM_SOURCE = f"{OURS}, from source"


def pip(python, *arguments, **environment):
    began = time.perf_counter()
    command = [sys.executable, "-m", "pip", "--python", python, "-q", *arguments]
    subprocess.run(command, check=True, env=os.environ | environment)
    return time.perf_counter() - began


def install(name, folder, wheels):
    """A new environment's Python, and the seconds that installing took."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    python, wanted = folder / "bin" / "python", HERE.parent if name == FROM_SOURCE else name
    offline = "--no-index", "--find-links", wheels
    return python, pip(python, "install", *offline, wanted, COCOEVAL_LITE_CACHE="off")


def two_runs(python, job):
    with tempfile.TemporaryDirectory() as home:
        command = [str(python), *job.whole_command()[1:]]
        return [run_once(command, THREADS, HOME=home)[0] for _ in range(2)]


def main(names, rounds, folder):
    for variable in ("PYTHONPATH", "PYTHONPYCACHEPREFIX", "XDG_CACHE_HOME", "COCOEVAL_LITE_CACHE"):
        os.environ.pop(variable, None)
    os.chdir(folder)  # In the checkout, `python -m` would run the sources.
    for kind in set(KINDS.values()):
        script = [sys.executable, HERE / "shape_workloads.py"]
        subprocess.run([*script, kind, folder / kind, "--images", "100"], check=True)
    peers = [name for name in names if name in RUST_PEERS]
    pip(sys.executable, "wheel", "-w", folder / "wheels", HERE.parent, "hatchling", *peers)

    installs, runs = [], []
    for number, name in enumerate(names):
        python, installing = install(name, folder / f"environment{number}", folder / "wheels")
        for iou_type, kind in KINDS.items():
            files = folder / kind / "gt.json", folder / kind / "pred.json"
            job = Job(name if name in peers else OURS, *files, iou_type, THREADS)
            pairs = [two_runs(python, job) for _ in range(rounds)]
            if iou_type == "bbox":
                seconds = installing, pairs[0][0], installing + pairs[0][0]
                installs.append([name, *(f"{value:.2f}" for value in seconds)])
            first, second = map(statistics.median, zip(*pairs, strict=True))
            runs.append([name, iou_type, f"{first:.3f}", f"{second:.3f}", f"{first / second:.2f}"])
    print_table("Boxes", ["", "Install (s)", "Very first run (s)", "Together (s)"], installs)
    print_table("With an empty home", ["", "Shapes", "First (s)", "Second (s)", "Ratio"], runs)


if __name__ == "__main__":
    everyone = [OURS, FROM_SOURCE, *RUST_PEERS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=everyone, default=everyone)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        main(arguments.only, arguments.rounds, Path(temporary))
