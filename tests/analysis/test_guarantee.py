import csv
import json
import math
import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression

import cocoeval_lite as cl
from cocoeval_lite._analysis.bounds import Rate, Share, Sums, normal_quantile
from cocoeval_lite._analysis.grouped_outcomes import Sample, folds_of
from cocoeval_lite._analysis.guarantee import RISK_TAKEN, choose_in
from cocoeval_lite._analysis.operating_points import Goal

from support import ROOT
from support.reference import reference_counts
from support.scenes import counts_of, documents, random_scene
from support.videos import as_videos

HERE = (10, 10, 40, 40)
GT, PRED = (ROOT / "data" / "fixtures" / "coco" / name for name in ("gt.json", "pred.json"))


def one_each(right, scores=None, labels=None):
    """An image for each prediction, with an object if it is right."""
    scores = np.linspace(0.9, 0.1, len(right)) if scores is None else scores
    labels = [1] * len(right) if labels is None else labels
    rows = [(n, int(labels[n]), HERE, float(scores[n])) for n in range(len(right))]
    return cl.evaluate(*documents([row[:3] for row in rows if right[row[0]]], rows))


@pytest.mark.parametrize("risk", [0.05, 0.025, 0.005])
def test_bounds_are_clopper_and_pearsons(risk):
    good, bad = np.meshgrid(*[[1, 2, 5.5, 29, 300, 20_000]] * 2)
    z = normal_quantile(risk)
    exact = stats.beta.ppf(risk, good, bad)
    assert Share(good, bad - 1).lowest(z) == pytest.approx(exact, abs=0.015)
    assert Share(good, bad - 1).lowest(z)[:, 3:] == pytest.approx(exact[:, 3:], abs=0.002)
    assert Rate(good - 1, 10).highest(z) == pytest.approx(
        stats.gamma.isf(risk, good) / 10, rel=0.01
    )
    assert Share(0, 5).interval(z)[0] == 0 and Share(5, 0).interval(z)[1] == 1


def test_independent_predictions_get_the_exact_binomial_interval():
    point = one_each([True] * 80 + [False] * 20).thresholds(at=0).overall
    exact = stats.binomtest(80, 100).proportion_ci()
    assert point["intervals"]["precision"] == pytest.approx(exact, abs=0.001)
    assert point["intervals"]["f"] == pytest.approx([2 * j / (1 + j) for j in exact], abs=0.001)


def test_the_running_sums_equal_those_of_each_image():
    result, z = cl.evaluate(GT, PRED), normal_quantile(RISK_TAKEN * 0.1 / 3)
    chosen = result.thresholds(min_precision=0.6, min_recall=0.5, max_fp_per_image=1, guarantee=0.9)
    tp, fp, fn = chosen._pooled.counts_at(chosen.overall["threshold"])
    assert chosen.overall["guaranteed"] == pytest.approx(
        {
            "precision": Share.of(Sums.of(tp, fp)).lowest(z),
            "recall": Share.of(Sums.of(tp, fn)).lowest(z),
            "fp_per_image": Rate.of(Sums.of(fp, np.ones(60))).highest(z),
        }
    )


@pytest.mark.parametrize(
    ("demand", "holds"),
    [
        ({"min_precision": 0.8}, lambda threshold: (1 + threshold) / 2 >= 0.8),
        ({"min_recall": 0.7}, lambda threshold: 1 - threshold**2 >= 0.7),
        ({"max_fp_per_image": 0.5}, lambda threshold: 2 * (1 - threshold) ** 2 <= 0.5),
    ],
)
def test_the_guarantee_holds_where_a_plain_choice_is_a_coin_toss(demand, holds):
    """Scores are uniform, and the chance of being right. An image has two such, each twice."""
    rng, missed, refused = np.random.default_rng(0), {None: 0, 0.95: 0}, 0
    for _ in range(400):
        score = np.sort(rng.random(600))[::-1]
        columns = score, rng.random(600) < score, rng.permutation(600).astype(np.int32) // 2
        score, is_true, image = (np.repeat(column, 2) for column in columns)
        sample = Sample(score, is_true, image, image[is_true], np.ones(300, np.int64))
        for level in missed:
            point = choose_in(sample, Goal(**demand, guarantee=level))
            missed[level] += not point["out_of_reach"] and not holds(point["threshold"])
            refused += point["out_of_reach"]
    assert refused < 0.1 * 400
    assert missed[0.95] <= 0.05 * 400 and missed[None] > 0.35 * 400


