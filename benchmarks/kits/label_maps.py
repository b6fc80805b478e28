"""Panoptic quality and semantic mIoU on maps like those of COCO's val2017.

The rows for arrays leave decoding out, so what the rows for PNGs take beyond them is decoding.
A few hundred distinct images come again and again, since 5,000 pairs would fill 12 GB.
"""

import functools
import json
import os

import numpy as np
from PIL import Image, ImageDraw
from shape_workloads import IMAGES, blob, random_waves
from workload import HEIGHT, WIDTH, random_boxes

import cocoeval_lite as cl
from kits import Row

DISTINCT, BATCH, IGNORE = 200, 50, 255
THINGS, STUFF = range(1, 81), range(81, 134)
CATEGORIES = [{"id": i, "name": str(i), "isthing": int(i in THINGS)} for i in [*THINGS, *STUFF]]
SIDES = "gt", "pred"


@functools.cache
def scene(seed):
    """The truth and the prediction: about 4 regions of stuff, and 7 things in front of them."""
    rng = np.random.default_rng(seed)
    size = np.array([WIDTH, HEIGHT])
    stuff = np.hstack([rng.uniform(-0.4, 0.5, (4, 2)) * size, rng.uniform(0.6, 1.2, (4, 2)) * size])
    things = random_boxes(rng, rng.poisson(7))
    classes = [*rng.choice(STUFF, len(stuff), replace=False), *rng.choice(THINGS, len(things))]
    regions = [(box, random_waves(rng)) for box in [*stuff, *things]]
    return painted(rng, regions, classes, 0), painted(rng, regions, classes, 0.1)


def painted(rng, regions, classes, error):
    canvas = Image.new("I", (WIDTH, HEIGHT))
    ids = (rng.choice(2**24 - 1, len(regions), replace=False) + 1).tolist()
    for id_, (box, waves) in zip(ids, regions, strict=True):
        outline = blob(box, waves + random_waves(rng, error), 300) + rng.normal(0, 0.7, 600)
        ImageDraw.Draw(canvas).polygon(outline.tolist(), id_)
    pixels = np.asarray(canvas).astype(np.uint32)
    segments, labels = [], np.full(pixels.shape, 0 if error else IGNORE, np.uint8)
    for id_, label in zip(ids, classes, strict=True):
        label = int(rng.choice(THINGS) if rng.random() < error else label)
        if area := int(np.count_nonzero(region := pixels == id_)):
            segments.append({"id": id_, "category_id": label, "area": area, "iscrowd": 0})
            labels[region] = label
    return {"segmentation": pixels, "segments_info": segments, "labels": labels}


def write(folder, scale):
    count = max(round(IMAGES * scale), 1)
    (folder / "count").write_text(str(count))
    scenes(folder)
    return f"{count:,} images"


def scenes(folder):
    return [scene(number % DISTINCT) for number in range(int((folder / "count").read_text()))]


def batches(folder):
    """Each is the true samples and the predicted ones."""
    every = scenes(folder)
    return [tuple(zip(*every[at : at + BATCH], strict=True)) for at in range(0, len(every), BATCH)]


def write_pngs(pixels_of, folder, scale):
    size = write(folder, scale)
    for side, samples in zip(SIDES, zip(*scenes(folder), strict=True), strict=True):
        (folder / side).mkdir()
        images, entries = [], []
        for id_, sample in enumerate(samples):
            path = folder / side / f"{id_}.png"
            if id_ < DISTINCT:
                Image.fromarray(pixels_of(sample)).save(path)
            else:
                path.write_bytes(path.with_stem(str(id_ % DISTINCT)).read_bytes())
            images.append({"id": id_, "height": HEIGHT, "width": WIDTH})
            segments = sample["segments_info"]
            entries.append({"image_id": id_, "file_name": path.name, "segments_info": segments})
        document = {"images": images, "annotations": entries, "categories": CATEGORIES}
        (folder / f"{side}.json").write_text(json.dumps(document))
    return size


