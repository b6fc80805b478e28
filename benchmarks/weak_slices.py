"""Count how often the search for weak slices raises a false alarm, and how often it finds a fault.

A simulated detector finds each object by chance, whatever its fields. Images differ in how hard
they are, and have fields that mean nothing, some with rare values. A fault is then planted in the
images of one value. Each set goes through the search of `Result.slices`, without the slices' AP.
"""

import argparse
import math
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

import cocoeval_lite as cl
from cocoeval_lite._analysis.groups import image_groups
from cocoeval_lite._analysis.slicing import slices_of
from cocoeval_lite._analysis.weakness import survey

SIDE, CLASSES = 600, 5


class Setting(NamedTuple):
    images: int = 300
    skill: float = 1.5  # The log odds of finding an object.
    hardness: float = 1.0  # How much that varies between images.
    frames: int = 1  # Copies of each image.
    grouped: bool = False
    # In fog:
    share: float = 0.2  # Of the images.
    loss: float = 0.0  # Of skill.
    strays: float = 1.0  # A factor on the false positives.
    looseness: float = 1.0  # A factor on the boxes' errors.


NO_DIFFERENCE = {
    "300 images": Setting(),
    "40 images": Setting(images=40),
    "2,000 images": Setting(images=2000),
    "Nearly all objects found": Setting(skill=4),
    "Few objects found": Setting(skill=-2.5),
    "Images fail whole": Setting(skill=6, hardness=5),
    "Frames repeat 10 times, with `--group-by`": Setting(images=100, frames=10, grouped=True),
    "Frames repeat 10 times, without it": Setting(images=100, frames=10),
}
FAULTS = {
    "Recall 0.78 to 0.68, in 60 of 300 images": Setting(loss=0.6),
    "Recall 0.78 to 0.56, in 60 of 300 images": Setting(loss=1.2),
    "Recall 0.78 to 0.68, in 400 of 2,000 images": Setting(images=2000, loss=0.6),
    "Recall 0.78 to 0.11, in 9 of 300 images": Setting(share=0.03, loss=4),
    "Three times the false positives, in 60 of 300 images": Setting(strays=3),
    "Boxes 1.5 times as far off, in 60 of 300 images": Setting(looseness=1.5),
}


def random_boxes(rng, count):
    size = np.exp(rng.normal(3.8, 0.7, (count, 2))).clip(4, SIDE / 2)
    corner = (rng.random((count, 2)) * 1.1 - 0.05).clip(0, 1) * (SIDE - size)
    return np.hstack([corner, size])


def simulated(rng, setting):
    """Ground truth, predictions as an N x 7 array, and the images' fields."""
    images, frames = setting.images, setting.frames
    fog = rng.permutation(images) < setting.share * images
    image = np.repeat(np.arange(images), rng.negative_binomial(1.5, 1.5 / 6.5, images))
    box, label = random_boxes(rng, len(image)), rng.integers(CLASSES, size=len(image))
    odds = rng.normal(setting.skill, setting.hardness, images) - setting.loss * fog
    found = rng.logistic(size=len(image)) < odds[image]
    spread = 0.03 * np.where(fog, setting.looseness, 1)[image, None] * np.tile(box[:, 2:], 2)
    near = box + rng.normal(0, 1, box.shape) * spread
    stray = np.repeat(np.arange(images), rng.poisson(np.where(fog, setting.strays, 1) * 0.7))
    rows = np.column_stack(
        [
            np.r_[image[found], stray],
            np.vstack([near[found], random_boxes(rng, len(stray))]),
            rng.uniform(0.5, 1, found.sum() + len(stray)),
            np.r_[label[found], rng.integers(CLASSES, size=len(stray))],
        ]
    )
    pose = rng.choice(3, len(image), p=[0.8, 0.17, 0.03])
    objects = list(zip(image.tolist(), label.tolist(), box.tolist(), pose.tolist(), strict=True))
    truth = {
        "images": [{"id": id_, "width": SIDE, "height": SIDE} for id_ in range(images * frames)],
        "categories": [{"id": id_} for id_ in range(CLASSES)],
        "annotations": [
            {"image_id": at + frame * images, "category_id": own, "bbox": place, "pose": pose}
            for frame in range(frames)
            for at, own, place, pose in objects
        ],
    }
    rarity = 1 / np.arange(1, 13)
    fields = {
        "weather": np.where(fog, "fog", "clear"),
        "camera": rng.choice(12, images, p=rarity / rarity.sum()),
        "speed": rng.random(images),
        "video": np.array([f"v{number}" for number in range(images)]),
    }
    table = {name: np.tile(column, frames) for name, column in fields.items()}
    copies = [rows + np.eye(7)[0] * frame * images for frame in range(frames)]
    return truth, np.vstack(copies), {"id": range(images * frames), **table}


def weak_in(setting, seed, number):
    warnings.simplefilter("ignore", cl.InputWarning)
    truth, predictions, table = simulated(np.random.default_rng([seed, number]), setting)
    group_by = "video" if setting.grouped else None
    rules = {"iou": 0.5, "max_dets": 100, "area_ranges": {}, "group_by": group_by}
    result = cl.evaluate(truth, predictions, metadata=table, threads=1, **rules)
    outcomes, confidence = result._operating_point(None, None)
    parts = slices_of(outcomes.truth, outcomes.countable, None)
    _, weak = survey(outcomes, confidence, parts, image_groups(outcomes.matches))
    return [(row["field"], row["value"]) for row in weak]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=400, help="for each row, or half if large")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int)
    given = parser.parse_args()
    for title, settings, counts in (
        ("No real difference | Sets with a slice named", NO_DIFFERENCE, bool),
        ("Planted fault | Sets in which it is named", FAULTS, lambda w: ("weather", "fog") in w),
    ):
        print(f"\n| {title} | Standard error |\n| :-- | --: | --: |")
        for name, setting in settings.items():
            sets = given.sets if setting.images * setting.frames < 1000 else given.sets // 2
            with ProcessPoolExecutor(given.processes) as pool:
                work = partial(weak_in, setting, given.seed)
                share = np.mean(list(map(counts, pool.map(work, range(sets), chunksize=10))))
            error = math.sqrt(share * (1 - share) / sets)
            print(f"| {name} | {share:.1%} | {error:.1%} |", flush=True)


if __name__ == "__main__":
    main()
