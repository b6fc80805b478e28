"""Small COCO documents: written out row by row, or random."""

import numpy as np

import cocoeval_lite as cl


def dataset(objects, images=(1,), classes=(1,)):
    """`objects` are dicts that need only a bbox."""
    annotations = [
        {"id": number, "image_id": images[0], "category_id": classes[0], "iscrowd": 0}
        | {"area": row["bbox"][2] * row["bbox"][3]}
        | row
        for number, row in enumerate(objects, 1)
    ]
    return {
        "info": {},
        "images": [{"id": id_, "width": 640, "height": 480} for id_ in images],
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in classes],
        "annotations": annotations,
    }


def documents(objects, predictions, names=("cat", "dog"), images=None):
    """Objects are (image, class, box[, members]) and predictions (image, class, box, score)."""
    images = images or 1 + max((row[0] for row in [*objects, *predictions]), default=0)
    truth = {
        "images": [
            {"id": image, "file_name": f"{image}.png", "width": 200, "height": 200}
            for image in range(images)
        ],
        "categories": [{"id": id_, "name": name} for id_, name in enumerate(names, 1)],
        "annotations": [
            {"id": id_, "image_id": image, "category_id": label, "bbox": list(box)}
            | {"area": box[2] * box[3], "iscrowd": 0, **dict(*members)}
            for id_, (image, label, box, *members) in enumerate(objects, 1)
        ],
    }
    return truth, [
        {"image_id": image, "category_id": label, "bbox": list(box), "score": score}
        for image, label, box, score in predictions
    ]


def scored(*arguments, names=("cat", "dog"), images=None, **options):
    return cl.evaluate(*documents(*arguments, names, images), **options)


def random_scene(seed, *, classes=4, images=12, crowds=0.0, ties=True, names=None):
    """Overlapping objects, with predictions that are near, misnamed, repeated or stray."""
    rng = np.random.default_rng(seed)

    def box():
        return np.r_[rng.integers(0, 100, 2), rng.integers(20, 70, 2)].astype(float)

    def label():
        return int(rng.integers(classes)) + 1

    def score():
        return float(rng.integers(1, 20) / 20 if ties else rng.random())

    objects, predictions = [], []
    for image in range(images):
        for _ in range(rng.integers(7)):
            own, place = label(), box()
            objects.append((image, own, place.tolist(), {"iscrowd": int(rng.random() < crowds)}))
            for _ in range(rng.integers(4)):
                near = np.abs(place + rng.normal(0, rng.choice([1, 8]), 4)).tolist()
                predictions.append((image, own if rng.random() < 0.7 else label(), near, score()))
        predictions += [(image, label(), box().tolist(), score()) for _ in range(rng.integers(4))]
    names = names or [f"class {number}" for number in range(classes)]
    return documents(objects, predictions, names, images)


def dense_scene(images, classes, objects, results, spread):
    """So many boxes, all of which start within `spread` pixels of the corner."""
    rng = np.random.default_rng(0)

    def rows(count):
        corners, sizes = rng.integers(0, spread, (count, 2)), rng.integers(20, 110, (count, 2))
        return [
            {
                "image_id": int(rng.integers(images)),
                "category_id": int(rng.integers(classes)),
                "bbox": box,
            }
            for box in np.hstack([corners, sizes]).tolist()
        ]

    labelled = [row | {"iscrowd": int(rng.random() < 0.05)} for row in rows(objects)]
    found = [row | {"score": round(rng.random(), 2)} for row in rows(results)]
    return dataset(labelled, range(images), range(classes)), found


def counts_of(rows):
    return np.array([[row["tp"], row["fp"], row["fn"]] for row in rows])


def with_every_shape(truth, predictions):
    for row in [*truth["annotations"], *predictions]:
        x, y, width, height = row["bbox"]
        corners = [[x, y], [x + width, y], [x + width, y + height], [x, y + height]]
        row["segmentation"] = [np.ravel(corners).tolist()]
        row["keypoints"] = [value for corner in corners for value in (*corner, 2)]
    for number, row in enumerate(truth["annotations"]):
        row.update(num_keypoints=4, difficult=int(number % 9 == 0))
    for image in truth["images"]:
        image.update(neg_category_ids=[1, 2], not_exhaustive_category_ids=[3])
    for category in truth["categories"]:
        category["frequency"] = "f"
    return truth, predictions