def colours(sample):
    return sample["segmentation"].view(np.uint8).reshape(HEIGHT, WIDTH, 4)[..., :3]


def panoptic_arrays(folder, boundary=False):
    evaluator = cl.PanopticEvaluator(THINGS, STUFF, boundary=boundary)
    for targets, predictions in batches(folder):
        evaluator.update(predictions, targets)
    return evaluator.compute().metrics["PQ"]


def panoptic_pngs(folder):
    return cl.evaluate_panoptic(folder / "gt.json", folder / "pred.json").metrics["PQ"]


def hotcoco_panoptic_pngs(folder):
    from hotcoco import panoptic

    return panoptic.pq_compute(folder / "gt.json", folder / "pred.json")["All"]["pq"]


def vernier_stream(boundary=False):
    from vernier import panoptic

    categories = [one | {"isthing": bool(one["isthing"])} for one in CATEGORIES]
    evaluator = panoptic.Evaluator(boundary=boundary)
    listed = json.dumps(categories).encode()
    return evaluator.background(listed, worker_nice=0, num_threads=os.cpu_count())


def listing(sample):
    return json.dumps(sample["segments_info"]).encode()


def vernier_panoptic_arrays(folder, boundary=False):
    stream = vernier_stream(boundary)
    for id_, (true, guess) in enumerate(scenes(folder)):
        stream.submit(
            id_, true["segmentation"], listing(true), guess["segmentation"], listing(guess)
        )
    return stream.finalize().pq


def vernier_panoptic_pngs(folder):
    stream = vernier_stream()
    sides = (json.loads((folder / f"{side}.json").read_bytes())["annotations"] for side in SIDES)
    for true, guess in zip(*sides, strict=True):
        true_png, png = ((folder / side / true["file_name"]).read_bytes() for side in SIDES)
        stream.submit_png(true["image_id"], true_png, listing(true), png, listing(guess))
    return stream.finalize().pq


def semantic_arrays(folder):
    evaluator = cl.SemanticEvaluator()
    for batch in batches(folder):
        targets, predictions = ([one["labels"] for one in side] for side in batch)
        evaluator.update(predictions, targets)
    return evaluator.compute().metrics["mIoU"]


def semantic_pngs(folder):
    return cl.evaluate_semantic(folder / "gt", folder / "pred").metrics["mIoU"]


def hotcoco_semantic(folder, from_pngs=False):
    from hotcoco import semantic

    evaluator = semantic.SemanticEval(len(CATEGORIES) + 1)
    if from_pngs:
        evaluator.update_folders(folder / "gt", folder / "pred")
    else:
        for true, guess in scenes(folder):
            evaluator.update(true["labels"], guess["labels"])
    return evaluator.stats[semantic.METRIC_NAMES.index("mIoU")]


PANOPTIC_ARRAYS = Row(write, panoptic_arrays, {"vernier": vernier_panoptic_arrays})
BOUNDARY_PQ_ARRAYS = Row(
    write,
    functools.partial(panoptic_arrays, boundary=True),
    {"vernier": functools.partial(vernier_panoptic_arrays, boundary=True)},
    tolerance=1,  # vernier's Boundary PQ is not the official code's, so only its time is compared.
)
PANOPTIC_PNGS = Row(
    functools.partial(write_pngs, colours),
    panoptic_pngs,
    {"hotcoco": hotcoco_panoptic_pngs, "vernier": vernier_panoptic_pngs},
)
SEMANTIC_ARRAYS = Row(write, semantic_arrays, {"hotcoco": hotcoco_semantic})
SEMANTIC_PNGS = Row(
    functools.partial(write_pngs, lambda sample: sample["labels"]),
    semantic_pngs,
    {"hotcoco": functools.partial(hotcoco_semantic, from_pngs=True)},
)