def test_luck_along_a_flat_curve_earns_no_guarantee():
    rng, images, given = np.random.default_rng(0), np.arange(1000, dtype=np.int32), 0
    for _ in range(300):
        is_true = rng.random(1000) < 0.799
        sample = Sample(-images * 1.0, is_true, images, images[is_true], np.ones(1000, np.int64))
        given += not choose_in(sample, Goal(min_precision=0.8, guarantee=0.95))["out_of_reach"]
    assert given <= 0.05 * 300


def test_the_images_still_needed_are_enough():
    needed = math.log(RISK_TAKEN * 0.05) / math.log(0.9)  # For a run with no miss.
    with pytest.warns(cl.InputWarning, match="too few to guarantee"):
        point = one_each([True] * 10).thresholds(min_recall=0.9, guarantee=0.95).overall
    assert math.isnan(point["threshold"]) and point["more_images"] == math.ceil(needed) - 10
    enough = one_each([True] * math.ceil(needed)).thresholds(min_recall=0.9, guarantee=0.95)
    assert enough.overall["recall"] == 1 and not enough.warnings
    hopeless = one_each([False, True]).thresholds(min_precision=0.9, guarantee=0.95)
    assert [warning.code for warning in hopeless.warnings] == ["target-out-of-reach"]


def test_repeated_frames_count_once_when_grouped():
    scene = json.loads(GT.read_bytes()), json.loads(PRED.read_bytes())
    distinct, frames = cl.evaluate(*scene), cl.evaluate(*as_videos(*scene))
    goal = {"min_recall": 0.7, "guarantee": 0.95}
    expected, grouped = distinct.thresholds(**goal), frames.thresholds(**goal, group_by="video")
    assert grouped.overall["threshold"] == expected.overall["threshold"]
    assert grouped.overall["guaranteed"] == pytest.approx(expected.overall["guaranteed"])
    assert frames.thresholds(**goal).overall["threshold"] > expected.overall["threshold"]


def test_a_limit_on_false_positives_gives_the_best_recall_within_it():
    scene = random_scene(0)
    scores = {row["score"] for row in scene[1]}
    counts = np.array([reference_counts(*scene, score).sum(axis=0) for score in scores])
    point = cl.evaluate(*scene).thresholds(max_fp_per_image=1.5).overall
    assert point["tp"] == counts[counts[:, 1] <= 18, 0].max()
    assert point["fp_per_image"] == point["fp"] / 12 <= 1.5


def test_cross_validation_equals_exporting_and_trying_each_fold(tmp_path):
    truth, found = random_scene(1, images=30, ties=False)

    def on(images):
        part = {"images": [row for row in truth["images"] if images[row["id"]]]}
        part["annotations"] = [row for row in truth["annotations"] if images[row["image_id"]]]
        return cl.evaluate(truth | part, [row for row in found if images[row["image_id"]]])

    total = 0
    for fold in folds_of(30):
        on(~fold).thresholds().save(tmp_path / "chosen.json")
        tried = on(fold).thresholds(at=tmp_path / "chosen.json")
        total += counts_of([tried.overall, tried.per_class_pooled])
    held_out = cl.evaluate(truth, found).thresholds().cross_validated
    assert (counts_of([held_out["overall"], held_out["per_class"]]) == total).all()


def test_thresholds_for_each_class_are_recommended_only_if_classes_differ():
    rng = np.random.default_rng(0)
    chance, labels = rng.random(400), np.arange(400) % 2 + 1
    right = rng.random(400) < chance**3 / (chance**3 + (1 - chance) ** 3)
    assert one_each(right, chance / labels**2, labels).thresholds().recommended == "per_class"
    rows = [(n, n % 50 + 1, HERE, float(chance[n])) for n in range(400)]
    scene = documents(
        [row[:3] for row in rows if right[row[0]]], rows, list(map("c{}".format, range(50)))
    )
    alike = cl.evaluate(*scene).thresholds()
    assert alike.per_class_pooled["f"] > alike.overall["f"] and alike.recommended == "overall"


