import csv
import json
import math

import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve

import cocoeval_lite as cl

from support.reference import reference_counts
from support.scenes import counts_of, documents, random_scene, scored

HERE, THERE = (10, 10, 40, 40), (120, 120, 40, 40)


def ranked(verdicts, objects, scores=None):
    """One image for each prediction, which is right where the verdict is "T"."""
    scores = scores or [1 - (place + 1) / 1000 for place in range(len(verdicts))]
    hits = [place for place, verdict in enumerate(verdicts) if verdict == "T"]
    spare = range(len(verdicts), len(verdicts) + objects - len(hits))
    return scored(
        [(image, 1, HERE) for image in [*hits, *spare]],
        [(image, 1, HERE, score) for image, score in enumerate(scores)],
        names=["cat"],
    )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("confidence", "iou"), [(0.05, 0.5), (0.5, 0.5), (0.62, 0.75), (0.9, 0.3)])
def test_counts_equal_pycocotools_on_the_kept_predictions(seed, confidence, iou):
    scene = random_scene(seed, crowds=0.15)
    expected = reference_counts(*scene, confidence, iou)
    points = cl.evaluate(*scene).thresholds(at=confidence, iou=iou, beta=2)
    assert (counts_of(points.per_class) == expected).all()
    assert (counts_of([points.overall]) == expected.sum(axis=0)).all()
    tp, fp, fn = expected.T
    assert points.overall["f"] == pytest.approx(5 * tp.sum() / (5 * tp + 4 * fn + fp).sum())
    assert points.class_average["recall"] == pytest.approx(np.mean(tp / (tp + fn)))
    kept = tp + fp > 0
    assert points.class_average["precision"] == pytest.approx(np.mean(tp[kept] / (tp + fp)[kept]))


@pytest.mark.parametrize("seed", range(3))
def test_choices_equal_a_search_over_every_score(seed):
    scene = random_scene(seed, crowds=0.1)
    result = cl.evaluate(*scene)
    scores = sorted({row["score"] for row in scene[1]})
    counts = np.array([reference_counts(*scene, score) for score in scores])
    tp, fp, fn = np.concatenate([counts, counts.sum(axis=1, keepdims=True)], axis=1).T
    precision, recall = tp / np.maximum(tp + fp, 1), tp / (tp + fn)
    f = 1.25 * tp / (1.25 * tp + 0.25 * fn + fp)
    for options, field, merit in [
        ({"beta": 0.5}, "f", f),
        ({"min_precision": 0.4}, "recall", recall * (precision >= 0.4)),
        ({"min_recall": 0.3}, "precision", precision * (recall >= 0.3)),
        (
            {"beta": 0.5, "min_precision": 0.3, "min_recall": 0.4},
            "f",
            f * (precision >= 0.3) * (recall >= 0.4),
        ),
    ]:
        points = result.thresholds(**options)
        for row, own in zip([*points.per_class, points.overall], merit, strict=True):
            if own.max() == 0:
                assert math.isnan(row["threshold"])
            else:
                assert row[field] == pytest.approx(own.max())
                assert own[scores.index(row["threshold"])] == pytest.approx(own.max())


def test_curve_equals_scikit_learn_with_ties():
    rng = np.random.default_rng(0)
    right, scores = rng.random(200) < 0.5, (rng.integers(0, 30, 200) / 30).tolist()
    curves = ranked(["T" if hit else "F" for hit in right], right.sum(), scores).curves()
    precision, recall, confidence = precision_recall_curve(right, scores)
    for curve in (curves.overall, curves.of("cat"), curves.of(1)):
        assert curve.confidence.tolist() == confidence[::-1].tolist()
        assert curve.precision == pytest.approx(precision[-2::-1])
        assert curve.recall == pytest.approx(recall[-2::-1])
        assert curve.fp_per_image[-1] == (~right).sum() / 200


def test_interpolated_curve_gives_the_result_s_precision():
    result = cl.evaluate(*random_scene(1, ties=False))
    for label, name in enumerate(result.class_names):
        curve = result.curves().of(name)
        reached = np.searchsorted(curve.recall, result.recall_levels)
        sampled = np.append(curve.interpolated_precision, 0)[reached]
        assert sampled == pytest.approx(result.precision[0, :, label, 0, -1])


def test_worked_example():
    result = ranked("TTFTFF", 4, [0.9, 0.8, 0.7, 0.6, 0.6, 0.3])
    curve = result.curves().overall
    assert curve.precision == pytest.approx([1, 1, 2 / 3, 3 / 5, 1 / 2])
    assert curve.interpolated_precision == pytest.approx([1, 1, 1, 3 / 5, 3 / 5])
    assert curve.fn.tolist() == [3, 2, 2, 1, 1]
    assert result.thresholds().overall["threshold"] == 0.8  # It ties with 0.6, at 2/3.
    assert result.thresholds(beta=2).overall["threshold"] == 0.6
    assert result.thresholds(min_precision=0.6).overall["threshold"] == 0.6
    assert result.thresholds(min_recall=0.25).overall["recall"] == 0.5
    assert result.thresholds(at=0.6).overall["tp"] == 3


