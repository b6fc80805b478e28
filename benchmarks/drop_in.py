"""Time the drop-in under its clients' calling patterns: python benchmarks/drop_in.py FOLDER

FOLDER holds gt.json and pred.json, as `workload.py val` writes them. Contenders take turns, each
in a new process that has warmed up, on the same cores. Linux only.
"""

import argparse
import contextlib
import copy
import functools
import importlib
import io
import json
import os
import pickle
import statistics
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

OURS, REFERENCE = "cocoeval-lite", "pycocotools"
FASTER = "faster-coco-eval"
PEERS = ("hotcoco", "ultrafast-pycocotools", "vernier")
PEER_AGREEMENT = 1e-12
BATCH_SIZE, WARM_UP_IMAGES = 16, 32
RESULT_KEYS = ("category_id", "bbox", "score")
ANSWER = "answer:"  # Compiled code may print to standard output too.

Work = Callable[[], list[float]]


def classes_of(contender: str) -> tuple[Any, Any]:
    if contender in PEERS:
        peer = importlib.import_module(contender.replace("-", "_"))
        return peer.COCO, peer.COCOeval
    if contender == OURS:
        importlib.import_module("cocoeval_lite.compat").install()
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    return COCO, COCOeval


def faster_of(contender: str) -> Any:
    if contender == OURS:
        importlib.import_module("cocoeval_lite.compat").install()
    return importlib.import_module("faster_coco_eval")


def plain(contender: str, folder: Path, images: int | None) -> Work:
    """From two files to the summary. It warms up on the whole of them."""
    gt, pred = folder / "gt.json", folder / "pred.json"

    def by_vernier() -> list[float]:
        from vernier import instance

        evaluator = instance.Evaluator(iou=instance.Bbox(), parity_mode="strict")
        threads = len(os.sched_getaffinity(0))
        return evaluator.evaluate(gt.read_bytes(), pred.read_bytes(), num_threads=threads).stats

    def by_classes() -> list[float]:
        coco, cocoeval = classes_of(contender)
        truth = coco(str(gt))
        run = cocoeval(truth, truth.loadRes(str(pred)), "bbox")
        run.evaluate()
        return summary_of(run)

    return by_vernier if contender == "vernier" else by_classes


def ultralytics(contender: str, folder: Path, images: int | None) -> Work:
    """From two files to `stats_as_dict`."""
    faster = faster_of(contender)

    def work() -> list[float]:
        truth = faster.COCO(folder / "gt.json")
        run = faster.COCOeval_faster(truth, truth.loadRes(folder / "pred.json"), iouType="bbox")
        run.params.imgIds = truth.getImgIds()[:images]
        run.run()
        return list(run.stats_as_dict.values())

    return work


def rt_detr(contender: str, folder: Path, images: int | None) -> Work:
    """One epoch of a `FasterCocoEvaluator`, which is made once for all epochs."""
    import torch

    truth = faster_of(contender).COCO(folder / "gt.json")
    image_ids = list(truth.imgs)[:images]
    loop = importlib.import_module("faster_coco_eval.utils.pytorch").FasterCocoEvaluator(
        truth, ["bbox"]
    )
    outputs: dict[Any, Any] = defaultdict(dict)
    for image, (labels, boxes, scores) in outputs_of(folder).items():
        boxes[:, 2:] += boxes[:, :2]
        columns = {"labels": labels, "boxes": boxes, "scores": scores}
        outputs[image] = {name: torch.from_numpy(column) for name, column in columns.items()}

    def work() -> list[float]:
        for start in range(0, len(image_ids), BATCH_SIZE):
            loop.update({image: outputs[image] for image in image_ids[start : start + BATCH_SIZE]})
        loop.synchronize_between_processes()
        return summary_of(loop.coco_eval["bbox"])

    return work


