"""Real clients, unmodified, give the same with and without the drop-in.

SAHI binds pycocotools' classes as it is imported, so each side runs in a process of its own:
this file as a script, under `python` and under `cocoeval-lite run`.
"""

import importlib.util
import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cocoeval_lite import compat

from support import save
from support.drop_in import HEIGHT, REAL, WIDTH, assert_same, make_scene, printed_by

pytestmark = pytest.mark.slow


@pytest.fixture
def engine_runs(monkeypatch):
    """Whether the engine did each evaluation that reached the drop-in."""
    runs, evaluate = [], compat.COCOeval.evaluate

    def recorded(run):
        evaluate(run)
        runs.append("evalImgs" not in vars(run))

    monkeypatch.setattr(compat.COCOeval, "evaluate", recorded)
    yield runs
    compat.uninstall()


def tensors(torch, records, image):
    records = [record for record in records if record["image_id"] == image]
    masks = [record["segmentation"] for record in records]
    masks = [
        m if isinstance(m, dict) else REAL.mask.frPyObjects(m, HEIGHT, WIDTH)[0] for m in masks
    ]
    masks = [
        REAL.mask.frPyObjects(m, HEIGHT, WIDTH) if type(m["counts"]) is list else m for m in masks
    ]
    bitmaps = np.array([REAL.mask.decode(mask) for mask in masks], bool)
    columns = {
        "boxes": torch.tensor([record["bbox"] for record in records]).reshape(-1, 4),
        "labels": torch.tensor([record["category_id"] for record in records], dtype=torch.int64),
        "masks": torch.from_numpy(bitmaps.reshape(-1, HEIGHT, WIDTH)),
    }
    return columns, records


def as_arrays(value):
    if isinstance(value, dict):
        return {key: as_arrays(item) for key, item in value.items()}
    return value.numpy() if hasattr(value, "numpy") else value


def mean_average_precision(**options):
    torch = pytest.importorskip("torch")
    pytest.importorskip("torchvision")
    detection = pytest.importorskip("torchmetrics.detection")
    dataset, boxes = make_scene("bbox", images=12)
    results = [
        box | mask for box, mask in zip(boxes, make_scene("segm", images=12)[1], strict=True)
    ]
    metric = detection.MeanAveragePrecision(box_format="xywh", **options)
    for image in dataset["images"]:
        predicted, found = tensors(torch, results, image["id"])
        target, objects = tensors(torch, dataset["annotations"], image["id"])
        predicted["scores"] = torch.tensor([result["score"] for result in found])
        target["iscrowd"] = torch.tensor([annotation["iscrowd"] for annotation in objects])
        metric.update([predicted], [target])
    return as_arrays(metric.compute())


@pytest.mark.parametrize("iou_type", ["bbox", "segm", ("bbox", "segm")])
@pytest.mark.parametrize(
    "options",
    [
        {"class_metrics": True, "extended_summary": True},
        {"class_metrics": True, "average": "micro"},
        {"iou_thresholds": [0.3, 0.5], "rec_thresholds": [0.0, 0.4, 1.0], "extended_summary": True},
    ],
    ids=str,
)
def test_torchmetrics(engine_runs, iou_type, options):
    theirs = mean_average_precision(iou_type=iou_type, **options)
    assert not engine_runs
    compat.install()
    assert_same(mean_average_precision(iou_type=iou_type, **options), theirs)
    assert engine_runs and all(engine_runs)
    assert theirs["map" if isinstance(iou_type, str) else "segm_map"] > 0


def test_torchvision_dataset(engine_runs, tmp_path):
    datasets = pytest.importorskip("torchvision.datasets")
    truth = save(tmp_path, *make_scene())[0]

    def targets():
        dataset = pickle.loads(pickle.dumps(datasets.CocoDetection(tmp_path, truth)))
        return type(dataset.coco), [dataset._load_target(id_) for id_ in dataset.ids]

    kind, theirs = targets()
    assert kind is REAL.COCO and any(theirs)
    compat.install()
    assert targets() == (compat.COCO, theirs)


def run_sahi(folder):
    from pycocotools.coco import COCO
    from sahi.scripts import coco_error_analysis, coco_evaluation

    def client(_):
        outcomes = []
        for iou_type in ("bbox", "segm"):
            paths = save(folder, *make_scene(iou_type))
            for thresholds in (None, [0.75, 0.5]):
                options = {"type": iou_type, "iou_thrs": thresholds, "classwise": True}
                outcomes.append(coco_evaluation.evaluate(*paths, return_dict=True, **options))
            truth = COCO(paths[0])
            _, curves = coco_error_analysis._analyze_individual_category(
                0, truth.loadRes(paths[1]), truth, 2, iou_type, [1024, 9216, 10**10], 500
            )
            outcomes.append({name: curve.tolist() for name, curve in curves.items()})
        return outcomes

    print(json.dumps([COCO.__module__, *printed_by(client, None)]))


@pytest.mark.skipif(not importlib.util.find_spec("sahi"), reason="needs sahi")
def test_sahi(tmp_path):
    def outcome(*launcher):
        line = [sys.executable, *launcher, __file__, str(tmp_path)]
        return json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=True).stdout)

    theirs, ours = outcome(), outcome("-m", "cocoeval_lite", "run")
    assert (theirs[0], ours[0]) == (REAL.COCO.__module__, compat.COCO.__module__)
    assert ours[1:] == theirs[1:]
    assert theirs[1][0]["eval_results"]["bbox_mAP"] > 0


if __name__ == "__main__":
    run_sahi(Path(sys.argv[1]))
