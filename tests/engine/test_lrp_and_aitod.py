"""LRP and AI-TOD, worked out from pycocotools' own matches."""

import contextlib
import io

import numpy as np
import pytest
from pycocotools.cocoeval import COCOeval

import cocoeval_lite as cl

from support import save
from support.reference import pycocotools_run
from support.scenes import dense_scene, documents, random_scene

PARTS = ("oLRP", "oLRP_loc", "oLRP_FP", "oLRP_FN", "oLRP_threshold")
HERE = (10, 10, 40, 40)


def optimum(run, label, bounds):
    cells = [c for c in run.evalImgs if c and (c["category_id"], c["aRng"]) == (label, bounds)]
    objects = sum(int((cell["gtIgnore"] == 0).sum()) for cell in cells)
    ranked = []
    for cell in cells:
        key = cell["image_id"], label
        ids = [item["id"] for item in run._gts[key]]
        for at, (score, partner) in enumerate(
            zip(cell["dtScores"], cell["dtMatches"][0], strict=True)
        ):
            overlap = run.ious[key][at, ids.index(partner)] if partner else None
            ranked += [] if cell["dtIgnore"][0, at] else [(score, overlap)]
    best, tp, fp, astray = [1, np.nan, np.nan, 1, np.nan], 0, 0, 0.0
    for score, overlap in sorted(ranked, key=lambda pair: -pair[0]):
        tp, fp = tp + (overlap is not None), fp + (overlap is None)
        astray += 0 if overlap is None else 1 - overlap
        if (error := (astray / 0.5 + fp + objects - tp) / (fp + objects)) < best[0]:
            best = [error, astray / tp, fp / (tp + fp), 1 - tp / objects, score]
    return best if objects else [np.nan] * 5


@pytest.mark.parametrize("seed", range(5))
def test_lrp_follows_from_the_matches_of_pycocotools(seed):
    truth, rows = random_scene(seed, classes=2 + 2 * seed, images=20, crowds=0.1)
    run, result = pycocotools_run(truth, rows), cl.evaluate(truth, rows, lrp=True)
    due = np.array([[optimum(run, c, a) for c in run.params.catIds] for a in run.params.areaRng])
    found = [[row[name] for name in PARTS] for row in result.per_class]
    assert np.array(found) == pytest.approx(due[0], abs=1e-12, nan_ok=True)
    columns = dict(zip(PARTS[:4], due[0].T, strict=False))
    columns |= {f"oLRP{size}": due[at, :, 0] for at, size in enumerate("sml", 1)}
    for name, column in columns.items():
        mean = np.nan if np.isnan(column).all() else np.nanmean(column)
        assert result.metrics[name] == pytest.approx(mean, abs=1e-12, nan_ok=True)


def test_the_first_position_wins_where_the_error_never_falls():
    half = (10, 10, 40, 20)
    scene = documents([(0, 1, HERE)], [(0, 1, (90, 90, 9, 9), 0.9), (0, 1, half, 0.8)])
    (row, _) = cl.evaluate(*scene, lrp=True).per_class
    assert [row[name] for name in PARTS] == pytest.approx([1, np.nan, 1, 1, 0.9], nan_ok=True)


def test_the_lowest_lrp_ranks_first(tmp_path, run_cli):
    truth, good = documents([(0, 1, HERE)], [(0, 1, HERE, 0.9)])
    poor = [good[0] | {"bbox": [10, 10, 40, 30]}]
    board = cl.compare(truth, {"poor": poor, "good": good}, lrp=True, metric="oLRP", resamples=8)
    assert [row["name"] for row in board.to_dict()["checkpoints"]] == ["good", "poor"]
    files = save(tmp_path, truth, poor)
    assert [run_cli("eval", *files, "--lrp", "--max", f"oLRP={n}").code for n in (0.4, 0.6)] == [
        1,
        0,
    ]
    assert "no LRP" in run_cli("verify", *files, "--lrp").err
    assert "below 1" in run_cli("eval", *files, "--lrp", "--iou", "1").err


def test_aitod_is_pycocotools_with_other_sizes_and_limits():
    truth, rows = dense_scene(images=2, classes=1, objects=40, results=260, spread=60)
    for row in [*truth["annotations"], *rows]:
        row["bbox"] = [value / 4 * (1 + row["image_id"]) for value in row["bbox"]]
    for at, item in enumerate(truth["annotations"]):
        item["area"] = [8, 16, 32, 5][at % 4] ** 2 if at % 3 else np.prod(item["bbox"][2:])
    usual = pycocotools_run(truth, rows)
    run = COCOeval(usual.cocoGt, usual.cocoDt, "bbox")
    run.params.maxDets = [1, 100, 1500]
    run.params.areaRng = [[0, 1e10], [0, 64], [64, 256], [256, 1024], [1024, 1e10]]
    with contextlib.redirect_stdout(io.StringIO()):
        run.evaluate()
        run.accumulate()
    result = cl.evaluate(truth, rows, protocol="aitod")
    assert np.array_equal(result.precision, run.eval["precision"])
    for at, size in enumerate(("vt", "t", "s", "m"), 1):
        assert result.metrics[f"AP{size}"] == run.eval["precision"][..., at, 2].ravel().mean()
        assert result.metrics[f"AR{size}"] == run.eval["recall"][..., at, 2].ravel().mean()
    assert result.metrics["AR100"] < result.metrics["AR1500"]