def test_plateau_is_the_unbroken_range_within_one_percent():
    # F1 is 1 after 100 hits, 198/199 and 196/198 before, and 200/201, 200/202, 200/203 after.
    points = ranked("T" * 100 + "F" * 5, 100).thresholds()
    assert points.overall["threshold"] == 1 - 100 / 1000
    assert points.overall["plateau_high"] == 1 - 99 / 1000
    assert points.overall["plateau_low"] == math.nextafter(1 - 103 / 1000, 1)
    assert "from 0.898 to 0.901" in str(points)


def test_printed_threshold_keeps_the_same_predictions():
    text = str(ranked("TTF", 2, [0.9, 0.41268, 0.41251]).thresholds())
    shown = float(text.split("Pooled")[1].split()[0])
    assert 0.41251 < shown <= 0.41268


def test_target_out_of_reach_and_few_objects_are_reported():
    with pytest.warns(cl.InputWarning, match="highest recall 0.500") as caught:
        points = ranked("TF", 2).thresholds(min_recall=0.9)
    assert caught[-1].message.code == "target-out-of-reach"
    assert math.isnan(points.overall["threshold"])
    assert points.per_class[0]["out_of_reach"] and points.per_class[0]["few_objects"]
    assert "out of reach" in str(points) and "too few to trust" in str(points)
    assert not ranked("T", 30).thresholds().per_class[0]["few_objects"]


def test_classes_without_objects_count_only_when_pooled():
    result = scored([(0, 1, HERE)], [(0, 1, HERE, 0.5), (0, 2, THERE, 0.9), (0, 7, THERE, 0.9)])
    points = result.thresholds()
    assert (points.overall["fp"], points.class_average["precision"]) == (1, 1)
    assert math.isnan(points.per_class[1]["threshold"])
    assert points.per_class_pooled["f"] == 1


def test_default_iou_follows_an_evaluation_without_one_half():
    scene = random_scene(0)
    assert cl.evaluate(*scene, iou=[0.3, 0.5]).thresholds().iou == 0.5
    assert cl.evaluate(*scene, iou=0.75).thresholds().iou == 0.75


@pytest.mark.parametrize(
    "options",
    [
        {"beta": 0},
        {"beta": math.inf},
        {"at": math.nan},
        {"at": "0.5"},
        {"min_precision": 90},
        {"min_recall": -1},
        {"iou": 50},
        {"at": 0.5, "min_recall": 0.5},
    ],
)
def test_senseless_options_are_refused(options):
    with pytest.raises(cl.InputError):
        ranked("T", 1).thresholds(**options)


def test_unknown_class_is_refused_with_the_names():
    with pytest.raises(cl.InputError, match=r"'cow'.*'cat'"):
        ranked("T", 1).curves().of("cow")


def test_export(tmp_path):
    scene = documents([(0, 1, HERE)], [(0, 1, HERE, 1 / 3)], names=["=猫", "dog"])
    points = cl.evaluate(*scene).thresholds()
    points.save(tmp_path / "points.json")
    saved = json.loads((tmp_path / "points.json").read_bytes())
    assert [(row["name"], row["threshold"]) for row in saved["per_class"]] == [
        ("=猫", 1 / 3),
        ("dog", None),
    ]
    points.save(tmp_path / "points.csv")
    rows = list(csv.DictReader((tmp_path / "points.csv").read_text("utf-8-sig").splitlines()))
    assert [row["name"] for row in rows] == ["(all classes)", "'=猫", "dog"]
    assert float(rows[1]["threshold"]) == 1 / 3


@pytest.mark.parametrize(
    ("scores", "threshold", "plateau"),
    [
        ([0.9, 0.5, 0.2], "0.500", "0.201 to 0.500"),
        ([0.0009, 0.0005, 0.0002], "0.0005", "0.0003 to 0.0005"),
        ([0.9, 0.5004, 0.5001], "0.5004", "0.5002 to 0.5004"),
        ([9e-30, 5e-30, 2e-30], "5.000e-30", "2.001e-30 to 5e-30"),
        ([9e300, 5e300, 2e300], "5.000e+300", "2.001e+300 to 5e+300"),
    ],
)
def test_scores_of_any_size_print_a_true_threshold_and_plateau(scores, threshold, plateau):
    text = str(ranked("TTF", 2, scores).thresholds())
    assert f" {threshold} " in text
    assert f"from {plateau} is within" in text


@pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")
def test_lower_scores_are_asked_for_only_if_the_file_has_none():
    objects, best = [(0, 1, HERE), (0, 1, THERE)], (0, 1, HERE, 0.9)
    assert "Saving lower" in str(scored(objects, [best]).thresholds())
    cut = scored(objects, [best, (0, 1, THERE, 0.1)], max_dets=1)
    assert "Saving lower" not in str(cut.thresholds())
