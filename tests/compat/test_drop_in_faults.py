"""Where pycocotools is plainly wrong, the answer is its own on mended input."""

import warnings

import numpy as np
import pytest

import cocoeval_lite
from cocoeval_lite import InputWarning, compat

from support import save
from support.drop_in import IOU_TYPES, REAL, assert_same, evaluator, finish, indexed, make_scene

ARRAYS = ("precision", "recall", "scores", "stats")


class Stepwise(compat.COCOeval):
    """An override that changes nothing, so that the inherited code runs."""

    def computeIoU(self, imgId, catId):
        return super().computeIoU(imgId, catId)


PATHS = pytest.mark.parametrize("kind", [compat.COCOeval, Stepwise])


def arrays(outcome):
    return {name: outcome[name] for name in ARRAYS}


def matched_id(outcome):
    """The id of an object that counts and is found."""
    for entry in filter(None, outcome["evalImgs"]):
        for id_ in entry["dtMatches"][0][~entry["dtIgnore"][0]]:
            if id_:
                return int(id_)


@PATHS
@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("saved", [True, False])
@pytest.mark.parametrize("fault", ["zero", "repeated", "all zero"])
def test_misleading_object_ids(tmp_path, kind, iou_type, saved, fault):
    dataset, results = make_scene(iou_type)
    sound = finish(evaluator(REAL, dataset, results, iou_type))
    found = matched_id(sound)
    for annotation in dataset["annotations"]:
        id_ = annotation["id"]
        annotation["id"] = {"zero": id_ - found, "repeated": id_ % 4 + 1, "all zero": 0}[fault]
    inputs = save(tmp_path, dataset, results) if saved else (dataset, results)
    assert finish(evaluator(REAL, *inputs, iou_type))["stats"][0] != sound["stats"][0]

    run = evaluator(compat, *inputs, iou_type, kind)
    with pytest.warns(InputWarning, match="annotation-ids") as caught:
        assert_same(arrays(finish(run)), arrays(sound))
    assert caught[0].filename.endswith("drop_in.py")
    REAL.COCOeval.accumulate(run)  # The entries are right for any code that reads them.
    assert_same(run.eval["precision"], sound["precision"])
    native = cocoeval_lite.evaluate(*inputs, iou_type=iou_type)
    assert native.metrics["AP"] == sound["stats"][0]


@PATHS
@pytest.mark.parametrize("use_cats", [0, 1])
@pytest.mark.parametrize("number", [lambda row: -row, lambda row: 0, lambda row: row % 3 + 1])
def test_misleading_prediction_ids(kind, use_cats, number):
    dataset, results = make_scene()
    sound = finish(evaluator(REAL, dataset, results, useCats=use_cats))
    scored = [
        result | {"id": number(row), "area": result["bbox"][2] * result["bbox"][3]}
        for row, result in enumerate(results)
    ]
    run = kind(indexed(compat, dataset), indexed(compat, dataset | {"annotations": scored}), "bbox")
    run.params.useCats = use_cats
    with pytest.warns(InputWarning, match="annotation-ids"):
        assert_same(arrays(finish(run)), arrays(sound))


def test_both_paths_mark_a_match_to_the_id_zero_alike():
    dataset, results = make_scene()
    found = matched_id(finish(evaluator(REAL, dataset, results)))
    for annotation in dataset["annotations"]:
        annotation["id"] *= annotation["id"] != found
    fast, slow = (finish(evaluator(compat, dataset, results, kind=k)) for k in (None, Stepwise))
    assert_same(fast["evalImgs"], slow["evalImgs"])
    assert any((entry["dtMatches"] == -1).any() for entry in filter(None, fast["evalImgs"]))


@PATHS
def test_an_id_zero_that_changes_nothing_is_passed_in_silence(kind):
    dataset, results = make_scene()
    far = {"id": 0, "bbox": [900, 900, 5, 5], "iscrowd": 0}
    dataset["annotations"].append(dataset["annotations"][0] | far)
    with warnings.catch_warnings(action="error", category=InputWarning):
        ours = finish(evaluator(compat, dataset, results, kind=kind))
    assert_same(ours, finish(evaluator(REAL, dataset, results)))


@PATHS
@pytest.mark.parametrize(("iou_type", "limits"), [("bbox", [1, 2, 300]), ("keypoints", [30])])
def test_ap_without_the_usual_limit(capsys, kind, iou_type, limits):
    inputs = make_scene(iou_type)
    theirs = finish(evaluator(REAL, *inputs, iou_type, maxDets=limits))
    assert theirs["stats"][0] == -1
    capsys.readouterr()
    with pytest.warns(InputWarning, match="limit-not-100"):
        ours = finish(evaluator(compat, *inputs, iou_type, kind, maxDets=limits))
    assert_same(ours["precision"], theirs["precision"])
    # No image holds as many as the usual limit, so that gives the same.
    usual = finish(evaluator(REAL, *inputs, iou_type))["stats"]
    assert_same(
        ours["stats"],
        usual if iou_type == "keypoints" else np.append(usual[0], theirs["stats"][1:]),
    )
    assert f"maxDets={limits[-1]:3} ] = {usual[0]:.3f}" in capsys.readouterr().out


@PATHS
@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("form", ["file", "list", "array"])
def test_no_predictions(tmp_path, kind, iou_type, form):
    dataset, _ = make_scene(iou_type)
    paths = save(tmp_path, dataset, [])
    nothing = {"file": paths[1], "list": [], "array": np.empty((0, 7))}[form]
    with pytest.warns(InputWarning, match="no-predictions"):
        run = evaluator(compat, paths[0], nothing, iou_type, kind)
    expected = finish(REAL.COCOeval(REAL.COCO(paths[0]), REAL.COCO(), iou_type))
    assert_same(finish(run), expected)
    assert expected["stats"][0] == 0 and run.cocoDt.getAnnIds() == []
