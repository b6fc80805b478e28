"""Generated datasets, and a way to run one client on pycocotools and on the drop-in."""

import contextlib
import copy
import io
import re

import numpy as np

from cocoeval_lite import compat
from cocoeval_lite._base.reference import real_pycocotools

REAL = real_pycocotools()
IOU_TYPES = ("bbox", "segm", "keypoints")
HEIGHT, WIDTH = 150, 200
CLASSES = (7, 2, 11)


def make_scene(iou_type="bbox", seed=0, images=7):
    """Ground truth and results with crowds, tied scores, empty images and shuffled ids."""
    random = np.random.default_rng(seed)
    image_ids = (random.permutation(images) * 3 + 1).tolist()
    objects, results = [], []
    for image in image_ids[1:]:
        for _ in range(random.integers(1, 6)):
            box = np.append(random.uniform(0, 60, 2), random.uniform(8, 130, 2)).round(1)
            points = box[:2] + random.random((17, 2)) * box[2:]
            visible = random.integers(0, 3, 17) * (random.random() > 0.15)
            place = {"image_id": image, "category_id": int(random.choice(CLASSES))}
            crowd = int(random.random() < 0.15)
            objects.append(
                place
                | {"bbox": box.tolist(), "area": box[2:].prod().item() * 0.8, "iscrowd": crowd}
                | {"segmentation": _runs(box) if crowd else _triangle(box)}
                | {"keypoints": _triples(points, visible), "num_keypoints": int(sum(visible > 0))}
            )
            for _ in range(random.integers(0, 4)):
                near = np.abs(box + random.normal(0, 0.06, 4) * box[[2, 3, 2, 3]])
                shapes = {
                    "bbox": {"bbox": near.tolist()},
                    "segm": {"segmentation": _encoded(_triangle(near))},
                    "keypoints": {"keypoints": _triples(points + random.normal(0, 2, (17, 2)), 1)},
                }
                results.append(place | shapes[iou_type] | {"score": round(random.random(), 1)})
                if random.random() < 0.2:
                    results[-1]["category_id"] = int(random.choice([*CLASSES, 99]))
                if random.random() < 0.1:
                    results[-1]["image_id"] = image_ids[0]
    for annotation, id_ in zip(objects, random.permutation(len(objects)) + 1, strict=True):
        annotation["id"] = int(id_)
    dataset = {
        "info": {"description": "generated"},
        "images": [
            {"id": id_, "file_name": f"{id_}.png", "height": HEIGHT, "width": WIDTH}
            for id_ in image_ids
        ],
        "annotations": [objects[row] for row in random.permutation(len(objects))],
        "categories": [
            {"id": id_, "name": f"class {id_}", "supercategory": "odd" if id_ % 2 else "even"}
            for id_ in CLASSES
        ],
    }
    return dataset, [results[row] for row in random.permutation(len(results))]


def _triangle(box):
    x, y, width, height = box.tolist()
    return [[x, y, x + width, y + height / 4, x + width / 3, y + height]]


def _encoded(polygon):
    (mask,) = REAL.mask.frPyObjects(polygon, HEIGHT, WIDTH)
    return {"size": mask["size"], "counts": mask["counts"].decode()}


def _runs(box):
    before, columns = int(box[0]) * HEIGHT, int(box[2]) * HEIGHT
    return {"size": [HEIGHT, WIDTH], "counts": [before, columns, HEIGHT * WIDTH - before - columns]}


def _triples(points, visible):
    return np.column_stack([points, np.broadcast_to(visible, 17)]).ravel().tolist()


def indexed(library, dataset):
    coco = library.COCO()
    coco.dataset = copy.deepcopy(dataset)
    coco.createIndex()
    return coco


def evaluator(library, truth, results, iou_type="bbox", kind=None, **params):
    """From two paths or from parsed JSON, which is left as it is."""
    truth = library.COCO(truth) if isinstance(truth, str) else indexed(library, truth)
    run = (kind or library.COCOeval)(truth, truth.loadRes(copy.deepcopy(results)), iou_type)
    for name, value in params.items():
        setattr(run.params, name, copy.deepcopy(value))
    return run


def scores(run):
    arrays = {name: run.eval[name] for name in ("counts", "precision", "recall", "scores")}
    return arrays | {"stats": run.stats, "params": vars(run.eval["params"]).copy()}


def finish(run, summarize=True):
    """Take the three steps, and give everything that a client can then read."""
    run.evaluate()
    run.accumulate()
    if summarize:
        run.summarize()
    return scores(run) | {
        "evalImgs": run.evalImgs,
        "ious": run.ious,
        "_paramsEval": vars(run._paramsEval).copy(),
        "eval": list(run.eval),
    }


def assert_same(ours, theirs, where="outcome"):
    """Arrays agree in dtype, shape and every bit, and dicts in the order of their keys."""
    if isinstance(theirs, np.ndarray):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), where
        assert ours.tobytes() == theirs.tobytes(), f"{where}: {ours} is not {theirs}"
    elif isinstance(theirs, dict):
        assert isinstance(ours, dict) and list(ours) == list(theirs), where
        for key in theirs:
            assert_same(ours[key], theirs[key], f"{where}[{key!r}]")
    elif isinstance(theirs, list | tuple):
        assert type(ours) is type(theirs) and len(ours) == len(theirs), where
        for place, item in enumerate(theirs):
            assert_same(ours[place], item, f"{where}[{place}]")
    else:
        assert ours == theirs or (ours != ours and theirs != theirs), where


def printed_by(client, library):
    with contextlib.redirect_stdout(io.StringIO()) as text:
        outcome = client(library)
    return outcome, re.sub(r"t=[0-9.]+s", "t=", text.getvalue())


def agree(client):
    """Check that a client sees and prints the same on both libraries, and give what it saw."""
    theirs, ours = printed_by(client, REAL), printed_by(client, compat)
    assert_same(ours[0], theirs[0])
    assert ours[1] == theirs[1]
    return ours[0]
