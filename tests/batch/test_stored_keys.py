"""Keys cover whatever is added, hold for what was stored, and yield to corrections.

stored_by_0_1_0 is the folder that release 0.1.0 wrote for `CASES`. It is never made again.
"""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._batch import corrections, runner, store
from cocoeval_lite._batch.keys import job_digest
from cocoeval_lite._batch.scoring import make_job
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.rows import column_names

RELEASED = Path(__file__).with_name("stored_by_0_1_0")
COCO, YOLO = ("gt.json", "pred.json"), ("labels", "found")
UNAFFECTED = {
    "lvis with one limit": (COCO, {"protocol": "lvis", "max_dets": 1}),
    "coco with several limits": (COCO, {"max_dets": (1, 300)}),
    "area ranges in pixels": (COCO, {"area_ranges": {"all": (0, 500), "tiny": (0, 9)}}),
    "unknown sizes": (YOLO, {}),
    "round thresholds": (COCO, {"iou": (0.5, 0.75)}),
    "voc07": (COCO, {"protocol": "voc07", "count_difficult": True}),
    "voc12": (COCO, {"protocol": "voc12"}),
    "dota": (COCO, {"protocol": "dota"}),
    "masks": (COCO, {"iou_type": "segm"}),
    "keypoints": (COCO, {"iou_type": "keypoints", "sigmas": [0.5]}),
    "names": (YOLO, {"names": ["cat", "dog"], "gt_format": "yolo", "normalized": False}),
    "network input": (COCO, {"input_size": 50, "resize": "letterbox", "class_shift": 1}),
    "normalized": (COCO, {"normalized": True}),  # Stored for normalized="false", taken as True.
    "image set": (COCO, {"image_set": "set.txt", "drop_invalid": True}),
}
CORRECTED = {
    "lvis with several limits": (COCO, {"protocol": "lvis", "max_dets": (1, 300)}),
    "area ranges without sizes": (YOLO, {"area_ranges": {"all": (0, 500)}}),
    "threshold near 0.75": (COCO, {"iou": np.arange(0.5, 0.96, 0.05)}),
    "suffix in the truth": (("raw.json", "named.json"), {"drop_invalid": True}),
    "suffix in the predictions": (("gt.json", "raw_named.json"), {"drop_invalid": True}),
}
CASES = UNAFFECTED | CORRECTED


def write_inputs():
    """Two images, each with an object of either class that is found."""

    def save(name, text):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(text.encode())

    shape = {"bbox": [10, 10, 20, 20], "segmentation": [[10, 10, 30, 10, 30, 30, 10, 30]]}
    pairs = [(image, label) for image in (1, 2) for label in (1, 2)]
    rows = [{"image_id": i, "category_id": c, **shape, "keypoints": [20, 20, 2]} for i, c in pairs]
    image = {"width": 100, "height": 100, "neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = {
        "images": [{"id": n, "file_name": f"i{n}.jpg", "weather": "fog", **image} for n in (1, 2)],
        "categories": [{"id": n, "name": f"c{n}", "frequency": "f"} for n in (1, 2)],
        "annotations": [{"id": n, "area": 400, "pose": "left", **r} for n, r in enumerate(rows, 1)],
    }
    found = [{**row, "score": 1 - n / 10} for n, row in enumerate(rows)]
    named = json.dumps([{**row, "image_id": f"i{row['image_id']}.png"} for row in found])
    save("gt.json", json.dumps(truth))
    save("raw.json", json.dumps(truth).replace("i2.jpg", "i2.mpo"))
    save("pred.json", json.dumps(found))
    save("named.json", named)
    save("raw_named.json", named.replace("i2.png", "i2.DNG"))
    save("set.txt", "i1\n")
    for stem in ("i1", "i2"):
        save(f"labels/{stem}.txt", "0 0.2 0.2 0.2 0.2\n1 0.6 0.6 0.2 0.2\n")
        save(f"found/{stem}.txt", "0 0.2 0.2 0.2 0.2 0.9\n1 0.6 0.6 0.2 0.2 0.8\n")


def compared(case, out=None):
    (truth, predictions), options = CASES[case]
    return cl.compare(truth, {"a": predictions}, resamples=2, out=out, **options).to_dict()


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_inputs()
    shutil.copytree(RELEASED, "out")


