"""The benchmarks of people and traffic agree with twins, and for poses with pycocotools."""

import copy
import json

import numpy as np
import people_twins as twins
import pytest

import cocoeval_lite as cl
from cocoeval_lite._engine.assignment import Assignment
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._protocols.wholebody import SIGMAS

from support import codes, save
from support.people import PARTS, save_kitti, save_odgt, scene
from support.reference import pycocotools_run

NAMES = ("AP", "AP50", "AP75", "APm", "APl", "AR", "AR50", "AR75", "ARm", "ARl")


def assert_agrees(result, due):
    assert result.metrics == pytest.approx(due, abs=1e-12, nan_ok=True)
    assert any(0.02 < value < 0.98 for value in due.values())


@pytest.mark.parametrize("seed", range(8))
def test_crowdhuman(seed, tmp_path):
    paths = save_odgt(tmp_path, *scene("crowdhuman", seed, images=(10, 25, 100)[seed % 3]))
    assert_agrees(cl.evaluate(*paths, protocol="crowdhuman"), twins.crowdhuman(*paths))


@pytest.mark.parametrize("seed", range(8))
def test_citypersons(seed, tmp_path):
    truth, rows = scene("citypersons", seed, images=(10, 25, 100)[seed % 3])
    for item in truth["annotations"] if seed % 2 else ():
        item["height"] = item["bbox"][3] + 5
    paths, limit = save(tmp_path, truth, rows), 1000 if seed < 6 else 4
    result = cl.evaluate(*paths, protocol="citypersons", max_dets=limit)
    assert_agrees(result, twins.citypersons(*paths, limit=limit))


@pytest.mark.parametrize("seed", range(6))
def test_kitti(seed, tmp_path):
    paths = save_kitti(tmp_path, *scene("kitti", seed, images=200 if seed == 0 else 50))
    assert_agrees(cl.evaluate(*paths, protocol="kitti"), twins.kitti(*paths))


def keypoint_stats(truth, rows, sigmas):
    sigmas = np.array(sigmas)
    run = pycocotools_run(truth, rows, iou_type="keypoints", kpt_oks_sigmas=sigmas)
    return dict(zip(NAMES, np.where(run.stats < 0, np.nan, run.stats), strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_crowdpose(seed, tmp_path):
    truth, rows = scene("crowdpose", seed, images=20)
    result = cl.evaluate(*save(tmp_path, truth, rows), protocol="crowdpose")
    for item in truth["annotations"]:
        item["area"] = item["bbox"][2] * item["bbox"][3] * 0.53
    sigmas = np.repeat([0.079, 0.072, 0.062, 0.107, 0.087, 0.089, 0.079], 2)
    due = {k: v for k, v in keypoint_stats(truth, rows, sigmas).items() if k[-1] not in "ml"}
    for name, indexes in {"easy": (0, 0.1), "medium": (0.2, 0.5), "hard": (0.8, 1.3)}.items():
        ids = [image["id"] for image in truth["images"] if image["crowdIndex"] in indexes]
        objects, found = (
            [record for record in side if record["image_id"] in ids]
            for side in (truth["annotations"], rows)
        )
        due[f"AP_{name}"] = keypoint_stats({**truth, "annotations": objects}, found, sigmas)["AP"]
    assert_agrees(result, due)
    assert codes(result) == []


def joined(record, members):
    return [value for member in members for value in record[member]]


@pytest.mark.parametrize("seed", range(2))
def test_wholebody(seed, tmp_path):
    truth, rows = scene("wholebody", seed)
    for row in rows if seed else ():
        row["bbox"] = [0, 0, 60, 2000 * row["score"]]
    result = cl.evaluate(*save(tmp_path, truth, rows), protocol="wholebody")
    members = {"body": ["keypoints"]} | {part: [f"{part}_kpts"] for part in PARTS}
    sigmas = dict(zip(members, np.split(SIGMAS, [17, 23, 91, 112]), strict=True))
    members["wholebody"], sigmas["wholebody"] = joined(members, members), SIGMAS
    due = {}
    for part, own in members.items():
        labelled, found = copy.deepcopy(truth), []
        for item in labelled["annotations"]:
            item["keypoints"] = joined(item, own)
            item["num_keypoints"] = np.count_nonzero(item["keypoints"][2::3])
        for row in rows:
            if any((points := joined(row, own))[2::3]):
                extent = [0, 0, np.ptp(row["keypoints"][::3]), np.ptp(row["keypoints"][1::3])]
                score = row.get(f"{part}_score", row["score"])
                found.append({"bbox": extent, **row, "keypoints": points, "score": score})
        stats = keypoint_stats(labelled, found, sigmas[part])
        due |= {f"{part}_{name}": value for name, value in stats.items()}
    assert_agrees(result, due)

    for record in (*truth["annotations"], *rows):
        record["keypoints"] = joined(record, members["wholebody"])
        for part in PARTS:
            del record[f"{part}_kpts"]
    assert_agrees(cl.evaluate(truth, rows, protocol="wholebody"), due)


def test_the_assignment_is_the_best_after_every_prediction():
    rng = np.random.default_rng(0)
    for _ in range(40):
        table = rng.uniform(0.5, 1, (12, 8)) * (rng.random((12, 8)) < rng.random())
        rows, columns = (np.ascontiguousarray(axis, np.int32) for axis in np.nonzero(table))
        assignment = Assignment(Neighbours(rows, columns, table[rows, columns]), 12, 8)
        for count in range(13):
            best = table[twins.linear_sum_assignment(table[:count], maximize=True)].sum()
            assert assignment.among_first(count).overlaps.sum() == pytest.approx(best)


@pytest.mark.parametrize("name", ["kitti", "crowdhuman", "citypersons", "crowdpose", "wholebody"])
def test_the_official_results(name, shared_data):
    folder = shared_data.parent / "benchmarks" / name
    expected = json.loads((folder / "expected.json").read_text("utf-8"))
    paths = [folder / file for file in expected["command"][1:3]]
    result = cl.evaluate(*paths, protocol=name)
    assert result.metrics == pytest.approx(expected["metrics"], abs=1e-12)
