"""Small seeded data sets in every geometry, with crowds and many tied scores."""

import json

import numpy as np

SIDE = 200


def shape_of(box, iou_type):
    x, y, w, h = box
    if iou_type in ("segm", "boundary", "polygon", "obb"):
        return {"segmentation": [[x, y, x + w, y + h / 8, x + w, y + h, x, y + h]]}
    if iou_type == "keypoints":
        steps = np.linspace(0, 1, 17).tolist()
        return {"keypoints": [v for step in steps for v in (x + step * w, y + step * h, 2)]}
    return {}


def make_truth(seed=0, images=12, iou_type="bbox"):
    """The last class is rare, and the one after it has no objects."""
    rng = np.random.default_rng(seed)
    annotations = []
    for image in range(1, images + 1):
        for _ in range(rng.integers(0, 6)):
            box = [*rng.integers(0, 80, 2).tolist(), *rng.integers(10, 120, 2).tolist()]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image,
                    "category_id": int(rng.choice([1, 2, 3], p=[0.6, 0.33, 0.07])),
                    "bbox": box,
                    "area": box[2] * box[3],
                    "iscrowd": int(rng.random() < 0.1),
                    **shape_of(box, iou_type),
                }
            )
    listed = [
        {
            "id": image,
            "width": SIDE,
            "height": SIDE,
            "neg_category_ids": [1 + image % 4],
            "not_exhaustive_category_ids": [1] * (image % 3 == 0),
        }
        for image in range(1, images + 1)
    ]
    classes = [{"id": n, "name": f"c{n}", "frequency": "fcrr"[n - 1]} for n in range(1, 5)]
    return {"images": listed, "annotations": annotations, "categories": classes}


def make_predictions(truth, seed=0, noise=4.0, iou_type="bbox", score_steps=4, labels=4):
    """In order of image. Scores take only `score_steps` values."""
    rng = np.random.default_rng([1, seed])
    rows = []
    for image in truth["images"]:
        found = [
            (item["category_id"], np.maximum(item["bbox"] + rng.normal(0, noise, 4), 1).round(1))
            for item in truth["annotations"]
            if item["image_id"] == image["id"]
            for _ in range(rng.integers(0, 3))
        ]
        strays = [(int(rng.integers(1, labels + 1)), rng.uniform(5, 90, 4)) for _ in range(2)]
        for at in rng.permutation(len(found) + 2):
            label, box = (found + strays)[at]
            rows.append(
                {
                    "image_id": image["id"],
                    "category_id": label,
                    "bbox": box.tolist(),
                    "score": int(rng.integers(1, score_steps + 1)) / score_steps,
                    **shape_of(box.tolist(), iou_type),
                }
            )
    return rows


def resampled(truth, predictions, weights):
    """A data set that holds so many copies of each image, side by side."""
    images, annotations, rows = [], [], []
    for image, weight in zip(truth["images"], weights, strict=True):
        for _ in range(weight):
            id_ = len(images) + 1
            images.append({**image, "id": id_})
            for source, copies in ((truth["annotations"], annotations), (predictions, rows)):
                copies += [{**r, "image_id": id_} for r in source if r["image_id"] == image["id"]]
    annotations = [{**item, "id": id_} for id_, item in enumerate(annotations, 1)]
    return {**truth, "images": images, "annotations": annotations}, rows


def write_run(folder, epochs=(1, 2, 10), images=40):
    """Write gt.json, and run/epoch_N.json of rising quality. Give both paths."""
    truth = make_truth(images=images)
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "run").mkdir()
    for epoch in epochs:
        rows = make_predictions(truth, epoch, 12 / epoch, score_steps=100)
        (folder / "run" / f"epoch_{epoch}.json").write_text(json.dumps(rows))
    return folder / "gt.json", folder / "run"
