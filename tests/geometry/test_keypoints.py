import pickle

import numpy as np
import pytest
from pycocotools.cocoeval import COCOeval

from cocoeval_lite import InputError, evaluate
from cocoeval_lite._geometry.kinds import bbox, keypoints

from support import codes
from support.shapes import all_overlaps, build, raw_shapes

POSE = [1, 2, 2, 5, 8, 1, 9, 3, 0]


def reference_similarities(predictions, objects, sigmas):
    evaluation = COCOeval(iouType="keypoints")
    evaluation.params.kpt_oks_sigmas = np.array(sigmas)
    evaluation._gts[0, 0] = objects
    evaluation._dts[0, 0] = [{"keypoints": points, "score": 1} for points in predictions]
    return evaluation.computeOks(0, 0)


@pytest.mark.parametrize("count", [1, 5, 8, 17, 21, 133, 300])
def test_similarity_equals_the_reference_to_the_bit(count):
    rng = np.random.default_rng(count)
    sigmas = rng.uniform(0.02, 0.11, count)
    pose = rng.uniform(0, 100, (count, 3))
    objects = []
    for seen in np.linspace(0, 1, 15):
        points = pose + rng.normal(0, 2, pose.shape)
        points[:, 2] = (rng.random(count) < seen) * rng.integers(1, 3, count)
        box, area = rng.uniform(10, 50, 4).tolist(), rng.choice([0, 1, 1, 1]) * rng.uniform(9, 9e3)
        objects.append({"keypoints": points.ravel().tolist(), "bbox": box, "area": area})
    predictions = [(pose + rng.normal(0, n, pose.shape)).ravel().tolist() for n in range(20)]
    points, bbox, area = zip(*(record.values() for record in objects), strict=True)
    truth = build("keypoints", points, boxes=bbox, areas=area, truth=True)
    shapes = build("keypoints", predictions).shapes

    expected = reference_similarities(predictions, objects, sigmas)
    assert all_overlaps(shapes, truth.shapes, sigmas=sigmas).tolist() == expected.tolist()
    pruned = all_overlaps(shapes, truth.shapes, floor=0.5, sigmas=sigmas)
    assert ((pruned == expected) | ((pruned == 0) & (expected < 0.5))).all()
    assert truth.unscorable.tolist() == [not any(row[2::3]) for row in points]


def test_a_prediction_is_sized_by_its_box_or_else_by_all_its_points():
    assert build("keypoints", [POSE]).areas.tolist() == [8 * 6]
    assert build("keypoints", [POSE], boxes=[[0, 0, 3, 4]]).areas.tolist() == [12]


def test_boxes_come_from_keypoints_where_there_are_none():
    given = raw_shapes([POSE])
    built = bbox.build(given._replace(outlines=given.outlines.as_keypoints()))
    assert (built.shapes.xywh().tolist(), built.areas.tolist()) == ([[1, 2, 8, 6]], [48])


def test_every_spelling_gives_one_skeleton():
    triples = np.array([[3, 4, 2], [5, 9, 2], [7, 2, 2]])
    spellings = [triples.ravel().tolist(), triples, triples.tolist(), triples[:, :2]]
    shapes = build("keypoints", spellings).shapes
    assert (shapes.points == triples).all()


def test_an_object_without_an_area_uses_its_box_and_warns():
    built = build("keypoints", [POSE] * 2, boxes=[[0, 0, 3, 4]] * 2, areas=[7, np.nan], truth=True)
    assert built.shapes.areas().tolist() == [7, 12]
    assert codes(built) == ["keypoint-area-missing"]


def test_unlabelled_points_may_be_missing_or_nan():
    hidden = [1, 2, 2, 5, 8, 1, np.nan, np.nan, 0]
    truth = build("keypoints", [hidden, []], areas=[9, 9], truth=True)
    assert truth.unscorable.tolist() == [False, True]
    overlaps = all_overlaps(build("keypoints", [POSE]).shapes, truth.shapes, sigmas=[0.1] * 3)
    assert overlaps[0, 0] == 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (POSE[:-1], "8 numbers, which are not triples"),
        (POSE[:-3], "2 keypoints, where most records have 3"),
        ([np.inf, *POSE[1:]], "not finite"),
        ({"size": [1, 3], "counts": [1, 1, 1]}, "not triples"),
        (None, "no keypoints"),
    ],
)
def test_corrupt_keypoints_are_refused_or_dropped(value, cause):
    with pytest.raises(InputError, match=f"record 2: .*{cause}"):
        build("keypoints", [POSE, value, POSE])
    given = raw_shapes([POSE, value, POSE], drop=True)
    assert keypoints.build(given).areas.tolist() == [48, 0, 48]
    assert given.faults.dropped.tolist() == [False, True, False]


def test_one_vast_skeleton_does_not_size_every_record():
    with pytest.raises(InputError, match="record 1 has 50,000 keypoints"):
        build("keypoints", [POSE[:3] * 50_000, *[None] * 50_000], truth=True)


def test_the_sigmas_must_fit_the_skeleton():
    shapes = build("keypoints", [POSE]).shapes
    with pytest.raises(InputError, match=r"3 keypoints each, but there are 17 sigmas.*--sigmas"):
        all_overlaps(shapes, shapes, sigmas=[0.1] * 17)


def test_skeletons_survive_take_concatenate_and_pickle():
    shapes = build("keypoints", [POSE, POSE[::-1]], boxes=[[0, 0, 9, 9]] * 2, truth=True).shapes
    pieces = [build("keypoints", [], truth=True).shapes, shapes.take(np.array([1, 0]))]
    joined = pickle.loads(pickle.dumps(keypoints.Skeletons.concatenate(pieces)))
    assert joined.coco_members(1) == {"keypoints": POSE, "bbox": [0, 0, 9, 9], "num_keypoints": 2}
    assert [path.mean(axis=0).round(9).tolist() for path in joined.outline(1)[1:]] == [
        [1, 2],
        [5, 8],
    ]
    with pytest.raises(InputError, match="2 keypoints and others 3"):
        keypoints.Skeletons.concatenate([shapes, build("keypoints", [POSE[:6]]).shapes])


def test_the_sigmas_must_fit_even_with_no_pair_to_compare():
    truth = {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "kite"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "keypoints": POSE, "area": 9}],
    }
    with pytest.raises(InputError, match="3 keypoints each, but there are 17 sigmas"):
        evaluate(truth, [], iou_type="keypoints")
