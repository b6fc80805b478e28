"""Write a seeded workload of masks, keypoints or oriented boxes: gt.json and pred.json.

Each has the form that real files have. `masks` is like COCO's instances, with polygons, crowds as
plain run lengths, and predictions as compressed run lengths beside their boxes. `keypoints` is
like COCO's people with a top-down model's results. `oriented` is like tiles of aerial images,
where objects of one class stand close together in rows.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from pycocotools import mask as coco_masks
from workload import HEIGHT, WIDTH, make_predictions, make_truth, random_boxes

IMAGES = 5_000
TILE = 1024
# A standing person within a box, as x and y for each of COCO's 17 keypoints.
_SIDES = [(4, 6), (9, 8), (24, 22), (36, 38), (40, 52), (15, 54), (17, 75), (18, 95)]
POSE = np.array([(50, 9), *((50 + s * x, y) for x, y in _SIDES for s in (1, -1))]) / 100


def as_printed(values):
    """Detectors print float32 in full."""
    return np.asarray(values, np.float32).tolist()


def blob(box, waves, points):
    """A closed, often concave curve inside a box."""
    angle = np.linspace(0, 2 * np.pi, points, endpoint=False)
    radius = np.exp((waves @ np.exp(1j * np.outer(np.arange(2, len(waves) + 2), angle))).real)
    curve = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    return ((curve - curve.min(axis=0)) / np.ptp(curve, axis=0) * box[2:] + box[:2]).ravel()


def random_waves(rng, size=0.3):
    return rng.normal(0, size, (7, 2)) @ [1, 1j] / np.arange(2, 9)


def filled(parts):
    return coco_masks.merge(coco_masks.frPyObjects(parts, HEIGHT, WIDTH))


def plain_runs(mask):
    pixels = coco_masks.decode(mask).ravel(order="F")
    changes = np.flatnonzero(np.diff(pixels, prepend=0))
    return {"counts": np.diff([0, *changes, len(pixels)]).tolist(), "size": [HEIGHT, WIDTH]}


def masks(rng, images):
    classes = 80
    truth = make_truth(rng, images, classes, 7.4)
    objects, results = [], []
    waves_in = [random_waves(rng) for _ in range(images)]
    for image, label, box, crowd in zip(*truth, strict=True):
        pieces = 12 if crowd else rng.choice([1, 2, 3], p=[0.9, 0.07, 0.03])
        waves = waves_in[image] + random_waves(rng, 0.1)
        parts = [blob(box, waves, int(6 + 2.5 * np.sqrt(box[2:].mean())))] if not crowd else []
        while len(parts) < pieces:
            corner = box[:2] + rng.random(2) * box[2:] * 0.7
            parts.append(blob(np.append(corner, box[2:] * 0.3), random_waves(rng), 10))
        parts = [part.round(2).tolist() for part in parts]
        mask = filled(parts)
        shape = plain_runs(mask) if crowd else parts
        members = {
            "segmentation": shape,
            "area": float(coco_masks.area(mask)),
            "bbox": box.tolist(),
        }
        objects.append((image, label, {**members, "iscrowd": int(crowd)}))
    predictions = make_predictions(rng, truth, images, classes, 50)
    for image, label, box, score in zip(*predictions, strict=True):
        mask = filled([blob(box, waves_in[image] + random_waves(rng, 0.1), 40).tolist()])
        shape = {"size": mask["size"], "counts": mask["counts"].decode()}
        members = {"bbox": as_printed(box), "score": as_printed(score), "segmentation": shape}
        results.append((image, label, members))
    return objects, results, classes, (WIDTH, HEIGHT)


def keypoints(rng, images):
    objects, results = [], []
    for image in range(images):
        boxes = random_boxes(rng, rng.negative_binomial(0.8, 0.8 / (0.8 + 3)))
        poses = boxes[:, None, :2] + boxes[:, None, 2:] * rng.normal(
            POSE, 0.06, (len(boxes), 17, 2)
        )
        guesses = []
        for box, pose in zip(boxes, poses, strict=True):
            area, crowd = 0.55 * box[2] * box[3], rng.random() < 0.02
            labelled = rng.uniform(0.4, 1) * (area > 700 and not crowd)
            seen = (rng.random(17) < labelled) * rng.choice([1, 2], 17, p=[0.15, 0.85])
            points = np.column_stack([pose.round() * (seen > 0)[:, None], seen]).astype(int)
            members = {"num_keypoints": int((seen > 0).sum()), "area": area, "iscrowd": int(crowd)}
            members |= {"keypoints": points.ravel().tolist(), "bbox": box.round(2).tolist()}
            objects.append((image, 0, members))
            for noise in np.exp(rng.normal(-2.5, 0.6, rng.poisson(2.5))):
                score = 1 / (1 + np.exp(2.5 * (np.log(noise) + 2.6) + rng.normal()))
                guesses.append((score, rng.normal(pose, noise * np.sqrt(area))))
        for box in random_boxes(rng, 20):
            guesses.append((rng.beta(0.6, 12), box[:2] + box[2:] * rng.normal(POSE, 0.1)))
        for score, pose in sorted(guesses, key=lambda guess: -guess[0])[:20]:
            points = as_printed(np.column_stack([pose, rng.random(17)]).ravel())
            box = as_printed([*pose.min(axis=0), *np.ptp(pose, axis=0)])
            members = {"bbox": box, "keypoints": points, "score": as_printed(score)}
            results.append((image, 0, members))
    return objects, results, 1, (WIDTH, HEIGHT)


def oriented_members(obb):
    x, y, width, height, angle = obb
    cosine, sine = abs(np.cos(angle)), abs(np.sin(angle))
    across, down = width * cosine + height * sine, width * sine + height * cosine
    return {"obb": obb, "bbox": [x - across / 2, y - down / 2, across, down]}


def oriented(rng, images):
    classes = 15
    weights = 1 / np.arange(1, classes + 1)
    objects, results = [], []
    for image in range(images):
        guesses = []
        for label in rng.choice(classes, rng.integers(1, 4), p=weights / weights.sum()):
            length, angle = np.exp(rng.normal(3.7, 0.7)), rng.uniform(-np.pi / 2, np.pi / 2)
            size = np.array([length, length / rng.uniform(1, 4)])
            start = rng.uniform(0.1, 0.9, 2) * TILE
            step = 1.2 * size[1] * np.array([-np.sin(angle), np.cos(angle)])
            for place in range(rng.geometric(1 / 7)):
                box = np.array([*start + place * step, *size * rng.normal(1, 0.05, 2), angle])
                members = {k: np.round(v, 3).tolist() for k, v in oriented_members(box).items()}
                objects.append((image, label, {**members, "area": box[2] * box[3], "iscrowd": 0}))
                for noise in np.exp(rng.normal(-2.3, 0.7, rng.poisson(2))):
                    guess = box + rng.normal(0, noise, 5) * [size[1], size[1], *size, 0.5]
                    score = 1 / (1 + np.exp(2.2 * (np.log(noise) + 2.4) + rng.normal()))
                    guesses.append((score, label, np.append(np.abs(guess[:4]), guess[4])))
        for box in rng.uniform([0, 0, 10, 5, -1.5], [TILE, TILE, 120, 50, 1.5], (20, 5)):
            guesses.append((rng.beta(0.6, 12), rng.integers(classes), box))
        for score, label, box in sorted(guesses, key=lambda guess: -guess[0]):
            # With a bbox too, hotcoco would size a prediction by that, and so differ from us.
            members = {"obb": box, "score": score}
            results.append((image, label, {k: as_printed(v) for k, v in members.items()}))
    return objects, results, classes, (TILE, TILE)


KINDS = {"masks": masks, "keypoints": keypoints, "oriented": oriented}
IOU_TYPES = {"masks": "segm", "keypoints": "keypoints", "oriented": "obb"}


def write(kind, folder, seed=0, images=IMAGES):
    rng = np.random.default_rng(seed)
    image_ids = (rng.permutation(images * 100)[:images] + 1).tolist()
    objects, results, classes, (width, height) = KINDS[kind](rng, images)

    def record(image, label, members):
        return {"image_id": image_ids[image], "category_id": int(label) + 1, **members}

    dataset = {
        "info": {"description": f"synthetic workload '{kind}', seed {seed}"},
        "images": [
            {"file_name": f"{i:012d}.jpg", "height": height, "width": width, "id": i}
            for i in image_ids
        ],
        "annotations": [
            {**record(*objects[row]), "id": number}
            for number, row in enumerate(rng.permutation(len(objects)), 1)
        ],
        "categories": [{"id": i, "name": f"class {i}"} for i in range(1, classes + 1)],
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gt.json").write_text(json.dumps(dataset))
    (folder / "pred.json").write_text(json.dumps([record(*result) for result in results]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--images", type=int, default=IMAGES)
    args = parser.parse_args()
    write(args.kind, args.folder, args.seed, args.images)
