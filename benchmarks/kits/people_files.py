"""Generated files of the size and layout of the benchmarks of people and traffic."""

import json

import numpy as np

PARTS = {
    "keypoints": 17,
    "foot_kpts": 6,
    "face_kpts": 68,
    "lefthand_kpts": 21,
    "righthand_kpts": 21,
}
KITTI_CLASSES = ("Car", "Pedestrian", "Cyclist", "Van", "Truck", "DontCare")


def street(rng, images, objects, predictions, size=(1280, 720), shape=0.41):
    """For each image its boxes, and predictions with their scores and the boxes they are near."""
    for _ in range(images):
        count = 1 + rng.poisson(objects - 1)
        heights = rng.lognormal(4.4, 0.6, count)
        corners = rng.uniform(0, 0.85, (count, 2)) * size
        boxes = np.column_stack([corners, heights * shape, heights]).round()
        near = rng.integers(count, size=1 + rng.poisson(predictions - 1))
        error = rng.exponential(0.15, len(near))
        shift = rng.normal(size=(len(near), 4)) * error[:, None] * boxes[near][:, [2, 3, 2, 3]]
        found = boxes[near] + shift
        found[:, 2:] = np.maximum(found[:, 2:], 4)
        is_first = np.isin(np.arange(len(near)), np.unique(near, return_index=True)[1])
        scores = rng.beta(np.where(is_first, 6, 1), 2 + 10 * error)
        yield boxes.tolist(), found.round(2).tolist(), scores.tolist(), near.tolist()


def summary(images, objects, predictions):
    return f"{images:,} images, {objects:,} objects, {predictions:,} predictions"


def crowdhuman(folder, scale):
    rng, truth, results = np.random.default_rng(0), [], []
    for image, (boxes, found, scores, _) in enumerate(street(rng, round(4370 * scale), 29, 100)):
        objects = [
            {"tag": "person" if rng.random() < 0.78 else "mask", "head_attr": {"ignore": 0}}
            | {key: list(map(int, box)) for key in ("hbox", "fbox", "vbox")}
            | {"extra": {"box_id": number, "occ": 1}}
            for number, box in enumerate(boxes)
        ]
        objects[0]["tag"] = "person"
        rows = [{"box": b, "score": s, "tag": 1} for b, s in zip(found, scores, strict=True)]
        truth.append({"ID": f"273271,{image:x}", "gtboxes": objects})
        results.append({"ID": truth[-1]["ID"], "width": 1280, "height": 720, "dtboxes": rows})
    for name, lines in (("gt", truth), ("pred", results)):
        (folder / f"{name}.odgt").write_text("".join(json.dumps(line) + "\n" for line in lines))
    counts = sum(len(t["gtboxes"]) for t in truth), sum(len(r["dtboxes"]) for r in results)
    return summary(len(truth), *counts)


def save_coco(folder, images, objects, rows):
    objects = [{"id": id_, "iscrowd": 0, **item} for id_, item in enumerate(objects, 1)]
    truth = {"images": images, "annotations": objects, "categories": [{"id": 1, "name": "person"}]}
    (folder / "gt.json").write_text(json.dumps(truth))
    (folder / "pred.json").write_text(json.dumps(rows))
    return summary(len(images), len(objects), len(rows))


def citypersons(folder, scale):
    rng, images, objects, rows = np.random.default_rng(0), [], [], []
    for boxes, found, scores, _ in street(rng, round(500 * scale), 11.6, 300, (2048, 1024)):
        images.append({"id": len(images) + 1, "width": 2048, "height": 1024})
        own = {"image_id": len(images), "category_id": 1}
        for box in boxes:
            members = {"vis_ratio": rng.beta(2, 0.7), "ignore": int(rng.random() < 0.45)}
            objects.append(own | {"bbox": box, "vis_bbox": box, "height": box[3], **members})
        rows += [own | {"bbox": b, "score": s} for b, s in zip(found, scores, strict=True)]
    return save_coco(folder, images, objects, rows)


def kitti(folder, scale):
    rng, counts = np.random.default_rng(0), np.zeros(3, int)

    def line(name, state, box, *score):
        x, y, width, height = box
        numbers = [
            f"{v:.2f}" for v in (rng.uniform(-3, 3), x, y, x + width, y + height, *[1.5] * 7)
        ]
        return " ".join(map(str, [name, *state, *numbers, *score])) + "\n"

    for side in ("label_2", "data"):
        (folder / side).mkdir()
    for boxes, found, scores, near in street(rng, round(7481 * scale), 7, 20, (1242, 375), 1.5):
        names = rng.choice(KITTI_CLASSES, len(boxes), p=[0.56, 0.09, 0.03, 0.06, 0.04, 0.22])
        labels = [
            line(name, (rng.choice([0, 0, 0, 0.2, 0.6]), rng.choice([0, 0, 1, 2])), box)
            for name, box in zip(names, boxes, strict=True)
        ]
        results = [
            line(names[at] if names[at] in KITTI_CLASSES[:3] else "Car", (-1, -1), box, score)
            for box, score, at in zip(found, scores, near, strict=True)
        ]
        for side, lines in (("label_2", labels), ("data", results)):
            (folder / side / f"{counts[0]:06}.txt").write_text("".join(lines))
        counts += 1, len(labels), len(results)
    return summary(*counts)


def poses(folder, count, people, predictions, members):
    rng, images, objects, rows = np.random.default_rng(0), [], [], []
    for boxes, _, scores, near in street(rng, count, people, predictions, (640, 480)):
        images.append({"id": len(images) + 1, "crowdIndex": round(rng.random(), 2)})
        own = {"image_id": len(images), "category_id": 1}
        labelled = [own | {"bbox": box, "area": 0.5 * box[2] * box[3]} for box in boxes]
        found = [own | {"score": score} for score in scores]
        for member, points in members.items():
            places = [box[:2] + rng.random((points, 2)) * box[2:] for box in boxes]
            for item, place in zip(labelled, places, strict=True):
                seen = rng.random((points, 1)) < (0.8 if rng.random() < 0.7 else 0)
                item[member] = (np.c_[place.round(), np.full(points, 2)] * seen).ravel().tolist()
            for row, at in zip(found, near, strict=True):
                noise = rng.normal(0, 0.06 * boxes[at][3] * (1.1 - row["score"]), (points, 2))
                row[member] = np.c_[places[at] + noise, rng.random(points)].ravel().tolist()
        for item in labelled:
            item["num_keypoints"] = int(np.count_nonzero(item["keypoints"][2::3]))
        objects += labelled
        rows += found
    return save_coco(folder, images, objects, rows)


def crowdpose(folder, scale):
    return poses(folder, round(8000 * scale), 4.3, 10, {"keypoints": 14})


def wholebody(folder, scale):
    return poses(folder, round(5000 * scale), 2.2, 4, PARTS)
