"""Compare the ultralytics protocols with the installed package, on seeded random scenes.

Its own validators match the predictions, and its own function gives mAP, P and R: for boxes, poses
and oriented boxes. Run it once for each generation, as after `pip install ultralytics==8.3.0`.
"""

import argparse
import inspect
import warnings

import numpy as np
import torch
import ultralytics
from ultralytics.models.yolo.detect import DetectionValidator
from ultralytics.models.yolo.obb import OBBValidator
from ultralytics.models.yolo.pose import PoseValidator
from ultralytics.utils import metrics, ops

import cocoeval_lite as cl

CLASSES, IMAGES = 5, 40
# By name: the geometry, the validator, and the number of keypoints.
TASKS = {
    "boxes": ("bbox", DetectionValidator, 0),
    "people": ("keypoints", PoseValidator, 17),
    "other skeletons": ("keypoints", PoseValidator, 6),
    "oriented boxes": ("obb", OBBValidator, 0),
}
TOLERANCE = 1e-12


def protocol_of(version):
    numbers = tuple(map(int, version.split(".")[:3]))
    if numbers >= (8, 4, 176):
        return "ultralytics"
    return "ultralytics-8.4.37" if numbers >= (8, 4, 37) else "ultralytics-legacy"


def make_image(rng, points):
    """Crowded labels, and predictions that are near them, repeated or misnamed."""
    count = rng.integers(0, 12)
    boxes = np.c_[rng.uniform(100, 200, (count, 2)), rng.uniform(15, 120, (count, 2))]
    skeletons = boxes[:, None, :2] + rng.uniform(-0.5, 0.5, (count, points, 2)) * boxes[:, None, 2:]
    visible = 2 * (rng.random((count, points, 1)) < rng.choice([0, 0.5, 1], (count, 1, 1)))
    labels = {
        "labels": rng.integers(0, CLASSES, count),
        "obb": np.c_[boxes, rng.uniform(0, np.pi, count)],
        "keypoints": np.concatenate([skeletons, visible], axis=2),
    }
    found = {key: np.repeat(column, 3, axis=0) for key, column in labels.items()}
    noise = rng.choice([0.3, 2, 6], (3 * count, 1))
    found["obb"] = abs(found["obb"] + noise * rng.normal(0, [1, 1, 1, 1, 0.03], (3 * count, 5)))
    found["keypoints"][..., :2] += noise[..., None] * rng.normal(0, 1, (3 * count, points, 2))
    misnamed = rng.random(3 * count) < 0.2
    found["labels"][misnamed] = rng.integers(0, CLASSES + 1, misnamed.sum())
    found["scores"] = np.sort(rng.random(3 * count))[::-1]
    order = rng.permutation(3 * count)
    found = {key: column if key == "scores" else column[order] for key, column in found.items()}
    return as_tensors(found, 0), as_tensors(
        labels, np.tile(rng.normal(0, 3, (count, 2)), 4) * [1, 1, 1, 1, 0, 0, 0, 0]
    )


def as_tensors(side, skew):
    """Labels are parallelograms. Other quadrilaterals may have two least rectangles."""
    side = {key: torch.tensor(column.copy()).float() for key, column in side.items()}
    corners = ops.xywhr2xyxyxyxy(side["obb"]).reshape(-1, 8) + torch.tensor(skew).float()
    return side | {"boxes": ops.xywh2xyxy(side["obb"][:, :4]), "corners": corners}


def their_matches(task, found, labels):
    iou_type, kind, points = TASKS[task]
    validator = kind.__new__(kind)
    validator.iouv, validator.niou = torch.linspace(0.5, 0.95, 10), 10
    validator.sigma = metrics.OKS_SIGMA if points == 17 else np.ones(points) / max(points, 1)
    boxes, targets = found["boxes"], labels["boxes"]
    if iou_type == "obb":
        boxes, targets = found["obb"], ops.xyxyxyxy2xywhr(labels["corners"])
    if "batch" in inspect.signature(validator._process_batch).parameters:
        sides = (
            {"bboxes": shapes, "cls": side["labels"], "keypoints": side["keypoints"]}
            for shapes, side in ((boxes, found), (targets, labels))
        )
        return validator._process_batch(*sides)["tp_p" if points else "tp"]
    table = torch.column_stack([boxes[:, :4], found["scores"], found["labels"], boxes[:, 4:]])
    skeletons = (found["keypoints"], labels["keypoints"]) if points else ()
    return validator._process_batch(table, targets, labels["labels"], *skeletons).numpy()


def theirs(task, images):
    true = np.concatenate([their_matches(task, *image) for image in images])
    scores, predicted, labelled = (
        torch.cat([image[side][key] for image in images]).numpy()
        for side, key in ((0, "scores"), (0, "labels"), (1, "labels"))
    )
    _, _, precision, recall, _, ap, *_ = metrics.ap_per_class(true, scores, predicted, labelled)
    means = ap, ap[:, 0], ap[:, 5], precision, recall
    return dict(zip(("mAP50-95", "mAP50", "mAP75", "P", "R"), map(np.mean, means), strict=True))


def ours(task, images, protocol):
    iou_type, _, points = TASKS[task]
    sigmas = None if points in (0, 17) else [1 / points] * points
    evaluator = cl.Evaluator(protocol=protocol, iou_type=iou_type, sigmas=sigmas)
    for found, labels in images:
        evaluator.update([found], [labels | {"obb": labels["corners"]}])
    return evaluator.compute().metrics


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=10)
    scenes, protocol = parser.parse_args().scenes, protocol_of(ultralytics.__version__)
    vars(np).setdefault("trapz", getattr(np, "trapezoid", None))  # Old versions call it so.
    warnings.simplefilter("ignore")
    worst = {}
    for task, (_, _, points) in TASKS.items():
        for seed in range(scenes):
            rng = np.random.default_rng(seed)
            images = [make_image(rng, points) for _ in range(IMAGES)]
            images = [image for image in images if len(image[1]["labels"])]
            due, got = theirs(task, images), ours(task, images, protocol)
            assert 0 < due["mAP50-95"] < 1
            worst[task] = max(worst.get(task, 0), *(abs(got[name] - due[name]) for name in due))
        print(f"{ultralytics.__version__}, {protocol}, {task}: differs by {worst[task]:.1e}")
    raise SystemExit(not all(gap <= TOLERANCE for gap in worst.values()))
