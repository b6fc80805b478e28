import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.resampling import draw_weights, resample, weighted_metric
from cocoeval_lite._engine.weighted import DRAWS
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols import make_protocol

from support.checkpoints import make_predictions, make_truth, resampled
from support.protocols import FOR_ANY_SCENE, WITH_EACH_GEOMETRY
from support.reference import pycocotools_run

SETTINGS = [
    *({"protocol": name} for name in FOR_ANY_SCENE),
    *({"iou_type": name} for name in GEOMETRIES),
    {"max_dets": (1, 2)},
    {"lrp": True},
    {"protocol": "ultralytics-legacy", "max_dets": 3},
    {"iou": np.linspace(0.25, 0.95, 71)},
    {"iou": np.arange(0.5, 0.96, 0.05)},
    {"protocol": "voc12", "iou": (0.3, 0.7)},
    {"protocol": "lvis", "max_dets": (1, 3)},
]


def weighted_metrics(truth, predictions, weights, **options):
    matches = cl.evaluate(truth, predictions, **options)._evaluation.matches
    metrics = matches.protocol.metrics
    return {name: weighted_metric(matches, metric)(weights) for name, metric in metrics.items()}


@pytest.mark.parametrize("score_steps", [1, 4, 10**6])
@pytest.mark.parametrize("options", SETTINGS, ids=lambda options: str(options)[:40])
def test_a_weighted_draw_equals_scoring_copies_of_the_images(options, score_steps):
    iou_type = make_protocol(Options().replace(**options)).iou_type
    truth = make_truth(score_steps, iou_type=iou_type)
    predictions = make_predictions(truth, iou_type=iou_type, score_steps=score_steps, labels=12)
    weights = draw_weights(12, 5, 0)
    drawn = weighted_metrics(truth, predictions, weights, **options)
    for draw in (0, 1, 37, 64, DRAWS - 1):
        copies = cl.evaluate(*resampled(truth, predictions, weights[:, draw]), **options)
        found = {name: values[draw] for name, values in drawn.items()}
        assert found == pytest.approx(copies.metrics, abs=1e-12, nan_ok=True)


@pytest.mark.parametrize(("protocol", "iou_type"), WITH_EACH_GEOMETRY)
def test_unit_weights_give_the_evaluation_itself(protocol, iou_type):
    truth = make_truth(iou_type=iou_type)
    predictions = make_predictions(truth, iou_type=iou_type, labels=6)
    options = {"protocol": protocol, "iou_type": iou_type}
    result = cl.evaluate(truth, predictions, **options)
    drawn = weighted_metrics(truth, predictions, np.ones((12, DRAWS), np.uint8), **options)
    assert 0 < next(iter(result.metrics.values())) < 1
    for name, value in result.metrics.items():
        assert drawn[name] == pytest.approx(np.full(DRAWS, value), abs=1e-12, nan_ok=True)


def test_draws_agree_with_pycocotools_where_recall_lands_on_a_level():
    truth = make_truth(3, images=60)
    predictions = make_predictions(truth, noise=2)
    weights = draw_weights(60, 0, 0)
    objects = [a["image_id"] - 1 for a in truth["annotations"] if not a["iscrowd"]]
    labels = np.array([a["category_id"] for a in truth["annotations"] if not a["iscrowd"]])
    round_draws = np.flatnonzero(weights[objects][labels == 1].sum(axis=0) % 20 == 0)[:3]
    assert len(round_draws) == 3
    drawn = weighted_metrics(truth, predictions, weights)
    for draw in round_draws:
        run = pycocotools_run(*resampled(truth, predictions, weights[:, draw]))
        assert [values[draw] for values in drawn.values()] == pytest.approx(run.stats, abs=1e-12)


def test_copies_of_an_image_tie_one_after_the_other():
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    truth = {"images": [{"id": 1}], "annotations": [box], "categories": [{"id": 1}]}
    predictions = [{**box, "score": 0.5}, {**box, "bbox": [50, 50, 9, 9], "score": 0.5}]
    twice = np.full((1, DRAWS), 2, np.uint8)
    # Hit, miss, hit, miss: half the recall at precision 1, and half at 2/3.
    drawn = weighted_metrics(truth, predictions, twice, protocol="voc12")
    assert drawn["mAP"] == pytest.approx(np.full(DRAWS, 5 / 6))


def test_a_draw_with_no_objects_is_undefined():
    truth = make_truth()
    drawn = weighted_metrics(truth, make_predictions(truth), np.zeros((12, DRAWS), np.uint8))
    assert np.isnan(drawn["AP"]).all()


def test_draws_pick_as_many_images_as_there_are_with_replacement():
    weights = draw_weights(3000, 0, 0)
    assert (weights.sum(axis=0) == 3000).all()
    assert weights.var() == pytest.approx(1, abs=0.02)
    assert (weights == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)


def test_draws_follow_numpys_raw_stream_which_never_changes():
    words = np.random.PCG64([7, 2]).random_raw(5 * DRAWS).tolist()
    picks = [word * 5 >> 64 for word in words[3::DRAWS]]
    assert draw_weights(5, 7, 2)[:, 3].tolist() == np.bincount(picks, minlength=5).tolist()


def test_draws_depend_on_the_seed_and_not_on_threads_or_their_number():
    truth = make_truth()
    matches = cl.evaluate(truth, make_predictions(truth))._evaluation.matches
    metric = matches.protocol.metrics["AP"]
    draws = resample(matches, metric, 300, 0, 1)
    assert len(np.unique(draws)) > 290
    assert np.array_equal(resample(matches, metric, 200, 0, 3), draws[:200])
    assert not np.array_equal(resample(matches, metric, 300, 1, 1), draws)
