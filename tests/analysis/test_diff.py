"""Two models compared: the gap is that of `compare`, and the counts those of `thresholds`."""

import csv
import json

import numpy as np
import pytest

import cocoeval_lite as cl

from support import codes, save
from support.checkpoints import make_predictions, make_truth, resampled
from support.models import EVERY_RULE, grid, on_images, scene_for
from support.scenes import documents

HERE, THERE, BESIDE = (10, 10, 40, 40), (100, 100, 40, 40), (104, 100, 40, 40)


def weather(image):
    return {"weather": "fog" if image % 3 == 0 else "sun"}


def broken_in_fog():
    """B loses 60 objects: three in each of 20 images."""
    truth, a = grid(60, lambda *_: True, weather)
    return truth, a, grid(60, lambda image, place: image % 3 or place < 2)[1]


@pytest.mark.parametrize("options", EVERY_RULE, ids=str)
def test_every_protocol_and_geometry(options):
    truth, a = scene_for(options)
    b = [row for number, row in enumerate(a) if number % 3]
    diff = cl.diff(truth, a, b, by=["side", "half"], resamples=16, **options)
    board = cl.compare(truth, {"a": a, "b": b}, resamples=16, **options).checkpoints
    sign = 1 if board[1]["name"] == "b" else -1
    assert diff.delta == sign * board[1]["delta"]
    assert diff.delta_interval == pytest.approx(sorted(sign * np.array(board[1]["delta_interval"])))

    results = [cl.evaluate(truth, rows, **options) for rows in (a, b)]
    first, second = (result.thresholds().overall for result in results)
    objects, false = diff.objects, diff.false_positives
    assert objects["both"] + objects["only_a"] == first["tp"]
    assert objects["both"] + objects["only_b"] == second["tp"]
    assert objects["neither"] + objects["only_b"] == first["fn"]
    assert false["both"] + false["gone"] == first["fp"]
    assert false["both"] + false["new"] == second["fp"]
    column = diff.metric if diff.metric in results[1].per_class[0] else "AP"
    due = {row["id"]: row[column] for row in results[1].per_class}
    assert diff.per_class and all(
        row["b"] == pytest.approx(due[row["id"]]) for row in diff.per_class
    )
    left = on_images(truth, b, lambda image: image["side"] == "left")
    assert diff.slices[0]["b"] == cl.evaluate(*left, **options).metrics[diff.metric]
    assert all(diff.metric in text for text in (str(diff), diff.to_markdown(), diff.to_html()))
    json.dumps(diff.to_dict(), allow_nan=False)


def test_a_class_has_the_interval_that_it_has_alone():
    truth = make_truth(images=40)
    a, b = (make_predictions(truth, seed) for seed in (0, 1))
    row = cl.diff(truth, a, b, resamples=100).per_class[1]
    alone = cl.diff(truth, a, b, resamples=100, classes=row["name"])
    assert [row["delta"], *row["delta_interval"]] == pytest.approx(
        [alone.delta, *alone.delta_interval]
    )


def test_a_model_against_itself():
    truth, rows = scene_for({})
    rows.append({**rows[0], "bbox": [5, 5, 0, 0]})
    diff = cl.diff(truth, rows, rows[:], at=0)
    assert (diff.delta, diff.delta_interval, diff.verdict) == (0, [0, 0], "tied")
    assert diff.false_positives["both"] and not (diff.changes() or diff.images or diff.is_worse())


def test_what_changed():
    objects = [(0, 1, HERE), (1, 1, HERE), (2, 2, HERE), (3, 1, HERE)]
    truth, a = documents(
        objects, [(0, 1, HERE, 0.9), (1, 1, HERE, 0.8), (0, 1, THERE, 0.7), (3, 2, THERE, 0.6)]
    )
    _, b = documents(
        [],
        [
            (0, 1, HERE, 0.9),
            (1, 1, HERE, 0.2),
            (2, 2, HERE, 0.4),
            (0, 1, BESIDE, 0.7),
            (0, 1, THERE, 0.5),
            (3, 1, THERE, 0.6),
        ],
    )
    diff = cl.diff(truth, a, b, at=(0.5, 0.3))
    assert diff.objects == {"both": 1, "only_a": 1, "only_b": 1, "neither": 1}
    assert diff.false_positives == {"both": 1, "new": 2, "gone": 1}
    assert [
        (row["change"], row["image_id"], row["class"], row["score"]) for row in diff.changes()
    ] == [
        ("lost", 1, "cat", 0.8),
        ("gained", 2, "dog", 0.4),
        ("new_fp", 0, "cat", 0.7),
        ("new_fp", 3, "cat", 0.6),
        ("gone_fp", 3, "dog", 0.6),
    ]
    assert [row["id"] for row in diff.images] == [3, 0, 1, 2] and "few-images" in codes(diff)


