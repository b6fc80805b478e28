"""Panoptic quality, against a twin that works pixel by pixel and against hotcoco."""

import json
import pickle
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl

from support import codes
from support.bands import band_of
from support.label_maps import STUFF, THINGS, colours, random_images, save_panoptic


def plain_counts(predictions, targets, dilation):
    """TP, FP, FN and the sum of IoU, by class."""
    counts = defaultdict(lambda: np.zeros(4))
    for prediction, target in zip(predictions, targets, strict=True):
        void, found = target["segmentation"] == 0, set()
        for guess in prediction["segments_info"]:
            mask, label = prediction["segmentation"] == guess["id"], guess["category_id"]
            excused, matched = void, False
            for true in target["segments_info"]:
                region = target["segmentation"] == true["id"]
                if true["category_id"] != label:
                    continue
                if true["iscrowd"]:
                    excused = void | region
                    continue
                pairs = [(mask, region)]
                if dilation:
                    pairs.append((band_of(mask, dilation), band_of(region, dilation)))
                iou = min((a & b).sum() / (a & ~void | b).sum() for a, b in pairs)
                if iou > 0.5:
                    counts[label] += [1, 0, 0, iou]
                    found.add(true["id"])
                    matched = True
            counts[label][1] += not matched and excused[mask].mean() <= 0.5
        for true in target["segments_info"]:
            counts[true["category_id"]][2] += not (true["iscrowd"] or true["id"] in found)
    return counts


def in_loop(predictions, targets, **options):
    evaluator = cl.PanopticEvaluator(THINGS, STUFF, **options)
    evaluator.update(predictions, targets)
    return evaluator


def strip(ids, **crowds):
    """An image of one row, whose segments are all of class 1."""
    listed = [{"id": i, "category_id": 1, "iscrowd": i in crowds.values()} for i in {*ids} - {0}]
    return [{"segmentation": np.array([ids]), "segments_info": listed}]


