"""Time a validation loop's updates and its result: python benchmarks/training_loop.py FOLDER

FOLDER holds gt.json and pred.json, as `workload.py val` writes them. The two
`MeanAveragePrecision`s must give the same values, and so must `Evaluator` on arrays and on tensors.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from drop_in import BATCH_SIZE, by_image
from torchmetrics.detection import MeanAveragePrecision as Reference

from cocoeval_lite import Evaluator
from cocoeval_lite.integrations.torchmetrics import MeanAveragePrecision

ROUNDS = 7


def batches_of(folder, images):
    dataset = json.loads((folder / "gt.json").read_bytes())
    objects = by_image(dataset["annotations"])
    results = by_image(json.loads((folder / "pred.json").read_bytes()))

    def columns(records, **others):
        boxes = np.array([one["bbox"] for one in records], np.float32).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        keys = {"labels": ("category_id", np.int64), **others}
        arrays = {name: np.array([one[k] for one in records], t) for name, (k, t) in keys.items()}
        return {"boxes": boxes, **arrays}

    ids = [image["id"] for image in dataset["images"][:images]]
    found = [columns(results[id_], scores=("score", np.float32)) for id_ in ids]
    stated = {"area": ("area", np.float32), "iscrowd": ("iscrowd", np.int64)}
    targets = [columns(objects[id_], **stated) | {"image_id": np.array(id_)} for id_ in ids]
    starts = range(0, len(ids), BATCH_SIZE)
    return [(found[at : at + BATCH_SIZE], targets[at : at + BATCH_SIZE]) for at in starts]


def timed(make, batches, clock):
    start, scorer = clock(), make()
    for batch in batches:
        scorer.update(*batch)
    outcome = scorer.compute()
    return clock() - start, getattr(outcome, "metrics", outcome)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, help="only the first so many")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    given = parser.parse_args()
    clock = time.process_time if given.cpu_time else time.perf_counter
    arrays = batches_of(given.folder, given.images)
    tensors = [
        [[{key: torch.from_numpy(v) for key, v in item.items()} for item in side] for side in batch]
        for batch in arrays
    ]
    ours = {
        "Evaluator, arrays": (Evaluator, arrays),
        "Evaluator, CPU tensors": (Evaluator, tensors),
        "MeanAveragePrecision": (MeanAveragePrecision, tensors),
    }
    rounds = [[timed(*task, clock) for task in ours.values()] for _ in range(ROUNDS + 1)][1:]
    seconds = [statistics.median(one[at][0] for one in rounds) for at in range(len(ours))]
    timed(Reference, tensors[:2], clock)
    theirs, due = timed(Reference, tensors, clock)
    from_arrays, from_tensors, values = (outcome for _, outcome in rounds[0])
    np.testing.assert_equal(from_tensors, from_arrays)
    torch.testing.assert_close(values, due, rtol=0, atol=0)
    print("| Updates and result | Time | torchmetrics' time over it |\n|---|--:|--:|")
    for name, taken in (*zip(ours, seconds, strict=True), ("torchmetrics", theirs)):
        print(f"| {name} | {taken * 1000:,.0f} ms | {theirs / taken:.1f} |")


if __name__ == "__main__":
    main()
