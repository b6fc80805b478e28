"""CrowdHuman, CityPersons and KITTI in plain loops, written from their rules."""

import json
import math
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

RATES = (0.01, 0.0178, 0.0316, 0.0562, 0.1, 0.1778, 0.3162, 0.5623, 1.0)


def corners(box):
    return box[0], box[1], box[0] + box[2], box[1] + box[3]


def area(box):
    return (box[2] - box[0]) * (box[3] - box[1])


def shared(one, other):
    width = min(one[2], other[2]) - max(one[0], other[0])
    return width * max(min(one[3], other[3]) - max(one[1], other[1]), 0) if width > 0 else 0


def iou(one, other, guard=0):
    both = shared(one, other)
    return both and both / (area(one) + area(other) - both + guard)


def coverage(box, regions, guard=0):
    shares = (both / (area(box) + guard) for region in regions if (both := shared(box, region)))
    return max(shares, default=0)


def ranked(judged):
    """The true and the false positives so far, after each (score, whether it is true)."""
    true = np.cumsum([is_true for _, is_true in sorted(judged, key=lambda pair: -pair[0])])
    return true, np.arange(1, len(true) + 1) - true


def geometric_mean(values):
    return math.prod(values) ** (1 / len(values))


def crowdhuman(truth_path, predictions_path):
    images = list(_crowdhuman_images(truth_path, predictions_path))
    judged = []
    for people, regions, found in images:
        free = list(people)
        for score, box in found:
            overlaps = [iou(box, person, 1e-6) for person in free]
            if max(overlaps, default=0) > 0.5:
                del free[overlaps.index(max(overlaps))]
                judged.append((score, True))
            elif coverage(box, regions, 1e-6) <= 0.5:
                judged.append((score, False))
    true, false = ranked(judged)
    recall, precision = true / sum(len(image[0]) for image in images), true / (true + false)
    points = [[*np.flatnonzero(false / len(images) >= rate), -1][0] for rate in RATES]
    jaccard = [[_jaccard(*image, 0.1 * step) for image in images] for step in range(10)]
    return {
        "AP": np.sum(np.diff(recall) * (precision[1:] + precision[:-1]) / 2),
        "MR": geometric_mean(1 - recall[points]),
        "JI": max(np.nanmean(jaccard, axis=1)),
    }


def _crowdhuman_images(*paths):
    truth, results = (map(json.loads, Path(path).read_text().splitlines()) for path in paths)
    results = {line["ID"]: line for line in results}
    for line in truth:
        result, people, regions = results[line["ID"]], [], []
        limits = result["width"] - 1, result["height"] - 1, result["width"], result["height"]

        def clipped(box, limits=limits):
            return [min(max(v, 0), most) for v, most in zip(corners(box), limits, strict=True)]

        for item in line["gtboxes"]:
            is_region = item["tag"] != "person" or item.get("extra", {}).get("ignore")
            (regions if is_region else people).append(clipped(item["fbox"]))
        found = [(row["score"], clipped(row["box"])) for row in result["dtboxes"]]
        yield people, regions, sorted(found, key=lambda pair: -pair[0])


def _jaccard(people, regions, found, least_score):
    boxes = [box for score, box in found if score > least_score]
    overlaps = np.reshape(
        [iou(box, person, 1e-6) for box in boxes for person in people], (len(boxes), len(people))
    )
    overlaps[overlaps <= 0.5] = 0
    best = zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
    pairs = {row: column for row, column in best if overlaps[row, column]}
    left = [box for at, box in enumerate(boxes) if at not in pairs]
    left += [person for at, person in enumerate(people) if at not in pairs.values()]
    total = len(pairs) + sum(coverage(box, regions, 1e-6) <= 0.5 for box in left)
    return len(pairs) / (total + 1e-6) if total else math.nan


SETUPS = {
    "reasonable": (50, math.inf, 0.65, math.inf),
    "small": (50, 75, 0.65, math.inf),
    "heavy": (50, math.inf, 0.2, 0.65),
    "all": (20, math.inf, 0.2, math.inf),
}


def citypersons(*paths, limit=1000):
    truth, rows = (json.loads(Path(path).read_text()) for path in paths)
    images = {id_: ([], []) for id_ in sorted(image["id"] for image in truth["images"])}
    for side, records in enumerate((truth["annotations"], rows)):
        for record in records:
            images[record["image_id"]][side].append(record)
    return {f"MR_{name}": _miss_rate(images, limit, *setup) for name, setup in SETUPS.items()}


