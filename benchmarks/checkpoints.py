"""Time a sweep of checkpoints, its bootstrap and the Evaluator, side by side with the peers.

FOLDER comes from `python benchmarks/workload.py val FOLDER --checkpoints 20`. Every run is a fresh
process that warms up first. Contenders take turns, get the same threads, and must agree.
"""

import argparse
import contextlib
import importlib
import importlib.util
import io
import json
import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

OURS = "cocoeval-lite"
OUR_RESAMPLES, HOTCOCO_RESAMPLES = 1000, 30
BATCH = 16
TOLERANCE = 1e-9


def checkpoints_in(folder):
    return sorted(map(str, folder.glob("epoch_*.json")), key=lambda path: (len(path), path))


def timed(work, *arguments):
    start = time.perf_counter()
    outcome = work(*arguments)
    return time.perf_counter() - start, outcome


def our_sweep(gt, paths, threads, resamples=0):
    import cocoeval_lite

    board = cocoeval_lite.compare(gt, paths, resamples=resamples, threads=threads)
    by_name = {row["name"]: list(row["metrics"].values()) for row in board.checkpoints}
    return [by_name[Path(path).stem] for path in paths]


def finished(run):
    run.accumulate()
    run.summarize()
    return [float(value) for value in run.stats]


def matched(peer, truth, path):
    run = peer.COCOeval(truth, truth.loadRes(path), "bbox")
    run.evaluate()
    return run


def drop_in_sweep(package, gt, paths, threads):
    peer = importlib.import_module(package)
    truth = peer.COCO(gt)
    return [finished(matched(peer, truth, path)) for path in paths]


def vernier_sweep(gt, paths, threads):
    from vernier import instance

    truth = instance.CocoDataset.from_json(Path(gt).read_bytes())
    evaluate = instance.Evaluator(parity_mode="strict").evaluate
    return [
        list(evaluate(truth, Path(path).read_bytes(), num_threads=threads).stats) for path in paths
    ]


def sweep(score, folder, threads):
    gt, paths = str(folder / "gt.json"), checkpoints_in(folder)
    score(gt, paths[:1], threads)
    return timed(score, gt, paths, threads)


def per_resample(compare, count):
    """What `count` resamples add to a comparison that has none, for each one."""
    compare(2)
    without, _ = timed(compare, 0)
    seconds, stats = timed(compare, count)
    return (seconds - without) / count, stats


def our_bootstrap(folder, threads):
    pair = checkpoints_in(folder)[:2]
    return per_resample(partial(our_sweep, folder / "gt.json", pair, threads), OUR_RESAMPLES)


def hotcoco_bootstrap(folder, threads):
    import hotcoco

    truth = hotcoco.COCO(str(folder / "gt.json"))
    pair = [matched(hotcoco, truth, path) for path in checkpoints_in(folder)[:2]]
    seconds, _ = per_resample(lambda n: hotcoco.compare(*pair, n_bootstrap=n), HOTCOCO_RESAMPLES)
    return seconds, [finished(run) for run in pair]


def loop_batches(folder):
    """The categories, and each batch's images, annotations and N x 7 array for each image."""
    truth = json.loads((folder / "gt.json").read_text())
    objects, found = ({image["id"]: [] for image in truth["images"]} for _ in range(2))
    for item in truth["annotations"]:
        del item["segmentation"]
        objects[item["image_id"]].append(item)
    for row in json.loads(Path(checkpoints_in(folder)[0]).read_text()):
        found[row["image_id"]].append(
            [row["image_id"], *row["bbox"], row["score"], row["category_id"]]
        )
    samples = [
        (image, objects[image["id"]], np.array(found[image["id"]]).reshape(-1, 7))
        for image in truth["images"]
    ]
    return truth["categories"], [samples[at : at + BATCH] for at in range(0, len(samples), BATCH)]


def our_loop(folder, threads, convert=np.ascontiguousarray):
    import cocoeval_lite

    def prediction(rows):
        boxes, scores = rows[:, 1:5].astype(np.float32), rows[:, 5].astype(np.float32)
        labels = rows[:, 6].astype(int)
        return {"boxes": convert(boxes), "scores": convert(scores), "labels": convert(labels)}

    def target(image, objects):
        keys = {"boxes": "bbox", "labels": "category_id", "area": "area", "iscrowd": "iscrowd"}
        columns = {ours: np.array([item[key] for item in objects]) for ours, key in keys.items()}
        return {"image_id": image["id"]} | {key: convert(columns[key]) for key in columns}

    def run(batches):
        evaluator = cocoeval_lite.Evaluator("xywh", threads=threads)
        for batch in batches:
            evaluator.update(*batch)
        return list(evaluator.compute().metrics.values())

    batches = [
        ([prediction(rows) for _, _, rows in batch], [target(*sample[:2]) for sample in batch])
        for batch in loop_batches(folder)[1]
    ]
    run(batches)
    return timed(run, batches)


