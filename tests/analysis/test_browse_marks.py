"""The file of marks, which must lose none."""

import json

import pytest

import cocoeval_lite as cl

from support.browsing import Client, count
from support.scenes import documents, scored

OBJECTS = [(0, 1, [10, 10, 40, 40]), (1, 2, [10, 10, 40, 40])]
PREDICTIONS = [(1, 1, [100, 100, 40, 40], 0.9)]
# As users have it. Never edit this.
VERSION_1 = """{"schema": 1, "marks": [
{"mark": "loose", "image_id": 0, "image": "0.png", "class_id": 1, "class": "cat",
 "bbox": [10.0, 10.0, 40.0, 40.0], "score": null, "model": null, "row": 0},
{"mark": "missing", "image_id": 1, "image": "1.png", "class_id": 1, "class": "cat",
 "bbox": [100.0, 100.0, 40.0, 40.0], "score": 0.9, "model": "predictions", "row": 0}]}"""
IN_VERSION_1 = {("0.png", "FN", "loose"), ("1.png", "FP", "missing")}
UNMARKED = "?outcome=FN&class=2&open=1"


@pytest.fixture
def result():
    return scored(OBJECTS, PREDICTIONS)


@pytest.fixture
def path(tmp_path):
    (tmp_path / "marks.json").write_text(VERSION_1)
    return tmp_path / "marks.json"


def marks(client):
    return {(row["image"], row["outcome"], row["mark"]) for row in client.rows("", "marks")}


def test_version_1_opens_whole(result, path):
    assert marks(Client(result, marks=path)) == IN_VERSION_1
    assert json.loads(path.read_text()) == json.loads(VERSION_1)


def test_marks_follow_images_and_classes_that_are_numbered_afresh(path):
    truth, predictions = documents(OBJECTS, PREDICTIONS)
    for record in (*truth["annotations"], *predictions):
        record.update(image_id=1 - record["image_id"], category_id=record["category_id"] + 5)
    for image in truth["images"]:
        image["id"] = 1 - image["id"]
    for category in truth["categories"]:
        category["id"] += 5
    assert marks(Client(cl.evaluate(truth, predictions), marks=path)) == IN_VERSION_1


def test_two_pages_on_one_file_keep_each_others_marks(result, path):
    first, second = Client(result, marks=path), Client(result, marks=path)
    first.mark(UNMARKED, "extra")
    second.mark("?mark=loose&open=1", "")
    assert marks(Client(result, marks=path)) == {
        ("1.png", "FN", "extra"),
        ("1.png", "FP", "missing"),
    }


def test_what_is_not_understood_is_kept_and_counted(result, path):
    document = json.loads(VERSION_1) | {"note": "batch 3"}
    odd = [None, {"mark": "loose"}, document["marks"][0] | {"mark": "blurred"}]
    document["marks"] += odd
    path.write_text(json.dumps(document))
    client = Client(result, marks=path)
    assert marks(client) == IN_VERSION_1
    assert "3 marks" in client.page().get_element_by_id("strays").text
    client.mark(UNMARKED, "extra")
    saved = json.loads(path.read_text())
    assert (saved["note"], saved["marks"][:3], len(saved["marks"])) == ("batch 3", odd, 6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (VERSION_1[:-30], "is damaged"),
        (VERSION_1.replace('"schema": 1', '"schema": 2'), "later release"),
        ('{"schema": 1, "marks": "none"}', "no list of marks"),
        ('{"images": [], "annotations": []}', "not a file of marks"),
    ],
)
def test_a_file_that_cannot_be_read_is_left_alone(result, path, text, cause):
    client = Client(result, marks=path)
    path.write_text(text)
    response = client.mark(UNMARKED, "extra")
    assert (response.status_code, cause in response.text) == (409, True)
    assert marks(client) == IN_VERSION_1
    with pytest.raises(cl.InputError, match=cause):
        Client(result, marks=path)
    assert path.read_text() == text


def test_a_file_that_is_emptied_gets_its_marks_back(result, path):
    client = Client(result, marks=path)
    path.write_text("")
    client.mark(UNMARKED, "extra")
    assert len(marks(Client(result, marks=path))) == 3


def test_without_a_file_each_mark_is_saved_at_once(result, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    client = Client(result)
    client.mark(UNMARKED, "extra")
    (path,) = tmp_path.rglob("marks.json")
    assert str(path) in client.page().text_content()
    assert marks(Client(result, marks=path)) == {("1.png", "FN", "extra")}


def test_a_mark_stays_with_its_model_when_both_have_the_prediction(tmp_path):
    truth, predictions = documents(OBJECTS, PREDICTIONS)
    files, path = [tmp_path / "a.json", tmp_path / "b.json"], tmp_path / "marks.json"
    for file in files:
        file.write_text(json.dumps(predictions))
    results = [cl.evaluate(truth, file) for file in files]
    Client(*results, marks=path).mark("?model=B&outcome=FP&open=1", "missing")
    again = Client(*results, marks=path)
    assert [count(again.page(f"?model={model}&mark=missing")) for model in "AB"] == [0, 1]
