"""Time what has no peer: VOC files against their budget, the checks, and each analysis.

`python in_process.py VAL_FOLDER VOC_FOLDER THREADS ROUNDS`
"""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from harness import print_table
from lxml import etree

import cocoeval_lite as cl
from cocoeval_lite._checks import warnings_about


def measure(val: Path, voc: Path, threads: int, rounds: int, page: Path) -> dict[str, float]:
    times = defaultdict(list)

    def timed(name: str, work: Callable, *arguments: object, **keywords: object) -> object:
        start = time.perf_counter()
        outcome = work(*arguments, **keywords)
        times[name].append(time.perf_counter() - start)
        return outcome

    def parse_only() -> None:
        for path in (voc / "Annotations").iterdir():
            etree.parse(path)

    def analyse_errors(result: cl.Result) -> object:
        errors = result.errors()
        return (
            errors.types,
            errors.worst_images(),
            errors.label_errors(),
            result.confusion().cells(),
        )

    def fresh() -> cl.Result:
        """Each analysis starts from a new result, so that none profits from another."""
        return timed("val", cl.evaluate, val / "gt.json", val / "pred.json", threads=threads)

    for _ in range(rounds + 1):
        timed("lxml alone", parse_only)
        timed("VOC", cl.evaluate, voc, voc / "results", protocol="voc12", threads=threads)
        timed("warnings", warnings_about, fresh()._evaluation)
        timed("thresholds", lambda result: result.thresholds().per_class, fresh())
        timed("error analysis", analyse_errors, fresh())
        timed("report", fresh().save_report, page)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def main(val: str, voc: str, threads: str, rounds: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "report.html")
        seconds = measure(Path(val), Path(voc), int(threads), int(rounds), page)
        megabytes = page.stat().st_size / 1e6
    budget = 1.5 * seconds["lxml alone"] + seconds["val"]
    remarks = {
        "VOC": f"{seconds['VOC'] / budget:.2f} of 1.5 times lxml alone, plus val",
        "warnings": f"{seconds['warnings'] / seconds['val']:.1%} of val",
        "report": f"{megabytes:.2f} MB",
    }
    rows = [[name, f"{value:.3f}", remarks.get(name, "")] for name, value in seconds.items()]
    print_table(f"cocoeval-lite, threads: {threads}", ["", "Warm (s)", ""], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
