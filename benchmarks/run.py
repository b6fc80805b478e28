"""Measure cocoeval-lite beside its peers, and print Markdown tables.

Workloads are written into FOLDER when first needed (about 4 GB for all). Every figure starts
from the files: nothing parsed is kept between runs.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import FLOOR, OURS, RUST_PEERS, SLOW_PEERS, WITH_ARRAYS
from harness import HERE, Job, check_agreement, print_table, run_once, warm, whole

BOX_WORKLOADS = {"val": ["val"], "rounded": ["val", "--rounded"], "dense": ["dense"]}
BOX_WORKLOADS["large"] = ["large"]
SHAPE_WORKLOADS = {"masks": "segm", "keypoints": "keypoints", "oriented": "obb"}
SPELLINGS = ("indented", "other-key-order", "extra-keys", "string-ids", "masks-beside-boxes")
LOADS = ("tenfold", "20000-classes", "one-crowded-image", "million-empty-images")
LOADS += ("ids-near-2-63", "equal-scores")


class Benchmark:
    def __init__(self, folder: Path, threads: int, rounds: int, slow_peers: bool) -> None:
        self.folder, self.threads, self.rounds = folder, threads, rounds
        self.slow_peers = slow_peers

    def workload(self, name: str) -> Path:
        folder = self.folder / name
        if not folder.exists():
            if name in BOX_WORKLOADS:
                command = [HERE / "workload.py", *BOX_WORKLOADS[name], folder]
            elif name in SHAPE_WORKLOADS:
                command = [HERE / "shape_workloads.py", name, folder]
            else:
                command = [HERE / "variations.py", name, self.workload("val"), folder]
            subprocess.run([sys.executable, *command], check=True)
        return folder

    def job(self, contender: str, name: str) -> Job:
        folder, iou_type = self.workload(name), SHAPE_WORKLOADS.get(name, "bbox")
        return Job(contender, folder / "gt.json", folder / "pred.json", iou_type, self.threads)

    def against_peers(self, name: str) -> None:
        peers = RUST_PEERS[:1] if name == "oriented" else RUST_PEERS
        contenders = [OURS, *peers, *(SLOW_PEERS if self.slow_peers else ()), WITH_ARRAYS, FLOOR]
        jobs = [self.job(contender, name) for contender in contenders]
        seconds, stats = zip(*warm(jobs, self.rounds), strict=True)
        check_agreement(jobs, stats)
        columns = [seconds, *zip(*whole(jobs, self.rounds), strict=True)]
        rows = [
            [contender, f"{warm_:.3f}", f"{whole_:.3f}", f"{peak:,.0f}"]
            for contender, warm_, whole_, peak in zip(contenders, *columns, strict=True)
        ]
        ratios = [f"**{min(column[1 : 1 + len(peers)]) / column[0]:.2f}**" for column in columns]
        header = ["", "Warm (s)", "Whole process (s)", "Peak memory (MB)"]
        title = f"{name}, threads: {self.threads}. The summary numbers agree."
        print_table(title, header, [*rows, ["**Best peer / cocoeval-lite**", *ratios]])

    def against_plain(self, names: tuple[str, ...]) -> None:
        names = ("val", *names)
        jobs = [self.job(OURS, name) for name in names]
        seconds = [seconds for seconds, _ in warm(jobs, self.rounds)]
        sizes = [(job.gt.stat().st_size + job.pred.stat().st_size) / 1e6 for job in jobs]
        plain = seconds[0] / sizes[0]
        rows = [
            [name, f"{size:,.0f}", f"{time:.3f}", f"{time / size / plain:.2f}", f"{peak:,.0f}"]
            for name, size, time, (_, peak) in zip(
                names, sizes, seconds, whole(jobs, 1), strict=True
            )
        ]
        header = ["", "Files (MB)", "Warm (s)", "Time per byte / val's", "Peak memory (MB)"]
        print_table(f"cocoeval-lite, threads: {self.threads}", header, rows)

    def first_compile(self) -> None:
        command = self.job(OURS, "val").whole_command()
        with tempfile.TemporaryDirectory() as cache:
            runs = [run_once(command, self.threads, COCOEVAL_LITE_CACHE=cache) for _ in range(2)]
        rows = [
            [name, f"{seconds:.1f}", f"{peak:,.0f}"]
            for name, (seconds, peak) in zip(("Empty cache", "Next run"), runs, strict=True)
        ]
        print_table("val, first run", ["", "Whole process (s)", "Peak memory (MB)"], rows)

    def in_process(self) -> None:
        folders = self.workload("val"), self.workload("voc")
        settings = str(self.threads), str(self.rounds)
        subprocess.run([sys.executable, HERE / "in_process.py", *folders, *settings], check=True)

    def run(self, part: str) -> None:
        others = {
            "spellings": lambda: self.against_plain(SPELLINGS),
            "load": lambda: self.against_plain(LOADS),
            "compile": self.first_compile,
            "voc-and-analysis": self.in_process,
        }
        others.get(part, lambda: self.against_peers(part))()


def main() -> None:
    parts = [*BOX_WORKLOADS, "100-images", *SHAPE_WORKLOADS]
    parts += ["spellings", "load", "compile", "voc-and-analysis"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--slow-peers", action="store_true", help="add pycocotools and faster-coco-eval"
    )
    args = parser.parse_args()
    benchmark = Benchmark(args.folder, args.threads, args.rounds, args.slow_peers)
    for part in args.only:
        benchmark.run(part)


if __name__ == "__main__":
    main()
