"""Ultralytics' validation on COCO's and LVIS's JSON, by the real package and by the stand-in."""

import json
import sys

from cocoeval_lite import compat
from framework_runs import agree, scenes, versions

TRAIN, VAL = range(100, 228), range(1, 31)
# Ultralytics knows the two benchmarks by these paths.
LISTS = {"coco": "val2017.txt", "lvis": "minival.txt"}
ANNOTATIONS = {"coco": "instances_val2017.json", "lvis": "lvis_v1_val.json"}


def run(folder):
    versions("ultralytics", "faster-coco-eval")
    for task in ("detect", "segment"):
        home = folder / task
        data = scenes.yolo_dataset(home, task, train=TRAIN, val=VAL)
        model = scenes.small_yolo(home, task)
        scenes.train_yolo(model, data, home)
        for benchmark in LISTS:
            data = laid_out_as(benchmark, home / benchmark, task)
            due = validated(model, data, home)
            compat.install()
            ours = validated(model, data, home)
            assert issubclass(sys.modules["faster_coco_eval"].COCOeval_faster, compat.COCOeval)
            compat.uninstall()
            assert list(ours) == list(due) and ("metrics/APr(B)" in due) == (benchmark == "lvis")
            agree(f"{task} on {benchmark}, stand-in and real", ours.values(), due.values(), 1e-15)


def validated(model, data, home):
    """What Ultralytics takes from faster-coco-eval, whose errors it would only log."""
    taken = {}

    def watch(validator):
        evaluate = validator.eval_json
        validator.eval_json = lambda stats: evaluate(taken) | stats

    model.add_callback("on_val_start", watch)
    model.val(data=data, imgsz=96, save_json=True, plots=False, project=home)
    model.callbacks["on_val_start"].remove(watch)
    return {"AP": taken["metrics/mAP50-95(B)"]} | taken


def laid_out_as(benchmark, root, task):
    data = scenes.yolo_dataset(root, task, train=VAL[:1], val=VAL)
    (root / LISTS[benchmark]).write_text("".join(f"./images/val/{number}.png\n" for number in VAL))
    data.write_text(data.read_text().replace("val: images/val", f"val: {LISTS[benchmark]}"))
    dataset = scenes.coco_dataset(VAL)
    if benchmark == "lvis":
        for image in dataset["images"]:
            image["neg_category_ids"] = [1, 2][: image["id"] % 3]
            image["not_exhaustive_category_ids"] = [2] if image["id"] % 4 == 0 else []
        for category, frequency in zip(dataset["categories"], "rf", strict=True):
            category["frequency"] = frequency
        for annotation in dataset["annotations"]:
            del annotation["iscrowd"]
    (root / "annotations").mkdir()
    (root / "annotations" / ANNOTATIONS[benchmark]).write_text(json.dumps(dataset))
    return data
