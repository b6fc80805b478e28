"""Ultralytics, AI-TOD, LRP and LVIS's fixed AP, on boxes at the size of each benchmark.

The kits of AI-TOD and LRP are forks of pycocotools that do not install, so pycocotools stands in.
"""

import json
from collections import defaultdict

import numpy as np
import workload

import cocoeval_lite as cl
from kits import Row

AITOD_SIZES = [[0, 1e10], [0, 8**2], [8**2, 16**2], [16**2, 32**2], [32**2, 1e10]]
FIXED_LIMIT = 10_000


def make(scale, images, classes, objects, predictions, shrink=1):
    """A data set, and its predictions as columns."""
    rng, images = np.random.default_rng(0), max(round(images * scale), 2)
    truth = workload.make_truth(rng, images, classes, objects)
    image, label, box, score = workload.make_predictions(rng, truth, images, classes, predictions)
    # Ultralytics leaves the order of equal scores to chance, so none are equal.
    score = ((np.argsort(np.argsort(score)) + 1) / (len(score) + 1)) ** 4
    rows = zip(truth[0].tolist(), truth[1].tolist(), (truth[2] / shrink).tolist(), strict=True)
    dataset = {
        "info": {},
        "images": [{"id": id_, "width": 640, "height": 480} for id_ in range(images)],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in range(classes)],
        "annotations": [
            {
                "id": id_,
                "image_id": i,
                "category_id": c,
                "bbox": b,
                "area": b[2] * b[3],
                "iscrowd": 0,
            }
            for id_, (i, c, b) in enumerate(rows, 1)
        ],
    }
    return dataset, (image, label, (box / shrink).round(3), score.astype(np.float32))


def save(folder, dataset, columns):
    (folder / "gt.json").write_text(json.dumps(dataset))
    line = '{{"image_id": {}, "category_id": {}, "bbox": {}, "score": {}}}'.format
    with (folder / "pred.json").open("w") as file:
        for start in range(0, len(columns[0]), 100_000):
            rows = map(line, *(column[start : start + 100_000].tolist() for column in columns))
            file.write(("," if start else "[") + ",".join(rows))
        file.write("]")
    return f"{len(dataset['images']):,} images, {len(columns[0]):,} predictions"


def writer(*shape):
    return lambda folder, scale: save(folder, *make(scale, *shape))


def ours(metric, **options):
    def score(folder):
        return cl.evaluate(folder / "gt.json", folder / "pred.json", **options).metrics[metric]

    return score


def ultralytics(folder):
    import torch
    from ultralytics.models.yolo.detect import DetectionValidator
    from ultralytics.utils.metrics import ap_per_class

    def by_image(rows):
        table = np.array(
            [[r["image_id"], r["category_id"], *r["bbox"], r.get("score", 0)] for r in rows]
        )
        table[:, 4:6] += table[:, 2:4]
        starts = np.searchsorted(table[:, 0], np.arange(1, len(dataset["images"])))
        table = torch.tensor(table).float()
        return table, [
            {"cls": part[:, 1], "bboxes": part[:, 2:6]}
            for part in table.tensor_split(starts.tolist())
        ]

    dataset, results = (
        json.loads((folder / name).read_bytes()) for name in ("gt.json", "pred.json")
    )
    (labelled, targets), (found, predictions) = by_image(dataset["annotations"]), by_image(results)
    validator = DetectionValidator.__new__(DetectionValidator)
    validator.iouv, validator.niou = torch.linspace(0.5, 0.95, 10), 10
    true = [
        validator._process_batch(*pair)["tp"] for pair in zip(predictions, targets, strict=True)
    ]
    columns = found[:, 6].numpy(), found[:, 1].numpy(), labelled[:, 1].numpy()
    return ap_per_class(np.concatenate(true), *columns)[5].mean()


def accumulated(module, folder, **settings):
    truth = module.COCO(str(folder / "gt.json"))
    run = module.COCOeval(truth, truth.loadRes(str(folder / "pred.json")), "bbox")
    for name, value in settings.items():
        setattr(run.params, name, value)
    run.evaluate()
    run.accumulate()
    precision = np.asarray(run.eval["precision"])[..., 0, -1]
    return precision[precision > -1].mean()


def pycocotools(folder, **settings):
    from cocoeval_lite._base.reference import real_pycocotools

    return accumulated(real_pycocotools(), folder, **settings)


def hotcoco_aitod(folder):
    import hotcoco

    names = ["all", "vt", "t", "s", "m"]
    return accumulated(
        hotcoco, folder, maxDets=[1, 100, 1500], areaRng=AITOD_SIZES, areaRngLbl=names
    )


def write_lvis(folder, scale):
    """The best of each class, as the limit is meant to be met: a quarter of 1,203 times 10,000."""
    dataset, columns = make(scale, 19_809, 1_203, 12.4, 150)
    rng = np.random.default_rng(1)
    for image in dataset["images"]:
        image["neg_category_ids"] = rng.choice(1_203, 12, replace=False).tolist()
        image["not_exhaustive_category_ids"] = rng.integers(0, 9, 1).tolist()
    for item in dataset["categories"]:
        item["frequency"] = "fcr"[item["id"] // 401]
    return save(folder, dataset, columns)


def lvis_fixed(folder):
    import lvis

    vars(np).setdefault("float", float)
    by_class = defaultdict(list)
    for row in json.loads((folder / "pred.json").read_bytes()):
        by_class[row["category_id"]].append(row)
    ranked = (sorted(rows, key=lambda row: -row["score"]) for rows in by_class.values())
    best = [row for rows in ranked for row in rows[:FIXED_LIMIT]]
    truth = lvis.LVIS(str(folder / "gt.json"))
    run = lvis.LVISEval(truth, lvis.LVISResults(truth, best, max_dets=-1), "bbox")
    run.params.max_dets = -1
    run.run()
    return run.results["AP"]


ULTRALYTICS = Row(
    writer(5_000, 80, 7.4, 150),
    ours("mAP50-95", protocol="ultralytics"),
    {"ultralytics": ultralytics},
)
AITOD = Row(
    writer(14_018, 8, 25, 100, 4),
    ours("AP", protocol="aitod"),
    {
        "pycocotools": lambda folder: pycocotools(
            folder, maxDets=[1, 100, 1500], areaRng=AITOD_SIZES
        ),
        "hotcoco": hotcoco_aitod,
    },
)
# The peer gives AP alone, which is the lesser part of the kit's work. We give oLRP too.
LRP = Row(writer(5_000, 80, 7.4, 100), ours("AP", lrp=True), {"pycocotools": pycocotools})
LVIS_FIXED = Row(write_lvis, ours("AP", protocol="lvis-fixed"), {"lvis": lvis_fixed})
