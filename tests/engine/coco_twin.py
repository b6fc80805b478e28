"""COCO's matching and accumulation for boxes, written to be read. The kernels must equal it."""

import numpy as np

THRESHOLDS = np.linspace(0.5, 0.95, 10)
LEVELS = np.linspace(0, 1, 101)
RANGES = [(0, 1e10), (0, 32**2), (32**2, 96**2), (96**2, 1e10)]
LIMITS = [1, 10, 100]


def overlap(prediction, labelled):
    """IoU, or against a crowd, the share of the prediction that it covers."""
    (x, y, w, h), (other_x, other_y, other_w, other_h) = prediction["bbox"], labelled["bbox"]
    width = min(x + w, other_x + other_w) - max(x, other_x)
    height = min(y + h, other_y + other_h) - max(y, other_y)
    if width <= 0 or height <= 0:
        return 0.0
    shared = width * height
    return shared / (w * h if labelled["iscrowd"] else w * h + other_w * other_h - shared)


def is_countable(labelled, low, high):
    return not labelled["iscrowd"] and low <= labelled["area"] <= high


def match(predictions, objects, threshold, low, high):
    """For one image and class, best score first: True, False, or None for one that is ignored."""
    taken, outcomes = set(), []
    for prediction in predictions:
        # The greatest of these wins: countable, then the best overlap, then the later object.
        offers = [
            (is_countable(labelled, low, high), iou, number)
            for number, labelled in enumerate(objects)
            if (iou := overlap(prediction, labelled)) >= min(threshold, 1 - 1e-10)
            and (labelled["iscrowd"] or number not in taken)
        ]
        if offers:
            countable, _, number = max(offers)
            taken.add(number)
            outcomes.append(True if countable else None)
        else:
            area = prediction["bbox"][2] * prediction["bbox"][3]
            outcomes.append(False if low <= area <= high else None)
    return outcomes


def accumulate(scores, outcomes, positives):
    """For one class: precision at each recall level, the last recall, and each level's score."""
    order = np.argsort(-np.array(scores), kind="stable")
    true = np.cumsum([outcomes[at] is True for at in order])
    false = np.cumsum([outcomes[at] is False for at in order])
    precision = true / (false + true + np.spacing(1))
    best_from_here_on = np.maximum.accumulate(precision[::-1])[::-1]
    reached_at = np.searchsorted(true / positives, LEVELS)  # Past the end, both values are 0.
    return (
        np.append(best_from_here_on, 0)[reached_at],
        outcomes.count(True) / positives,
        np.append(np.array(scores)[order], 0)[reached_at],
    )


def evaluate(truth, results, thresholds=THRESHOLDS, ranges=RANGES, limits=LIMITS):
    """Precision, recall and scores, as [threshold, (level,) class, range, limit]."""
    images, classes = (sorted(row["id"] for row in truth[key]) for key in ("images", "categories"))
    axes = len(classes), len(ranges), len(limits)
    precision, scores = np.full((2, len(thresholds), len(LEVELS), *axes), np.nan)
    recall = np.full((len(thresholds), *axes), np.nan)
    best_first = sorted(results, key=lambda row: -row["score"])

    def by_image(rows, label):
        own = [row for row in rows if row["category_id"] == label]
        return [[row for row in own if row["image_id"] == image] for image in images]

    for cell in np.ndindex(*axes):
        label, bounds, limit = classes[cell[0]], ranges[cell[1]], limits[cell[2]]
        objects = by_image(truth["annotations"], label)
        predictions = [rows[:limit] for rows in by_image(best_first, label)]
        positives = sum(is_countable(row, *bounds) for rows in objects for row in rows)
        if not positives:
            continue
        confidences = [row["score"] for rows in predictions for row in rows]
        for step, threshold in enumerate(thresholds):
            outcomes = []
            for predicted, labelled in zip(predictions, objects, strict=True):
                outcomes += match(predicted, labelled, threshold, *bounds)
            curve = step, slice(None), *cell
            precision[curve], recall[(step, *cell)], scores[curve] = accumulate(
                confidences, outcomes, positives
            )
    return precision, recall, scores
