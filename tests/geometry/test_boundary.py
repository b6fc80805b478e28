"""Boundary IoU, against a minimum filter over pixels and against faster-coco-eval."""

import copy

import numpy as np
import pytest

import cocoeval_lite as cl
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs

from support.bands import band_of, blob
from support.shapes import all_overlaps, build, encoded, random_bitmap


def iou(one, other):
    return (one & other).sum() / max((one | other).sum(), 1)


@pytest.mark.parametrize("dilation", [0, 0.02, 0.05, 0.11, 0.3])
@pytest.mark.parametrize("size", [(30, 40), (61, 17), (3, 50), (1, 9), (75, 100)])
def test_overlaps_are_those_of_bands_made_pixel_by_pixel(size, dilation):
    rng = np.random.default_rng(size)
    masks = [make(rng, size) for make in (random_bitmap, blob) * 7] + [np.ones(size, bool)]
    shapes = build("boundary", [encoded(mask) for mask in masks], size).shapes
    rows, objects = np.indices((len(masks),) * 2, np.int32).reshape(2, -1)
    pairs = Pairs(rows, objects, rows < 0, 0.0, OverlapRule(dilation=dilation))
    bands = [band_of(mask, dilation) for mask in masks]
    due = [
        min(iou(masks[row], masks[other]), iou(bands[row], bands[other]))
        for row, other in zip(rows, objects, strict=True)
    ]
    assert shapes.overlaps(shapes, pairs).tolist() == due


def test_runs_that_touch_are_one_run():
    whole, split = ({"size": [40, 50], "counts": c} for c in ([0, 2000], [0, 820, 0, 1180]))
    shapes = build("boundary", [whole, split]).shapes
    assert (all_overlaps(shapes, shapes) == 1).all()


def scene(seed):
    rng, size = np.random.default_rng(seed), (90, 120)
    objects, predictions = [], []
    for number in range(1, 41):
        mask, ids = blob(rng, size), {"image_id": number % 8, "category_id": 1 + number % 3}
        facts = {"id": number, "area": int(mask.sum()), "iscrowd": int(number % 11 == 0)}
        objects.append({**ids, **facts, "segmentation": encoded(mask), "bbox": [0, 0, 1, 1]})
        for _ in range(2):
            moved = encoded(np.roll(mask, rng.integers(-2, 3, 2), (0, 1)))
            predictions.append({**ids, "segmentation": moved, "score": rng.integers(9) / 8})
    images = [{"id": id_, "height": size[0], "width": size[1]} for id_ in range(8)]
    categories = [{"id": id_, "name": str(id_), "frequency": "f"} for id_ in (1, 2, 3)]
    return {"images": images, "categories": categories, "annotations": objects}, predictions


@pytest.mark.parametrize(("seed", "dilation"), [(0, 0.02), (1, 0.005), (2, 0.04)])
def test_metrics_are_those_of_faster_coco_eval(seed, dilation):
    peer = pytest.importorskip("faster_coco_eval")
    truth, predictions = scene(seed)
    coco = peer.COCO(copy.deepcopy(truth))
    results = coco.loadRes(copy.deepcopy(predictions))
    run = peer.COCOeval_faster(coco, results, "boundary", boundary_dilation_ratio=dilation)
    run.run()
    ours = cl.evaluate(truth, predictions, iou_type="boundary", dilation=dilation).metrics
    assert 0 < ours["AP"] < cl.evaluate(truth, predictions, iou_type="segm").metrics["AP"]
    assert np.nan_to_num(list(ours.values()), nan=-1) == pytest.approx(run.stats[:12], abs=1e-12)


@pytest.mark.parametrize("protocol", ["coco", "lvis"])
@pytest.mark.parametrize("flag", ["ignore", "iscrowd"])
def test_either_flag_excuses_a_missed_object(protocol, flag):
    truth, _ = scene(0)
    for image in truth["images"]:
        image |= {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    found, missed = truth["annotations"][0], truth["annotations"][3]
    truth["annotations"] = [found, missed | {flag: 1}]
    result = cl.evaluate(truth, [found | {"score": 1}], iou_type="boundary", protocol=protocol)
    assert result.metrics["AP"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"iou_type": "segm", "dilation": 0.02}, 'Add iou_type="boundary"'),
        ({"iou_type": "boundary", "dilation": 15}, "a fraction below 1"),
    ],
)
def test_a_misplaced_dilation_is_refused(options, message):
    with pytest.raises(cl.InputError, match=message):
        cl.evaluate(*scene(0), **options)
