"""Check how often a chosen threshold meets its target on new images, where the truth is known.

The detector is that of intervals.py. Its true precision, recall and false positives per image at
a threshold are those on a very large set of images. Each trial draws a fresh validation set, and
goes through `Result.thresholds` as a user's would.
"""

import argparse
import warnings
from collections import defaultdict

import numpy as np
from intervals import GOOD, Scene

import cocoeval_lite as cl

POPULATION_IMAGES, CLASSES, LEVEL = 100_000, 5, 0.95
TARGETS = {"min_precision": 0.9, "min_recall": 0.8, "max_fp_per_image": 0.2}
FIGURES = ("precision", "recall", "f", "fp_per_image")


def evaluation(rng, images, classes=CLASSES, frames=1, blind=False, iou=0.5, objects=None):
    """Each image may stand for several frames. A blind detector's scores are random."""
    scene = Scene(rng, images, classes, objects)
    rows = scene.predictions(GOOD)
    if blind:
        rows[:, 5] = rng.random(len(rows))
    objects = list(zip(scene.image.tolist(), scene.label.tolist(), scene.box.tolist(), strict=True))
    truth = {
        "images": [{"id": image, "video": image % images} for image in range(images * frames)],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": [
            {"image_id": image + frame * images, "category_id": label, "bbox": box}
            for frame in range(frames)
            for image, label, box in objects
        ],
    }
    copies = [rows + np.eye(7)[0] * frame * images for frame in range(frames)]
    return cl.evaluate(truth, np.vstack(copies), iou=iou, max_dets=100, area_ranges={}, threads=1)


class Population:
    """True figures: of all classes pooled at place 0, and then of each class."""

    def __init__(self, blind):
        self.result = evaluation(np.random.default_rng(0), POPULATION_IMAGES, blind=blind)
        curves = self.result.curves()
        self.curves = [
            {"rising": -curve.confidence} | {name: getattr(curve, name) for name in FIGURES}
            for curve in (curves.overall, *map(curves.of, range(CLASSES)))
        ]

    def at(self, place, threshold):
        curve = self.curves[place]
        point = max(np.searchsorted(curve["rising"], -threshold, "right") - 1, 0)
        return {name: curve[name][point] for name in FIGURES}


def points_of(thresholds):
    return [thresholds.overall, *thresholds.per_class]


def trials(population, results, targets, **options):
    """For each target, a row of the table."""
    seen = defaultdict(list)
    for result in results:
        for name, limit in targets.items():
            for level in (None, LEVEL):
                chosen = result.thresholds(**{name: limit}, guarantee=level, **options)
                seen[name, level].append([point["threshold"] for point in points_of(chosen)])
    for name, limit in targets.items():
        plain, sure = (np.array(seen[name, level]) for level in (None, LEVEL))
        missed = [_missed(population, name, limit, thresholds) for thresholds in (plain, sure)]
        given = ~np.isnan(sure)
        merit = "precision" if name == "min_recall" else "recall"
        best = population.result.thresholds(**{name: limit}).overall[merit]
        kept = [population.at(0, threshold)[merit] for threshold in sure[given[:, 0], 0]]
        yield [
            f"`--{name.replace('_', '-')} {limit:g}`",
            f"{missed[0][0]:.1%}",
            f"{missed[1][0]:.1%}",
            f"{missed[1][1:].max():.1%}",
            f"{given[:, 0].mean():.0%}, {given[:, 1:].mean():.0%}",
            f"{np.mean(kept) / best:.0%}" if len(kept) > len(sure) / 10 else "-",
        ]


def _missed(population, name, limit, thresholds):
    """The share of trials that gave a threshold which misses the target: pooled, then by class."""
    missed = np.zeros(thresholds.shape, bool)
    for (trial, place), threshold in np.ndenumerate(thresholds):
        if not np.isnan(threshold):
            true = population.at(place, threshold)[name[4:]]
            missed[trial, place] = true < limit if name.startswith("min") else true > limit
    return missed.mean(axis=0)


def interval_coverage(population, results, confidence=0.6):
    """How often each interval holds the true figure: pooled, and in the worst class."""
    covered = defaultdict(list)
    for result in results:
        for place, point in enumerate(points_of(result.thresholds(at=confidence))):
            for name, true in population.at(place, confidence).items():
                low, high = point["intervals"][name] or (0, 1)
                covered[name].append(low <= true <= high)
    for name, flags in covered.items():
        shares = np.reshape(flags, (-1, CLASSES + 1)).mean(axis=0)
        yield f"{name} {shares[0]:.1%} ({shares[1:].min():.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()
    warnings.simplefilter("ignore", cl.InputWarning)

    def sets(images, **kind):
        rng = np.random.default_rng([1, settings.seed, images])
        return (evaluation(rng, images, **kind) for _ in range(settings.trials))

    usual, blind = Population(blind=False), Population(blind=True)
    precision = {"min_precision": TARGETS["min_precision"]}
    just_above = {"min_precision": round(blind.curves[0]["precision"][-1] + 0.002, 3)}
    cases = {
        "300 images": trials(usual, sets(300), TARGETS),
        "60 images": trials(usual, sets(60), TARGETS),
        "100 videos of 10 frames": trials(usual, sets(100, frames=10), precision),
        "The same, with `--group-by`": trials(
            usual, sets(100, frames=10), precision, group_by="video"
        ),
        "300 images, random scores": trials(blind, sets(300, blind=True), just_above),
    }
    print("| Set | Target | Missed, plain | Missed, pooled | Missed, worst class | Given | Kept |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for case, rows in cases.items():
        for row in rows:
            print(f"| {' | '.join([case, *row])} |", flush=True)
    for images in (300, 60):
        print(f"\nIntervals on {images} images:", ", ".join(interval_coverage(usual, sets(images))))


if __name__ == "__main__":
    main()
