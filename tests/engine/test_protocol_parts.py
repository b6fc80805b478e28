"""A protocol that is put together from parts of its own, outside the package, works throughout."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import MEAN_PRECISION, Measure, Metric
from cocoeval_lite._engine.resampling import resample
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols import PROTOCOLS, make_protocol
from cocoeval_lite._protocols.coco import EVERY_SIZE, coco

from support.checkpoints import make_predictions, make_truth, resampled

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
    with pytest.raises(cl.InputError, match="cannot be resampled"):
        resample(result._evaluation.matches, result._evaluation.protocol.metrics["missed"], 2, 0, 1)


def test_uneven_recall_levels_are_scored_but_not_resampled(register):
    levels = tuple(step / 40 for step in range(1, 41))
    register(integration=coco(Options()).with_levels(levels).integration)
    truth = {**TRUTH, "annotations": [row for row in TRUTH["annotations"] if not row["iscrowd"]]}
    truth["annotations"] = [{**row, "category_id": 1} for row in truth["annotations"][:4]]
    result = cl.evaluate(truth, [{**truth["annotations"][0], "score": 1}], protocol="toy")
    assert result.metrics["AP"] == pytest.approx(10 / 40)  # Precision is 1 up to a recall of 1/4.
    with pytest.raises(cl.InputError, match="cannot be resampled"):
        resample(result._evaluation.matches, Metric(MEAN_PRECISION, 100), 2, 0, 1)


@pytest.mark.parametrize("iou_type", GEOMETRIES)
@pytest.mark.parametrize("name", PROTOCOLS)
def test_a_protocol_is_a_value_that_reaches_other_processes(name, iou_type):
    options = Options().replace(protocol=name, iou_type=iou_type)
    assert pickle.loads(pickle.dumps(make_protocol(options))) == make_protocol(options)
