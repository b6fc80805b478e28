"""Seeded samples as a validation loop has them, and the same data as COCO files hold it."""

import numpy as np

from cocoeval_lite import Evaluator


def make_samples(images=20, seed=0, ids=True):
    """Boxes are whole corners, scores are much tied, and ids are in no order."""
    rng = np.random.default_rng(seed)
    predictions, targets = [], []
    for id_ in (rng.permutation(images) * 3).tolist():
        count = rng.integers(0, 5)
        start = rng.integers(4, 40, (count, 2))
        boxes = np.hstack([start, start + rng.integers(10, 60, (count, 2))]).astype(np.float32)
        labels = rng.integers(1, 4, count)
        near = rng.integers(0, max(count, 1), rng.integers(0, 7) * bool(count))
        predictions.append(
            {
                "boxes": boxes[near] + rng.integers(-3, 4, (len(near), 4)).astype(np.float32),
                "scores": rng.integers(1, 4, len(near)) / 4,
                "labels": np.where(rng.random(len(near)) < 0.2, 4, labels[near]),
            }
        )
        target = {"boxes": boxes, "labels": labels, "iscrowd": rng.random(count) < 0.1}
        targets.append(target | ({"image_id": id_} if ids else {}))
    return predictions, targets


def with_masks(samples, dtype=bool):
    """Each row gains the ellipse inside its box."""
    y, x = np.mgrid[:104, :110] + 0.5
    for item in (*samples[0], *samples[1]):
        left, top, right, bottom = item["boxes"].T[:, :, None, None]
        across, down = (
            (2 * x - left - right) / (right - left),
            (2 * y - top - bottom) / (bottom - top),
        )
        item["masks"] = (across**2 + down**2 < 1).astype(dtype)
    return samples


def as_coco(predictions, targets, shape=None):
    """`shape` gives the members that hold one row's shape. Rows go in order of image id."""
    ids = [target.get("image_id", place) for place, target in enumerate(targets)]

    def records(samples, **keys):
        for id_, sample in sorted(zip(ids, samples, strict=True), key=lambda pair: pair[0]):
            for row, label in enumerate(sample["labels"].tolist()):
                x, y, right, bottom = sample["boxes"][row].tolist()
                box = {"bbox": [x, y, right - x, bottom - y]}
                numbers = {
                    key: sample[name][row] * 1 for name, key in keys.items() if name in sample
                }
                members = shape(sample, row) if shape else box
                yield {"image_id": id_, "category_id": label, **members, **numbers}

    objects = records(targets, iscrowd="iscrowd", area="area")
    truth = {
        "info": {},
        "images": [{"id": id_, "width": 110, "height": 104} for id_ in ids],
        "annotations": [{"id": number, **item} for number, item in enumerate(objects, 1)],
        "categories": [{"id": label} for label in range(1, 5)],
    }
    return truth, list(records(predictions, scores="score"))


def filled(predictions, targets, batch=3, **options):
    evaluator = Evaluator(**options)
    for start in range(0, len(targets), batch):
        evaluator.update(predictions[start : start + batch], targets[start : start + batch])
    return evaluator


def assert_same_result(result, due):
    assert 0 < next(iter(due.metrics.values())) < 1, "Two scores of 0, 1 or NaN agree too easily."
    np.testing.assert_equal(result.metrics, due.metrics)
    for name in ("precision", "recall", "scores"):
        np.testing.assert_array_equal(getattr(result, name), getattr(due, name))
