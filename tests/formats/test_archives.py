"""A zip or tar file scores as its folder does, and is unpacked within bounds."""

import json
import pickle
import shutil
import tarfile
import tempfile
import zipfile

import pytest

import cocoeval_lite as cl
from cocoeval_lite._files import archives

from support import fuzz_rounds
from support.files import (
    CLASSES,
    assert_scores_rightly,
    coco_results,
    coco_truth,
    refusal,
    write,
    write_images,
    write_per_class,
    write_voc,
    write_yolo_labels,
)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield
    assert not list(folder.iterdir())


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_either_side_may_be_an_archive(tmp_path, kind):
    write_yolo_labels(tmp_path / "a/export/valid/labels")
    write_images(tmp_path / "a/export/valid/images")
    write(tmp_path / "a/export/data.yaml", f"val: ../valid/images\nnames: {CLASSES}")
    write_per_class(tmp_path / "b/results")
    sides = [shutil.make_archive(tmp_path / name, kind, tmp_path / name) for name in "ab"]
    assert not assert_scores_rightly(*sides).warnings
    assert_scores_rightly(*sides, gt_format="yolo", pred_format="voc")


def test_what_is_read_late_outlives_the_unpacked_folder(tmp_path):
    document = coco_truth()
    document["annotations"][0]["pose"] = "side"
    path = zipped(
        tmp_path / "a.zip", {"annotations/val.json": json.dumps(document), "__MACOSX/x.json": ""}
    )
    assert pickle.loads(pickle.dumps(cl.load_ground_truth(path))).attributes["pose"][0] == "side"
    truth = cl.load_ground_truth(path)
    path.unlink()
    with pytest.raises(cl.InputError, match="changed or gone"):
        truth.attributes["pose"]


def test_vocs_image_sets_apply(tmp_path):
    write_voc(tmp_path / "voc/Annotations")
    for name, count in (("val", 2), ("train", 1)):
        write(tmp_path / f"voc/ImageSets/Main/{name}.txt", "b\nd\n"[: 2 * count])
        path = shutil.make_archive(tmp_path / "voc", "tar", tmp_path / "voc")
        assert len(cl.load_ground_truth(path, image_set=name).images.ids) == count
        if name == "val":
            assert cl.load_ground_truth(path).images.ids == ["b", "d"]
    assert "several image sets" in refusal(path)


@pytest.mark.parametrize(
    "text", ["{", '[{"image_id": 99, "category_id": 1, "bbox": [1, 1, 2, 2], "score": 1}]']
)
def test_messages_name_the_place_within_the_archive(tmp_path, text):
    path = zipped(tmp_path / "a.zip", {"run/found.json": text})
    assert str(path / "run/found.json") in refusal(predictions=path)


def test_batch_stores_an_archive_by_its_contents(tmp_path):
    for found in (coco_results(), coco_results()[:4]):
        path = zipped(tmp_path / "run.zip", {"found.json": json.dumps(found)})
        board = cl.compare(coco_truth(), [path], resamples=0, out=tmp_path / "store").to_dict()
        expected = cl.evaluate(coco_truth(), found).to_dict()["metrics"]
        assert board["checkpoints"][0]["metrics"] == expected


def test_an_archive_beside_the_predictions_is_left_alone(tmp_path):
    write(tmp_path / "run/found.json", json.dumps(coco_results()))
    zipped(tmp_path / "run/weights.zip", {"found.json": "?"})
    assert_scores_rightly(predictions=tmp_path / "run")


@pytest.mark.parametrize("name", ["../a.txt", "b/../../a.txt", "..\\a.txt", "{}/a.txt", "C:a.txt"])
def test_nothing_is_unpacked_outside_its_folder(tmp_path, name):
    assert "leads out" in refusal(zipped(tmp_path / "a.zip", {name.format(tmp_path): "0 0 0 1 1"}))
    assert not list(tmp_path.rglob("a.txt"))


def test_links_are_refused(tmp_path):
    link = tarfile.TarInfo("labels")
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
    with tarfile.open(tmp_path / "a.tar", "w") as tar:
        tar.addfile(link)
    assert "link" in refusal(tmp_path / "a.tar")


def test_the_limits_hold(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "EXPANSION_ALLOWANCE", 0)
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    for members in ({"a.txt": bytes(2**21)}, dict.fromkeys("abc", "")):
        assert "past the limit" in refusal(zipped(tmp_path / "a.zip", members))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_a_damaged_archive_is_refused_or_scores_rightly(tmp_path, kind):
    write(tmp_path / "run/found.json", json.dumps(coco_results()))
    path = tmp_path / shutil.make_archive(tmp_path / "run", kind, tmp_path / "run")
    sound, refused = path.read_bytes(), 0
    for draw in fuzz_rounds(60):
        data = bytearray(sound)
        data[draw.integers(len(data))] ^= 1 << draw.integers(8)
        try:
            assert_scores_rightly(predictions=write(path, bytes(data)))
        except cl.InputError:
            refused += 1
    assert refused


@pytest.mark.parametrize("entry", ["images/val", "val.txt"])
def test_its_own_labels_are_read_wherever_its_yaml_points(tmp_path, entry):
    live = tmp_path / "live"
    write_yolo_labels(live / "labels/val")
    listing = write(live / "val.txt", f"{live}/images/val/b.png")
    members = {
        "data.yaml": f"path: {live}\nval: {entry}\nnames: {CLASSES}\n",
        "val.txt": listing.read_text(),
        "labels/val/b.txt": "0 0.5 0.5 0.1 0.1",
    }
    assert len(cl.load_ground_truth(zipped(tmp_path / "old.zip", members))) == 1
