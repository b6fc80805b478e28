"""`attach` in training and validation, and `Results` and `Detections` in an `Evaluator`."""

import csv
import json
from unittest import mock

import numpy as np
from pycocotools import mask

import cocoeval_lite as cl
from cocoeval_lite.integrations.ultralytics import attach
from framework_runs import agree, pycocotools_stats, ranked, scenes, versions

TRAIN, VAL = range(100, 228), range(1, 31)
OWN_SHAPES = {"detect": "bbox", "segment": "segm", "pose": "keypoints", "obb": "obb"}
JSON_ROUNDING = 1e-3


def run(folder):
    versions("ultralytics", "supervision", "torch")
    for task, shape in OWN_SHAPES.items():
        home = folder / task
        data = scenes.yolo_dataset(home, task, train=TRAIN, val=VAL)
        model = scenes.small_yolo(home, task)
        results = attach(model, save_to=home / "scores")
        scenes.train_yolo(model, data, home)
        options = {"iou_type": shape, "sigmas": scenes.SIGMAS if task == "pose" else None}
        check_epochs(home, task, options)
        check_validation(home, task, model, data, results)
        check_results(home, task, model, options)
    check_columns_without_validation(folder / "detect")


def check_epochs(home, task, options):
    with (home / "train" / "results.csv").open() as file:
        rows = list(csv.DictReader(file))[::-1]
    saved = ranked(home / "scores", **options)
    logged = [row[f"coco/{options['iou_type']}_AP"] for row in rows]
    agree(
        f"{task}, results.csv and batch", logged, [saved[f"epoch_{r['epoch']}"] for r in rows], 1e-5
    )


def check_validation(home, task, model, data, results):
    from ultralytics.utils import ops

    def at_half(masks, *arguments, resize=ops.scale_masks, **keywords):
        """For its JSON, Ultralytics keeps only the pixels that are wholly inside a resized mask."""
        resized = resize(masks, *arguments, **keywords)
        return resized if masks.is_floating_point() else resized > 0.5

    with mock.patch.object(ops, "scale_masks", at_half):
        model.val(data=data, imgsz=96, save_json=True, plots=False, project=home, name="json")
    found = json.loads((home / "json" / "predictions.json").read_text())
    for kind, result in results.items():
        due = reference(kind, found)
        agree(f"{task} {kind}, attach and its JSON", result.metrics.values(), due, JSON_ROUNDING)


def reference(kind, found):
    if kind == "obb":  # pycocotools has none.
        truth = scenes.coco_dataset(VAL, lambda corners: None)
        found = [{**row, "segmentation": [row.pop("poly")]} for row in found]
        return cl.evaluate(truth, found, iou_type="obb").metrics.values()
    if kind == "bbox":
        return pycocotools_stats(scenes.coco_dataset(VAL), found)
    found = [{key: value for key, value in row.items() if key != "bbox"} for row in found]
    if kind == "segm":
        return pycocotools_stats(scenes.coco_dataset(VAL, mask_area), found, kind)
    truth = scenes.coco_dataset(VAL, lambda corners: 0.53 * scenes.box_of(corners)[2:].prod())
    return pycocotools_stats(truth, found, kind, scenes.SIGMAS)


def mask_area(corners):
    return float(mask.area(mask.frPyObjects([corners.ravel().tolist()], 200, 200))[0])


def check_results(home, task, model, options):
    import supervision

    files, targets = [home / "images" / "val" / f"{number}.png" for number in VAL], []
    for image, objects in map(scenes.scene, VAL):
        corners = np.reshape([corners for _, corners in objects], (-1, 4, 2))
        target = {"labels": [label for label, _ in objects], "polygons": corners, "obb": corners}
        target["boxes"] = np.hstack([corners.min(axis=1), corners.max(axis=1)])
        target["keypoints"] = np.reshape([scenes.ends_of(one) for one in corners], (-1, 2, 3))
        targets.append(target | {"width": image.width, "height": image.height})

    def scored(predictions):
        evaluator = cl.Evaluator(**options)
        evaluator.update(predictions, targets)
        return evaluator.compute().metrics.values()

    def predicted(**others):
        return model.predict(files, imgsz=96, conf=0.01, verbose=False, **others)

    found = predicted(retina_masks=True)
    agree(f"{task}, Results and dicts", scored(found), scored(list(map(as_dict, found))), 1e-6)
    if task != "pose":  # Detections hold no keypoints.
        detections = list(map(supervision.Detections.from_ultralytics, found))
        agree(f"{task}, Detections and Results", scored(detections), scored(found), 1e-6)
    if task == "segment":  # Its two kinds of mask differ at their edges.
        both = ([next(iter(scored(side)))] for side in (predicted(), found))
        agree("segment, input-sized and retina masks", *both, 0.02)


def as_dict(found):
    rows = found.obb if found.boxes is None else found.boxes
    item = {"scores": rows.conf, "labels": rows.cls, "boxes": rows.xyxy}
    item["obb"] = None if found.obb is None else found.obb.xyxyxyxy
    item["masks"] = None if found.masks is None else found.masks.data
    item["keypoints"] = None if found.keypoints is None else found.keypoints.xy
    return item


def check_columns_without_validation(home):
    model = scenes.small_yolo(home, "detect")
    attach(model)
    scenes.train_yolo(model, home / "data.yaml", home / "unvalidated", 2, val=False, fraction=0.2)
    with (home / "unvalidated" / "train" / "results.csv").open() as file:
        header, first, last = csv.reader(file)
    with (home / "train" / "results.csv").open() as file:
        assert header == next(csv.reader(file))
    assert len(first) == len(last) == len(header)
