"""A protocol that is put together from parts of its own, outside the package, works throughout."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import MEAN_PRECISION, Measure, Metric
from cocoeval_lite._engine.repeating import RepeatedMetric
from cocoeval_lite._engine.resampling import draw_weights, resample, weighted_metric
from cocoeval_lite._protocols import PROTOCOLS, make_protocol
from cocoeval_lite._protocols.coco import EVERY_SIZE, coco

from support.checkpoints import make_predictions, make_truth, resampled
from support.protocols import WITH_EACH_GEOMETRY

TRUTH = make_truth(images=30)
PREDICTIONS = make_predictions(TRUTH)


@pytest.fixture
def register(monkeypatch):
    def register(**parts):
        monkeypatch.setitem(PROTOCOLS, "toy", lambda options: replace(coco(options), **parts))

    return register


@dataclass(frozen=True)
class FirstImages:
    count: int
    name = "first"
    needs_pixels = False

    def objects(self, truth):
        return truth.image < self.count

    def predictions(self, predictions):
        return predictions.image < self.count


def test_a_subset_of_images_equals_scoring_those_alone(register):
    register(subsets=(EVERY_SIZE, FirstImages(11)))
    result = cl.evaluate(TRUTH, PREDICTIONS, protocol="toy")
    alone = cl.evaluate(*resampled(TRUTH, PREDICTIONS, [1] * 11 + [0] * 19))
    assert result.metrics["AP"] != result.metrics["AP_first"] == alone.metrics["AP"]
    np.testing.assert_array_equal(result.precision[..., 1, :], alone.precision[..., 0, :])


def missed_objects(evaluation, metric):
    matches = evaluation.matches
    return float(matches.positives[0].sum() - matches.outcomes(0)[0].sum())


def test_a_metric_may_be_any_function_of_the_matches(register):
    register(list_metrics=lambda rules: {"missed": Metric(Measure(missed_objects), rules.limit)})
    result = cl.evaluate(TRUTH, PREDICTIONS[:0], protocol="toy")
    assert result.metrics == {"missed": sum(not row["iscrowd"] for row in TRUTH["annotations"])}
    assert "missed" in str(result)
    matches, weights = result._evaluation.matches, draw_weights(30, 0, 0)
    images = [row["image_id"] - 1 for row in TRUTH["annotations"] if not row["iscrowd"]]
    draws = resample(matches, matches.protocol.metrics["missed"], 5, 0, 1)
    assert draws.tolist() == weights[images, :5].sum(axis=0).tolist()


def missed_share(evaluation, metric):
    return missed_objects(evaluation, metric) / evaluation.matches.positives[0].sum()


def miss_metrics(rules):
    return {"miss": Metric(Measure(missed_share, lower_is_better=True), rules.limit)}


def test_the_lowest_wins_where_lower_is_better(register):
    register(list_metrics=miss_metrics)
    checkpoints = {"few": PREDICTIONS[::4], "all": PREDICTIONS, "same": PREDICTIONS}
    board = cl.compare(TRUTH, checkpoints, protocol="toy", resamples=100)
    verdicts = [(row["name"], row["verdict"]) for row in board.checkpoints]
    assert verdicts == [("all", "best"), ("same", "tied"), ("few", "worse")]
    assert 0 < board.checkpoints[2]["delta_interval"][0] < board.checkpoints[2]["delta"]
    assert "all has the lowest miss" in str(board)
    assert "Lower is better." in board.to_html()


@pytest.mark.parametrize("options", [{}, {"protocol": "lvis", "max_dets": (1, 3)}])
def test_repeating_the_images_agrees_with_the_weighted_kernel(options):
    predictions = make_predictions(TRUTH, score_steps=4)
    matches = cl.evaluate(TRUTH, predictions, **options)._evaluation.matches
    weights = draw_weights(30, 0, 0)
    for metric in matches.protocol.metrics.values():
        expected = weighted_metric(matches, metric)(weights)[:3]
        found = RepeatedMetric(matches, metric)(weights[:, :3])
        assert found == pytest.approx(expected, abs=1e-12, nan_ok=True)


def test_uneven_recall_levels_are_scored_and_resampled(register):
    levels = tuple(step / 40 for step in range(1, 41))
    register(integration=coco(Options()).with_levels(levels).integration)
    truth = {**TRUTH, "annotations": [row for row in TRUTH["annotations"] if not row["iscrowd"]]}
    truth["annotations"] = [{**row, "category_id": 1} for row in truth["annotations"][:4]]
    result = cl.evaluate(truth, [{**truth["annotations"][0], "score": 1}], protocol="toy")
    assert result.metrics["AP"] == pytest.approx(10 / 40)  # Precision is 1 up to a recall of 1/4.
    drawn = weighted_metric(result._evaluation.matches, Metric(MEAN_PRECISION, 100))
    assert drawn(np.ones((30, 2), np.uint8)) == pytest.approx([10 / 40] * 2)


@pytest.mark.parametrize(("name", "iou_type"), WITH_EACH_GEOMETRY)
def test_a_protocol_is_a_value_that_reaches_other_processes(name, iou_type):
    options = Options().replace(protocol=name, iou_type=iou_type)
    assert pickle.loads(pickle.dumps(make_protocol(options))) == make_protocol(options)
