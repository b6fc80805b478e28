"""pycocotools as the source of expected values, and builders for small COCO documents."""

import contextlib
import copy
import io

import numpy as np

from cocoeval_lite._base.reference import real_pycocotools


def dataset(objects, images=(1,), classes=(1,)):
    """`objects` are dicts that need only a bbox."""
    annotations = [
        {"id": number, "image_id": images[0], "category_id": classes[0], "iscrowd": 0}
        | {"area": row["bbox"][2] * row["bbox"][3]}
        | row
        for number, row in enumerate(objects, 1)
    ]
    return {
        "info": {},
        "images": [{"id": id_, "width": 640, "height": 480} for id_ in images],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in classes],
        "annotations": annotations,
    }


def pycocotools_run(truth, results, iou_type="bbox", **params):
    library = real_pycocotools()
    with contextlib.redirect_stdout(io.StringIO()):
        coco = library.COCO()
        coco.dataset = copy.deepcopy(truth)
        coco.createIndex()
        run = library.COCOeval(coco, coco.loadRes(copy.deepcopy(results)), iou_type)
        vars(run.params).update(params)
        run.evaluate()
        run.accumulate()
        if not params:
            run.summarize()
    return run


def assert_same_bits(ours, theirs):
    ours = np.where(np.isnan(ours), -1.0, ours)
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert ours.tobytes() == np.ascontiguousarray(theirs).tobytes()


def assert_identical(result, run):
    for name in ("precision", "recall", "scores"):
        assert_same_bits(getattr(result, name), run.eval[name])
    if len(run.stats):
        assert_same_bits(list(result.metrics.values()), run.stats)
