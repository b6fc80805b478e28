"""Fixed AP beside the lvis package, and pooled AP worked out from that package's matches."""

import numpy as np
import pytest

import cocoeval_lite as cl

from support import save
from support.checkpoints import make_predictions, make_truth


def official(folder, truth, rows, limit, iou_type):
    lvis = pytest.importorskip("lvis")
    best = []
    for label in {row["category_id"] for row in rows}:
        own = [row for row in rows if row["category_id"] == label]
        best += sorted(own, key=lambda row: -row["score"])[:limit]
    if iou_type == "segm":
        best = [{key: row[key] for key in row if key != "bbox"} for row in best]
    files = [str(path) for path in save(folder, truth, best)]
    labelled = lvis.LVIS(files[0])
    run = lvis.LVISEval(labelled, lvis.LVISResults(labelled, files[1], max_dets=-1), iou_type)
    run.params.max_dets = -1
    run.run()
    return run


def pooled(run, labels):
    cells = [c for c in run.eval_imgs if c and c["category_id"] in labels]
    cells = [cell for cell in cells if cell["area_rng"] == run.params.area_rng[0]]
    cells.sort(key=lambda cell: (cell["image_id"], cell["category_id"]))
    if not (objects := sum(int((cell["gt_ignore"] == 0).sum()) for cell in cells)):
        return np.nan
    order = np.argsort([-score for cell in cells for score in cell["dt_scores"]], kind="stable")
    matched, ignored = (
        np.hstack([c[key] for c in cells])[:, order] for key in ("dt_matches", "dt_ignore")
    )
    samples = []
    for partners, skipped in zip(matched, ignored, strict=True):
        found = np.cumsum(partners[skipped == 0] > 0)
        precision = found / np.arange(1, len(found) + 1)
        samples += [
            precision[found / objects >= at].max(initial=0) for at in np.linspace(0, 1, 101)
        ]
    return np.mean(samples)


@pytest.mark.parametrize(
    ("seed", "limit", "iou_type"),
    [(0, 10_000, "bbox"), (1, 12, "bbox"), (2, 5, "bbox"), (3, 20, "segm")],
)
def test_the_lvis_package_agrees(seed, limit, iou_type, tmp_path, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)
    truth = make_truth(seed, images=20, iou_type=iou_type)
    rows = make_predictions(truth, iou_type=iou_type)
    rows = [rows[at] for at in np.random.default_rng(seed).permutation(len(rows))]
    for row in rows if iou_type == "segm" else ():
        codec = pytest.importorskip("pycocotools.mask")
        (mask,) = codec.frPyObjects(row["segmentation"], 200, 200)
        row.update(segmentation=mask | {"counts": mask["counts"].decode()}, bbox=[0, 0, 5, 5])
    run = official(tmp_path, truth, rows, limit, iou_type)
    due = {name.removesuffix("@-1"): np.nan if v == -1 else v for name, v in run.results.items()}
    pools = {"all": (1, 2, 3, 4), "r": (3, 4), "c": (2,), "f": (1,)}
    due |= {f"AP-pooled-{name}": pooled(run, labels) for name, labels in pools.items()}
    result = cl.evaluate(truth, rows, protocol="lvis-fixed", max_dets=limit, iou_type=iou_type)
    assert result.metrics == pytest.approx(due, abs=1e-12, nan_ok=True)
    is_short = np.bincount([row["category_id"] for row in rows])[1:].min() < limit
    assert ("limit-not-filled" in [warning.code for warning in result.warnings]) == is_short
