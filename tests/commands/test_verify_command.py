import json
from pathlib import Path

import pytest
from pycocotools import mask

from cocoeval_lite._engine import metrics

from support.scenes import dataset

CASES = Path(__file__).parent.parent / "input" / "cases"


def case(name):
    return CASES / name / "gt.json", CASES / name / "pred.json"


@pytest.mark.parametrize(
    "options", [[], ["--iou-type", "segm"], ["--iou", "0.3,0.1", "--max-dets", "2"]]
)
def test_identical(run_cli, example, options):
    files = example / "coco" / "gt.json", example / "coco" / "pred.json"
    run = run_cli("verify", *files, *options, "--json")
    assert (run.code, run.json["identical"], run.json["explanations"]) == (0, True, [])
    assert run.json["metrics"] == run.json["reference"]


@pytest.mark.parametrize(
    ("name", "options", "codes"),
    [
        ("annotation-id-zero", [], ["annotation-id-zero"]),
        ("annotation-ids-all-zero", [], ["annotation-id-zero", "annotation-ids-repeated"]),
        ("max-dets-300", ["--max-dets", "1,10,300"], ["limit-not-100"]),
        ("max-dets-300", ["--max-dets", "100,300,1000"], ["limit-not-100"]),
    ],
)
def test_faults_of_the_reference_are_explained(run_cli, name, options, codes):
    run = run_cli("verify", *case(name), *options, "--json")
    assert (run.code, run.json["identical"]) == (0, False)
    assert run.json["metrics"]["AP"] != run.json["reference"]["AP"]
    assert [explanation["code"] for explanation in run.json["explanations"]] == codes


def test_quoted_class_ids_are_explained(run_cli, tmp_path):
    truth, found = case("coco-baseline")
    quoted = [
        row | {"category_id": str(row["category_id"])} for row in json.loads(found.read_bytes())
    ]
    (tmp_path / "pred.json").write_text(json.dumps(quoted))
    run = run_cli("verify", truth, tmp_path / "pred.json", "--json")
    assert (run.code, run.json["explanations"][0]["code"]) == (0, "pycocotools-differs")


@pytest.mark.parametrize(
    "name", ["empty-predictions", "missing-area", "json-with-bom", "image-ids-quoted-in-gt-only"]
)
def test_files_that_the_reference_cannot_read(run_cli, name):
    run = run_cli("verify", *case(name), "--json")
    assert (run.code, run.json["identical"]) == (0, True)
    assert run.json["explanations"][0]["code"] == "converted"


def test_voc_files_are_converted(run_cli, example):
    run = run_cli("verify", example / "voc", example / "voc" / "results")
    assert run.code == 0
    assert "Identical, bit for bit, once converted." in run.out


def test_keypoints(run_cli, shared_data):
    files = (shared_data / "keypoints1" / name for name in ("gt.json", "dt.json"))
    assert run_cli("verify", *files, "--iou-type", "keypoints", "--json").json["identical"]


def test_keypoints_that_the_reference_sizes_by_their_masks(run_cli, tmp_path):
    person = {"keypoints": [n for k in range(17) for n in (4 * k, 3 * k, 2)], "num_keypoints": 17}
    truth = dataset([person | {"bbox": [0, 0, 64, 48]}])
    stray = {"keypoints": [n + 300 for n in person["keypoints"]], "score": 0.9}
    tiny = mask.frPyObjects([[0, 0, 0, 5, 5, 5]], 480, 640)[0]
    common = {"image_id": 1, "category_id": 1}
    common["segmentation"] = tiny | {"counts": tiny["counts"].decode()}
    (tmp_path / "gt.json").write_text(json.dumps(truth))
    (tmp_path / "dt.json").write_text(
        json.dumps([common | stray, common | person | {"score": 0.5}])
    )
    run = run_cli(
        "verify", tmp_path / "gt.json", tmp_path / "dt.json", "--iou-type=keypoints", "--json"
    )
    assert (run.code, run.json["identical"]) == (0, False)
    assert run.json["warnings"][0]["code"] == "pycocotools-differs"


@pytest.mark.parametrize("name", ["coco-baseline", "annotation-id-zero"])
def test_a_fault_of_ours_is_not_explained_away(run_cli, monkeypatch, name):
    mean = metrics._mean
    monkeypatch.setattr(metrics, "_mean", lambda values: mean(values) * (1 - 2**-52))
    run = run_cli("verify", *case(name))
    assert run.code == 1
    assert "unexplained" in run.out


def test_protocols_that_the_reference_lacks(run_cli):
    assert run_cli("verify", *case("coco-baseline"), "--protocol", "voc07").code == 2


def test_a_threshold_that_is_off_by_rounding_is_explained(run_cli, example):
    files = example / "coco" / "gt.json", example / "coco" / "pred.json"
    run = run_cli("verify", *files, "--iou", "0.5,0.7500000000000002", "--json")
    assert (run.code, run.json["identical"], run.json["reference"]["AP75"]) == (0, False, None)
    assert [explanation["code"] for explanation in run.json["explanations"]] == [
        "threshold-inexact"
    ]
