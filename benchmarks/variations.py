"""Workloads made from a plain one: other spellings of its files, VOC's form, and extreme loads.

`python variations.py NAME PLAIN_FOLDER FOLDER`
"""

import json
import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np

# Each changes the parsed ground truth and predictions in place.
Change = Callable[[dict, list], None]


def other_key_order(truth: dict, found: list) -> None:
    for rows in (truth["annotations"], found):
        rows[:] = [dict(sorted(row.items(), reverse=True)) for row in rows]
    truth["images"] = truth.pop("images")


def extra_keys(truth: dict, found: list) -> None:
    for number, row in enumerate((*truth["annotations"], *found)):
        row |= {"category_name": f"class {row['category_id']}", "track": number}
        row["attributes"] = {"occluded": number % 7 == 0, "rotation": 0.0, "note": None}


def string_ids(truth: dict, found: list) -> None:
    for image in truth["images"]:
        image["id"] = f"frame_{image['id']:08d}"
    for row in (*truth["annotations"], *found):
        row["image_id"] = f"frame_{row['image_id']:08d}"


def masks_beside_boxes(truth: dict, found: list) -> None:
    from pycocotools import mask

    masks = mask.frPyObjects(np.array([row["bbox"] for row in found]), 480, 640)
    for row, encoded in zip(found, masks, strict=True):
        row["segmentation"] = {"size": encoded["size"], "counts": encoded["counts"].decode()}


def hundred_images(truth: dict, found: list) -> None:
    del truth["images"][100:]
    kept = {image["id"] for image in truth["images"]}
    for rows in (truth["annotations"], found):
        rows[:] = [row for row in rows if row["image_id"] in kept]


def tenfold(truth: dict, found: list) -> None:
    step = 10**7
    for rows, keys in (
        (truth["images"], ["id"]),
        (truth["annotations"], ["id", "image_id"]),
        (found, ["image_id"]),
    ):
        rows[:] = [
            row | {key: row[key] + copy * step for key in keys}
            for copy in range(10)
            for row in rows
        ]


def many_classes(truth: dict, found: list) -> None:
    for row in (*truth["annotations"], *found):
        row["category_id"] += 100 * (row["image_id"] % 250)
    truth["categories"] = [
        {"id": category["id"] + 100 * copy, "name": f"{category['name']}.{copy}"}
        for copy in range(250)
        for category in truth["categories"]
    ]


def one_crowded_image(truth: dict, found: list) -> None:
    del truth["images"][1:], truth["annotations"][10_000:], found[30_000:]
    for row in (*truth["annotations"], *found):
        row |= {"image_id": truth["images"][0]["id"], "category_id": 1}


def million_empty_images(truth: dict, found: list) -> None:
    truth["images"] += [
        {"id": id_, "file_name": f"{id_}.jpg", "width": 640, "height": 480}
        for id_ in range(10**7, 10**7 + 10**6)
    ]


def huge_ids(truth: dict, found: list) -> None:
    for row in (*truth["images"], *truth["categories"], *truth["annotations"], *found):
        row |= {key: row[key] + 2**63 - 10**7 for key in row if key.endswith("id")}


def equal_scores(truth: dict, found: list) -> None:
    for row in found:
        row["score"] = 0.5


SPELLINGS: dict[str, Change] = {
    "indented": lambda truth, found: None,
    "other-key-order": other_key_order,
    "extra-keys": extra_keys,
    "string-ids": string_ids,
    "masks-beside-boxes": masks_beside_boxes,
}
LOADS: dict[str, Change] = {
    "tenfold": tenfold,
    "20000-classes": many_classes,
    "one-crowded-image": one_crowded_image,
    "million-empty-images": million_empty_images,
    "ids-near-2-63": huge_ids,
    "equal-scores": equal_scores,
}


def write_voc(truth: dict, found: list, folder: Path) -> None:
    objects, lines = defaultdict(list), defaultdict(list)
    for row in truth["annotations"]:
        x, y, width, height = (round(side) for side in row["bbox"])
        objects[row["image_id"]].append(
            f"\t<object>\n\t\t<name>class{row['category_id']}</name>\n"
            "\t\t<pose>Unspecified</pose>\n\t\t<truncated>0</truncated>\n"
            f"\t\t<difficult>{row['iscrowd']}</difficult>\n\t\t<bndbox>\n"
            f"\t\t\t<xmin>{x}</xmin>\n\t\t\t<ymin>{y}</ymin>\n\t\t\t<xmax>{x + width}</xmax>\n"
            f"\t\t\t<ymax>{y + height}</ymax>\n\t\t</bndbox>\n\t</object>\n"
        )
    for name in ("Annotations", "results"):
        (folder / name).mkdir()
    for image in truth["images"]:
        (folder / "Annotations" / f"{image['id']:012d}.xml").write_text(
            f"<annotation>\n\t<folder>VOC</folder>\n\t<filename>{image['file_name']}</filename>\n"
            "\t<source>\n\t\t<database>Generated</database>\n\t</source>\n\t<size>\n"
            "\t\t<width>640</width>\n\t\t<height>480</height>\n\t\t<depth>3</depth>\n\t</size>\n"
            f"\t<segmented>0</segmented>\n{''.join(objects[image['id']])}</annotation>\n"
        )
    for row in found:
        x, y, width, height = row["bbox"]
        corners = f"{x:.6f} {y:.6f} {x + width:.6f} {y + height:.6f}"
        lines[row["category_id"]].append(f"{row['image_id']:012d} {row['score']:.6f} {corners}\n")
    for class_id, text in lines.items():
        (folder / "results" / f"comp4_det_val_class{class_id}.txt").write_text("".join(text))


def write(name: str, plain: Path, folder: Path) -> None:
    truth, found = (json.loads((plain / file).read_bytes()) for file in ("gt.json", "pred.json"))
    folder.mkdir(parents=True)
    if name == "voc":
        write_voc(truth, found, folder)
        return
    (SPELLINGS | LOADS | {"100-images": hundred_images})[name](truth, found)
    for file, document in (("gt.json", truth), ("pred.json", found)):
        (folder / file).write_text(json.dumps(document, indent=2 if name == "indented" else None))


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
