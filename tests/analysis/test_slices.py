"""Slices equal evaluations of their own, and the search names real faults and little else."""

import json

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._analysis.clustered import Clustered, corrected_bar
from cocoeval_lite._analysis.slicing import evaluated, slices_of

from support import codes, save
from support.checkpoints import resampled
from support.models import EVERY_RULE, grid, on_images, scene_for
from support.reference import pycocotools_run
from support.scenes import documents


def weather(image):
    return {"weather": "fog" if image % 4 == 0 else "sun"}


def named(slices):
    return [(row["field"], row["value"], row["measure"]) for row in slices.weak]


@pytest.mark.parametrize("options", EVERY_RULE, ids=str)
def test_every_protocol_and_geometry(options):
    truth, rows = scene_for(options)
    result = cl.evaluate(truth, rows, **options)
    slices = result.slices(["side", "half"], resamples=8)
    assert [row["value"] for row in slices.slices] == ["left", "right", 0, 1]
    for row in slices.slices[:2]:
        some = on_images(truth, rows, lambda image, row=row: image["side"] == row["value"])
        np.testing.assert_equal(row["metrics"], cl.evaluate(*some, **options).metrics)
        low, high = row["interval"]
        assert np.isnan(low) or low <= row["metrics"][row["interval_of"]] <= high
    found = result.thresholds(at=slices.confidence).overall["tp"]
    for field in (slices.slices[:2], slices.slices[2:]):
        assert np.nansum([row["recall"] * row["objects"] for row in field]) == pytest.approx(found)
    assert "Recall" in str(slices)

    whole = result._evaluation
    part = slices_of(whole.matches.truth, whole.matches.countable[0], "half")[0]
    own = evaluated(whole, part)
    for metric in own.protocol.metrics.values():
        due = metric.counted_objects(whole.matches) & part.members
        assert np.array_equal(metric.counted_objects(own.matches), due)


def test_other_objects_are_ignored_as_outside_an_area_range():
    truth, rows = scene_for({})
    rows.pop()
    (row, _) = cl.evaluate(truth, rows).slices("half").slices
    for item in truth["annotations"]:
        item["area"] = 2e10 if item["half"] else item["area"]
    due = pycocotools_run(truth, rows).stats
    assert [row["metrics"][name] for name in ("AP", "AP50", "AR100")] == due[[0, 1, 8]].tolist()
    assert next(iter(row["metrics"])) == row["interval_of"] == "recall"


def test_an_image_slice_has_the_interval_of_its_images_alone():
    truth, rows = scene_for({})
    row = cl.evaluate(truth, rows).slices("side", resamples=100, seed=4).slices[0]
    some, own = on_images(truth, rows, lambda image: image["side"] == "left")
    board = cl.compare(some, {"only": own}, resamples=100, seed=4)
    assert row["interval"] == pytest.approx(board.checkpoints[0]["interval"])


def test_missed_objects_are_named_by_image_and_by_object():
    def found(image, place):
        return place != 4 and (image % 4 or place == 0)

    slices = cl.evaluate(*grid(60, found, weather)).slices(resamples=0)
    assert named(slices) == [("place", 4, "recall"), ("weather", "fog", "recall")]
    assert (slices.weak[1]["inside"], slices.weak[1]["outside"]) == (0.2, 0.8)
    assert "weather = fog: recall 0.200 against 0.800" in str(slices)


def test_false_positives_and_loose_boxes_are_named():
    truth, rows = grid(60, lambda *_: True, weather)
    foggy = [row for row in rows if row["image_id"] % 4 == 0]
    strays = [{**row, "bbox": [5, 120, 30, 30]} for row in foggy]
    assert named(cl.evaluate(truth, rows + strays).slices()) == [("weather", "fog", "precision")]
    for row in foggy:
        row["bbox"][2] = 20
    assert named(cl.evaluate(truth, rows).slices()) == [("weather", "fog", "mean_iou")]


