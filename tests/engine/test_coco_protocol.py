import json
import math

import coco_twin
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cocoeval_lite as cl
from cocoeval_lite._base import threads as _threads
from cocoeval_lite._engine import accumulation, matching
from cocoeval_lite._geometry import box_search

from support.grid import scenes
from support.reference import assert_identical, pycocotools_run
from support.scenes import dataset, dense_scene


@settings(max_examples=200)
@given(scenes())
def test_default_settings_are_bit_identical(scene):
    assert_identical(cl.evaluate(*scene), pycocotools_run(*scene))


@settings(max_examples=40)
@given(scenes())
def test_the_plain_twin_equals_the_engine_and_pycocotools(scene):
    result, reference = cl.evaluate(*scene), pycocotools_run(*scene).eval
    twins = zip(("precision", "recall", "scores"), coco_twin.evaluate(*scene), strict=True)
    for name, twin in twins:
        np.testing.assert_array_equal(getattr(result, name), twin)
        np.testing.assert_array_equal(reference[name], np.nan_to_num(twin, nan=-1))


@settings(max_examples=100)
@given(
    scenes(),
    st.lists(st.sampled_from([0, 0.1, 0.25, 1 / 3, 0.5, 0.6, 0.75, 1]), min_size=1, max_size=70),
    st.lists(st.integers(0, 12), min_size=1, max_size=4),
    st.lists(
        st.lists(st.sampled_from([0, 512, 1024, 4096, 1e10]), min_size=2, max_size=2), max_size=3
    ),
)
def test_any_thresholds_limits_and_ranges(scene, thresholds, limits, ranges):
    ranges = {f"range {number}": sorted(ends) for number, ends in enumerate(ranges)}
    result = cl.evaluate(*scene, iou=thresholds, max_dets=limits, area_ranges=ranges)
    reference = pycocotools_run(
        *scene, iouThrs=np.array(thresholds), maxDets=limits, areaRng=[[0, 1e10], *ranges.values()]
    )
    assert_identical(result, reference)


@pytest.mark.parametrize("classes", [1, 9])
@pytest.mark.parametrize("threads", [1, 2, 7])
def test_any_thread_count_and_block_size(threads, classes, monkeypatch):
    monkeypatch.setattr(matching, "MIN_SHARE", 50)
    monkeypatch.setattr(_threads, "MIN_SHARE", 50)
    monkeypatch.setattr(box_search, "BLOCK_PAIRS", 4)
    scene = dense_scene(images=12, classes=classes, objects=300, results=1500, spread=40)
    assert_identical(cl.evaluate(*scene, threads=threads), pycocotools_run(*scene))


@pytest.mark.parametrize("classes", [1, 9])
@pytest.mark.parametrize("threads", [1, 3])
def test_the_ways_of_large_sets(threads, classes, monkeypatch):
    """Classes are matched in parts, steps run together, and one class is traced by subset."""
    monkeypatch.setattr(matching, "CACHED_OBJECTS", 7)
    monkeypatch.setattr(_threads, "MAX_SHARE", 200)
    monkeypatch.setattr(accumulation, "MAX_SHARE", 200)
    monkeypatch.setattr(accumulation, "POSITIONS_PER_ROW", 1)
    scene = dense_scene(images=12, classes=classes, objects=300, results=1500, spread=40)
    assert_identical(cl.evaluate(*scene, threads=threads), pycocotools_run(*scene))


def test_a_pile_of_objects_that_all_overlap():
    scene = dense_scene(images=1, classes=1, objects=260, results=130, spread=4)
    assert_identical(cl.evaluate(*scene), pycocotools_run(*scene))


def test_ids_near_the_end_of_int64_and_beyond(tmp_path):
    truth, found = dense_scene(images=5, classes=3, objects=30, results=80, spread=30)
    reference = pycocotools_run(truth, found)
    for offset in (2**63 - 40, 2**64):
        for row in (*truth["images"], *truth["categories"], *truth["annotations"], *found):
            row |= {key: row[key] + offset for key in row if key.endswith("id")}
        for name, document in (("gt.json", truth), ("pred.json", found)):
            (tmp_path / name).write_text(json.dumps(document))
        assert_identical(cl.evaluate(tmp_path / "gt.json", tmp_path / "pred.json"), reference)


def test_ap_uses_the_largest_limit():
    boxes = [[40 * column, 0, 30, 30] for column in range(150)]
    truth = dataset([{"bbox": box} for box in boxes])
    found = [{"image_id": 1, "category_id": 1, "bbox": box, "score": -box[0]} for box in boxes]
    metrics = cl.evaluate(truth, found, max_dets=(300, 1, 10)).metrics
    assert (metrics["AP"], metrics["AR300"]) == pytest.approx((1, 1))
    assert (metrics["AR1"], metrics["AR10"]) == pytest.approx((1 / 150, 10 / 150))
    assert math.isnan(metrics["APl"])


def test_no_predictions_score_zero():
    result = cl.evaluate(dataset([{"bbox": [0, 0, 10, 10]}]), [])
    assert (result.metrics["AP"], result.metrics["AR100"]) == (0, 0)


def test_coco100(shared_data):
    folder = shared_data / "coco100"
    files = [folder / f"instances_val2014_{name}.json" for name in ("100", "fakebbox100_results")]
    result = cl.evaluate(*files)
    assert result.metrics["AP"] == 0.5045806987249628
    assert result.warnings == []
    assert_identical(result, pycocotools_run(*(json.loads(file.read_bytes()) for file in files)))
