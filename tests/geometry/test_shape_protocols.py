"""Whole evaluations against pycocotools, lvis and dotadevkit."""

import json

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools import mask as reference

import cocoeval_lite as cl

from support import save
from support.reference import assert_identical, pycocotools_run

SEEDS = st.integers(0, 2**32 - 1)
SIDE = 160
COCO100 = "coco100/instances_val2014_100.json", "coco100/instances_val2014_fakesegm100_results.json"
KEYPOINTS1 = "keypoints1/gt.json", "keypoints1/dt.json"


def undefined_as_minus_one(values):
    return np.nan_to_num(np.array(values, float), nan=-1)


def assert_as_pycocotools(result, truth, results, iou_type, sigmas=None):
    params = {} if sigmas is None else {"kpt_oks_sigmas": np.array(sigmas)}
    assert_identical(result, pycocotools_run(truth, results, iou_type, **params))


def assert_as_lvis(result, truth_path, results_path, iou_type, limit=300):
    lvis = pytest.importorskip("lvis")
    truth = lvis.LVIS(str(truth_path))
    evaluation = lvis.LVISEval(truth, lvis.LVISResults(truth, str(results_path), limit), iou_type)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(np, "float", float, raising=False)
        evaluation.run()
    for name in ("precision", "recall"):
        ours = undefined_as_minus_one(getattr(result, name))[..., 0]
        assert np.array_equal(ours, evaluation.eval[name])
    ours = undefined_as_minus_one([*result.metrics.values()])
    assert ours.tolist() == list(evaluation.results.values())


def scene(rng, draw):
    """`draw(box, is_object)` gives the members of a shape. Coarse numbers make many ties."""
    objects, results = [], []
    for image in (7, 3, 5):
        for _ in range(rng.integers(1, 6)):
            box = np.append(rng.integers(0, 5, 2) * 8, rng.choice([8, 32, 48, 96, 120], 2))
            ids = {"image_id": image, "category_id": int(rng.integers(1, 4))}
            members = {"bbox": box.tolist(), "area": float(box[2] * box[3]), **draw(box, True)}
            flags = {"id": len(objects) + 1, "iscrowd": int(rng.random() < 0.15)}
            objects.append({**ids, **members, **flags})
            for _ in range(rng.integers(1, 5)):
                near = np.maximum(box + rng.integers(-2, 3, 4) * rng.choice([0, 2, 4]), 0)
                label = ids["category_id"] if rng.random() < 0.7 else int(rng.integers(1, 6))
                members = {"bbox": near.tolist(), "score": rng.integers(9) / 8, **draw(near, False)}
                results.append({**ids, "category_id": label, **members})
    truth = {
        "images": [{"id": image, "width": SIDE, "height": SIDE} for image in (7, 3, 5, 9)],
        "annotations": objects,
        "categories": [{"id": label, "name": f"class {label}"} for label in range(1, 5)],
    }
    return truth, [results[row] for row in rng.permutation(len(results))]


def house(box, is_object):
    corners = np.array([[0, 0.3], [0.5, 0], [1, 0.3], [1, 1], [0, 1]]) * box[2:] + box[:2]
    parts = [corners.ravel().tolist()]
    mask = reference.frPyObjects(parts, SIDE, SIDE)[0]
    return {"segmentation": parts if is_object else {**mask, "counts": mask["counts"].decode()}}


def without(results, key):
    return [{name: value for name, value in row.items() if name != key} for row in results]


@settings(max_examples=25)
@given(SEEDS, st.sampled_from(["segm", "bbox"]), st.sampled_from(["", "bbox", "segmentation"]))
def test_scenes_of_masks(tmp_path_factory, seed, iou_type, left_out):
    truth, results = scene(np.random.default_rng(seed), house)
    results = without(results, left_out)
    for sources in ((truth, results), save(tmp_path_factory.mktemp("masks"), truth, results)):
        assert_as_pycocotools(cl.evaluate(*sources, iou_type=iou_type), truth, results, iou_type)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from(["keypoints", "bbox"]), st.sampled_from([17, 4]), st.booleans())
def test_scenes_of_keypoints(tmp_path_factory, seed, iou_type, count, boxed):
    rng = np.random.default_rng(seed)
    pose = rng.random((count, 2))

    def skeleton(box, is_object):
        seen = rng.integers(0, 3, count) * (rng.random() < 0.8)
        points = np.column_stack([pose * box[2:] + box[:2], seen]).ravel().tolist()
        if not is_object:
            return {"keypoints": points}
        # Files do miscount, and the reference goes by what they say.
        stated = int((seen > 0).sum() if rng.random() < 0.8 else rng.integers(2))
        return {"keypoints": points, "num_keypoints": stated, "area": 0.6 * box[2] * box[3]}

    truth, results = scene(rng, skeleton)
    results = results if boxed else without(results, "bbox")
    sigmas = rng.uniform(0.03, 0.2, count).tolist() if count != 17 and iou_type != "bbox" else None
    for sources in ((truth, results), save(tmp_path_factory.mktemp("poses"), truth, results)):
        result = cl.evaluate(*sources, iou_type=iou_type, sigmas=sigmas)
        assert_as_pycocotools(result, truth, results, iou_type, sigmas)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(["segm", "bbox"]), st.sampled_from([300, 4]), st.booleans())
