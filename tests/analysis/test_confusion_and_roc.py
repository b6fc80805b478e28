import math
import tracemalloc

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

import cocoeval_lite as cl

from support.reference import reference_counts
from support.scenes import documents, random_scene, scored

HERE, NEARLY, THERE = (10, 10, 40, 40), (12, 10, 40, 40), (120, 120, 40, 40)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("confidence", [0, 0.5])
def test_diagonal_and_margins_are_pycocotools_counts(seed, confidence):
    scene = random_scene(seed, crowds=0.15)
    tp, fp, fn = reference_counts(*scene, confidence).T
    matrix = cl.evaluate(*scene).confusion(confidence=confidence).matrix()
    assert matrix.diagonal().tolist() == [*tp, 0]
    assert (matrix.sum(axis=0)[:-1] == tp + fp).all()
    assert (matrix.sum(axis=1)[:-1] == tp + fn).all()


@pytest.mark.parametrize(("rival", "left"), [((8, 10, 40, 40), "cat"), ((7, 10, 40, 40), "fox")])
def test_a_wrong_name_takes_the_best_free_object_and_of_equals_the_last(rival, left):
    objects = [(0, 1, NEARLY), (0, 3, rival)]
    predictions = [(0, 2, HERE, 0.9), (0, 4, HERE, 0.8), (0, 4, HERE, 0.7)]
    result = scored(objects, predictions, names=["cat", "dog", "fox", "elk"])
    cells = result.confusion(confidence=0).cells()
    assert {cell["actual"] for cell in cells if cell["predicted"] == "elk"} == {left, "background"}


def test_a_missed_object_goes_to_the_most_confident_wrong_name():
    result = scored(
        [(0, 1, HERE), (1, 1, HERE), (1, 2, THERE)],
        [
            (0, 2, HERE, 0.6),
            (0, 3, NEARLY, 0.9),
            (0, 1, HERE, 0.1),
            (1, 1, HERE, 0.7),
            (1, 2, HERE, 0.8),  # Its object is found, so this is a prediction of nothing.
        ],
        names=["cat", "dog", "fox"],
    )
    confusion = result.confusion(confidence=0.5)
    assert confusion.labels == ["cat", "dog", "fox", "background"]
    assert confusion.matrix().tolist() == [[1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 2, 0, 0]]
    assert confusion.most_confused() == [{"actual": "cat", "predicted": "fox", "count": 1}]
    assert [cell["count"] for cell in confusion.cells()] == [1, 1, 1, 2]
    assert result.confusion(confidence=0.1).most_confused() == []


@pytest.mark.parametrize("seed", range(4))
def test_presence_equals_scikit_learn(seed):
    truth, predictions = random_scene(seed, images=30)
    present, score = np.zeros((4, 30), bool), np.full((4, 30), -1.0)
    for row in truth["annotations"]:
        present[row["category_id"] - 1, row["image_id"]] = True
    for row in predictions:
        cell = row["category_id"] - 1, row["image_id"]
        score[cell] = max(score[cell], row["score"])
    presence = cl.evaluate(truth, predictions).presence(confidence=0.6)
    questions = [*zip(presence.per_class, present, score, strict=True)]
    for row, actual, scores in [*questions, (presence.overall, present.ravel(), score.ravel())]:
        said = scores >= 0.6
        table = metrics.confusion_matrix(actual, said).tolist()
        assert [[row["tn"], row["fp"]], [row["fn"], row["tp"]]] == table
        assert row["accuracy"] == pytest.approx(metrics.accuracy_score(actual, said))
        assert row["sensitivity"] == pytest.approx(metrics.recall_score(actual, said))
        assert row["specificity"] == pytest.approx(metrics.recall_score(~actual, ~said))
        assert row["auc"] == pytest.approx(metrics.roc_auc_score(actual, scores))
        false_rate, true_rate, _ = metrics.roc_curve(actual, scores, drop_intermediate=False)
        roc = presence.roc(row.get("name"))
        assert roc.false_positive_rate == pytest.approx(false_rate)
        assert roc.true_positive_rate == pytest.approx(true_rate)


def table_of(row):
    return row["tp"], row["fp"], row["fn"], row["tn"]


def test_an_image_with_only_ignored_objects_is_no_question():
    result = scored([(0, 1, HERE), (1, 1, HERE, {"iscrowd": 1})], [(1, 1, THERE, 0.9)], images=3)
    cat, dog = result.presence(confidence=0.5).per_class
    assert table_of(cat) == (0, 0, 1, 1)
    assert table_of(dog) == (0, 0, 0, 3) and math.isnan(dog["auc"])


def test_lvis_negatives_are_only_the_verified_ones():
    truth, predictions = documents(
        [(0, 1, HERE)], [(image, 1, HERE, 0.9) for image in (0, 1, 3)], names=["cat"], images=5
    )
    truth["categories"][0]["frequency"] = "f"
    for image in truth["images"]:
        absent = [1] if image["id"] in (1, 2) else []
        image.update(neg_category_ids=absent, not_exhaustive_category_ids=[])
    presence = cl.evaluate(truth, predictions, protocol="lvis").presence(confidence=0.5)
    assert table_of(presence.overall) == (1, 1, 0, 1)


def test_calibration_equals_scikit_learn():
    rng = np.random.default_rng(0)
    scores = np.r_[rng.random(300), 0, 0.25, 0.5, 1]
    right = rng.random(len(scores)) < scores**2
    result = scored(
        [(int(image), 1, HERE) for image in np.flatnonzero(right)],
        [(image, 1, HERE, score) for image, score in enumerate(scores.tolist())],
    )
    calibration = result.calibration(bins=8)
    precision, mean_score = calibration_curve(right, scores, n_bins=8)
    assert [row["precision"] for row in calibration.bins] == pytest.approx(precision)
    assert [row["mean_score"] for row in calibration.bins] == pytest.approx(mean_score)
    weights = np.bincount(np.maximum(np.ceil(scores * 8) - 1, 0).astype(int))
    assert calibration.ece == pytest.approx(
        np.average(abs(precision - mean_score), weights=weights)
    )
    assert sum(row["count"] for row in result.calibration(confidence=0.5).bins) == sum(
        scores >= 0.5
    )


def test_calibration_refuses_what_it_cannot_measure():
    with pytest.raises(cl.InputError, match="from 0 to 1"):
        scored([(0, 1, HERE)], [(0, 1, HERE, 87)]).calibration()
    for bins in (0, 2.5, 10**9):
        with pytest.raises(cl.InputError, match="bins"):
            scored([(0, 1, HERE)], [(0, 1, HERE, 0.5)]).calibration(bins=bins)


def test_nothing_is_sized_by_classes_squared_or_by_images_times_classes():
    count = 20_000
    result = scored(
        [(index, index + 1, HERE) for index in range(count)],
        [(index, (index + 1) % count + 1, HERE, 0.5) for index in range(count)],
        names=[f"class {index}" for index in range(count)],
        iou=0.5,
        area_ranges={},
    )
    tracemalloc.start()
    try:
        confusion, presence, errors = result.confusion(), result.presence(), result.errors()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < count * count / 4
    assert len(confusion.cells()) == errors.types["Cls"]["count"] == count
    assert presence.overall["tn"] == count * (count - 2)


def test_a_class_named_background_is_not_the_background():
    result = scored([(0, 1, (10, 10, 40, 40))], [(0, 1, (90, 90, 9, 9), 0.5)], names=["background"])
    assert result.confusion().cells() == [
        {"actual": "background", "predicted": "(background)", "count": 1},
        {"actual": "(background)", "predicted": "background", "count": 1},
    ]
