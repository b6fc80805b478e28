"""Steps that a client calls by hand, and what it may change between them."""

import copy
from itertools import product

import numpy as np
import pytest

from cocoeval_lite import InputWarning, compat
from cocoeval_lite.compat._entries import UnreadEntry

from support.drop_in import REAL, agree, assert_same, evaluator, indexed, make_scene, scores


def leave(run):
    pass


def by_hand(run, after_preparing=leave, after_overlaps=leave):
    params = run.params
    run._prepare()
    after_preparing(run)
    classes = params.catIds if params.useCats else [-1]
    overlaps = run.computeOks if params.iouType == "keypoints" else run.computeIoU
    run.ious = {cell: overlaps(*cell) for cell in product(params.imgIds, classes)}
    after_overlaps(run)
    run.evalImgs = [
        run.evaluateImg(image, label, area, params.maxDets[-1])
        for label, area, image in product(classes, params.areaRng, params.imgIds)
    ]
    run._paramsEval = copy.deepcopy(params)
    run.accumulate()
    return run


def seen(run):
    return scores(run) | {"ious": run.ious, "evalImgs": run.evalImgs}


@pytest.mark.parametrize(
    ("iou_type", "params"),
    [
        ("segm", {}),
        ("keypoints", {}),
        ("bbox", {"useCats": 0}),
        ("bbox", {"imgIds": [13, 1, 7, 4], "catIds": [11, 2], "maxDets": [1, 2]}),
    ],
)
def test_the_engine_takes_the_steps(iou_type, params):
    def client(library):
        run = by_hand(evaluator(library, *make_scene(iou_type), iou_type, **params))
        if library is compat:
            assert set(map(type, run.evalImgs)) <= {UnreadEntry, type(None)}
        return seen(run)

    agree(client)


def halve_overlaps(run):
    for block in run.ious.values():
        if len(block):
            block *= 0.5


def reverse_scores(run):
    for group in run._dts.values():
        for result in group:
            result["score"] = 1 - result["score"]


def drop_predictions(run):
    run._dts = type(evaluator(REAL, *make_scene())._dts)(list)


def setting(name, value):
    return lambda run: setattr(run.params, name, value)


@pytest.mark.parametrize("when", ["after_preparing", "after_overlaps"])
@pytest.mark.parametrize(
    "change",
    [
        halve_overlaps,
        reverse_scores,
        drop_predictions,
        lambda run: run.params.iouThrs.__imul__(0.5),
        setting("maxDets", [1]),
        setting("areaRng", [[0, 5000]]),
        setting("imgIds", [1, 4, 1000]),
        lambda run: setattr(run, "cocoDt", None),
    ],
)
def test_a_change_between_the_steps_is_heeded(when, change):
    def client(library):
        run = evaluator(library, *make_scene(images=4))
        try:
            return seen(by_hand(run, **{when: change}))
        except KeyError as error:
            return error.args

    agree(client)


def test_a_deep_copy_has_polygons_of_its_own():
    def client(library):
        truth = indexed(library, make_scene()[0])
        twin = copy.deepcopy(truth)
        for annotation in twin.dataset["annotations"]:
            if not annotation["iscrowd"]:
                annotation["segmentation"][0][0] += 1
        return truth.anns, twin.anns

    agree(client)


def test_a_match_to_the_id_0_counts():
    dataset, results = make_scene()
    due = by_hand(evaluator(REAL, dataset, results))
    matched = int(max(entry["dtMatches"].max(initial=0) for entry in filter(None, due.evalImgs)))
    next(each for each in dataset["annotations"] if each["id"] == matched)["id"] = 0
    with pytest.warns(InputWarning, match="id 0"):
        ours = by_hand(evaluator(compat, dataset, results))
    assert_same(scores(ours), scores(due))


def test_the_summary_is_the_same_before_and_after_eval_is_read():
    run = evaluator(compat, *make_scene())
    run.evaluate(), run.accumulate(), run.summarize()
    before = run.stats
    assert "eval" not in vars(run) and run.eval["precision"].shape == (10, 101, 3, 4, 3)
    run.summarize()
    assert_same(run.stats, before)
    run.eval["precision"][:] = 0.25
    run.summarize()
    assert np.array_equal(run.stats, [0.25] * 6 + list(before[6:]))
