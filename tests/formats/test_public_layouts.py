"""Every layout of the same public boxes gives the value that the official programs give."""

import json

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl

from support.files import xywh
from support.reference import pycocotools_run
from support.scenes import documents

TRUTHS = ["Annotations", "gt_coco_v1", "gt_coco_v2/instances_v2.json", "gt_yolo"]
TRUTHS += ["gt_cvat", "gt_openimages"]
PREDICTIONS = {
    "results": {},
    "dets_abs_xyx2y2": {},
    "dets_abs_xywh": {"box_format": "xywh"},
    "dets_rel_xywh": {"score_column": "second"},
    "dets_coco": {},
}


def expected(folder):
    return json.loads((folder / "expected.json").read_text())


@pytest.mark.parametrize("truth", TRUTHS)
@pytest.mark.parametrize("predictions", PREDICTIONS)
def test_voc100(shared_data, truth, predictions):
    folder = shared_data / "voc100"
    values = expected(folder)
    options = {"images": folder / "JPEGImages", **PREDICTIONS[predictions]}
    # The rounding of a fraction moves a box a little.
    in_fractions = truth in ("gt_yolo", "gt_openimages") or predictions == "dets_rel_xywh"
    tolerance = 1e-4 if in_fractions else 1e-12

    def metrics(**rules):
        result = cl.evaluate(folder / truth, folder / predictions, **rules, **options)
        assert list(result.warnings) == []
        return result.metrics

    devkit = values["voc" if truth == "Annotations" else "voc_difficult_flags_cleared"]
    for year in ("07", "12"):
        found = metrics(protocol=f"voc{year}")["mAP"]
        assert found == pytest.approx(devkit[f"mAP{year}"], abs=tolerance)
    coco = values["coco"]["corners_as_is__difficult_ordinary"]["stats"]
    assert metrics(count_difficult=True)["AP"] == pytest.approx(coco["AP"], abs=tolerance)


def as_coco(folder):
    """The YOLO labels and VOC results, converted with no rounding."""
    names = (folder / "gt_yolo/obj.names").read_text().split()
    files = sorted((folder / "gt_yolo/obj_train_data").glob("*.txt"))
    stems = [file.stem for file in files]
    objects, found = [], []
    for image, file in enumerate(files):
        with Image.open(folder / "JPEGImages" / f"{file.stem}.jpg") as photo:
            size = np.tile(photo.size, 2)
        for label, *fractions in map(str.split, file.read_text().splitlines()):
            x, y, width, height = (np.array(fractions, float) * size).tolist()
            objects.append((image, int(label) + 1, [x - width / 2, y - height / 2, width, height]))
    for label, name in enumerate(names, 1):
        text = (folder / "results" / f"comp4_det_val_{name}.txt").read_text()
        for stem, score, *corners in map(str.split, text.splitlines()):
            found.append((stems.index(stem), label, xywh([*map(float, corners)]), float(score)))
    return documents(objects, found, names, len(files))


def test_fractions_are_not_rounded_to_pixels(shared_data):
    folder = shared_data / "voc100"
    result = cl.evaluate(folder / "gt_yolo", folder / "results", images=folder / "JPEGImages")
    due = pycocotools_run(*as_coco(folder)).stats[0]
    rounded = expected(folder)["coco"]["corners_as_is__difficult_ordinary"]["stats"]["AP"]
    assert abs(due - rounded) > 1e-6
    assert result.metrics["AP"] == pytest.approx(due, abs=1e-12)


def test_cartucho(shared_data):
    folder = shared_data / "cartucho"
    values, pair = expected(folder), (folder / "ground-truth", folder / "detection-results")
    for year in ("07", "12"):
        found = cl.evaluate(*pair, protocol=f"voc{year}").metrics["mAP"]
        assert found == pytest.approx(values["voc"][f"mAP{year}"], abs=1e-12)
    assert cl.evaluate(*pair).metrics == pytest.approx(
        values["coco_corners_as_is"]["stats"], abs=1e-12
    )
