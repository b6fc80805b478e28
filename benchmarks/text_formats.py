"""The same predictions as JSON, CSV and a YOLO folder, and VOC's files against another checkout.

`python benchmarks/text_formats.py FOLDER [--images 30000] [--against CHECKOUT]`. Each image has 100
predictions, and VOC has a sixth of the images. FOLDER keeps the files for the next run. Opening
them is timed by itself, as a bare read of each one, and left out of the ratios. Linux only.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from harness import HERE, print_table

# The ground truth, the predictions, and the folders whose files are opened.
CASES = {
    "JSON": ("gt.json", "pred.json", []),
    "CSV": ("gt.json", "plain.csv", []),
    "CSV with an index, quoted names and CRLF": ("gt.json", "named.csv", []),
    "YOLO folder": ("gt.json", "labels", ["labels"]),
}
VOC = ("voc", "voc/results", ["voc/Annotations"])


def write(images: int) -> None:
    import variations
    import workload

    folder = Path()
    for name, count in (("plain", images // 6), (".", images)):
        workload.SHAPES["text"] = count, 80, 7.4, 100, 0
        workload.write("text", folder / name, seed=0, checkpoints=1, rounded=True)
    variations.write("voc", folder / "plain", folder / "voc")
    truth, found = (json.loads((folder / name).read_bytes()) for name in ("gt.json", "pred.json"))
    # In a YOLO file, a box of over twice the image's size would be refused as being in pixels.
    found = [row for row in found if max(row["bbox"][2:]) < 2 * workload.HEIGHT]
    (folder / "pred.json").write_text(json.dumps(found))
    places = {category["id"]: at for at, category in enumerate(truth["categories"])}
    plain = ["image_id,category_id,x,y,w,h,score\n"]
    named = ['"","file_name","class","x","y","w","h","score","note"\r\n']
    lines = defaultdict(list)
    for at, row in enumerate(found):
        image, label, (x, y, w, h), score = row.values()
        numbers = f"{x},{y},{w},{h},{score}"
        plain.append(f"{image},{label},{numbers}\n")
        named.append(f'{at},"{image:012d}.jpg","class {label}",{numbers},\r\n')
        width, height = workload.WIDTH, workload.HEIGHT
        box = (x + w / 2) / width, (y + h / 2) / height, w / width, h / height
        lines[image].append(" ".join(f"{n:g}" for n in (places[label], *box, score)) + "\n")
    (folder / "plain.csv").write_text("".join(plain))
    (folder / "named.csv").write_text("".join(named))
    (folder / "labels").mkdir()
    (folder / "labels/classes.txt").write_text("".join(f"class {id_}\n" for id_ in places))
    for image, text in lines.items():
        (folder / f"labels/{image:012d}.txt").write_text("".join(text))


def measure(truth: str, found: str, opened: list[str], options: dict, rounds: int) -> list[float]:
    """In this process: the AP, peak megabytes, and the least seconds to evaluate and to open."""
    import cocoeval_lite as cl

    def evaluate() -> float:
        return next(iter(cl.evaluate(truth, found, **options).metrics.values()))

    def open_files() -> None:
        for entry in (entry for folder in opened for entry in os.scandir(folder)):
            descriptor = os.open(entry.path, os.O_RDONLY)
            os.read(descriptor, 2**16)
            os.close(descriptor)

    def least(work) -> float:
        clock, times = time.process_time if options["threads"] == 1 else time.perf_counter, []
        for _ in range(rounds):
            start = clock()
            work()
            times.append(clock() - start)
        return min(times)

    score, peak = evaluate(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return [score, peak, least(evaluate), least(open_files)]


def apart(function: str, folder: Path, checkout: Path, *arguments: object) -> list[float]:
    """Call one of these functions in a process of its own, whose peak memory is then its own."""
    code = f"from text_formats import *; print(json.dumps({function}(*{arguments!r})))"
    environment = os.environ | {"PYTHONPATH": f"{checkout.resolve()}{os.pathsep}{HERE}"}
    command = [sys.executable, "-c", code]
    return json.loads(subprocess.check_output(command, cwd=folder, env=environment))


def report(title: str, figures: dict[str, list[float]]) -> None:
    """Ratios are to the first row."""
    _, base_peak, base_seconds, base_opening = next(iter(figures.values()))
    rows = []
    for name, (score, peak, seconds, opening) in figures.items():
        ratio = (seconds - opening) / (base_seconds - base_opening)
        times = f"{seconds:.3f}", f"{opening:.3f}", f"{ratio:.2f}"
        rows.append([name, f"{score:.6f}", *times, f"{peak:.0f}", f"{peak / base_peak:.2f}"])
    print_table(title, ["", "AP", "Warm (s)", "Opening (s)", "Ratio", "Peak (MB)", "Ratio"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=30_000)
    parser.add_argument("--against", type=Path, help="a checkout of another version, for VOC")
    parser.add_argument("--threads", type=int, default=2, help="with 1, CPU time is measured")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    if not args.folder.exists():
        args.folder.mkdir(parents=True)
        apart("write", args.folder, HERE.parent, args.images)

    def run(case: tuple, checkout: Path = HERE.parent, **options: str) -> list[float]:
        settings = options | {"threads": args.threads}, args.rounds
        return apart("measure", args.folder, checkout, *case, *settings)

    report("Predictions", {name: run(case) for name, case in CASES.items()})
    checkouts = {"The other": args.against, "This": HERE.parent}
    voc = {name: run(VOC, path, protocol="voc12") for name, path in checkouts.items() if path}
    report("VOC XML and result files", voc)


if __name__ == "__main__":
    main()