@pytest.mark.parametrize("dilation", [None, 0.02, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_files_and_arrays_score_as_the_twin(seed, dilation, tmp_path):
    samples = random_images(seed)
    options = {"boundary": bool(dilation), "dilation": dilation}
    result = cl.evaluate_panoptic(*save_panoptic(tmp_path, *samples), **options)
    assert result.metrics == in_loop(*samples, **options).compute().metrics
    assert 0 < result.metrics["PQ"] < 1
    assert not result.warnings
    counts = plain_counts(*samples, dilation)
    for row in result.per_class:
        tp, fp, fn, total = counts[row["id"]]
        assert (row["tp"], row["fp"], row["fn"]) == (tp, fp, fn)
        assert row["PQ"] == pytest.approx(total / (tp + fp / 2 + fn / 2), abs=1e-12)


def test_metrics_are_those_of_hotcoco_also_with_a_misstated_area(tmp_path):
    peer = pytest.importorskip("hotcoco.panoptic")
    predictions, targets = random_images(3, 30)
    for target in targets:
        target["segments_info"][-1]["area"] += 5
    files = save_panoptic(tmp_path, predictions, targets)
    due, result = peer.pq_compute(*files), cl.evaluate_panoptic(*files)
    assert codes(result) == ["segment-areas-differ"]
    for name, value in result.metrics.items():
        metric, _, group = name.partition("_")
        assert value == pytest.approx(due[group.title() or "All"][metric.lower()], abs=1e-12)


@pytest.mark.parametrize(
    ("predicted", "true", "due"),
    [
        (strip([1, 1, 0, 0]), strip([5, 5, 5, 5]), (0, 1, 1)),  # IoU of exactly a half.
        (strip([1, 1, 1, 1]), strip([5, 0, 0, 0]), (1, 0, 0)),  # Void is no part of the union.
        (strip([1, 1, 1, 1]), strip([0, 0, 5, 6]), (0, 1, 2)),  # Exactly half on void.
        (strip([1, 1, 1, 1]), strip([0, 0, 5, 6], crowd=5), (0, 0, 1)),  # Void plus crowd.
        (strip([1, 1, 1, 1]), strip([5, 5, 5, 6], one=5, other=6), (0, 1, 0)),  # The last crowd.
    ],
)
def test_the_rules_at_their_edges(predicted, true, due):
    result = in_loop(predicted, true).compute()
    assert tuple(result.per_class[0][key] for key in ("tp", "fp", "fn")) == due
    assert result.metrics["SQ"] == due[0]
    assert np.isnan(result.metrics["PQ_stuff"])


def test_true_pixels_of_no_listed_segment_are_not_void():
    (target,) = strip([5, 5, 5, 9])
    target["segments_info"] = [{"id": 5, "category_id": 1}]
    result = in_loop(strip([1, 1, 1, 1]), [target]).compute()
    assert (result.metrics["PQ"], codes(result)) == (0.75, ["segments-unlisted"])


def test_merged_ranks_with_a_padded_image_equal_one_pass():
    predictions, targets = random_images(4)
    targets = [target | {"image_id": id_} for id_, target in enumerate(targets)]
    first, second = in_loop(predictions[5:], targets[5:]), in_loop(predictions[:6], targets[:6])
    merged = first.merge(pickle.loads(pickle.dumps(second)), second).compute()
    assert merged.to_dict() == in_loop(predictions, targets).compute().to_dict()
    with pytest.raises(cl.InputError, match="same arguments"):
        first.merge(in_loop([], [], boundary=True))


def test_the_output_of_transformers_is_taken_as_it_is():
    nothing = {"segmentation": -np.ones((1, 4), np.float32), "segments_info": []}
    listed = [{"id": 1, "label_id": 1, "was_fused": True, "score": 0.9}] * 2
    found = {"segmentation": np.ones((1, 4), np.int32), "segments_info": listed}
    assert in_loop([nothing, found], strip([5] * 4) * 2).compute().metrics["PQ"] == 1 / 1.5


@pytest.fixture
def files(tmp_path):
    return save_panoptic(tmp_path, *random_images(0, 3))


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_a_png_counts_by_its_colours_however_it_is_stored(mode, files, tmp_path):
    due = cl.evaluate_panoptic(*files).metrics
    for path in tmp_path.glob("*/*.png"):
        with Image.open(path) as image:
            image.convert(mode, palette=Image.Palette.ADAPTIVE).save(path)
    assert cl.evaluate_panoptic(*files).metrics == due


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda entries: entries.pop(), "no entry for 1 image"),
        (lambda entries: entries[1]["segments_info"].pop(), 'image 1: "segments_info" lacks ids'),
        (lambda entries: entries[1]["segments_info"].append({"id": 3, "category_id": 1}), "no pix"),
        (lambda entries: entries[1]["segments_info"][0].update(category_id=0), "has the class 0"),
        (lambda entries: entries[1]["segments_info"][0].update(id=0), "0 is void"),
        (lambda entries: entries[1]["segments_info"].append(7), "a segment is 7"),
        (lambda entries: entries[1].update(file_name="absent.png"), "Cannot read"),
        (lambda entries: entries[1].update(file_name="0.png"), "Resize the prediction"),
        (lambda entries: entries[1].update(image_id=0), "two entries for the image 0"),
        (lambda entries: entries[1].pop("segments_info"), "--iou-type segm"),
    ],
)
def test_unsound_predictions_are_refused(spoil, message, files, run_cli):
    document = json.loads(Path(files[1]).read_text())
    spoil(document["annotations"])
    Path(files[1]).write_text(json.dumps(document))
    run = run_cli("panoptic", *files)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_a_cut_off_png_is_named(files, tmp_path):
    path = tmp_path / "pred" / "2.png"
    colours(np.arange(2000).reshape(40, 50)).save(path)
    path.write_bytes(path.read_bytes()[:60])
    with pytest.raises(cl.InputError, match=r"2\.png is damaged"):
        cl.evaluate_panoptic(*files)


def test_the_command_finds_pngs_where_it_is_told(files, tmp_path, run_cli):
    due = cl.evaluate_panoptic(*files, boundary=True).to_dict()
    moved = (tmp_path / "pred").rename(tmp_path / "moved")
    assert "--pred-folder" in run_cli("panoptic", *files).err
    assert run_cli("panoptic", *files, "--pred-folder", moved, "--boundary", "--json").json == due
    assert "class 7" in run_cli("panoptic", *files, "--pred-folder", moved).out


@pytest.mark.parametrize("command", ["eval", "batch", "thresholds", "diagnose", "semantic"])
def test_other_commands_point_to_panoptic(command, files, run_cli):
    run = run_cli(command, *files)
    assert run.code == 2
    assert "cocoeval-lite panoptic" in run.err


def test_the_evaluator_of_detections_points_to_that_of_panoptic_maps():
    with pytest.raises(cl.InputError, match="PanopticEvaluator"):
        cl.Evaluator().update(*random_images(0, 1))
