"""Check how often the intervals of one model hold its true figures, and when a warning is given.

The detector is that of intervals.py, and its true figures are those on a very large set of images.
"""

import argparse
import re
import warnings
from collections import defaultdict

import numpy as np
from guarantee import evaluation

import cocoeval_lite as cl

POPULATION_IMAGES = 100_000
CASES = [  # Images, classes, frames of each image, and the field to group by.
    (300, 5, 1, None),
    (100, 10, 1, None),
    (300, 20, 1, None),
    (100, 40, 1, None),
    (100, 5, 10, None),
    (100, 5, 10, "video"),
]


def trial(result, truth, resamples, seed, group_by):
    found = result.intervals(resamples=resamples, seed=seed, group_by=group_by)
    low, high = found.metrics["AP"]
    pairs = zip(found.per_class, truth.per_class, strict=True)
    return {
        "covered": low <= truth.metrics["AP"] <= high,
        "warned": any(re.search(r"\bAP\b", warning.message) for warning in found.warnings),
        "width": high - low,
        "classes": [
            row["interval"][0] <= true["AP"] <= row["interval"][1] if row["interval"] else np.nan
            for row, true in pairs
        ],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=400)
    parser.add_argument("--resamples", type=int, default=256)
    settings = parser.parse_args()
    warnings.simplefilter("ignore", cl.InputWarning)
    print("| Set | AP covered | Warned | Width | A class's AP covered | In the worst class |")
    print("|---|--:|--:|--:|--:|--:|")
    for images, classes, frames, group_by in CASES:
        truth = evaluation(np.random.default_rng(0), POPULATION_IMAGES, classes, iou=None)
        rng, seen = np.random.default_rng([1, images, classes]), defaultdict(list)
        for number in range(settings.trials):
            result = evaluation(rng, images, classes, frames=frames, iou=None)
            for name, value in trial(result, truth, settings.resamples, number, group_by).items():
                seen[name].append(value)
        mean = {name: np.nanmean(np.array(values, float), axis=0) for name, values in seen.items()}
        kind = "images" if frames == 1 else f"videos of {frames} frames"
        print(
            f"| {images} {kind}, {classes} classes{', grouped' if group_by else ''} | "
            f"{mean['covered']:.1%} | {mean['warned']:.0%} | {mean['width']:.3f} | "
            f"{mean['classes'].mean():.1%} | {mean['classes'].min():.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