def _miss_rate(images, limit, low, high, least_visible, most_visible):
    judged, wanted = [], 0
    for objects, rows in images.values():
        free, regions = [], []
        for item in objects:
            counts = low <= item.get("height", item["bbox"][3]) <= high and not item["ignore"]
            counts &= least_visible <= item["vis_ratio"] <= most_visible
            (free if counts else regions).append(corners(item["bbox"]))
        wanted += len(free)
        free.reverse()  # The later one wins a tie.
        for row in sorted(rows, key=lambda row: -row["score"])[:limit]:
            if not low / 1.25 <= row["bbox"][3] < high * 1.25:
                continue
            box = corners(row["bbox"])
            overlaps = [iou(box, person) for person in free]
            if max(overlaps, default=0) >= 0.5:
                del free[overlaps.index(max(overlaps))]
                judged.append((row["score"], True))
            elif coverage(box, regions) < 0.5:
                judged.append((row["score"], False))
    true, false = ranked(judged)
    found = np.array([true[false / len(images) <= rate].max(initial=0) for rate in RATES])
    return geometric_mean(1 - found / wanted) if wanted else math.nan


KITTI_CLASSES = {"Car": (0.7, "Van"), "Pedestrian": (0.5, "Person_sitting"), "Cyclist": (0.5, "")}
DIFFICULTIES = {"easy": (40, 0, 0.15), "moderate": (25, 1, 0.3), "hard": (25, 2, 0.5)}


def kitti(labels, results):
    def read(path):
        lines = map(str.split, path.read_text().splitlines())
        return [(name, *map(float, numbers)) for name, *numbers in lines]

    images = [(read(path), read(results / path.name)) for path in sorted(labels.iterdir())]
    metrics = {}
    for name in KITTI_CLASSES:
        for difficulty, limits in DIFFICULTIES.items():
            slots = _kitti_slots([_KittiImage(*image, name, *limits) for image in images])
            for curve, values in zip(("AP", "AOS"), slots, strict=True):
                metrics[f"{name}_{curve}40_{difficulty}"] = values[1:].mean()
                metrics[f"{name}_{curve}11_{difficulty}"] = values[::4].mean()
    return metrics


class _KittiImage:
    """A line is its class, truncation, occlusion, alpha, four corners and, at the end, score."""

    def __init__(self, labels, results, name, height, occlusion, truncation):
        least, neighbour = KITTI_CLASSES[name]
        self.found = [row for row in results if row[0] == name or row[7] - row[5] < height]
        self.small = [row[7] - row[5] < height for row in self.found]
        regions = [item[4:8] for item in labels if item[0] == "DontCare"]
        self.excused = [coverage(row[4:8], regions) > least for row in self.found]
        self.objects = []
        for item in labels:
            if item[0] in (name, neighbour):
                counts = item[0] == name and item[7] - item[5] > height
                counts &= item[2] <= occlusion and item[1] <= truncation
                overlaps = enumerate(iou(row[4:8], item[4:8]) for row in self.found)
                self.objects.append((counts, item[3], {at: v for at, v in overlaps if v > least}))

    def match(self, threshold=None):
        """The (score, similarity) of each true positive, and how many are false."""
        free = {at for at, row in enumerate(self.found) if row[-1] >= (threshold or 0)}
        true = []
        for counts, alpha, overlaps in self.objects:
            if threshold is None:
                merits = {at: self.found[at][-1] for at in overlaps if at in free}
            else:
                merits = {at: v * (not self.small[at]) for at, v in overlaps.items() if at in free}
            if merits:
                free.remove(best := max(merits, key=merits.get))
                if counts and not self.small[best]:
                    row = self.found[best]
                    true.append((row[-1], (1 + math.cos(alpha - row[3])) / 2))
        return true, sum(not (self.small[at] or self.excused[at]) for at in free)


def _kitti_slots(images):
    wanted = sum(counts for image in images for counts, *_ in image.objects)
    scores = sorted((score for image in images for score, _ in image.match()[0]), reverse=True)
    slots, slot, level = np.zeros((2, 41)) if wanted else np.full((2, 41), np.nan), 0, 0
    for rank, score in enumerate(scores, 1):
        if rank < len(scores) and (rank + 1) / wanted - level < level - rank / wanted:
            continue
        matched = [image.match(score) for image in images]
        true = [similarity for pairs, _ in matched for _, similarity in pairs]
        judged = len(true) + sum(false for _, false in matched)
        slots[:, slot] = np.array([len(true), sum(true)]) / max(judged, 1)
        slot, level = slot + 1, level + 1 / 40
    return np.maximum.accumulate(slots[:, ::-1], axis=1)[:, ::-1]
