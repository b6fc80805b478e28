"""Users' own fields of images, classes, objects and predictions, by every way in."""

import gzip
import json
import os
import pickle

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite import compat
from cocoeval_lite._data.attributes import MAX_ATTRIBUTES, column_of

from support import save

LONG = "höhe des fußgängers in pixeln"
BOX = {"category_id": 7, "bbox": [0, 0, 9, 9], "area": 81, "iscrowd": 0}
TRUTH = {
    "images": [{"id": 2, "weather": "rain", "crowdIndex": 0.5}, {"id": 1, "weather": "sun"}],
    "categories": [{"id": 9, "name": "b", "frequency": "r"}, {"id": 7, "name": "a"}],
    "annotations": [
        {"id": 1, "image_id": 1, **BOX, LONG: 40, "attributes": {"occluded": True, "pose": "up"}},
        {"id": 2, "image_id": 2, **BOX, LONG: None, "attributes": {"occluded": False}},
        {"id": 3, "image_id": 2, **BOX, LONG: 2.5},
    ],
}
ROWS = [
    {"image_id": 1, **BOX, "score": 0.9, "alpha": -1.5},
    {"image_id": 2, **BOX, "score": 0.8},
]
OF_IMAGES = {"weather": ["sun", "rain"], "crowdIndex": [np.nan, 0.5]}
OF_OBJECTS = {LONG: [40, np.nan, 2.5], "occluded": [1, 0, np.nan], "pose": ["up", None, None]}


def assert_columns(attributes, due):
    np.testing.assert_equal({name: column.tolist() for name, column in attributes.items()}, due)


def predictions_of(result):
    return result._evaluation.matches.predictions


@pytest.mark.parametrize("way", ["parsed", "path", "gzip"])
@pytest.mark.parametrize("pickled", [False, True])
def test_coco_json(way, pickled, tmp_path):
    sources = [TRUTH, ROWS] if way == "parsed" else list(save(tmp_path, TRUTH, ROWS))
    if way == "gzip":
        sources[0] = tmp_path / "gt.json.gz"
        sources[0].write_bytes(gzip.compress(json.dumps(TRUTH).encode()))
    found = cl.load_predictions(sources[1], cl.load_ground_truth(sources[0]))
    sides = found, found.truth, found.truth.on_images(np.array([False, True]))
    found, truth, part = pickle.loads(pickle.dumps(sides)) if pickled else sides
    assert_columns(truth.attributes, OF_OBJECTS)
    assert_columns(truth.images.attributes, OF_IMAGES)
    assert_columns(truth.classes.attributes, {"frequency": [None, "r"]})
    assert_columns(found.attributes, {"alpha": [-1.5, np.nan]})
    assert_columns(part.attributes, {name: values[1:] for name, values in OF_OBJECTS.items()})
    assert_columns(part.images.attributes, {name: values[1:] for name, values in OF_IMAGES.items()})


def test_they_follow_dropped_rows_and_several_files(tmp_path):
    parts = [[{**ROWS[0], "score": None}, ROWS[0]], [{**ROWS[1], "alpha": "left", "track": 4}]]
    for number, part in enumerate(parts):
        (tmp_path / f"{number}.json").write_text(json.dumps(part))
    found = cl.load_predictions(sorted(tmp_path.iterdir()), TRUTH, drop_invalid=True)
    assert_columns(found.attributes, {"alpha": [-1.5, "left"], "track": [np.nan, 4]})


def test_a_file_is_read_for_them_only_on_demand(tmp_path):
    path = tmp_path / "gt.json"
    path.write_text(json.dumps(TRUTH))
    truth = cl.load_ground_truth(path)
    path.write_text("{}")
    assert cl.evaluate(truth, ROWS).metrics == pytest.approx(
        cl.evaluate(TRUTH, ROWS).metrics, nan_ok=True
    )
    with pytest.raises(cl.InputError, match=r"gt\.json must be read again.*has changed"):
        dict(truth.attributes)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")  # noqa: PTH112
def test_a_pipe():
    reader, writer = os.pipe()
    os.write(writer, json.dumps(TRUTH).encode())
    os.close(writer)
    truth = cl.load_ground_truth(f"/dev/fd/{reader}", gt_format="coco")
    os.close(reader)
    assert_columns(truth.attributes, OF_OBJECTS)


def test_nested_members_never_hide_others():
    item = {"id": 1, "image_id": 1, **BOX, "pose": 1, "extra": {"occ": 2}}
    item["attributes"] = {"pose": 3, "area": 4}
    truth = cl.load_ground_truth({**TRUTH, "annotations": [item]})
    due = {"pose": [1], "extra.occ": [2], "attributes.pose": [3], "attributes.area": [4]}
    assert_columns(truth.attributes, due)


def test_too_many_names_are_refused_when_asked_for():
    item = TRUTH["annotations"][2] | {str(number): 0 for number in range(MAX_ATTRIBUTES)}
    truth = cl.load_ground_truth({**TRUTH, "annotations": [item]})
    with pytest.raises(cl.InputError, match="limit of 1,000"):
        dict(truth.attributes)


def test_whole_numbers_past_a_float_stay_exact():
    assert column_of([2**53 + 1, None, np.float32("nan")]).tolist() == [2**53 + 1, None, None]


def test_the_evaluator():
    heights, boxes = np.array([np.nan, 0, 2.5]), np.array([[0, 0, 9, 9]] * 3)
    second = {"image_id": 2, "boxes": boxes, "labels": [7] * 3, "area": [81, -1, 81], LONG: heights}
    second |= {"occluded": [False, True, None], "weather": "rain", "crowdIndex": np.array([0.5])}
    first = {"image_id": 1, "boxes": boxes[:1], "labels": [7], LONG: [40], "pose": ["up"]}
    first |= {"occluded": np.array([True]), "weather": "sun", "depth": np.zeros((9, 9))}
    found = {"boxes": boxes[:1], "labels": [7], "scores": [1]}
    evaluator = cl.Evaluator(drop_invalid=True)
    evaluator.update([found], [second])
    evaluator.update([found | {"alpha": np.array([-1.5])}], [first])
    heights[:] = 0
    predictions = predictions_of(pickle.loads(pickle.dumps(evaluator)).compute())
    assert_columns(predictions.truth.attributes, OF_OBJECTS)
    assert_columns(predictions.truth.images.attributes, OF_IMAGES)
    assert_columns(predictions.attributes, {"alpha": [-1.5, np.nan]})


def test_the_drop_in(tmp_path):
    paths = save(tmp_path, TRUTH, ROWS)
    labelled = compat.COCO(paths[0])
    truth = predictions_of(
        compat.COCOeval(labelled, labelled.loadRes(paths[1]), "bbox").result()
    ).truth
    assert_columns(truth.attributes, OF_OBJECTS)
    assert_columns(truth.images.attributes, OF_IMAGES)
    assert_columns(truth.classes.attributes, {"frequency": [None, "r"]})