def d_fine(contender: str, folder: Path, images: int | None) -> Work:
    """One epoch of a loop that makes its own dicts, and joins the batches' `_evalImgs_cpp`."""
    faster, outputs = faster_of(contender), outputs_of(folder)
    truth = faster.COCO(folder / "gt.json")
    image_ids = sorted(truth.imgs)[:images]

    def work() -> list[float]:
        run, blocks = faster.COCOeval_faster(truth, iouType="bbox", separate_eval=True), []
        for start in range(0, len(image_ids), BATCH_SIZE):
            batch = run.params.imgIds = image_ids[start : start + BATCH_SIZE]
            run.cocoDt = truth.loadRes(results_of(outputs, batch))
            run.evaluate()
            blocks.append(np.array(run._evalImgs_cpp).reshape(-1, len(batch)))
        run.params.imgIds = image_ids
        run._paramsEval = copy.deepcopy(run.params)
        run._evalImgs_cpp = np.concatenate(blocks, 1).ravel().tolist()
        return summary_of(run)

    return work


def whole_step(run: Any) -> Any:
    run.evaluate()
    return run.evalImgs


def steps_by_hand(run: Any) -> Any:
    params, overlaps, entry = run.params, run.computeIoU, run.evaluateImg
    params.catIds = list(np.unique(params.catIds))
    run._prepare()
    run.ious = {cell: overlaps(*cell) for cell in product(params.imgIds, params.catIds)}
    places, limit = product(params.catIds, params.areaRng, params.imgIds), params.maxDets[-1]
    return [entry(image, label, ends, limit) for label, ends, image in places]


def in_batches(step: Any, contender: str, folder: Path, images: int | None) -> Work:
    """Evaluate batch by batch, then gather the entries through a pickle, as ranks do."""
    coco, cocoeval = classes_of(contender)
    loaded = coco(str(folder / "gt.json"))
    image_ids = list(loaded.imgs)[:images]  # A dataset has had the file parsed by now.
    outputs = outputs_of(folder)

    def work() -> list[float]:
        truth = copy.deepcopy(loaded)
        run = cocoeval(truth, iouType="bbox")
        seen, blocks = [], []
        for start in range(0, len(image_ids), BATCH_SIZE):
            batch = list(np.unique(image_ids[start : start + BATCH_SIZE]))
            found = results_of(outputs, batch)
            run.cocoDt = truth.loadRes(found) if found else coco()
            run.params.imgIds = batch
            blocks.append(np.asarray(step(run)).reshape(-1, len(run.params.areaRng), len(batch)))
            seen += batch
        gathered = pickle.loads(pickle.dumps(np.concatenate(blocks, 2)))
        unique, first = np.unique(seen, return_index=True)
        run.evalImgs = list(gathered[..., first].flatten())
        run.params.imgIds = list(unique)
        run._paramsEval = copy.deepcopy(run.params)
        return summary_of(run)

    return work


def torchmetrics(contender: str, folder: Path, images: int | None) -> Work:
    """`MeanAveragePrecision.compute()`, which includes its own conversion to dicts."""
    import torch
    from torchmetrics.detection import MeanAveragePrecision

    def columns(records: list[Any], **keys: str) -> dict[str, Any]:
        found = {name: torch.tensor([one[key] for one in records]) for name, key in keys.items()}
        return found | {"labels": found["labels"].long()}

    classes_of(contender)
    dataset = json.loads((folder / "gt.json").read_bytes())
    objects = by_image(dataset["annotations"])
    results = by_image(json.loads((folder / "pred.json").read_bytes()))
    metric = MeanAveragePrecision(box_format="xywh")
    common = {"boxes": "bbox", "labels": "category_id"}
    for image in dataset["images"][:images]:
        metric.update(
            [columns(results[image["id"]], scores="score", **common)],
            [columns(objects[image["id"]], iscrowd="iscrowd", area="area", **common)],
        )
    return lambda: [value for value in metric.compute().values() if value.numel() == 1]


def outputs_of(folder: Path) -> dict[Any, list[Any]]:
    """Arrays for each image, as a model gives them."""
    return {
        image: [np.array([result[key] for result in results]) for key in RESULT_KEYS]
        for image, results in by_image(json.loads((folder / "pred.json").read_bytes())).items()
    }


def results_of(outputs: dict[Any, list[Any]], batch: list[Any]) -> list[Any]:
    return [
        {"image_id": image, "category_id": label, "bbox": box, "score": score}
        for image in map(int, batch)
        for label, box, score in zip(*(a.tolist() for a in outputs.get(image, ())), strict=True)
    ]


