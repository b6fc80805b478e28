"""Each reader's time and memory for each box, on a usual set and on ten times as many images.

`python benchmarks/readers.py [--images 5000]`. Ratios near 1 or below mean linear growth.
The files come from the tests' writers, so this needs the test extra.
"""

import argparse
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np

from cocoeval_lite import _formats
from cocoeval_lite._data.options import Options
from cocoeval_lite._formats.registry import Request

TESTS = Path(__file__).parents[1] / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "formats")]

import test_tool_exports as exports  # noqa: E402

BOXES_PER_IMAGE = 7


def visdrone(rows: list) -> dict[str, str]:
    return {
        f"{stem}.txt": "".join(
            ",".join(map(str, [*exports.xywh(box), 1, label + 1, 0, 0])) + "\n"
            for label, box in objects
        )
        for stem, objects in exports.by_image(rows)
    }


def cost(writer, images: int, is_truth: bool) -> np.ndarray:
    """CPU seconds and peak bytes for each box."""
    exports.STEMS = [f"image{at}" for at in range(images)]
    score = [] if is_truth else [0.5]
    rows = [
        (stem, at % 3, [at + 1.5, 2.5, at + 30, 40], *score)
        for stem in exports.STEMS
        for at in range(BOXES_PER_IMAGE)
    ]
    request = Request(is_truth, "bbox", Options(), 1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = exports.saved(Path(temporary), writer(rows))
        assert len(_formats.read(folder, request)) == len(rows)  # This also warms up.
        start = time.process_time()
        _formats.read(folder, request)
        seconds = time.process_time() - start
        tracemalloc.start()
        _formats.read(folder, request)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return np.array([seconds, peak]) / len(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=5000)
    images = parser.parse_args().images
    print(f"{'':30}{'µs/box':>8}{'ratio':>7}{'bytes/box':>11}{'ratio':>7}")
    for writers, is_truth in (([*exports.TRUTHS, visdrone], True), (exports.RESULTS, False)):
        for writer in writers:
            small, large = (cost(writer, count, is_truth) for count in (images, 10 * images))
            name = f"{writer.__name__} {'labels' if is_truth else 'results'}"
            slower, larger = large / small
            print(f"{name:30}{1e6 * large[0]:8.1f}{slower:7.2f}{large[1]:11.0f}{larger:7.2f}")


if __name__ == "__main__":
    main()
