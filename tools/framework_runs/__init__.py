"""What the runs share. Their working directory is their own folder."""

import contextlib
import io
from importlib.metadata import version
from pathlib import Path

import numpy as np


def say(text):
    """A line of the report, apart from all that the frameworks print."""
    with Path("report.txt").open("a") as report:
        print(text, file=report)


def versions(*packages):
    say(", ".join(f"{package} {version(package)}" for package in packages))


def agree(what, ours, due, tolerance=0.0):
    """Two lists of numbers, with AP first. Two APs of 0 would agree too easily."""
    ours, due = (np.nan_to_num(np.array(list(side), float), nan=-1) for side in (ours, due))
    gap = np.abs(ours - due).max()
    say(f"{what}: {ours[0]:.6f} and {due[0]:.6f}; the largest gap of {len(due)} is {gap:.1e}")
    assert due[0] > 0.01, "The model has learnt too little for a comparison."
    assert gap <= tolerance


def pycocotools_stats(dataset, results, iou_type="bbox", sigmas=None):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}, **dataset}
        truth.createIndex()
        run = COCOeval(truth, truth.loadRes(list(map(dict, results))), iou_type)
        if sigmas is not None:
            run.params.kpt_oks_sigmas = np.array(sigmas)
        run.evaluate()
        run.accumulate()
        run.summarize()
    return run.stats


def ranked(folder, metric="AP", **options):
    """What `batch` gives each epoch that was saved in a folder."""
    import cocoeval_lite as cl

    board = cl.compare(folder / "gt.json", folder / "predictions", resamples=0, **options)
    return {row["name"]: row["metrics"][metric] for row in board.to_dict()["checkpoints"]}