def forbid_scoring(monkeypatch):
    monkeypatch.setattr(runner, "score_checkpoint", lambda *_: pytest.fail("It was scored."))


def scores(document):
    return {**document["checkpoints"][0], "warnings": None}


@pytest.mark.parametrize("case", UNAFFECTED)
def test_a_released_result_that_no_fix_concerns_is_reused(case, monkeypatch):
    fresh = compared(case)
    forbid_scoring(monkeypatch)
    assert scores(compared(case, "out")) == scores(fresh)


@pytest.mark.parametrize("case", CORRECTED)
def test_a_released_result_that_a_fix_changes_is_computed_again(case, monkeypatch):
    fresh = compared(case)
    with monkeypatch.context() as unaware:
        unaware.setattr(corrections, "CORRECTIONS", [])
        forbid_scoring(unaware)
        assert scores(compared(case, "out")) != scores(fresh)
    assert compared(case, "out") == fresh
    assert all(Path("out", old.name).read_bytes() == old.read_bytes() for old in RELEASED.iterdir())
    if not fresh["checkpoints"][0]["error"]:  # Which is never stored.
        forbid_scoring(monkeypatch)
        assert compared(case, "out") == fresh


def test_a_later_correction_outdates_only_what_it_concerns(monkeypatch):
    files, scored, score = ["pred.json", "named.json"], [], runner.score_checkpoint
    cl.compare("gt.json", files, resamples=0, out="new")
    monkeypatch.setattr(runner, "score_checkpoint", lambda *a: scored.append(a[1]) or score(*a))
    later = [*corrections.CORRECTIONS, lambda job, old: old.files[0].name == "named.json"]
    for module in (corrections, store):
        monkeypatch.setattr(module, "CORRECTIONS", later)
    for _ in range(2):
        cl.compare("gt.json", files, resamples=0, out="new")
    assert [Path(path).name for path in scored] == ["named.json"]


def job_of(**options):
    return make_job("gt.json", options, None, 0, 0, 1)


def digest_with(job, **changes):
    return job_digest(dataclasses.replace(job, **changes), 1)


def test_every_field_of_the_protocol_counts():
    job = job_of()
    others = [
        job_of(protocol=name).protocol for name in ("voc07", "lvis", "dota", "kitti", "ultralytics")
    ]
    others.append(job_of(count_difficult=True, class_agnostic=True, lrp=True).protocol)
    others.append(dataclasses.replace(job.protocol, group_by="video"))
    for name, usual in vars(job.protocol).items():
        value = next(vars(other)[name] for other in others if vars(other)[name] != usual)
        changed = dataclasses.replace(job.protocol, **{name: value})
        assert digest_with(job, protocol=changed) != digest_with(job), name


def test_every_column_of_the_truth_counts():
    job = job_of()
    for name in column_names(GroundTruth):
        if isinstance(column := getattr(job.truth, name), np.ndarray):
            changed = dataclasses.replace(job.truth, **{name: (column == 0).astype(column.dtype)})
            assert digest_with(job, truth=changed) != digest_with(job), name


def test_a_new_field_of_the_truth_counts_once_it_is_set():
    job = job_of()
    fields = [("occluded", object, None), ("exhaustive", bool, True)]
    grown = dataclasses.make_dataclass("Grown", fields, bases=(GroundTruth,), frozen=True)
    digests = [
        digest_with(job, truth=grown(**vars(job.truth), **new))
        for new in ({}, {"occluded": np.zeros(4)}, {"occluded": np.ones(4)}, {"exhaustive": False})
    ]
    assert digests[0] == digests[1] == digest_with(job)
    assert len(set(digests)) == 3


def test_attributes_count_under_a_new_protocol_and_are_otherwise_not_read():
    job = job_of()
    unread = dataclasses.replace(job.truth, attributes=Attributes(lambda: pytest.fail("Read.")))
    assert digest_with(job, truth=unread) == digest_with(job)
    new = dataclasses.replace(job.protocol, name="new")
    truths = [
        dataclasses.replace(job.truth, attributes=Attributes({"occluded": np.full(4, level)}))
        for level in (0.0, 1.0)
    ]
    assert len({digest_with(job, protocol=new, truth=truth) for truth in truths}) == 2