def test_few_objects_in_an_image_are_no_weakness():
    objects = [(i, 1, (35 * n, 5, 30, 30)) for i in range(200) for n in range(1 + 4 * (i % 2))]
    rows = [(*item, 0.9) for item in objects] + [(i, 1, (5, 99, 30, 30), 0.9) for i in range(200)]
    slices = cl.evaluate(*documents(objects, rows)).slices("objects_in_image")
    assert [row["precision"] for row in slices.slices] == [1 / 2, 5 / 6] and not slices.weak


@pytest.mark.parametrize(("skill", "hardness"), [(1.5, 1), (4, 1), (-3, 1), (6, 5)])
def test_chance_alone_is_seldom_named(skill, hardness):
    rng, alarms, shares = np.random.default_rng(0), 0, [0.6, 0.2, 0.1, 0.05, 0.05]
    for _ in range(200):
        image = np.repeat(np.arange(120), rng.geometric(0.2, 120))
        found = rng.logistic(size=len(image)) < rng.normal(skill, hardness, 120)[image]
        sample, camera = Clustered.of(found, image, None), rng.choice(5, 120, p=shares)[image]
        alarms += any(sample.shortfall(camera == n) > corrected_bar(5) for n in range(5))
    assert alarms <= 10


def test_repeated_frames_count_once_in_groups():
    rng = np.random.default_rng(0)
    truth, rows = grid(80, lambda *_: rng.random() < 0.7, lambda n: weather(n) | {"video": n})
    frames = cl.evaluate(*resampled(truth, rows, [10] * 80))

    def widths(result, **options):
        slices = result.slices(["weather", "place"], resamples=200, **options).slices
        return np.array([np.ptp(row["interval"]) for row in slices])

    distinct = widths(cl.evaluate(truth, rows))
    assert widths(frames, group_by="video") == pytest.approx(distinct, rel=0.1)
    assert (widths(frames) < distinct / 2).all()


def test_metadata_for_a_result_without_files():
    evaluator = cl.Evaluator(box_format="xywh")
    target = {"boxes": [[0, 0, 9, 9]], "labels": [1]}
    targets = [target | {"image_id": id_} for id_ in (7, 8, 9)]
    evaluator.update([target | {"scores": [0.5]}] * 3, targets)
    with pytest.warns(cl.InputWarning, match="covers 2 of 3"):
        slices = evaluator.compute().slices("site", metadata={"id": [9, 7], "site": ["<b>", "a"]})
    assert [row["value"] for row in slices.slices] == ["<b>", "a", None]
    assert codes(slices) == ["metadata-incomplete"] and "<b>" not in slices._repr_html_()


@pytest.mark.parametrize("objects", [[], [(0, 1, (1, 1, 9, 9))]])
def test_nothing_to_slice(objects):
    result = cl.evaluate(*documents(objects, []))
    assert "No field" in str(result.slices())
    assert "can be judged" in str(result.slices(["folder", "size"]))


def test_the_command(run_cli, tmp_path):
    files = save(tmp_path, *grid(40, lambda image, place: image % 4 or place == 0))
    lines = [f"{n}.png,{weather(n)['weather']}" for n in range(40)]
    (tmp_path / "table.csv").write_text("\n".join(["file_name,weather", *lines]))
    arguments = "slices", *files, "--metadata", tmp_path / "table.csv"
    document = json.loads(run_cli(*arguments, "--by", "weather", "--json").out)
    assert [(row["field"], row["value"]) for row in document["weak"]] == [("weather", "fog")]
    due = {"field": "weather", "value": "fog", "kind": "image", "images": 10, "objects": 50}
    assert document["slices"][0].items() >= due.items()
    assert "* fog" in run_cli(*arguments).out
    run = run_cli(*arguments, "--by", "wether")
    assert run.code == 2 and "'weather'" in run.err and "'place'" in run.err
