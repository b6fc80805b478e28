"""Check the leaderboard's statistics on simulated validation sets, where the truth is known.

A simulated detector has a skill, and errs on each object partly as all detectors do and partly in
its own way. Its true AP is its AP on a very large set of images. Each sweep draws a fresh
validation set, and goes through `cocoeval_lite.compare` as a user's would.
"""

import argparse
import math
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import cocoeval_lite as cl

SIDE = 600
GOOD, WEAKER, POOR = 1.0, 0.93, 0.6
EQUALS = 10
POPULATION_IMAGES, POPULATIONS = 50_000, 8


class Scene:
    """Images differ in how crowded and how hard they are, and classes in how common.

    `objects` says how many each class has, on average. Then stray predictions are shared out alike,
    so that every class has the same true AP.
    """

    def __init__(self, rng, images, classes, objects=None):
        self.rng, self.images, self.classes = rng, images, classes
        self.stray_share = None if objects is None else objects / objects.sum()
        mean = 4 if objects is None else objects.sum() / images
        self.image = np.repeat(np.arange(images), rng.negative_binomial(2, 2 / (2 + mean), images))
        count = len(self.image)
        share = 1 / np.arange(1, classes + 1) if objects is None else objects
        themes = rng.choice(classes, (images, 3), p=share / share.sum())
        self.label = themes[self.image, rng.integers(0, 3, count)]
        self.box = self.boxes(count)
        self.hardness = rng.normal(0, 0.4, images)[self.image] + rng.normal(0, 0.4, count)
        self.common_error = rng.normal(0, 1, (count, 4))

    def boxes(self, count):
        size = self.rng.uniform(20, 150, (count, 2))
        return np.hstack([self.rng.random((count, 2)) * (SIDE - size), size])

    def truth(self):
        rows = zip(self.image.tolist(), self.label.tolist(), self.box.tolist(), strict=True)
        return cl.load_ground_truth(
            {
                "images": [{"id": image} for image in range(self.images)],
                "categories": [{"id": label} for label in range(self.classes)],
                "annotations": [{"image_id": i, "category_id": c, "bbox": b} for i, c, b in rows],
            }
        )

    def predictions(self, skill):
        """As rows of image, x, y, width, height, score and class."""
        rng, count = self.rng, len(self.image)
        hardness = self.hardness + rng.normal(0, 0.2, self.images)[self.image]
        error = 0.7 * self.common_error + 0.7 * rng.normal(0, 1, (count, 4))
        box = self.box + error * (0.06 / skill * np.exp(hardness))[:, None] * np.tile(
            self.box[:, 2:], 2
        )
        box[:, 2:] = np.maximum(box[:, 2:], 1)
        near = np.column_stack([self.image, box, rng.normal(skill - hardness, 0.5), self.label])
        strays = np.repeat(np.arange(self.images), rng.poisson(3, self.images))
        score = rng.normal(-0.5, 0.7, len(strays))
        label = rng.choice(self.classes, len(strays), p=self.stray_share)
        rows = np.vstack([near, np.column_stack([strays, self.boxes(len(strays)), score, label])])
        rows[:, 5] = 1 / (1 + np.exp(-rows[:, 5]))
        return rows


def board_of(scene, skills, resamples, seed):
    """The rows of the leaderboard, in the order of `skills`."""
    warnings.simplefilter("ignore", cl.InputWarning)
    checkpoints = {number: scene.predictions(skill) for number, skill in enumerate(skills)}
    board = cl.compare(scene.truth(), checkpoints, resamples=resamples, seed=seed, threads=1)
    for row in board.checkpoints:
        if row["error"]:
            raise RuntimeError(row["error"])
    return sorted(board.checkpoints, key=lambda row: int(row["name"]))


def true_ap(classes, number):
    scene = Scene(np.random.default_rng([0, number]), POPULATION_IMAGES, classes)
    return [row["metrics"]["AP"] for row in board_of(scene, [GOOD, WEAKER], 0, 0)]


def sweep(settings, good_ap, weaker_ap, number):
    rng = np.random.default_rng([1, settings.seed, number])
    scene = Scene(rng, settings.images, settings.classes)
    good, weaker = board_of(scene, [GOOD, WEAKER], settings.resamples, number)
    behind, gap = (
        (weaker, weaker_ap - good_ap) if good["verdict"] == "best" else (good, good_ap - weaker_ap)
    )
    equals = board_of(scene, [GOOD] * EQUALS, settings.resamples, number)
    mixed = board_of(scene, [GOOD] * 3 + [POOR] * 3, settings.resamples, number)
    return {
        "Interval of a gap covers the true gap": _covers(behind["delta_interval"], gap),
        f"Some of {EQUALS} equals is called worse": _any_worse(equals),
        f"Some of {EQUALS} equals would be, by its gap's interval alone": any(
            row["delta_interval"][1] < 0 for row in equals
        ),
        "Some of 3 equals is called worse, beside 3 poor ones": _any_worse(mixed[:3]),
        "All 3 poor ones are called worse": all(row["verdict"] == "worse" for row in mixed[3:]),
    }


def _covers(interval, value):
    return interval[0] <= value <= interval[1]


def _any_worse(rows):
    return any(row["verdict"] == "worse" for row in rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=2000)
    parser.add_argument("--images", type=int, default=300)
    parser.add_argument("--classes", type=int, default=5, help="more make the last ones rare")
    parser.add_argument("--resamples", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    settings = parser.parse_args()
    with ProcessPoolExecutor(settings.processes) as pool:
        truths = list(pool.map(partial(true_ap, settings.classes), range(POPULATIONS)))
        good_ap, weaker_ap = np.mean(truths, axis=0)
        one_sweep = partial(sweep, settings, good_ap, weaker_ap)
        sweeps = list(pool.map(one_sweep, range(settings.sweeps), chunksize=10))

    print(
        f"{settings.sweeps:,} sweeps of {settings.images:,} images and {settings.classes} classes. "
        f"True AP {good_ap:.4f}, true gap {good_ap - weaker_ap:.4f}.\n"
    )
    print("| Event | Share of sweeps | Standard error |\n| :-- | --: | --: |")
    for event in sweeps[0]:
        share = np.mean([outcome[event] for outcome in sweeps])
        print(f"| {event} | {share:.1%} | {math.sqrt(share * (1 - share) / len(sweeps)):.1%} |")


if __name__ == "__main__":
    main()
