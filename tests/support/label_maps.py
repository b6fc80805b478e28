"""Random panoptic images, and their files."""

import json

import numpy as np
from PIL import Image

from support.bands import blob

THINGS, STUFF = [1, 2], [7, 8]
CATEGORIES = [{"id": i, "name": f"class {i}", "isthing": int(i in THINGS)} for i in THINGS + STUFF]


def random_image(rng):
    """A prediction and its target, with void, crowds and wrong classes."""
    size = tuple(rng.integers(20, 70, 2))
    ids = rng.choice(2**24 - 1, 9, replace=False) + 1
    classes = rng.choice(THINGS + STUFF, 9)
    true, predicted = np.zeros((2, *size), np.int64)
    for id_ in ids:
        region = blob(rng, size)
        true[region] = id_ if rng.random() < 0.85 else 0
        predicted[np.roll(region, rng.integers(-1, 2, 2), (0, 1))] = id_ ^ 2**23

    def side(pixels, ids, classes, **chances):
        segments = [
            {"id": int(id_), "category_id": int(label), "area": int((pixels == id_).sum())}
            | {key: int(rng.random() < chance) for key, chance in chances.items()}
            for id_, label in zip(ids, classes, strict=True)
            if id_ in pixels
        ]
        return {"segmentation": pixels, "segments_info": segments}

    guessed = np.where(rng.random(9) < 0.15, classes[::-1], classes)
    return side(predicted, ids ^ 2**23, guessed), side(true, ids, classes, iscrowd=0.25)


def random_images(seed, count=12):
    rng = np.random.default_rng(seed)
    return tuple(map(list, zip(*(random_image(rng) for _ in range(count)), strict=True)))


def colours(ids):
    return Image.fromarray((ids[..., None] >> [0, 8, 16]).astype(np.uint8))


def save_panoptic(folder, predictions, targets):
    """Write gt.json, pred.json and their PNGs, and give the two paths as text."""
    for name, samples in {"gt": targets, "pred": predictions}.items():
        (folder / name).mkdir(exist_ok=True)
        document = {"annotations": [], "images": []}
        for id_, sample in enumerate(samples):
            colours(sample["segmentation"]).save(folder / name / f"{id_}.png")
            entry = {"image_id": id_, "file_name": f"{id_}.png"}
            document["annotations"].append(entry | {"segments_info": sample["segments_info"]})
            height, width = sample["segmentation"].shape
            document["images"].append({"id": id_, "height": height, "width": width})
        if name == "gt":
            document["categories"] = CATEGORIES
        (folder / f"{name}.json").write_text(json.dumps(document))
    return str(folder / "gt.json"), str(folder / "pred.json")
