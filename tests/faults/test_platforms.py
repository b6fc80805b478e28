"""What differs between systems: arithmetic, paths, encodings, and files that are in use."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import cocoeval_lite as cl
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._base.reference import real_pycocotools
from cocoeval_lite._native.cache import cache_folder, read_code, write_code
from cocoeval_lite._verification.reference import fuses_polygons

from support import save
from support.reference import pycocotools_run
from support.scenes import dataset

TRIANGLE = [[0, 20, 1, 19, 6, 5]]
# What pycocotools' x86 builds make of it at this size: four pixels. Its ARM builds fill three.
X86_PIXELS = {"size": [32, 32], "counts": "`12l0O00hk0"}
ARM_PIXELS = {"size": [32, 32], "counts": "`11m00O0hk0"}


@pytest.fixture
def triangle(tmp_path):
    truth = dataset([])
    truth["images"][0] |= {"width": 32, "height": 32}
    names = {"image_id": 1, "category_id": 1}
    truth["annotations"] = [
        names | {"id": 1, "segmentation": TRIANGLE, "area": 4, "bbox": [0, 5, 6, 15], "iscrowd": 0}
    ]
    return save(tmp_path, truth, [names | {"segmentation": X86_PIXELS, "score": 1}])


def test_polygons_get_the_pixels_of_x86_on_every_machine(triangle):
    assert cl.evaluate(*triangle, iou_type="segm", iou=[0.99]).metrics["AP"] == pytest.approx(1)


def test_verify_explains_the_pixels_of_arm(triangle, run_cli, monkeypatch):
    if not fuses_polygons():
        assert run_cli("verify", *triangle, "--iou-type", "segm", "--json").json["identical"]
        monkeypatch.setattr(real_pycocotools().mask, "frPyObjects", lambda *_: [ARM_PIXELS])
    found = run_cli("verify", *triangle, "--iou-type", "segm", "--json").json
    assert [cause["code"] for cause in found["explanations"]] == ["polygons-filled-otherwise"]
    assert (found["identical"], found["explained"]) == (False, True)


@pytest.fixture
def foreign(example, tmp_path):
    """The example, under names that no single Windows code page can spell."""
    folder = tmp_path / "données 猫 [1]"
    # The usual function needs a system call that Wine 8 lacks.
    shutil.copytree(example / "coco", folder, copy_function=shutil.copyfile)
    truth = json.loads((folder / "gt.json").read_bytes())
    truth["categories"][0]["name"] = "猫 é"
    (folder / "gt.json").write_text(json.dumps(truth, ensure_ascii=False), "utf-8")
    results = json.loads((folder / "pred.json").read_bytes())
    return folder, pycocotools_run(truth, results).stats[0]


def test_foreign_paths_and_names_reach_the_outputs(foreign, run_cli):
    folder, expected = foreign
    files, table = (folder / "gt.json", folder / "pred.json"), folder / "表.csv"
    table.write_text("old")
    assert run_cli("eval", *files, "--json", "--csv", table).json["metrics"]["AP"] == expected
    assert "猫 é" in table.read_text("utf-8-sig")
    assert b"\r\r" not in table.read_bytes()
    assert run_cli("verify", *files, "--json").json["identical"]
    shutil.rmtree(folder)  # Windows refuses while any of its files is open.


@pytest.mark.slow
def test_a_terminal_that_cannot_spell_a_name(foreign):
    folder, expected = foreign
    run = subprocess.run(
        [sys.executable, "-m", "cocoeval_lite", "eval", folder / "gt.json", folder / "pred.json"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert run.returncode == 0, run.stderr
    assert f"{expected:.3f}" in run.stdout.decode("cp1252")
    assert "\\u732b é" in run.stdout.decode("cp1252")


def test_an_input_is_known_under_another_spelling(foreign, run_cli):
    folder, _ = foreign
    files = folder / "gt.json", folder / "pred.json"
    before = files[1].read_bytes()
    other = folder / "PRED.JSON"
    if not other.exists():  # Only some file systems ignore case.
        other = folder / ".." / folder.name / "pred.json"
    assert run_cli("eval", *files, "--csv", other).code == 2
    assert files[1].read_bytes() == before


def test_the_null_device_takes_an_output(foreign, run_cli):
    folder, _ = foreign
    assert run_cli("eval", folder / "gt.json", folder / "pred.json", "--csv", os.devnull).code == 0


def test_a_file_in_use_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("old")
    with path.open():
        try:
            write_atomically(path, "new")
            expected = "new"
        except PermissionError as error:  # On Windows, as while a spreadsheet has it open.
            assert error.filename == str(path)
            expected = "old"
    assert [each.read_text() for each in tmp_path.iterdir()] == [expected]


def test_readers_of_the_cache_see_whole_entries_while_it_is_written(tmp_path):
    code = bytes(range(256)) * 64

    def write_and_read(_):
        with contextlib.suppress(PermissionError):  # Windows, while another thread reads.
            write_code(tmp_path, "key", code)
        return read_code(tmp_path, "key")

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(write_and_read, range(24))) - {None} == {code}
    assert [path.name for path in tmp_path.iterdir()] == ["key"]


def test_the_cache_has_a_place_of_its_own(monkeypatch):
    monkeypatch.delenv("COCOEVAL_LITE_CACHE", raising=False)
    assert cache_folder().is_absolute()
    assert "cocoeval-lite" in cache_folder().parts
