"""pycocotools as the source of expected values."""

import contextlib
import copy
import io

import numpy as np

from cocoeval_lite._base.reference import real_pycocotools


def pycocotools_run(truth, results, iou_type="bbox", **params):
    library = real_pycocotools()
    with contextlib.redirect_stdout(io.StringIO()):
        coco = library.COCO()
        coco.dataset = {"info": {}, **copy.deepcopy(truth)}
        coco.createIndex()
        run = library.COCOeval(coco, coco.loadRes(copy.deepcopy(results)), iou_type)
        vars(run.params).update(params)
        run.evaluate()
        run.accumulate()
        if set(params) <= {"kpt_oks_sigmas"}:
            run.summarize()
    return run


def reference_counts(truth, predictions, confidence, iou=0.5):
    """TP, FP and FN of each class, from pycocotools on the predictions that are kept."""
    kept = [row for row in predictions if row["score"] >= confidence]
    run = pycocotools_run(truth, kept, iouThrs=np.array([iou]), areaRng=[[0, 1e10]])
    counts = {category["id"]: np.zeros(3, int) for category in truth["categories"]}
    for cell in filter(None, run.evalImgs):
        matched, counted = cell["dtMatches"][0] > 0, ~cell["dtIgnore"][0].astype(bool)
        tp, fp = (matched & counted).sum(), (~matched & counted).sum()
        counts[cell["category_id"]] += [tp, fp, (cell["gtIgnore"] == 0).sum() - tp]
    return np.array(list(counts.values()))


def assert_same_bits(ours, theirs):
    ours = np.where(np.isnan(ours), -1.0, ours)
    np.testing.assert_array_equal(ours, theirs, strict=True)
    assert ours.tobytes() == np.ascontiguousarray(theirs).tobytes()


def assert_identical(result, run):
    for name in ("precision", "recall", "scores"):
        assert_same_bits(getattr(result, name), run.eval[name])
    if len(run.stats):
        assert_same_bits(list(result.metrics.values()), run.stats)
