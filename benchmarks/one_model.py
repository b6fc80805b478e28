"""Check how often the intervals of one model hold its true figures, and when a warning is given.

The detector is that of intervals.py, and its true figures are those on a very large set of images.
"""

import argparse
import functools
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
    (200, 20, 1, None),
    (100, 20, 1, None),
    (100, 40, 1, None),
    (100, 5, 10, None),
    (100, 5, 10, "video"),
    (5000, 80, 1, None),
]
# By the number of classes: how many objects each has. These fall as COCO val2017's do, from one
# class of 10,000 through 77 of a few hundred to two of 10, and their sum of 1 / objects is 0.6.
OBJECTS = {80: np.r_[10_000, np.geomspace(60, 1000, 77), 10, 10]}


@functools.cache
def true_figures(classes):
    """AP, and each class's. Classes with given numbers of objects all fare as a single one does."""
    rng = np.random.default_rng(0)
    if classes in OBJECTS:
        images, objects = POPULATION_IMAGES, OBJECTS[classes].sum() / 5000 * POPULATION_IMAGES
        ap = evaluation(rng, images, 1, iou=None, objects=np.array([objects])).metrics["AP"]
        return ap, [ap] * classes
    result = evaluation(rng, POPULATION_IMAGES, classes, iou=None)
    return result.metrics["AP"], [row["AP"] for row in result.per_class]


def trial(result, truth, resamples, seed, group_by):
    found = result.intervals(resamples=resamples, seed=seed, group_by=group_by)
    low, high = found.metrics["AP"]
    pairs = zip(found.per_class, truth[1], strict=True)
    return {
        "covered": low <= truth[0] <= high,
        "warned": any(re.search(r"\bAP\b", warning.message) for warning in found.warnings),
        "width": high - low,
        "classes": [
            row["interval"][0] <= true <= row["interval"][1] if row["interval"] else np.nan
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
        truth, objects = true_figures(classes), OBJECTS.get(classes)
        rng, seen = np.random.default_rng([1, images, classes]), defaultdict(list)
        for number in range(settings.trials // (2 if images > 1000 else 1)):
            result = evaluation(rng, images, classes, frames=frames, iou=None, objects=objects)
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
