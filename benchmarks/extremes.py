"""Time and memory of `eval` at Objects365's size, and on mosaics of ever more objects.

`python extremes.py FOLDER` writes 4 GB into FOLDER the first time.
"""

import json
import multiprocessing
import sys
from pathlib import Path

import numpy as np
from harness import print_table, run_once
from workload import HEIGHT, WIDTH, make_predictions, make_truth

BLOCK_IMAGES, BLOCKS, CLASSES = 2_000, 40, 365
MOSAICS = 50_000, 200_000, 800_000


def records(image, label, box, **columns) -> list[dict]:
    columns = {"image_id": image, "category_id": label + 1, "bbox": box, **columns}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def dataset(images: list[dict], objects: list[dict], classes: int) -> str:
    return json.dumps(
        {
            "images": images,
            "annotations": [row | {"id": id_} for id_, row in enumerate(objects, 1)],
            "categories": [{"id": id_, "name": f"class {id_}"} for id_ in range(1, classes + 1)],
        }
    )


def write_objects365(folder: Path) -> None:
    """One block of images under many ids, as printing 120 million floats takes minutes."""
    rng = np.random.default_rng(0)
    truth = make_truth(rng, BLOCK_IMAGES, CLASSES, 15.0)
    image, label, box, score = make_predictions(rng, truth, BLOCK_IMAGES, CLASSES, 300)
    found = records(image + 1_000_000, label, box.astype("f4"), score=score.astype("f4"))
    text = json.dumps(found)[1:-1].encode()
    images, objects = [], []
    with (folder / "pred.json").open("wb") as file:
        for block in range(100, 100 + BLOCKS):
            file.write(b"[" if block == 100 else b", ")
            file.write(text.replace(b'"image_id": 100', b'"image_id": %d' % block))
            ids = range(block * 10_000, block * 10_000 + BLOCK_IMAGES)
            images += [
                {"id": id_, "file_name": f"{id_}.jpg", "width": WIDTH, "height": HEIGHT}
                for id_ in ids
            ]
            objects += records(truth[0] + ids[0], *truth[1:3], iscrowd=truth[3].astype(int))
        file.write(b"]")
    (folder / "gt.json").write_text(dataset(images, objects, CLASSES))


def write_mosaic(folder: Path, count: int) -> None:
    """Cells on a slide: one image and one class, with a prediction near each object."""
    rng, side = np.random.default_rng(0), int(40 * count**0.5)
    boxes = np.hstack([rng.uniform(0, side - 30, (count, 2)), rng.uniform(10, 30, (count, 2))])
    zeros = np.zeros(count, int)
    guesses = (boxes + rng.normal(0, 1.5, boxes.shape)).round(2)
    images = [{"id": 1, "file_name": "slide.tif", "width": side, "height": side}]
    (folder / "gt.json").write_text(dataset(images, records(zeros + 1, zeros, boxes.round(2)), 1))
    found = records(zeros + 1, zeros, guesses, score=rng.random(count))
    (folder / "pred.json").write_text(json.dumps(found))


def measure(folder: Path, max_dets: int, write, *arguments) -> list[str]:
    if not folder.exists():
        folder.mkdir(parents=True)
        # Apart, since a child's peak memory starts from its parent's.
        with multiprocessing.Pool(1) as pool:
            pool.apply(write, (folder, *arguments))
    files = [folder / "gt.json", folder / "pred.json"]
    command = [sys.executable, "-m", "cocoeval_lite", "eval", *map(str, files), "--json"]
    seconds, peak = min(run_once([*command, "--max-dets", str(max_dets)], 2) for _ in range(3))
    megabytes = sum(file.stat().st_size for file in files) / 1e6
    return [folder.name, f"{megabytes:,.0f}", f"{seconds:.2f}", f"{peak:,.0f}"]


if __name__ == "__main__":
    root = Path(sys.argv[1])
    rows = [measure(root / f"mosaic-{n}", n, write_mosaic, n) for n in MOSAICS]
    rows.append(measure(root / "objects365", 300, write_objects365))
    print_table("Two threads", ["", "Files (MB)", "Whole process (s)", "Peak memory (MB)"], rows)
