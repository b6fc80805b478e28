"""One scene has one result, however it arrives, under every protocol and geometry."""

import copy
import itertools

import numpy as np
import pytest
from pycocotools import mask as codec

import cocoeval_lite as cl
from cocoeval_lite import compat
from cocoeval_lite._engine.resampling import weighted_metric
from cocoeval_lite._engine.weighted import DRAWS
from cocoeval_lite._geometry import GEOMETRIES

from support import save
from support.checkpoints import SIDE, make_predictions, make_truth
from support.protocols import FOR_ANY_SCENE
from support.samples import assert_same_result, filled

MEMBERS = ("area", "iscrowd", "ignore", "difficult", "num_keypoints")


def shape_in(box, geometry, points):
    x, y, width, height = box
    if geometry.is_points:
        steps = np.linspace(0, 1, points).tolist()
        return [value for step in steps for value in (x + step * width, y + step * height, 2)]
    corners = [x, y, x + width, y, x + width, y + height, x, y + height]
    if not geometry.needs_image_sizes:
        return corners
    (mask,) = codec.frPyObjects([corners], SIDE, SIDE)
    return {**mask, "counts": mask["counts"].decode()}


def make_scene(geometry, points):
    """Each member that has a say is set on some objects, and contradicts what the shape implies."""
    truth = make_truth(5, images=20)
    rows = make_predictions(truth, noise=2)
    for number, item in enumerate(truth["annotations"]):
        item.update(area=0.6 * item["area"], num_keypoints=points * bool(number % 6))
        item.update(ignore=int(number % 7 == 1), difficult=int(number % 5 == 2))
    if not geometry.is_box:
        for item in truth["annotations"]:
            item[geometry.coco_keys[0]] = shape_in(item["bbox"], geometry, points)
        for row in rows:
            row[geometry.coco_keys[0]] = shape_in(row.pop("bbox"), geometry, points)
    return truth, rows


def as_samples(records, images, geometry):
    keys = {"labels": "category_id", "boxes": "bbox", "scores": "score"}
    keys |= {key: key for key in MEMBERS}
    keys |= dict(zip(geometry.loop_keys[:1], geometry.coco_keys, strict=False))
    keys = {key: member for key, member in keys.items() if member in records[0]}
    return [
        {
            key: [record[member] for record in records if record["image_id"] == image["id"]]
            for key, member in keys.items()
        }
        for image in images
    ]


def is_supported(protocol, iou_type):
    try:
        cl.Evaluator(protocol=protocol, iou_type=iou_type)
    except cl.InputError:
        return False
    return True


@pytest.fixture(
    scope="module",
    params=[pair for pair in itertools.product(FOR_ANY_SCENE, GEOMETRIES) if is_supported(*pair)],
    ids="-".join,
)
def case(request):
    options = dict(zip(("protocol", "iou_type"), request.param, strict=True))
    points = len(cl.Evaluator(**options)._settings.protocol.overlap.sigmas)
    truth, rows = make_scene(GEOMETRIES[options["iou_type"]], points)
    return truth, rows, options, cl.evaluate(truth, rows, **options)


def test_paths_and_loaded_objects(case, tmp_path):
    truth, rows, options, due = case
    paths = save(tmp_path, truth, rows)
    assert_same_result(cl.evaluate(*paths, **options), due)
    for sources in (paths, (truth, rows)):
        loaded = cl.load_ground_truth(sources[0], iou_type=options["iou_type"])
        found = cl.load_predictions(sources[1], loaded)
        assert_same_result(cl.evaluate(loaded, found, **options), due)


def test_the_evaluator(case):
    truth, rows, options, due = case
    images, geometry = truth["images"][::-1], GEOMETRIES[options["iou_type"]]
    labelled = as_samples(truth["annotations"], images, geometry)
    targets = [
        {**image, "image_id": image["id"], **target}
        for image, target in zip(images, labelled, strict=True)
    ]
    names = {item["id"]: item["name"] for item in truth["categories"]}
    bands = {item["id"]: item["frequency"] for item in truth["categories"]}
    settings = {"box_format": "xywh", "names": names, "frequencies": bands, **options}
    evaluator = filled(as_samples(rows, images, geometry), targets, **settings)
    assert_same_result(evaluator.compute(), due)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_the_drop_in(iou_type, tmp_path):
    truth, rows = make_scene(GEOMETRIES[iou_type], 17)
    due = cl.evaluate(truth, rows, iou_type=iou_type)
    paths = save(tmp_path, truth, rows)
    parsed = compat.COCO()
    parsed.dataset = copy.deepcopy(truth)
    parsed.createIndex()
    for labelled, found in ((compat.COCO(paths[0]), paths[1]), (parsed, rows)):
        run = compat.COCOeval(labelled, labelled.loadRes(found), iou_type)
        run.evaluate()
        run.accumulate()
        assert_same_result(run.result(), due)
        np.testing.assert_array_equal(run.eval["precision"], np.nan_to_num(due.precision, nan=-1))


def test_the_resampler_with_unit_weights(case):
    truth, _, _, due = case
    matches, weights = due._evaluation.matches, np.ones((len(truth["images"]), DRAWS), np.uint8)
    drawn = {
        name: weighted_metric(matches, metric)(weights)[0]
        for name, metric in matches.protocol.metrics.items()
    }
    assert drawn == pytest.approx(due.metrics, abs=1e-12, nan_ok=True)


def test_thresholds_and_errors(case):
    *_, due = case
    iou = due._evaluation.protocol.iou_thresholds[0]
    recall = due.recall[0, :, 0, -1]
    found = np.nan_to_num(recall) * [row["objects"] for row in due.per_class]
    counted = [row["tp"] for row in due.thresholds(at=0, iou=iou).per_class]
    assert sum(counted) > 0 and counted == pytest.approx(found)
    at_one_iou = cl.evaluate(*case[:2], **case[2], iou=iou)
    assert next(iter(at_one_iou.metrics.values())) == due.errors(iou=iou).AP


def test_diagnose(case, tmp_path, run_cli):
    truth, rows, options, due = case
    flags = "--protocol", options["protocol"], "--iou-type", options["iou_type"]
    document = run_cli("diagnose", *save(tmp_path, truth, rows), *flags, "--json").json
    assert document["repairs"] == [] and document["metrics"] == due.to_dict()["metrics"]
    counts = {name: row["count"] for name, row in document["errors"].items()}
    assert counts == {name: row["count"] for name, row in due.errors().types.items()}
