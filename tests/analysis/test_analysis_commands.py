import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from support import save
from support.reference import reference_counts
from support.scenes import counts_of, documents, random_scene


@pytest.fixture
def files(example):
    return example / "coco/gt.json", example / "coco/pred.json"


def test_thresholds_json_and_export(run_cli, tmp_path):
    scene, export = random_scene(0), tmp_path / "points.json"
    options = "--at", 0.4, "--iou", 0.75, "--json", "--export", export
    document = run_cli("thresholds", *save(tmp_path, *scene), *options).json
    assert (document["schema"], document["protocol"], document["iou"]) == (1, "coco", 0.75)
    assert (counts_of(document["per_class"]) == reference_counts(*scene, 0.4, 0.75)).all()
    assert {"threshold", "precision", "recall", "f", "tp", "fp", "fn"} <= set(document["overall"])
    assert json.loads(export.read_text())["per_class"] == document["per_class"]


def test_target_out_of_reach_is_null_with_a_warning(run_cli, files):
    run = run_cli("thresholds", *files, "--min-recall", 1, "--json")
    assert run.code == 0 and run.json["overall"]["threshold"] is None
    assert "target-out-of-reach" in [warning["code"] for warning in run.json["warnings"]]
    assert "out of reach" in run.err


@pytest.mark.parametrize(
    "arguments",
    [
        ("thresholds", "--iou", "0.5,0.75"),
        ("thresholds", "--beta", "-1"),
        ("thresholds", "--min-precision", "90"),
        ("thresholds", "--at", "0.5", "--min-recall", "0.5"),
        ("diagnose", "--at", "nan"),
        ("report", "-o", "no/such/folder/report.html"),
    ],
)
def test_bad_usage(run_cli, files, arguments):
    run = run_cli(arguments[0], *files, *arguments[1:])
    assert (run.code, run.out) == (2, "") and run.err.startswith("error:")


def test_diagnose_sound_input(run_cli, files):
    document = run_cli("diagnose", *files, "--json", "--top", 2).json
    assert document["repairs"] == []
    assert list(document["errors"]) == ["Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"]
    assert all(set(measured) == {"count", "dAP"} for measured in document["errors"].values())
    assert len(document["worst_images"]) == 2


def test_diagnose_leads_with_the_repair(run_cli, files, tmp_path):
    truth, predictions = (json.loads(path.read_text()) for path in files)
    for row in predictions:
        x, y, width, height = row["bbox"]
        row["bbox"] = [x, y, x + width, y + height]
    paths = save(tmp_path, truth, predictions)
    best = run_cli("diagnose", *paths, "--json").json["repairs"][0]
    assert best["option"] == "--box-format xyxy"
    assert best["AP"] == pytest.approx(
        run_cli("eval", *files, "--json").json["metrics"]["AP"], 0.01
    )
    text = run_cli("diagnose", *paths).out
    assert text.index("xyxy") < text.index("Errors at")


@pytest.mark.parametrize("command", ["thresholds", "diagnose"])
def test_text_fits_80_columns_and_holds_no_control_codes(run_cli, tmp_path, command):
    truth, predictions = random_scene(0, names=["\x1b[2J", "long " * 40, "b", "c"])
    for image in truth["images"]:
        image["file_name"] = "folder/" * 20 + image["file_name"]
    text = run_cli(command, *save(tmp_path, truth, predictions)).out
    assert "IoU 0.5" in text and "\x1b" not in text
    assert max(map(len, text.splitlines())) <= 80


def test_report_keeps_its_input(run_cli, tmp_path):
    paths = save(tmp_path, *random_scene(0))
    before = Path(paths[1]).read_bytes()
    assert run_cli("report", *paths, "-o", paths[1]).code == 2
    assert run_cli("thresholds", *paths, "--export", paths[1]).code == 2
    assert Path(paths[1]).read_bytes() == before


def test_report(run_cli, files, example, tmp_path):
    page = tmp_path / "page.html"
    run = run_cli("report", *files, "-o", page, "--images", example / "images", "--json")
    assert run.json["report"] == str(page)
    text = page.read_text("utf-8")
    assert "data:image/jpeg" in text and str(example) not in text


@pytest.mark.parametrize("command", ["diagnose", "report"])
@pytest.mark.parametrize("protocol", ["coco", "voc12"])
def test_memory_follows_the_boxes_of_an_image_and_not_their_pairs(
    run_cli, files, tmp_path, monkeypatch, command, protocol
):
    count = 4000
    boxes = (np.random.default_rng(0).random((2, count, 4)) * 9 + [20, 20, 90, 90]).tolist()
    objects = [(0, 1, box) for box in boxes[0]]
    predictions = [(0, 1 + row % 2, box, row / count) for row, box in enumerate(boxes[1])]
    paths = save(tmp_path, *documents(objects, predictions))
    monkeypatch.chdir(tmp_path)
    run_cli(command, *files)  # Imports are not to be counted.
    tracemalloc.start()
    try:
        assert run_cli(command, *paths, "--protocol", protocol, "--threads", 1).code == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < count * count  # A pair takes 16 bytes.
