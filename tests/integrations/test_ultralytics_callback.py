"""Stand-ins for Ultralytics and supervision. tools/frameworks.py runs the real ones."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite.integrations.ultralytics import attach

from support.samples import assert_same_result, filled, make_samples

torch = pytest.importorskip("torch")

# The network's input is square, and has the image at twice its size in the middle.
WIDTH, HEIGHT, INPUT, GAIN, PAD = 256, 128, 512, 2, np.array([0, 128])
SHAPES = {"detect": "bbox", "segment": "segm", "pose": "keypoints", "obb": "obb"}
SIGMAS = [0.1, 0.2]


def in_every_shape():
    samples = make_samples(8, seed=1)
    for at, item in enumerate(samples[1]):
        item.update(image_id=f"{at}.jpg", width=WIDTH, height=HEIGHT)
        del item["iscrowd"]
    for item in (*samples[0], *samples[1]):
        item["obb"] = item["polygons"] = item["boxes"][:, [0, 1, 2, 1, 2, 3, 0, 3]]
        item["keypoints"] = item["boxes"].reshape(-1, 2, 2)
    return samples


def centred(boxes):
    return np.hstack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])


def bitmaps(boxes, rows, columns):
    masks = torch.zeros(len(boxes), rows, columns, dtype=torch.uint8)
    for mask, (left, top, right, bottom) in zip(masks, boxes.astype(int), strict=True):
        mask[top:bottom, left:right] = 1
    return masks


def on_input(item, task):
    boxes = item["boxes"] * GAIN + np.tile(PAD, 2)
    found = {"bboxes": boxes, "conf": item["scores"], "cls": item["labels"] * 1.0}
    if task == "segment":
        found["masks"] = bitmaps(boxes, INPUT, INPUT)
    if task == "pose":
        found["keypoints"] = np.dstack([boxes.reshape(-1, 2, 2), np.full((len(boxes), 2), 0.9)])
    if task == "obb":
        found["bboxes"] = np.column_stack([centred(boxes), np.zeros(len(boxes))])
    return {key: torch.as_tensor(value) for key, value in found.items()}


def label_of(target):
    size, count = np.array([WIDTH, HEIGHT]), len(target["labels"])
    return {
        "im_file": target["image_id"],
        "cls": target["labels"][:, None] * 1.0,
        "bboxes": centred(target["boxes"] / np.tile(size, 2)),
        "segments": list(target["polygons"].reshape(-1, 4, 2) / size),
        "keypoints": np.dstack([target["keypoints"] / size, np.full((count, 2), 2)]),
    }


class Validator:
    names, sigma, training = {1: "cat"}, np.float32(SIGMAS), True

    def __init__(self, model):
        self.model, (self.predictions, targets) = model, in_every_shape()
        self.labels = list(map(label_of, targets))
        self.dataloader = SimpleNamespace(dataset=self)

    def __call__(self):
        fire(self.model, "on_val_start", self)
        self.init_metrics(None)
        for some in (slice(4), slice(4, 8)):
            batch = {"img": torch.empty(4, 0, INPUT, INPUT), "ori_shape": [(HEIGHT, WIDTH)] * 4}
            batch["ratio_pad"] = [((GAIN, GAIN), PAD.tolist())] * 4
            batch["im_file"] = [label["im_file"] for label in self.labels[some]]
            self.update_metrics(
                [on_input(p, self.model.task) for p in self.predictions[some]], batch
            )
        self.gather_stats()
        stats = self.get_stats()
        fire(self.model, "on_val_end", self)
        return stats

    init_metrics = update_metrics = gather_stats = lambda *_: None

    def get_stats(self):
        return {"metrics/mAP50(B)": 0.5}


def fire(model, event, subject):
    for callback in model.callbacks[event]:
        callback(subject)


def model_for(task):
    return SimpleNamespace(task=task, callbacks=defaultdict(list))


def options_for(shape):
    return {"iou_type": shape, "sigmas": SIGMAS if shape == "keypoints" else None}


@pytest.mark.parametrize(("task", "shape"), SHAPES.items())
def test_each_validation_is_scored_in_the_images_own_pixels(task, shape, tmp_path, caplog):
    model, samples = model_for(task), in_every_shape()
    attach(model)  # The second replaces it.
    results, validator = attach(model, save_to=tmp_path), Validator(model)
    for target in samples[1] if task == "pose" else ():
        target["area"] = 0.53 * centred(target["boxes"])[:, 2:].prod(axis=1)
    due = filled(*samples, **options_for(shape)).compute()
    for epoch in range(2):
        fire(model, "on_train_epoch_start", SimpleNamespace(epoch=epoch))
        with caplog.at_level("INFO", "ultralytics"):
            stats = validator()
        assert_same_result(results[shape], due)
    assert stats["metrics/mAP50(B)"] == 0.5
    assert stats[f"coco/{shape}_AP"] == due.metrics["AP"]
    assert caplog.text.count(f"coco {shape}  AP {due.metrics['AP']:.3f}") == 2
    files = tmp_path / "gt.json", tmp_path / "predictions" / "epoch_2.json"
    assert_same_result(cl.evaluate(*files, **options_for(shape)), due)


@pytest.mark.parametrize("begun_without", [False, True])
def test_every_row_of_results_csv_has_the_same_columns(begun_without, tmp_path):
    model, table = model_for("detect"), tmp_path / "results.csv"
    attach(model)
    if begun_without:
        table.write_text("epoch,metrics/mAP50(B),val/box_loss\n")
    trainer = SimpleNamespace(csv=table, metrics={"metrics/mAP50(B)": 0, "val/box_loss": 0})
    fire(model, "on_train_start", trainer)
    assert list(trainer.metrics) == [*Validator(model)(), "val/box_loss"]
    assert len(trainer.metrics) == (2 if begun_without else 14)


def test_a_classifier_is_refused():
    with pytest.raises(cl.InputError, match=r"classify.*detect, segment"):
        attach(model_for("classify"))


def as_results(item, task):
    rows = SimpleNamespace(xyxy=item["boxes"], conf=item["scores"], cls=item["labels"] * 1.0)
    rows.xywhr = np.column_stack([centred(item["boxes"]), np.zeros(len(rows.cls))])
    parts = dict.fromkeys(("boxes", "obb", "masks", "keypoints"))
    parts["obb" if task == "obb" else "boxes"] = rows
    if task == "segment" and len(rows.cls):
        parts["masks"] = SimpleNamespace(data=on_input(item, task)["masks"])
    if task == "pose":
        parts["keypoints"] = SimpleNamespace(data=item["keypoints"])
    return SimpleNamespace(orig_shape=(HEIGHT, WIDTH), **parts)


@pytest.mark.parametrize(("task", "shape"), SHAPES.items())
def test_results_stand_for_predictions(task, shape):
    predictions, targets = in_every_shape()
    due = filled(predictions, targets, **options_for(shape)).compute()
    found = [as_results(item, task) for item in predictions]
    assert_same_result(filled(found, targets, **options_for(shape)).compute(), due)


@pytest.mark.parametrize("shape", ["bbox", "segm", "obb"])
def test_detections_stand_for_either_side_whatever_the_box_format(shape):
    samples = in_every_shape()
    evaluator = cl.Evaluator("xywh", iou_type=shape)
    for pair in zip(*samples, strict=True):
        sides = [
            SimpleNamespace(
                xyxy=item["boxes"],
                confidence=item.get("scores"),
                class_id=item["labels"],
                mask=bitmaps(item["boxes"], HEIGHT, WIDTH).numpy() > 0,
                data={"xyxyxyxy": item["obb"].reshape(-1, 4, 2)},
            )
            for item in pair
        ]
        evaluator.update(*sides)
    assert_same_result(evaluator.compute(), filled(*samples, iou_type=shape).compute())
