"""Each evaluator's quickest way from two files to the summary numbers.

`python contenders.py NAME GT PRED IOU_TYPE THREADS` scores once for each line that it reads, and
answers with a line of JSON. It imports nothing but that evaluator, so that it is also a fair
measure of a whole process.
"""

import contextlib
import functools
import importlib
import io
import json
import sys
import time
import warnings
from pathlib import Path

OURS = "cocoeval-lite"
RUST_PEERS = ("hotcoco", "ultrafast-pycocotools", "vernier")
SLOW_PEERS = ("faster-coco-eval", "pycocotools")
WITH_ARRAYS = "cocoeval-lite, all arrays"
FLOOR = "reading the bytes"


def ours(gt: str, pred: str, iou_type: str, threads: int, arrays: bool = False) -> list[float]:
    import cocoeval_lite

    result = cocoeval_lite.evaluate(gt, pred, iou_type=iou_type, threads=threads)
    if arrays:
        assert result.precision.shape == result.scores.shape
    return [value if value == value else -1 for value in result.metrics.values()]


def like_pycocotools(
    loader: str, evaluator: str, gt: str, pred: str, iou_type: str, threads: int
) -> list[float]:
    load, evaluate = (
        getattr(importlib.import_module(module), name)
        for module, name in (loader.split(":"), evaluator.split(":"))
    )
    truth = load(gt)
    run = evaluate(truth, truth.loadRes(pred), iou_type)
    run.evaluate()
    run.accumulate()
    run.summarize()
    return [float(value) for value in run.stats]


def vernier(gt: str, pred: str, iou_type: str, threads: int) -> list[float]:
    from vernier import instance

    kind = {"bbox": instance.Bbox, "segm": instance.Segm, "keypoints": instance.Keypoints}
    evaluator = instance.Evaluator(iou=kind[iou_type](), parity_mode="strict")
    summary = evaluator.evaluate(
        Path(gt).read_bytes(), Path(pred).read_bytes(), num_threads=threads
    )
    return list(summary.stats)


def read_only(gt: str, pred: str, iou_type: str, threads: int) -> None:
    block = bytearray(2**20)
    for path in (gt, pred):
        with Path(path).open("rb", buffering=0) as file:
            while file.readinto(block):
                pass


def _drop_in(package: str, evaluator: str = "COCOeval") -> functools.partial:
    return functools.partial(like_pycocotools, f"{package}:COCO", f"{package}:{evaluator}")


CONTENDERS = {
    OURS: ours,
    WITH_ARRAYS: functools.partial(ours, arrays=True),
    "hotcoco": _drop_in("hotcoco"),
    "ultrafast-pycocotools": _drop_in("ultrafast_pycocotools"),
    "vernier": vernier,
    "faster-coco-eval": _drop_in("faster_coco_eval", "COCOeval_faster"),
    "pycocotools": functools.partial(
        like_pycocotools, "pycocotools.coco:COCO", "pycocotools.cocoeval:COCOeval"
    ),
    FLOOR: read_only,
}
ANSWER = "answer:"  # Compiled code may print to standard output too.


def serve(name: str, gt: str, pred: str, iou_type: str, threads: str) -> None:
    warnings.simplefilter("ignore")
    for _ in sys.stdin:
        start = time.perf_counter()
        with contextlib.redirect_stdout(io.StringIO()):
            stats = CONTENDERS[name](gt, pred, iou_type, int(threads))
        seconds = time.perf_counter() - start
        print(f"\n{ANSWER}{json.dumps([seconds, stats])}", flush=True)


if __name__ == "__main__":
    serve(*sys.argv[1:])
