"""Intervals of one model, groups of images, and what else a leaderboard may rank by."""

import json
import pickle

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._analysis.intervals import _Draws
from cocoeval_lite._analysis.named_metrics import metric_named
from cocoeval_lite._analysis.statistics import rare_classes, rarity
from cocoeval_lite._batch.scoring import make_job
from cocoeval_lite._engine.resampling import draw_weights, weighted_metric
from cocoeval_lite._engine.summary import class_metrics

from support import ROOT, people
from support.checkpoints import make_predictions, make_truth, resampled
from support.protocols import FOR_ANY_SCENE, OF_PEOPLE
from support.scenes import random_scene
from support.videos import as_videos

FIXTURES = ROOT / "data" / "fixtures"
GT, PRED = FIXTURES / "coco" / "gt.json", FIXTURES / "coco" / "pred.json"


def test_one_models_intervals_are_the_leaderboards(run_cli, tmp_path):
    printed = run_cli("eval", GT, PRED, "--intervals", "--json", "--csv", tmp_path / "a.csv").json
    for name in ("AP", "AR1"):
        (row,) = cl.compare(GT, [PRED], metric=name).checkpoints
        assert printed["intervals"][name] == row["interval"]
    assert all(row["interval"][0] < row["AP"] < row["interval"][1] for row in printed["per_class"])
    assert "AP_low,AP_high" in (tmp_path / "a.csv").read_text("utf-8")
    assert (
        "0.571  {:.3f} to {:.3f}".format(*printed["intervals"]["AP"])
        in run_cli("eval", GT, PRED, "--intervals").out
    )


@pytest.mark.parametrize("protocol", FOR_ANY_SCENE)
def test_draws_of_each_class_and_of_operating_points_equal_scoring_copies(protocol):
    truth = make_truth(1)
    found, weights = make_predictions(truth, score_steps=8), draw_weights(12, 5, 0)
    options = {"protocol": protocol, "iou_type": "bbox"}
    matches = cl.evaluate(truth, found, **options)._evaluation.matches
    copies = cl.evaluate(*resampled(truth, found, weights[:, 3]), **options)
    by_class = _Draws(matches, [], class_metrics(matches.protocol)["AP"])(weights)[:, 3]
    for row, drawn in zip(copies.per_class, by_class, strict=True):
        assert not row["objects"] or drawn == pytest.approx(row["AP"], abs=1e-12)
    for name, expected in {
        "F1": copies.thresholds().overall["f"],
        "recall@0.5": copies.thresholds(min_precision=0.5).overall["recall"],
        f"AP:{copies.class_ids[0]}": copies.per_class[0]["AP"],
    }.items():
        metric = metric_named(name, matches.protocol, matches.truth)
        assert weighted_metric(matches, metric)(weights)[3] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("protocol", OF_PEOPLE)
def test_other_protocols_have_intervals_too(protocol):
    result = cl.evaluate(*people.scene(protocol, images=60), protocol=protocol)
    name, (low, high) = next(iter(result.intervals(resamples=10).metrics.items()))
    assert low < result.metrics[name] < high


@pytest.mark.parametrize("metric", ["AP:cone", "AP50:cone", "F1", "recall@0.9"])
def test_a_leaderboard_ranks_by_it_and_stores_it(metric, tmp_path):
    result = cl.evaluate(GT, PRED)
    expected = {f"{name}:cone": result.per_class[3][name] for name in ("AP", "AP50")}
    expected["F1"] = result.thresholds().overall["f"]
    expected["recall@0.9"] = result.thresholds(min_precision=0.9).overall["recall"]
    models = [FIXTURES / "checkpoints" / "epoch_1.json", PRED]
    fresh, stored = (cl.compare(GT, models, metric=metric, out=tmp_path) for _ in range(2))
    assert fresh.checkpoints[0]["metrics"][metric] == expected[metric]
    assert [row["verdict"] for row in fresh.checkpoints] == ["best", "worse"]
    assert stored.to_dict() == fresh.to_dict()
    assert metric in fresh.to_csv() and metric in fresh.to_html()
    assert pickle.loads(pickle.dumps(make_job(GT, {}, metric, 0, 0, 1))).metric == metric


@pytest.mark.parametrize(("metric", "said"), [("AP:cow", "'ball'"), ("recall@90", "recall@0.9")])
def test_an_unknown_metric_is_refused_with_the_choices(metric, said):
    with pytest.raises(cl.InputError, match=said):
        cl.compare(GT, [PRED], metric=metric)


def test_repeated_frames_are_as_doubtful_as_the_distinct_ones_when_grouped():
    scene = json.loads(GT.read_bytes()), json.loads(PRED.read_bytes())
    truth, found = as_videos(*scene)
    (distinct,) = cl.compare(scene[0], {"a": scene[1]}).checkpoints
    (grouped,) = cl.compare(truth, {"a": found}, group_by="video").checkpoints
    (naive,) = cl.compare(truth, {"a": found}).checkpoints
    assert grouped["interval"] == pytest.approx(distinct["interval"], abs=1e-3)
    assert np.ptp(naive["interval"]) < 0.4 * np.ptp(distinct["interval"])
    assert (
        cl.evaluate(truth, found, group_by="video").intervals().metrics["AP"] == grouped["interval"]
    )


def test_other_groups_are_another_stored_result(tmp_path):
    ids, intervals = cl.load_ground_truth(GT).image_ids, []
    for size in (2, 5):
        rows = "".join(f"{id_},v{id_ // size}\n" for id_ in ids)
        (tmp_path / "videos.csv").write_text(f"id,video\n{rows}")
        options = {"metadata": tmp_path / "videos.csv", "group_by": "video"}
        board = cl.compare(GT, [PRED], out=tmp_path / "out", **options)
        intervals.append(board.checkpoints[0]["interval"])
    assert intervals[0] != intervals[1]
    assert "groups says little" in board.warnings[-1].message


def test_class_counts_like_cocos_draw_no_warning():
    """With these, simulated intervals hold the true AP in over 90% of sets."""
    objects = np.r_[10_000, np.geomspace(60, 1000, 77), 10, 10]
    assert not list(rare_classes({"AP": rarity(objects)}))


@pytest.mark.parametrize(("classes", "is_rare"), [(2, False), (40, True)])
def test_many_rare_classes_draw_a_warning(classes, is_rare):
    truth, found = random_scene(0, classes=classes, images=40)
    for metric, expected in {"AP": is_rare, "AR100": False, "F1": False}.items():
        board = cl.compare(truth, {"a": found}, metric=metric, resamples=10)
        assert ("rare-classes" in [warning.code for warning in board.warnings]) == expected
    said = " ".join(map(str, cl.evaluate(truth, found).intervals(resamples=10).warnings))
    assert ("flatter AP," in said) == is_rare
