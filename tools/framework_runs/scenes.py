"""Generated pictures of turned rectangles, which a small network learns in a minute."""

import os
import shutil
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

COLOURS = {"red": (230, 40, 40), "blue": (50, 90, 240)}
# None is as large as the network's input, where Ultralytics leaves the padding in its JSON's masks.
SIZES = (160, 120), (110, 150), (132, 132)
SIGMAS = [0.3, 0.3]  # Of the two keypoints, which are the ends of the long axis.


def scene(number):
    """An image, and for each object its label and its four corners."""
    rng = np.random.default_rng(number)
    size = SIZES[number % len(SIZES)]
    image = Image.fromarray(rng.integers(0, 60, (*size[::-1], 3), np.uint8))
    objects = []
    for half in rng.permutation(2)[: rng.choice(3, p=[0.1, 0.3, 0.6])]:
        centre = (np.array([0.28, 0.72])[[half, rng.integers(2)]] + rng.uniform(-0.02, 0.02)) * size
        along = rng.uniform(14, 24) * np.exp(1j * rng.uniform(-0.7, 0.7))
        turned = along * np.array([-1 - 0.55j, 1 - 0.55j, 1 + 0.55j, -1 + 0.55j])
        corners, label = np.column_stack([turned.real, turned.imag]) + centre, int(rng.integers(2))
        ImageDraw.Draw(image).polygon(corners.ravel().tolist(), [*COLOURS.values()][label])
        objects.append((label, corners))
    return image, objects


def box_of(corners):
    return np.append(corners.min(axis=0), np.ptp(corners, axis=0))


def ends_of(corners):
    return np.column_stack([(corners[:2] + corners[[3, 2]]) / 2, [2, 2]])


def coco_dataset(numbers, area=lambda corners: box_of(corners)[2:].prod()):
    """Classes count from 1."""
    images, annotations = [], []
    for number in numbers:
        image, objects = scene(number)
        images.append({"id": number, "width": image.width, "height": image.height})
        images[-1]["file_name"] = f"{number}.png"
        for label, corners in objects:
            annotation = {"id": len(annotations) + 1, "image_id": number, "category_id": label + 1}
            annotation |= {"bbox": box_of(corners).tolist(), "iscrowd": 0, "num_keypoints": 2}
            annotation |= {"segmentation": [corners.ravel().tolist()], "area": area(corners)}
            annotations.append(annotation | {"keypoints": ends_of(corners).ravel().tolist()})
    categories = [{"id": id_, "name": name} for id_, name in enumerate(COLOURS, 1)]
    return {"images": images, "annotations": annotations, "categories": categories}


def yolo_dataset(folder, task, **splits):
    """Write each split's scenes, and give the path of the data set's YAML file."""
    for split, numbers in splits.items():
        for part in ("images", "labels"):
            (folder / part / split).mkdir(parents=True)
        for number in numbers:
            image, objects = scene(number)
            image.save(folder / "images" / split / f"{number}.png")
            lines = [_yolo_line(task, *one, image.size) for one in objects]
            (folder / "labels" / split / f"{number}.txt").write_text("\n".join(lines))
    lines = [f"path: {folder}", *(f"{split}: images/{split}" for split in splits)]
    lines += [f"names: {[*COLOURS]}", "kpt_shape: [2, 3]", f"kpt_oks_sigmas: {SIGMAS}"]
    (folder / "data.yaml").write_text("\n".join(lines))
    return folder / "data.yaml"


def _yolo_line(task, label, corners, size):
    numbers = (corners / size).ravel()
    if task in ("detect", "pose"):
        x, y, width, height = box_of(corners / size)
        numbers = [x + width / 2, y + height / 2, width, height]
    if task == "pose":
        numbers = [*numbers, *(ends_of(corners) / [*size, 1]).ravel()]
    return " ".join(map(str, [label, *numbers]))


def small_yolo(folder, task):
    """A model of a few layers, from an Ultralytics that logs nowhere and fetches no font."""
    import matplotlib
    import ultralytics
    import yaml

    assert os.environ["YOLO_OFFLINE"] == "true"
    ultralytics.settings.update(sync=False, mlflow=False, wandb=False, tensorboard=False)
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    for name in ("Arial.ttf", "Arial.Unicode.ttf"):
        shutil.copy(font, ultralytics.utils.USER_CONFIG_DIR / name)
    head = {
        "detect": ["Detect", ["nc"]],
        "segment": ["Segment", ["nc", 8, 16]],
        "pose": ["Pose", ["nc", "kpt_shape"]],
        "obb": ["OBB", ["nc", 1]],
    }[task]
    layers = [[-1, 1, "Conv", [width, 3, 2]] for width in (8, 16, 24, 32, 32)]
    model = {"nc": 2, "kpt_shape": [2, 3], "backbone": layers, "head": [[[2, 3, 4], 1, *head]]}
    (folder / "small.yaml").write_text(yaml.safe_dump(model))
    return ultralytics.YOLO(folder / "small.yaml", task=task)


def train_yolo(model, data, folder, epochs=12, **others):
    plain = dict.fromkeys(("mosaic", "scale", "translate", "fliplr", "hsv_h", "warmup_epochs"), 0.0)
    quick = {"imgsz": 96, "batch": 8, "nbs": 8, "optimizer": "AdamW", "lr0": 0.005, "workers": 0}
    options = plain | quick | {"cache": True, "amp": False, "plots": False, "max_det": 30} | others
    model.train(data=data, epochs=epochs, device="cpu", project=folder, name="train", **options)
