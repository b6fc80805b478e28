"""On the files that `convert` writes, pycocotools gives the numbers of the files that it read."""

import json
from pathlib import Path

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._base.reference import real_pycocotools

from support import ROOT, files, save
from support.reference import assert_identical, pycocotools_run
from support.scenes import random_scene


@pytest.fixture
def converted(run_cli, tmp_path):
    """Converts, holds pycocotools on the result to the original, and gives the two documents."""

    def convert(gt, pred, *flags, **options):
        out = tmp_path / "new" / "coco"
        run = run_cli("convert", gt, pred, "-o", out, *flags)
        assert run.code == 0, run.err
        paths = out / "gt.json", out / "predictions.json"
        pair = [json.loads(path.read_text(), parse_constant=pytest.fail) for path in paths]
        reference = pycocotools_run(*pair, options.get("iou_type", "bbox"))
        assert_identical(cl.evaluate(gt, pred, **options), reference)
        assert_identical(cl.evaluate(*paths, iou_type=options.get("iou_type")), reference)
        return pair

    return convert


@pytest.mark.parametrize("quoted", ["neither", "truth", "both"])
def test_ids_keep_their_order_among_ties(quoted, converted, tmp_path):
    truth, found = random_scene(0, images=25, crowds=0.2)
    for number, row in enumerate(truth["annotations"]):
        row |= {"id": 0, "ignore": int(number % 5 == 0)}
    if quoted != "neither":
        for image in truth["images"]:
            image["id"] = str(image["id"])
            del image["width"], image["height"]
        for row in truth["annotations"] + (found if quoted == "both" else []):
            row["image_id"] = str(row["image_id"])
    found[0]["category_id"] = 77
    dataset, results = converted(*save(tmp_path, truth, found))
    assert len(results) == len(found) - 1
    assert {image["file_name"] for image in dataset["images"]} == {f"{n}.png" for n in range(25)}
    assert quoted != "neither" or dataset["images"] == truth["images"]


def test_difficult_objects_stay_ignored(converted, tmp_path, run_cli):
    case = ROOT / "tests" / "input" / "cases" / "voc-difficult"
    pair = case / "gt", case / "pred"
    dataset, _ = converted(*pair)
    assert any(row.get("difficult") for row in dataset["annotations"])
    written = sorted((tmp_path / "new" / "coco").iterdir())
    assert run_cli("eval", *written, "--json").json["warnings"] == []
    dataset, _ = converted(*pair, "--count-difficult", count_difficult=True)
    assert all(row["area"] == row["bbox"][2] * row["bbox"][3] for row in dataset["annotations"])


def test_fractions_become_pixels_or_are_refused(converted, tmp_path, run_cli):
    labels, results = tmp_path / "labels", tmp_path / "results"
    files.write_yolo_labels(labels)
    files.write(tmp_path / "classes.txt", "\n".join(files.CLASSES))
    files.write_per_class(results)
    run = run_cli("convert", labels, "-o", tmp_path / "new")
    assert (run.code, "--images" in run.err, (tmp_path / "new").exists()) == (2, True, False)
    files.write_images(tmp_path / "images")
    converted(labels, results)


def test_classes_are_written_as_mapped(converted, tmp_path):
    pair = save(tmp_path, *random_scene(1))
    dataset, _ = converted(*pair, "--class-agnostic", class_agnostic=True)
    assert len(dataset["categories"]) == 1


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
@pytest.mark.parametrize("boxed", [True, False])
def test_predictions_keep_the_area_of_their_box_or_shape(iou_type, boxed, converted, tmp_path):
    truth, found = random_scene(2, classes=1, crowds=0.1)
    masks, rng = real_pycocotools().mask, np.random.default_rng(0)
    along = rng.random((17, 2))
    for row in truth["annotations"] + found:
        x, y, width, height = row["bbox"]
        if iou_type == "keypoints":
            seen = 2 * ("score" in row or rng.random() < 0.8)
            points = np.c_[along * (width, height) + (x, y), np.full(17, seen)]
            row |= {"keypoints": points.ravel().tolist(), "num_keypoints": 17 * bool(seen)}
        else:
            (mask,) = masks.frPyObjects([[x, y, x + width, y, x, y + height]], 200, 200)
            row["segmentation"] = mask | {"counts": mask["counts"].decode()}
        if "score" in row and not boxed:
            del row["bbox"]
    converted(*save(tmp_path, truth, found), "--iou-type", iou_type, iou_type=iou_type)


def test_labels_alone_are_converted_and_never_replaced(tmp_path, run_cli):
    files.write_voc(tmp_path / "voc")
    document = run_cli("convert", tmp_path / "voc", "-o", tmp_path, "--json").json
    (written,) = map(Path, document["files"])
    before = written.read_bytes()
    assert len(json.loads(before)["annotations"]) == len(files.coco_truth()["annotations"])
    run = run_cli("convert", written, "-o", tmp_path)
    assert (run.code, written.read_bytes()) == (2, before)


def test_earlier_predictions_are_kept_and_pointed_out(tmp_path, run_cli):
    files.write_voc(tmp_path / "voc")
    earlier = files.write(tmp_path / "out/predictions.json", "[]")
    assert "earlier run" in run_cli("convert", tmp_path / "voc", "-o", earlier.parent).err
    assert earlier.read_text() == "[]"
