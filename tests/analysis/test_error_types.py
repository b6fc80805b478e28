import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

import cocoeval_lite as cl
from cocoeval_lite._analysis.outcomes import outcomes_of
from cocoeval_lite._protocols import PROTOCOLS

from support.scenes import documents, random_scene, scored

HERE, NEARLY, ASKEW = (10, 10, 40, 40), (12, 10, 40, 40), (30, 10, 40, 40)
THERE = (120, 120, 40, 40)
TYPES = ["Cls", "Loc", "Both", "Dupe", "Bkg", "Miss"]


def counts(errors):
    return {name: measured["count"] for name, measured in errors.types.items()}


@pytest.fixture
def one_of_each():
    return scored(
        [(0, 1, HERE), (1, 1, HERE), (2, 1, HERE), (3, 2, HERE), (3, 1, THERE, {"iscrowd": 1})],
        [
            (0, 1, HERE, 0.9),
            (0, 1, NEARLY, 0.8),
            (0, 2, ASKEW, 0.7),
            (0, 1, THERE, 0.95),
            (1, 2, HERE, 0.6),
            (2, 1, ASKEW, 0.5),
            (3, 1, THERE, 0.4),
            (3, 2, THERE, 0.99),
            (3, 9, THERE, 0.3),
        ],
    )


def test_each_prediction_and_object_gets_its_outcome(one_of_each):
    errors = one_of_each.errors()
    assert counts(errors) == {"Cls": 1, "Loc": 1, "Both": 1, "Dupe": 1, "Bkg": 2, "Miss": 1}
    predictions, objects = errors.predictions(), errors.objects()
    assert predictions["outcome"] == ["TP", *["FP"] * 5, "ignored", "FP", "ignored"]
    assert predictions["error"] == [None, "Dupe", "Both", "Bkg", "Cls", "Loc", None, "Bkg", None]
    assert predictions["object"].tolist() == [0, 0, 0, -1, 1, 2, -1, -1, -1]
    assert predictions["iou"][:6] == pytest.approx(
        [1, 38 / 42, 1 / 3, np.nan, 1, 1 / 3], nan_ok=True
    )
    assert predictions["class_name"][-2:] == ["dog", None]
    assert objects["outcome"] == ["TP", "FN", "FN", "FN", "ignored"]
    assert objects["error"] == [None, "Cls", "Loc", "Miss", None]
    assert objects["prediction"].tolist() == [0, 4, 5, -1, -1]


def test_an_object_shares_the_overlap_and_score_of_its_match(one_of_each):
    objects = outcomes_of(one_of_each.errors()).table.objects
    assert objects.overlap == pytest.approx([1, 1, 1 / 3, np.nan, np.nan], nan_ok=True)
    assert objects.score == pytest.approx([0.9, 0.6, 0.5, np.nan, np.nan], nan_ok=True)


def test_tables_go_straight_into_pandas_and_polars(one_of_each):
    errors = one_of_each.errors(confidence=0)
    for library in (pd, pl):
        assert library.DataFrame(errors.predictions())["score"].max() == 0.99
        assert list(library.DataFrame(errors.objects())["image"])[:2] == ["0.png", "1.png"]
        assert len(library.DataFrame(errors.worst_images())) == 4
        assert len(library.DataFrame(one_of_each.thresholds().per_class)) == 2
    assert pl.DataFrame(errors.predictions())["error"].dtype == pl.String


