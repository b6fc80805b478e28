import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._analysis.statistics import SHOWN_VARIANCE, Allowance, judge

TUKEY_OF_TEN, TUKEY_OF_TWO = 4.474 / 2**0.5, 1.960  # The studentised range at 95%, over root 2.
GAP_ERROR = 0.01 * 2**0.5


def worse_of(gaps_in_errors):
    values = 0.5 - GAP_ERROR * np.array(gaps_in_errors)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(values), 20_000))
    return judge(values, values[:, None] + noise, Allowance()).worse.tolist()


@pytest.mark.parametrize(("count", "limit"), [(2, TUKEY_OF_TWO), (10, TUKEY_OF_TEN)])
def test_the_bar_is_tukeys_for_that_many_checkpoints(count, limit):
    level = [0] * (count - 1)
    assert not any(worse_of([*level, limit - 0.08]))
    assert worse_of([*level, limit + 0.08]) == [False] * (count - 1) + [True]


def test_hopeless_checkpoints_do_not_raise_the_bar_for_the_rest():
    assert worse_of([0, TUKEY_OF_TWO + 0.1, *[20] * 8]) == [False] + [True] * 9


def test_equals_are_called_worse_in_about_one_sweep_of_twenty():
    rng = np.random.default_rng(0)
    errors = rng.uniform(0.005, 0.02, (10, 1))
    alarms = 0
    for _ in range(600):
        values, *noise = (rng.normal(0, errors, (10, 501)) + rng.normal(0, 0.03, 501)).T
        alarms += judge(0.5 + values, 0.5 + np.array(noise).T, Allowance()).worse.any()
    assert 0.025 < alarms / 600 < 0.075


@pytest.mark.parametrize(("middle", "due"), [(0.6, [0.3804, 0.5196]), (0.4, [0.4804, 0.6196])])
def test_an_interval_holds_the_value_and_makes_room_for_its_bias(middle, due):
    draws = middle + np.random.default_rng(0).normal(0, 0.01, (1, 20_000))
    assert judge(np.array([0.5]), draws, Allowance()).interval[0] == pytest.approx(due, abs=5e-4)


@pytest.mark.parametrize("images", [1, 2, 3])
def test_the_share_of_a_rare_classs_variance_that_draws_show(images):
    """A class's part in a gap is the mean over its drawn images, and nothing if none is drawn."""
    weights = np.random.default_rng(0).poisson(1, (400_000, images))
    drawn = weights.sum(axis=1, keepdims=True)
    influence = weights / np.maximum(drawn, 1) / (drawn > 0).mean()
    shown = influence.var(axis=0).sum() * images
    assert SHOWN_VARIANCE[images - 1] == pytest.approx(shown, abs=0.01)


def test_the_allowance_for_rare_classes():
    twenty = np.arange(20, dtype=np.int32)
    common = Allowance.of(np.tile(twenty, 3), np.zeros(60, np.int32))
    assert common == pytest.approx((1, 20))
    assert common.critical_value(1.96) == pytest.approx(2.086, abs=0.01)  # Student's t for 20.
    assert Allowance.of(twenty, twenty) == pytest.approx((0.58**-0.5, 20))


def test_a_known_answer():
    """With an object to each image and no false positives, VOC's AP is a binomial share."""
    boxes = [{"image_id": n, "category_id": 1, "bbox": [0, 0, 9, 9]} for n in range(400)]
    images = [{"id": n} for n in range(400)]
    truth = {"images": images, "annotations": boxes, "categories": [{"id": 1}]}
    found = [{**box, "score": 1 - n / 400} for n, box in enumerate(boxes)]
    checkpoints = {"most": found[:240], "half": found[:200], "twin": found[:240]}
    most, twin, half = cl.compare(truth, checkpoints, protocol="voc12", resamples=5000).checkpoints

    def reach(share):
        return pytest.approx(1.96 * (share * (1 - share) / 400) ** 0.5, rel=0.04)

    assert (most["name"], most["verdict"]) == ("most", "best")
    assert most["interval"][1] - 0.6 == reach(0.6)
    assert half["delta"] == pytest.approx(-0.1)
    assert half["delta_interval"][1] + 0.1 == reach(0.1)  # Unpaired, it would be twice as wide.
    assert half["verdict"] == "worse"
    assert (twin["verdict"], twin["delta"], twin["delta_interval"]) == ("tied", 0, [0, 0])