def test_scenes_under_lvis(tmp_path_factory, seed, iou_type, limit, boxed):
    rng = np.random.default_rng(seed)
    truth, results = scene(rng, house)
    for image in truth["images"]:
        for key in ("neg_category_ids", "not_exhaustive_category_ids"):
            image[key] = (np.flatnonzero(rng.random(4) < 0.3) + 1).tolist()
    for category in truth["categories"]:
        category["frequency"] = "rcf"[rng.integers(3)]
    for record in truth["annotations"]:
        record.update([{}, {}, {}, {}, {"ignore": 1}, {"area": 0}][rng.integers(6)])
    results = results if boxed else without(results, "bbox")
    paths = save(tmp_path_factory.mktemp("lvis"), truth, results)
    result = cl.evaluate(*paths, protocol="lvis", iou_type=iou_type, max_dets=limit)
    assert_as_lvis(result, *paths, iou_type, limit)


@settings(max_examples=25)
@given(SEEDS, st.sampled_from(["1.0", "1.5"]))
def test_scenes_under_dota(tmp_path_factory, seed, version):
    devkit = pytest.importorskip("dotadevkit.evaluate.task1")
    rng, folder = np.random.default_rng(seed), tmp_path_factory.mktemp("dota")
    images, names = ["P0003", "P0001", "P0002"], ["plane", "ship", "harbor"]

    def words(corners):
        hull = shapely.get_coordinates(shapely.MultiPoint(corners).convex_hull)[:-1]
        points = hull if len(hull) == 4 else corners
        return " ".join(map(str, points[:: rng.choice([1, -1])].ravel().tolist()))

    lines = {f"labelTxt/{image}.txt": ["imagesource:GoogleEarth", "gsd:0.1"] for image in images}
    scores = iter(rng.permutation(999) / 999)  # The devkit leaves the order of ties to chance.
    for image in images:
        for name in rng.permutation(names * 3):
            turn = np.exp(1j * rng.uniform(0, 7))
            box = turn * np.array([-9 - 4j, 9 - 4j, 9 + 4j, -9 + 4j]) * rng.uniform(2, 3)
            corners = np.column_stack([box.real, box.imag]) + rng.uniform(50, 70, 2)
            if name != "harbor":
                flag = rng.choice(["", " 0", " 0", " 1", " 2"])
                lines[f"labelTxt/{image}.txt"].append(f"{words(corners)} {name}{flag}")
            for noise in rng.uniform(0, 5, rng.integers(1, 4)):
                near = words(corners + rng.uniform(-noise, noise, (4, 2)))
                lines.setdefault(f"out/Task1_{name}.txt", []).append(
                    f"{image} {next(scores)} {near}"
                )
    for name, content in {**lines, "images.txt": images}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(content) + "\n")

    patterns = [str(folder / n) for n in ("out/Task1_{}.txt", "labelTxt/{}.txt", "images.txt")]
    with np.errstate(invalid="ignore"):
        expected = {name: devkit.voc_eval(*patterns, name, 0.5, True, version)[2] for name in names}
    result = cl.evaluate(
        folder / "labelTxt", folder / "out", protocol="dota", count_difficult=version == "1.5"
    )
    found = {row["name"]: row["AP"] for row in result.per_class}
    assert [found[name] for name in names[:2]] == [expected[name] for name in names[:2]]
    assert result.metrics["mAP"] == pytest.approx(np.mean([*expected.values()]), abs=1e-15)


def test_an_overlap_of_exactly_one_half_falls_short_under_dota():
    ids = {"image_id": 1, "category_id": 1}
    truth = {
        "images": [{"id": 1}],
        "annotations": [{**ids, "id": 1, "obb": [0, 0, 30, 0, 30, 10, 0, 10]}],
        "categories": [{"id": 1, "name": "ship"}],
    }
    results = [{**ids, "score": 1, "obb": [25, 5, 30, 10, 0]}]
    assert cl.evaluate(truth, results, protocol="dota").metrics["mAP"] == 0
    assert cl.evaluate(truth, results, iou_type="obb").metrics["AP50"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("files", "iou_type"),
    [(COCO100, "segm"), (COCO100, "bbox"), (KEYPOINTS1, "keypoints"), (KEYPOINTS1, "bbox")],
)
def test_public_coco_sets(shared_data, sums_as_stored, files, iou_type):
    paths = [shared_data / name for name in files]
    result = cl.evaluate(*paths, iou_type=iou_type)
    assert_as_pycocotools(result, *(json.loads(path.read_text()) for path in paths), iou_type)
    if (files, iou_type) != (COCO100, "bbox"):  # The stated figures are for another results file.
        expected = json.loads(paths[0].with_name("expected.json").read_text())
        assert result.metrics == expected[iou_type]["stats"]


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_public_lvis_set(shared_data, sums_as_stored, iou_type):
    folder = shared_data / "lvis100"
    paths = folder / "lvis_val_100.json", folder / f"synthetic_{iou_type}_results.json"
    result = cl.evaluate(*paths, protocol="lvis", iou_type=iou_type)
    expected = json.loads((folder / "expected.json").read_text())[iou_type]["stats"]
    assert list(result.metrics.values()) == list(expected.values())
    assert_as_lvis(result, *paths, iou_type)


def test_public_polygons_and_crowds_match_themselves(shared_data):
    truth = json.loads((shared_data / COCO100[0]).read_text())
    results = [{**record, "score": 1} for record in truth["annotations"]]
    assert any(isinstance(record["segmentation"], dict) for record in results)
    result = cl.evaluate(truth, results, iou_type="polygon")
    assert result.metrics["AP"] == pytest.approx(1)
