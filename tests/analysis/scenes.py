"""Small inputs for the analysis tests, and what pycocotools makes of them."""

import contextlib
import copy
import io

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import cocoeval_lite as cl


def documents(objects, predictions, names=("cat", "dog"), images=None):
    """Objects are (image, class, box[, members]) and predictions (image, class, box, score)."""
    images = images or 1 + max((row[0] for row in [*objects, *predictions]), default=0)
    truth = {
        "images": [
            {"id": image, "file_name": f"{image}.png", "width": 200, "height": 200}
            for image in range(images)
        ],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(names, 1)],
        "annotations": [
            {"id": id_, "image_id": image, "category_id": label, "bbox": list(box)}
            | {"area": box[2] * box[3], "iscrowd": 0, **dict(*members)}
            for id_, (image, label, box, *members) in enumerate(objects, 1)
        ],
    }
    return truth, [
        {"image_id": image, "category_id": label, "bbox": list(box), "score": score}
        for image, label, box, score in predictions
    ]


def scored(*arguments, names=("cat", "dog"), images=None, **options):
    return cl.evaluate(*documents(*arguments, names, images), **options)


def random_scene(seed, *, classes=4, images=12, crowds=0.0, ties=True, names=None):
    """Overlapping objects, with predictions that are near, misnamed, repeated or stray."""
    rng = np.random.default_rng(seed)

    def box():
        return np.r_[rng.integers(0, 100, 2), rng.integers(20, 70, 2)].astype(float)

    def label():
        return int(rng.integers(classes)) + 1

    def score():
        return float(rng.integers(1, 20) / 20 if ties else rng.random())

    objects, predictions = [], []
    for image in range(images):
        for _ in range(rng.integers(7)):
            own, place = label(), box()
            objects.append((image, own, place.tolist(), {"iscrowd": int(rng.random() < crowds)}))
            for _ in range(rng.integers(4)):
                near = np.abs(place + rng.normal(0, rng.choice([1, 8]), 4)).tolist()
                predictions.append((image, own if rng.random() < 0.7 else label(), near, score()))
        predictions += [(image, label(), box().tolist(), score()) for _ in range(rng.integers(4))]
    names = names or [f"class {number}" for number in range(classes)]
    return documents(objects, predictions, names, images)


def reference_counts(truth, predictions, confidence, iou=0.5):
    """TP, FP and FN of each class, from pycocotools on the predictions that are kept."""
    kept = [dict(row) for row in predictions if row["score"] >= confidence]
    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO()
        labels.dataset = {"info": {}, **copy.deepcopy(truth)}
        labels.createIndex()
        run = COCOeval(labels, labels.loadRes(kept), "bbox")
        run.params.iouThrs, run.params.areaRng = np.array([iou]), run.params.areaRng[:1]
        run.evaluate()
    counts = {category["id"]: np.zeros(3, int) for category in truth["categories"]}
    for cell in filter(None, run.evalImgs):
        matched, counted = cell["dtMatches"][0] > 0, ~cell["dtIgnore"][0].astype(bool)
        tp, fp = (matched & counted).sum(), (~matched & counted).sum()
        counts[cell["category_id"]] += [tp, fp, (cell["gtIgnore"] == 0).sum() - tp]
    return np.array(list(counts.values()))


def counts_of(rows):
    return np.array([[row["tp"], row["fp"], row["fn"]] for row in rows])
