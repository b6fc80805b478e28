"""A scene for every protocol and geometry, whose images and objects have a field `side`."""

import copy

from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols import PROTOCOLS

from support import people
from support.protocols import FOR_ANY_SCENE
from support.scenes import documents, random_scene, with_every_shape

EVERY_RULE = [
    *({"protocol": name} for name in PROTOCOLS),
    *(
        {"iou_type": name, "sigmas": [0.1] * 4 if geometry.is_points else None}
        for name, geometry in GEOMETRIES.items()
        if name != "bbox"
    ),
    {"max_dets": 1, "lrp": True},
    {"class_agnostic": True},
]


def scene_for(options):
    protocol = options.get("protocol", "coco")
    if protocol in FOR_ANY_SCENE:
        truth, rows = with_every_shape(*random_scene(3, crowds=0.1, images=16))
        rows.append({**rows[0], "category_id": 9})  # Some protocols score an unknown class 0.
    else:
        truth, rows = people.scene(protocol, images=16)
    for number, image in enumerate(truth["images"]):
        image["side"] = "left" if number % 3 else "right"
    for number, item in enumerate(truth["annotations"]):
        item["half"] = number % 2
    return truth, rows


def on_images(truth, rows, keep):
    """The documents of the images for which `keep(image)` holds."""
    images = [image for image in truth["images"] if keep(image)]
    ids = {image["id"] for image in images}
    objects = [item for item in truth["annotations"] if item["image_id"] in ids]
    some = {**truth, "images": images, "annotations": objects}
    return copy.deepcopy((some, [row for row in rows if row["image_id"] in ids]))


def grid(images, found, fields=lambda image: {}):
    """Five objects in each image, of which `found(image, place)` have an exact prediction."""
    objects = [
        (image, 1 + place % 2, (5 + 35 * place, 50, 30, 30), {"place": place})
        for image in range(images)
        for place in range(5)
    ]
    rows = [(*item[:3], 0.9) for item in objects if found(item[0], item[3]["place"])]
    truth, rows = documents(objects, rows, images=images)
    for image in truth["images"]:
        image.update(fields(image["id"]))
    return truth, rows