def our_tensor_loop(folder, threads):
    import torch

    return our_loop(folder, threads, torch.from_numpy)


def hotcoco_loop(folder, threads):
    """It is given its quickest input, made ahead of the clock."""
    import hotcoco

    def run(batches):
        evaluator = hotcoco.StreamingEval(categories)
        for batch in batches:
            evaluator.update(*batch)
        return finished(evaluator.finalize())

    categories, samples = loop_batches(folder)
    batches = [
        (list(images), [item for items in objects for item in items], np.concatenate(rows))
        for images, objects, rows in (zip(*batch, strict=True) for batch in samples)
    ]
    run(batches)
    return timed(run, batches)


def peak_memory(share, folder, threads):
    """In MB, for a share of the checkpoints with their resamples."""
    paths = checkpoints_in(folder)
    our_sweep(folder / "gt.json", paths[: int(share * len(paths))], threads, OUR_RESAMPLES)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10), []


SWEEP = "Score every checkpoint"
BOOTSTRAP = "One resample of two models"
LOOP = f"Validation loop, batches of {BATCH}"
MEMORY = "Peak memory"
CONTESTS = {
    SWEEP: {
        OURS: partial(sweep, our_sweep),
        "ultrafast-pycocotools": partial(sweep, partial(drop_in_sweep, "ultrafast_pycocotools")),
        "hotcoco": partial(sweep, partial(drop_in_sweep, "hotcoco")),
        "vernier": partial(sweep, vernier_sweep),
    },
    BOOTSTRAP: {OURS: our_bootstrap, "hotcoco.compare": hotcoco_bootstrap},
    LOOP: {OURS: our_loop, "hotcoco.StreamingEval": hotcoco_loop},
    MEMORY: {"half": partial(peak_memory, 0.5), "all": partial(peak_memory, 1)},
}
if importlib.util.find_spec("torch"):
    CONTESTS[LOOP][f"{OURS}, from tensors"] = our_tensor_loop


def medians(contest, settings):
    figures, agreed = {name: [] for name in CONTESTS[contest]}, None
    environment = {**os.environ, "RAYON_NUM_THREADS": str(settings.threads)}
    for _ in range(settings.rounds):
        for name, found in figures.items():
            command = [sys.executable, __file__, *sys.argv[1:], "--only", contest, name]
            printed = subprocess.check_output(command, env=environment, text=True)
            figure, stats = json.loads(printed.splitlines()[-1])
            agreed = stats if agreed is None else agreed
            if not np.allclose(np.nan_to_num(stats, nan=-1), agreed, rtol=0, atol=TOLERANCE):
                sys.exit(f"{contest}: {name} gives {stats}, and {OURS} gives {agreed}.")
            found.append(figure)
    return {name: statistics.median(found) for name, found in figures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", nargs=2, help=argparse.SUPPRESS)
    settings = parser.parse_args()
    if settings.only:
        warnings.simplefilter("ignore")
        contest, name = settings.only
        with contextlib.redirect_stdout(io.StringIO()):
            outcome = CONTESTS[contest][name](settings.folder, settings.threads)
        print(f"\n{json.dumps(outcome)}")
        return

    count = len(checkpoints_in(settings.folder))
    if count < 2:
        parser.error(f"{settings.folder} holds fewer than two epoch_N.json files")
    print(f"{count} checkpoints, {settings.threads} threads, median of {settings.rounds}.\n")
    print("| Task | Evaluator | Time | Times ours |\n| :-- | :-- | --: | --: |")
    for contest in (SWEEP, BOOTSTRAP, LOOP):
        times = medians(contest, settings)
        for name, seconds in times.items():
            shown = f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"
            print(f"| {contest} | {name} | {shown} | {seconds / times[OURS]:.1f} |", flush=True)
    print("\nThe summary numbers agree. hotcoco resamples all twelve of them, and we resample one.")
    half, whole = medians(MEMORY, settings).values()
    print(
        f"Peak memory with {OUR_RESAMPLES:,} resamples: {half:.0f} MB for {count // 2} "
        f"checkpoints, and {whole:.0f} MB for {count}."
    )


if __name__ == "__main__":
    main()
