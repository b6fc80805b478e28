"""Train and validate with the real frameworks on the CPU, and compare each number with a reference.

    pip install . -r tools/framework_runs/requirements.txt
    python tools/frameworks.py [RUN ...]

A run is a module in tools/framework_runs, with a function `run(folder)` that calls `agree`. Each
has a process and an empty folder of its own. Loggers write to that folder, and telemetry is off.
Only the `transformers` run downloads anything: the weights of facebook/detr-resnet-50.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

RUNS = sorted(
    path.stem.removeprefix("with_")
    for path in Path(__file__).with_name("framework_runs").glob("with_*.py")
)


def quiet_environment(folder):
    return os.environ | {
        "DO_NOT_TRACK": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_TRACKING_URI": f"sqlite:///{folder}/mlflow.db",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        **dict.fromkeys(("WANDB_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"), str(folder)),
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(folder),
        "MPLBACKEND": "Agg",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("runs", nargs="*", metavar="RUN", help=f"of {', '.join(RUNS)}")
    parser.add_argument("--keep", type=Path, help="a new folder that keeps what the runs write")
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if unknown := set(given.runs) - set(RUNS):
        parser.error(f"there is no run {min(unknown)}")
    if given.here:
        return importlib.import_module(f"framework_runs.with_{given.runs[0]}").run(Path.cwd())
    failed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.runs or RUNS:
            folder = Path(given.keep or scratch, name).resolve()
            folder.mkdir(parents=True)
            line = [sys.executable, Path(__file__).resolve(), "--here", name]
            with (folder / "output.txt").open("w") as output:
                environment = quiet_environment(folder)
                done = subprocess.run(
                    line, cwd=folder, env=environment, stdout=output, stderr=output
                )
            report = folder / "report.txt"
            print(f"== {name}\n{report.read_text() if report.exists() else ''}", flush=True)
            if done.returncode:
                print((folder / "output.txt").read_text()[-4000:])
                failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
