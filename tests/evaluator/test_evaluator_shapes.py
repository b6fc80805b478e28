import pickle

import numpy as np
import pytest
from pycocotools import mask as codec

import cocoeval_lite as cl

from support.samples import as_coco, assert_same_result, filled, make_samples


def with_shapes(key, shapes_of):
    samples = make_samples()
    for item in (*samples[0], *samples[1]):
        item[key] = shapes_of(item["boxes"].astype(float))
    return samples


def ellipses(boxes):
    y, x = np.mgrid[:104, :110]
    left, top, right, bottom = boxes.T[:, :, None, None]
    across, down = (2 * x - left - right) / (right - left), (2 * y - top - bottom) / (bottom - top)
    return across**2 + down**2 < 1


def run_lengths(bitmap):
    return codec.encode(np.asfortranarray(bitmap, np.uint8))


def triangles(boxes):
    return [[[x, y, right, y, x, bottom]] for x, y, right, bottom in boxes.tolist()]


def merged(samples, **options):
    halves = [filled(*(side[rank::2] for side in samples), **options) for rank in range(2)]
    return halves[1].merge(pickle.loads(pickle.dumps(halves[0]))).compute()


@pytest.mark.parametrize(
    "convert",
    [
        lambda masks: masks,
        lambda masks: np.where(masks, 0.51, 0.5).astype(np.float32)[:, None],
        lambda masks: masks.astype(np.uint8) * 255,
        lambda masks: [run_lengths(mask) for mask in masks],
    ],
)
def test_masks(convert):
    samples = with_shapes("masks", ellipses)
    coco = as_coco(*samples, lambda item, row: {"segmentation": run_lengths(item["masks"][row])})
    for item in samples[0]:
        item["masks"] = convert(item["masks"])
    assert_same_result(merged(samples, iou_type="segm"), cl.evaluate(*coco, iou_type="segm"))


@pytest.mark.parametrize("iou_type", ["segm", "polygon"])
def test_polygons(iou_type):
    samples = with_shapes("polygons", triangles)
    coco = as_coco(*samples, lambda item, row: {"segmentation": item["polygons"][row]})
    for target in samples[1]:
        target.update(width=110, height=104)
    assert_same_result(merged(samples, iou_type=iou_type), cl.evaluate(*coco, iou_type=iou_type))


@pytest.mark.parametrize("key", ["obb", "boxes"])
def test_oriented_boxes(key):
    samples = with_shapes("obb", lambda boxes: np.column_stack([boxes, boxes[:, 0] / 30]))
    coco = as_coco(*samples, lambda item, row: {"obb": item["obb"][row].tolist()})
    for item in (*samples[0], *samples[1]):
        item[key] = item.pop("obb")
    assert_same_result(merged(samples, protocol="dota"), cl.evaluate(*coco, protocol="dota"))


def test_keypoints():
    steps = np.linspace(0, 1, 17)[:, None]

    def skeletons(boxes):
        points = boxes[:, None, :2] * steps + boxes[:, None, 2:] * (1 - steps)
        return np.dstack([points, points[:, :, 0] > 30])

    def members(item, row):
        x, y, right, bottom = item["boxes"][row].tolist()
        box = {} if "scores" in item else {"bbox": [x, y, right - x, bottom - y]}
        return {"keypoints": item["keypoints"][row].ravel().tolist(), **box}

    samples = with_shapes("keypoints", skeletons)
    for target in samples[1]:
        target["area"] = 20 * target["boxes"][:, 2]
    due = cl.evaluate(*as_coco(*samples, members), iou_type="keypoints")
    assert 0 < due.metrics["AP"] < 1
    assert_same_result(merged(samples, iou_type="keypoints"), due)
    for item in samples[0]:
        item["keypoints"] = item["keypoints"][:, :, :2]
    assert_same_result(merged(samples, iou_type="keypoints"), due)


@pytest.mark.parametrize(
    ("iou_type", "shape", "words"),
    [
        ("segm", {}, 'has no "masks"'),
        ("segm", {"masks": np.ones((1, 28, 28))}, "28 high and 28 wide, but the image is 8 by 9"),
        ("segm", {"masks": np.ones((2, 8, 9))}, "With 1 label"),
        ("segm", {"masks": np.full((1, 8, 9), np.nan)}, "NaN"),
        ("segm", {"masks": np.ones((8, 9))}, r"shape \[N, H, W\]"),
        ("segm", {"masks": [{"counts": "1"}]}, "lacks its size"),
        ("polygon", {"polygons": 7}, "as a list"),
        ("keypoints", {"keypoints": np.ones((1, 5, 3))}, "sigmas"),
        ("obb", {"obb": np.ones((1, 4))}, "four corners"),
    ],
)
def test_bad_shapes_are_refused_at_once(iou_type, shape, words):
    target = {"masks": np.ones((1, 8, 9)), "keypoints": np.ones((1, 17, 3)), "obb": np.ones((1, 5))}
    found = {"labels": [1], "scores": [1], **shape}
    with pytest.raises(cl.InputError, match=rf"predictions\[0\].*{words}"):
        cl.Evaluator(iou_type=iou_type).update([found], [{"labels": [1], **target}])