def by_image(records: list[Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for record in records:
        groups[record["image_id"]].append(record)
    return groups


def summary_of(run: Any) -> list[float]:
    run.accumulate()
    run.summarize()
    return run.stats


class Pattern(NamedTuple):
    title: str
    prepare: Callable[[str, Path, int | None], Work]
    rivals: tuple[str, ...]
    target: float  # How many times as fast as the fastest rival we mean to be.
    rounds: int


torchvision, detr = (functools.partial(in_batches, step) for step in (whole_step, steps_by_hand))
PATTERNS = {
    "plain": Pattern("Files to summary", plain, PEERS, 3.5, 7),
    "torchvision": Pattern("torchvision, batches of 16", torchvision, (REFERENCE,), 5, 2),
    "detr": Pattern("DETR, batches of 16", detr, (REFERENCE,), 5, 2),
    "ultralytics": Pattern("Ultralytics, from files", ultralytics, (FASTER,), 3, 2),
    "d-fine": Pattern("D-FINE, batches of 16", d_fine, (FASTER,), 3, 2),
    "rt-detr": Pattern("FasterCocoEvaluator, batches of 16", rt_detr, (FASTER,), 3, 2),
    "torchmetrics": Pattern("torchmetrics compute()", torchmetrics, (REFERENCE,), 5, 2),
}


def serve(pattern: str, contender: str, folder: Path) -> None:
    warnings.simplefilter("ignore")
    prepare = functools.partial(PATTERNS[pattern].prepare, contender, folder)
    with contextlib.redirect_stdout(io.StringIO()):
        prepare(WARM_UP_IMAGES)()
        work = prepare(None)
        start = time.perf_counter()
        numbers = work()
        seconds = time.perf_counter() - start
    print(f"\n{ANSWER}{json.dumps([seconds, [float(number) for number in numbers]])}", flush=True)
    os._exit(0)  # Freeing millions of objects would only keep the next contender waiting.


def measure(pattern: str, contender: str, folder: Path, threads: int) -> tuple[float, list[float]]:
    limits = dict.fromkeys(("RAYON_NUM_THREADS", "OMP_NUM_THREADS"), str(threads))
    line = [sys.executable, __file__, str(folder), "--patterns", pattern, "--serve", contender]
    output = subprocess.check_output(line, text=True, env=os.environ | limits)
    seconds, numbers = json.loads(output.rpartition(ANSWER)[2])
    return seconds, numbers


def compare(name: str, folder: Path, threads: int, rounds: int | None) -> bool:
    """Print a pattern's rows, and say whether it met its target."""
    pattern = PATTERNS[name]
    contenders = (OURS, *pattern.rivals)
    seconds = defaultdict(list)
    for _ in range(rounds or pattern.rounds):
        answers = {who: measure(name, who, folder, threads) for who in contenders}
        for who, (taken, numbers) in answers.items():
            gap = np.abs(np.subtract(numbers, answers[OURS][1])).max()
            if not gap <= (0 if who == REFERENCE else PEER_AGREEMENT):
                raise SystemExit(f"{pattern.title}: {who} differs by {gap:g}")
            seconds[who].append(taken)
    ours, *others = (statistics.median(seconds[who]) for who in contenders)
    for rival, theirs in zip(pattern.rivals, others, strict=True):
        verdict = "met" if theirs / ours >= pattern.target else "MISSED"
        cells = f"{theirs:.2f} s", f"{ours:.2f} s", f"{theirs / ours:.1f}"
        print_row(pattern.title, rival, *cells, f"{pattern.target:g}, {verdict}")
    return min(others) / ours >= pattern.target


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=list(PATTERNS))
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, help="default: 7 for plain, and 2 for the others")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        serve(given.patterns[0], given.serve, given.folder)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.threads])
    print_row("Pattern", "Against", "Theirs", "Drop-in", "Times as fast", "Target")
    print_row(*["---"] * 6)
    met = [compare(name, given.folder, given.threads, given.rounds) for name in given.patterns]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