def test_worst_images_and_label_errors(one_of_each):
    errors = one_of_each.errors(confidence=0.75)
    assert errors.worst_images(2) == [
        {"image_id": 3, "image": "3.png", "tp": 0, "fp": 1, "fn": 1},
        {"image_id": 0, "image": "0.png", "tp": 1, "fp": 2, "fn": 0},
    ]
    # The dog at 0.99 lies on a crowd, so something is labelled there.
    assert [(row["row"], row["bbox"]) for row in errors.label_errors()] == [(3, list(THERE))]
    assert one_of_each.errors(confidence=0.96).label_errors() == []


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12"])
@pytest.mark.parametrize("seed", range(3))
def test_cost_is_the_gain_from_editing_the_files(seed, protocol):
    """With one object to an image, no edit can change another match."""
    rng = np.random.default_rng(seed)
    objects = [(image, int(rng.integers(1, 3)), HERE) for image in range(40)]
    guesses = [
        (int(image), int(rng.integers(1, 3)), [HERE, NEARLY, ASKEW, THERE][kind], rng.random())
        for image, kind in rng.integers(0, [40, 4], (90, 2))
    ]

    def ap(objects, guesses):
        result = cl.evaluate(*documents(objects, guesses, images=40), protocol=protocol, iou=0.5)
        return next(iter(result.metrics.values()))

    errors = scored(objects, guesses, protocol=protocol).errors()
    types, fates = errors.predictions()["error"], errors.objects()
    for name in TYPES:
        kept = [guess for guess, error in zip(guesses, types, strict=True) if error != name]
        claimed = [row for row, error in enumerate(fates["error"]) if error == name]
        if name == "Miss":
            after = ap([one for row, one in enumerate(objects) if row not in claimed], kept)
        else:
            after = ap(objects, kept + [(*objects[row], fates["score"][row]) for row in claimed])
        assert errors.types[name]["count"] > 0
        assert errors.types[name]["dAP"] == pytest.approx(max(after - ap(objects, guesses), 0))


def run_tide(truth, predictions):
    tidecv = pytest.importorskip("tidecv")
    labelled, predicted = tidecv.Data("truth"), tidecv.Data("predictions")
    for image in truth["images"]:
        labelled.add_image(image["id"], "")
    for row in truth["annotations"]:
        labelled.add_ground_truth(row["image_id"], row["category_id"], row["bbox"])
    for row in predictions:
        predicted.add_detection(row["image_id"], row["category_id"], row["score"], row["bbox"])
    run = tidecv.TIDE().evaluate(labelled, predicted, mode=tidecv.TIDE.BOX)
    costs = run.fix_main_errors()
    return (
        {kind.short_name: len(found) for kind, found in run.error_dict.items()},
        {kind.short_name: cost / 100 for kind, cost in costs.items()},
    )


@pytest.fixture
def tide_s_levels(monkeypatch):
    """Its recall levels are exactly k / 100, and a few of COCO's lie one bit higher."""
    levels = tuple(level / 100 for level in range(101))
    coco = PROTOCOLS["coco"]
    monkeypatch.setitem(PROTOCOLS, "coco", lambda options: coco(options).with_levels(levels))


@pytest.mark.parametrize("seed", range(6))
def test_counts_and_costs_equal_tidecv(seed, tide_s_levels):
    scene = random_scene(seed, images=40, ties=False)
    expected_counts, expected_costs = run_tide(*scene)
    errors = cl.evaluate(*scene).errors()
    assert counts(errors) == expected_counts
    costs = {name: measured["dAP"] for name, measured in errors.types.items()}
    assert costs == pytest.approx(expected_costs, abs=1e-12)


def test_voc100_equals_tidecv(shared_data, tide_s_levels):
    folder = shared_data / "voc100"
    expected = json.loads((folder / "expected.json").read_text())["tide_bbox"]
    errors = cl.evaluate(folder / "coco_pair/gt.json", folder / "coco_pair/dt.json").errors()
    assert counts(errors) == expected["counts"]
    for name in TYPES:
        assert errors.types[name]["dAP"] == pytest.approx(expected["dAP"][name] / 100, abs=1e-12)


@pytest.mark.filterwarnings("ignore::cocoeval_lite.InputWarning")
def test_under_dota_a_class_with_only_stray_predictions_goes_with_them():
    box = (10, 10, 40, 40)
    predictions = [(0, 1, box, 0.9), (0, 2, (120, 120, 40, 40), 0.8)]
    errors = scored([(0, 1, box)], predictions, protocol="dota", iou_type="bbox").errors()
    assert errors.types["Bkg"] == {"count": 1, "dAP": pytest.approx(1 - 1 / 2)}
