"""Seeded scenes for the benchmarks of people and traffic, as COCO documents with their members.

Coarse boxes and scores make ties, and overlaps that are just on a threshold.
"""

import json

import numpy as np

WIDTH, HEIGHT = 160, 140
PARTS = {"foot": 6, "face": 68, "lefthand": 21, "righthand": 21}
KITTI_CLASSES = ("Car", "Pedestrian", "Cyclist", "Van", "Person_sitting", "Tram")


def pick(rng, *values):
    return values[rng.integers(len(values))]


def _box_scene(rng, images, names):
    """Objects huddle, so that predictions have a choice, and some leave the image."""
    step = pick(rng, 5, 5, 0.25)

    def box(around):
        corner, size = around + rng.normal(0, 12, 2), rng.uniform([15, 15], [50, 100])
        return (np.round(np.r_[corner, size] / step) * step).tolist()

    def prediction(image, label, bbox):
        score = int(rng.integers(1, 21)) / 20 if step == 5 else rng.random()
        return {"image_id": image, "category_id": label, "bbox": bbox, "score": score}

    def label():
        return int(rng.integers(len(names))) + 1

    objects, rows = [], []
    for image in range(1, images + 1):
        centre, usual = rng.uniform(0, 110, 2), label()
        for _ in range(rng.integers(1, 8)):
            bbox, own = box(centre), pick(rng, usual, usual, label())
            objects.append({"image_id": image, "category_id": own, "bbox": bbox})
            for _ in range(rng.integers(4)):
                near = bbox + np.round(rng.normal(0, 2.5, 4) / step) * step
                near[2:] = np.maximum(near[2:], step)
                rows.append(prediction(image, pick(rng, own, own, own, label()), near.tolist()))
        rows += [prediction(image, label(), box(centre)) for _ in range(rng.integers(3))]
    for row in rows[::2]:  # Unless it is known where the best predictions are, MR is 1.
        row["score"] /= 2
    return {
        "images": [{"id": n, "width": WIDTH, "height": HEIGHT} for n in range(1, images + 1)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(names, 1)],
        "annotations": [{"id": n, **item} for n, item in enumerate(objects, 1)],
    }, rows


def crowdhuman(rng, images):
    truth, rows = _box_scene(rng, images, ["person"])
    for item in truth["annotations"]:
        item["iscrowd"] = int(rng.random() < 0.15)
    return truth, rows


def citypersons(rng, images):
    truth, rows = _box_scene(rng, images, ["pedestrian"])
    for item in truth["annotations"]:
        item.update(vis_ratio=pick(rng, 0.1, 0.2, 0.4, 0.65, 0.9, 1.0, 1.0))
        item.update(ignore=int(rng.random() < 0.1), iscrowd=int(rng.random() < 0.1))
    return truth, rows


def kitti(rng, images):
    truth, rows = _box_scene(rng, images, KITTI_CLASSES)
    for item in truth["annotations"]:
        item.update(truncation=pick(rng, 0, 0, 0, 0.15, 0.3, 0.5, 0.8))
        item.update(occlusion=pick(rng, 0, 0, 0, 1, 2, 3))
    for item in (*truth["annotations"], *rows):
        item["alpha"] = round(rng.uniform(-3, 3), 2)
    return truth, rows


def _pose_scene(rng, images, members):
    truth, rows = _box_scene(rng, images, ["person"])[0], []
    for item in truth["annotations"]:
        item["bbox"] = box = [2.0 * value for value in item["bbox"]]
        item.update(area=0.5 * box[2] * box[3], iscrowd=int(rng.random() < 0.1))
        found = [
            {"image_id": item["image_id"], "category_id": 1, "score": int(rng.integers(1, 20)) / 20}
            for _ in range(rng.integers(3))
        ]
        for member, count in members.items():
            places = box[:2] + rng.random((count, 2)) * box[2:]
            seen = 2 * (rng.random(count) < pick(rng, 0, 0.7, 1, 1))
            item[member] = (np.c_[places.round(), seen] * (seen > 0)[:, None]).ravel().tolist()
            for row in found:
                near = places + rng.normal(0, pick(rng, 0.3, 1, 4), (count, 2))
                sure = np.full(count, pick(rng, 0, 1, 1, 1, 1) if len(members) > 1 else 1)
                row[member] = np.c_[near.round(1), sure].ravel().tolist()
        item["num_keypoints"] = int(np.count_nonzero(item["keypoints"][2::3]))
        rows += found
    return truth, rows


def crowdpose(rng, images):
    truth, rows = _pose_scene(rng, images, {"keypoints": 14})
    for image in truth["images"]:
        image["crowdIndex"] = pick(rng, 0, 0.1, 0.2, 0.5, 0.8, 1.3)
    for item in truth["annotations"]:
        del item["area"]
        item["num_keypoints"] *= int(rng.random() < 0.9)
    return truth, rows


def wholebody(rng, images):
    members = {"keypoints": 17} | {f"{part}_kpts": count for part, count in PARTS.items()}
    truth, rows = _pose_scene(rng, images, members)
    for part in ("face", "lefthand", "wholebody"):
        for row in rows:
            row[f"{part}_score"] = rng.random()
    return truth, rows


def scene(protocol, seed=0, images=12):
    makers = (kitti, crowdhuman, citypersons, crowdpose, wholebody)
    (make,) = (maker for maker in makers if maker.__name__ == protocol)
    return make(np.random.default_rng(seed), images)


def by_image(truth, records):
    groups = {image["id"]: [] for image in truth["images"]}
    for record in records:
        groups[record["image_id"]].append(record)
    return list(groups.values())


def save_odgt(folder, truth, rows):
    """The images' names fall as the lines go on, so the order of the file is not theirs."""

    def labelled(item):
        flag = {"tag": "mask"} if item["id"] % 2 else {"extra": {"ignore": 1}}
        usual = {"tag": "person", "fbox": item["bbox"], "head_attr": {"ignore": 1}, "extra": {}}
        return usual | (flag if item["iscrowd"] else {})

    lines = [], []
    sides = by_image(truth, truth["annotations"]), by_image(truth, rows)
    for image, objects, found in zip(truth["images"], *sides, strict=True):
        name = {"ID": f"{900000 - image['id']},c9db"}
        lines[0].append(name | {"gtboxes": [labelled(item) for item in objects]})
        boxes = [{"box": row["bbox"], "score": row["score"], "tag": 1} for row in found]
        lines[1].insert(0, name | {key: image[key] for key in ("width", "height")})
        lines[1][0]["dtboxes"] = boxes
    paths = folder / "gt.odgt", folder / "pred.odgt"
    for path, side in zip(paths, lines, strict=True):
        path.write_text("".join(json.dumps(line) + "\n" for line in side))
    return paths


def save_kitti(folder, truth, rows):
    """Every seventh object becomes a DontCare region."""

    def line(record):
        x, y, width, height = record["bbox"]
        name = (
            "DontCare" if record.get("id", 1) % 7 == 0 else KITTI_CLASSES[record["category_id"] - 1]
        )
        state = [record.get(key, -1) for key in ("truncation", "occlusion", "alpha")]
        numbers = [*state, x, y, x + width, y + height, *[-1] * 7, record.get("score", "")]
        return " ".join(map(str, [name, *numbers])).strip() + "\n"

    paths = folder / "label_2", folder / "data"
    for path, records in zip(paths, (truth["annotations"], rows), strict=True):
        path.mkdir()
        for number, group in enumerate(by_image(truth, records)):
            (path / f"{number:06}.txt").write_text("".join(map(line, group)))
    return paths