@pytest.mark.parametrize("name", ["chosen.json", "chosen.csv"])
def test_an_exported_file_gives_its_own_figures_again(name, tmp_path, run_cli):
    path, options = tmp_path / name, ("--min-precision", 0.95, "--iou", 0.7)
    chosen = run_cli("thresholds", GT, PRED, *options, "--export", path, "--json").json
    tried = run_cli("thresholds", GT, PRED, "--at", path, "--json").json
    assert (tried["iou"], tried["at_file"]) == (0.7, str(path))
    assert (counts_of(tried["per_class"]) == counts_of(chosen["per_class"])).all()
    assert tried["overall"]["f"] == chosen["overall"]["f"]
    assert (
        "one of the inputs" in run_cli("thresholds", GT, PRED, "--at", path, "--export", path).err
    )
    if name.endswith("csv"):
        header = next(csv.reader(path.read_text("utf-8-sig").splitlines()))
        assert header[:3] + header[14:16] == ["id", "name", "threshold", "iou", "beta"]


def test_a_table_of_the_first_release_saved_again_by_a_spreadsheet(tmp_path):
    (tmp_path / "old.csv").write_text(
        "id;name;threshold;precision;recall;f;tp;fp;fn;plateau_low;plateau_high;objects;"
        "out_of_reach;few_objects;iou;beta\n"
        "9;'=cat;0,75;1;1;1;1;0;0;0;0,75;1;False;True;0,5;1\n"
        "1;dog;;;;;0;0;0;;;0;False;True;0,5;1\n"
        ";(all classes);0,25;1;1;1;1;0;0;0;0,25;1;False;True;0,5;1\n"
    )
    result = cl.evaluate(*random_scene(0, classes=3, names=["=cat", "dog", "cow"]))
    with pytest.warns(cl.InputWarning, match="no threshold for 1 class.*'cow'"):
        tried = result.thresholds(at=tmp_path / "old.csv")
    expected = [0.75, math.nan, 0.25]
    assert [row["threshold"] for row in tried.per_class] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"iou": 0.5}', "a,b\n1,2", '{"overall": 1}'])
def test_another_file_is_refused(text, tmp_path):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(cl.InputError, match="not a whole file of thresholds"):
        one_each([True]).thresholds(at=tmp_path / "other.json")


@pytest.mark.parametrize(
    "options",
    [
        {"guarantee": 0.95},
        {"guarantee": 95, "min_recall": 0.5},
        {"guarantee": 1, "min_recall": 0.5},
        {"guarantee": 0.95, "at": 0.5},
        {"max_fp_per_image": -1},
        {"group_by": "video"},
        {"calibrate": True},
    ],
)
def test_senseless_requests_are_refused(options):
    with pytest.raises(cl.InputError):
        one_each([True]).thresholds(**options)


def test_calibrated_scores_recover_each_classs_chance_of_being_right(tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    scores, labels = rng.random(4000), np.arange(4000) % 2 + 1
    right = rng.random(4000) < scores ** np.where(labels == 1, 3, 0.5)
    result = one_each(right, scores, labels)
    chosen = result.thresholds(calibrate=True)
    chosen.save(tmp_path / "maps.json")
    maps, grid = (
        json.loads((tmp_path / "maps.json").read_bytes())["calibration"],
        np.arange(2, 10) / 10,
    )
    for row, power in zip(maps["per_class"], (3, 0.5), strict=True):
        assert np.interp(grid, row["score"], row["precision"]) == pytest.approx(
            grid**power, abs=0.08
        )
    steps = np.unique(IsotonicRegression().fit_transform(scores, right))
    assert maps["overall"]["precision"] == pytest.approx(steps)
    errors = maps["held_out"]
    assert errors["per_class"]["brier"] < errors["overall"]["brier"] < errors["raw"]["brier"]
    assert errors["raw"]["ece"] == pytest.approx(result.calibration().ece)
    with pytest.raises(cl.InputError, match="Write JSON"):
        chosen.save(tmp_path / "maps.csv")
    monkeypatch.setitem(sys.modules, "scipy.optimize", None)
    with pytest.raises(cl.InputError, match="calibration extra"):
        result.thresholds(calibrate=True)


@pytest.mark.parametrize("images", [0, 1, 3])
@pytest.mark.parametrize(
    "goal", [{}, {"min_precision": 1}, {"min_recall": 0, "max_fp_per_image": 0}]
)
def test_next_to_no_data(images, goal):
    truth = {"images": [{"id": n} for n in range(images or 1)], "categories": [{"id": 1}]}
    boxes = [{"image_id": n, "category_id": 1, "bbox": list(HERE)} for n in range(images)]
    result = cl.evaluate(truth | {"annotations": boxes}, [box | {"score": 0.5} for box in boxes])
    chosen = result.thresholds(**goal, guarantee=0.95 if goal else None)
    assert chosen.overall["tp"] == (0 if goal else images) and "Goal" in str(chosen)
    assert len(result.intervals(resamples=2).per_class) == 1
