"""One small scene, writers that save it in each format, and pycocotools' score for it."""

import functools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cocoeval_lite as cl
from cocoeval_lite import _formats
from cocoeval_lite._data.options import Options
from cocoeval_lite._formats.registry import Request

from support.reference import pycocotools_run

# Powers of two, so that fractions of them are exact.
WIDTH, HEIGHT = 512, 256
CLASSES = ["traffic light", "dog", "road_sign"]
STEMS = ["a.01", "b", "c 2", "d", "empty"]


def _scene():
    random = np.random.default_rng(7)
    objects, found = [], []
    scores = iter((random.permutation(63) + 1) / 64)
    for stem in STEMS[:-1]:
        for label in (0, 1, 2, 1):
            x, y, width, height = random.integers([8, 8, 20, 20], [380, 130, 110, 110])
            box = np.array([x, y, x + width, y + height])
            objects.append((stem, label, box.tolist()))
            for reach in (3, 8):
                moved = box + random.integers(-reach, reach, 4)
                found.append((stem, label, moved.tolist(), float(next(scores))))
    found.append(("empty", 1, [10, 10, 90, 90], 0.999))
    return objects, found


OBJECTS, FOUND = _scene()


def xywh(box):
    return [box[0], box[1], box[2] - box[0], box[3] - box[1]]


def fractions(box):
    x, y, width, height = xywh(box)
    return [(x + width / 2) / WIDTH, (y + height / 2) / HEIGHT, width / WIDTH, height / HEIGHT]


def corners(box, width=1, height=1):
    return [box[at] / (height if at % 2 else width) for at in (0, 1, 2, 1, 2, 3, 0, 3)]


def coco_truth():
    return {
        "info": {},
        "images": [
            {"id": at + 1, "file_name": f"{stem}.png", "width": WIDTH, "height": HEIGHT}
            for at, stem in enumerate(STEMS)
        ],
        "categories": [{"id": at + 1, "name": name} for at, name in enumerate(CLASSES)],
        "annotations": [
            {"id": at + 1, "iscrowd": 0, "area": xywh(box)[2] * xywh(box)[3]}
            | _record(stem, label, box)
            for at, (stem, label, box) in enumerate(OBJECTS)
        ],
    }


def coco_results():
    return [_record(stem, label, box) | {"score": score} for stem, label, box, score in FOUND]


def _record(stem, label, box):
    return {"image_id": STEMS.index(stem) + 1, "category_id": label + 1, "bbox": xywh(box)}


@functools.cache
def reference_ap():
    ap = pycocotools_run(coco_truth(), coco_results()).stats[0]
    assert 0.2 < ap < 0.9
    return ap


def assert_scores_rightly(truth=None, predictions=None, **options):
    """Either side that is not given is the scene's in COCO's form, named as a dataset."""
    if predictions is None:
        predictions = coco_truth() | {"annotations": coco_results()}
    result = cl.evaluate(coco_truth() if truth is None else truth, predictions, **options)
    assert result.metrics["AP"] == pytest.approx(reference_ap(), abs=1e-12)
    return result


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def line(*fields):
    return " ".join(map(str, fields)) + "\n"


def write_per_image(folder, rows, spell, stems=STEMS):
    for stem in stems:
        text = "".join(line(*spell(*row[1:])) for row in rows if row[0] == stem)
        write(folder / f"{stem}.txt", text)
    return folder


def write_yolo_labels(folder, stems=STEMS):
    return write_per_image(folder, OBJECTS, lambda label, box: [label, *fractions(box)], stems)


def write_per_class(folder, name="comp4_det_val_{}.txt", spell=list):
    for at, class_name in enumerate(CLASSES):
        rows = [line(stem, score, *spell(box)) for stem, label, box, score in FOUND if label == at]
        write(folder / name.format(class_name), "".join(rows))
    return folder


def write_images(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for stem in STEMS:
        Image.new("1", (WIDTH, HEIGHT)).save(folder / f"{stem}.png")
    return folder


def voc_object(name, box, extra=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=False)
    inner = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<object><name>{name}</name>{extra}<bndbox>{inner}</bndbox></object>"


def write_voc(folder):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    for stem in STEMS:
        objects = [voc_object(CLASSES[label], box) for at, label, box in OBJECTS if at == stem]
        write(folder / f"{stem}.xml", f"<annotation>{size}{''.join(objects)}</annotation>")
    return folder


def read_truth(source, iou_type="bbox", **options):
    return _formats.read(source, Request(True, iou_type, Options.parse(options), 1))


def read_predictions(source, iou_type="bbox", **options):
    return _formats.read(source, Request(False, iou_type, Options.parse(options), 1))


def refusal(truth=None, predictions=None, **options):
    with pytest.raises(cl.InputError) as caught:
        cl.evaluate(
            coco_truth() if truth is None else truth,
            [] if predictions is None else predictions,
            **options,
        )
    return str(caught.value)