def test_the_slices_that_broke_are_named():
    diff = cl.diff(*broken_in_fog())
    verdicts = {
        (row["field"], row["value"]): (row["metric"], row["verdict"]) for row in diff.slices
    }
    assert verdicts["weather", "fog"] == ("AP", "worse")
    assert verdicts["weather", "sun"] == ("AP", "tied")
    assert (verdicts["place", 0], verdicts["place", 4]) == (("recall", "tied"), ("recall", "worse"))
    standing_out = [row["value"] for row in diff.slices if row["stands_out"]]
    assert "fog" in standing_out and "sun" not in standing_out
    assert diff.verdict == "worse" and diff.objects["only_a"] == 60


def test_a_recall_that_falls_everywhere_is_worse_and_stands_out_nowhere():
    truth, a = grid(100, lambda *_: True)
    diff = cl.diff(truth, a, grid(100, lambda image, place: (image + place) % 2)[1])
    assert {(row["delta"], row["verdict"]) for row in diff.slices} == {(-0.5, "worse")}
    assert not any(row["stands_out"] for row in diff.slices)
    diff = cl.diff(truth, a, grid(100, lambda image, place: place or image % 2)[1])
    assert [row["value"] for row in diff.slices if row["stands_out"]] == [0]
    assert "* place = 0" in str(diff)


def test_lower_is_better():
    truth, rows = scene_for({"protocol": "citypersons"})
    diff = cl.diff(truth, rows, [], protocol="citypersons", resamples=64)
    assert diff.delta > 0 and diff.verdict == "worse" and diff.is_worse()
    assert cl.diff(truth, [], rows, protocol="citypersons", resamples=64).verdict == "better"


def test_repeated_frames_count_once_in_groups():
    truth = make_truth(images=60)
    for image in truth["images"]:
        image["video"] = f"v{image['id']:02}"
    a, b = (make_predictions(truth, seed, score_steps=10**6) for seed in (0, 1))
    (frames, a10), (_, b10) = (resampled(truth, rows, [10] * 60) for rows in (a, b))

    def widths(diff):
        intervals = [row["delta_interval"] for row in (*diff.per_class[:2], *diff.slices[:2])]
        return np.ptp([diff.delta_interval, *intervals], axis=1)

    distinct = widths(cl.diff(truth, a, b, by="size"))
    assert widths(cl.diff(frames, a10, b10, by="size", group_by="video")) == pytest.approx(
        distinct, rel=0.1
    )
    assert (widths(cl.diff(frames, a10, b10, by="size")) < distinct / 2).all()


def test_models_on_different_images_are_refused():
    truth, rows = grid(4, lambda *_: True)
    with pytest.raises(cl.InputError, match="4 images for A and 1 image for B"):
        cl.diff(truth, rows, rows[:1], only_predicted_images=True)


@pytest.fixture
def files(tmp_path):
    truth, a, b = broken_in_fog()
    truth["categories"][0]["name"] = "<b>|=cat"
    (tmp_path / "b.json").write_text(json.dumps(b))
    return *save(tmp_path, truth, a), tmp_path / "b.json"


def test_the_gate(files, run_cli):
    gt, a, b = files
    run = run_cli("diff", gt, a, b, "--json")
    document = json.loads(run.out)
    assert (run.code, document["verdict"], document["objects"]["only_a"]) == (0, "worse", 60)
    least = -document["delta_interval"][1]
    for arguments, status in (
        ((a, b), 1),
        ((b, a), 0),
        ((a, a), 0),
        ((a, b, "--margin", least - 0.001), 1),
        ((a, b, "--margin", least + 0.001), 0),
        ((a, b, "--resamples", 0), 1),
        ((a, b, "--metric", "APl"), 1),  # There are no large objects.
        ((a, b, "--margin", 5), 2),
    ):
        assert run_cli("diff", gt, *arguments, "--fail-if-worse").code == status


def test_files_keep_names_as_text_and_folders_private(files, run_cli, tmp_path):
    outputs = {kind: tmp_path / f"out.{kind}" for kind in ("csv", "markdown", "html")}
    run = run_cli("diff", *files, *(f"--{kind}={path}" for kind, path in outputs.items()))
    assert "B is worse: AP -0." in run.out
    table, markdown, page = (path.read_text("utf-8-sig") for path in outputs.values())
    assert [row["change"] for row in csv.DictReader(table.splitlines())] == ["lost"] * 60
    assert r"\<b\>\|=cat" in markdown and "B is b.json" in markdown and "&lt;b&gt;|=cat" in page
    assert str(tmp_path) not in markdown + page
