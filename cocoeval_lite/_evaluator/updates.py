"""One update, checked and copied into columns."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats2D, Ints, as_numpy
from cocoeval_lite._base.errors import InputError, counted, quote
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, ImageList
from cocoeval_lite._evaluator.detections import as_dicts
from cocoeval_lite._evaluator.extras import Extras, copy_extras
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._evaluator.settings import Settings
from cocoeval_lite._formats.coco.listings import LVIS_KEYS
from cocoeval_lite._formats.coco.values import OBJECT_NUMBERS, as_id
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import RawShapes
from cocoeval_lite._loading.building import checked_predictions, checked_truth

SOURCE = "The evaluator"
MAX_LABEL = 2**53


class Update(NamedTuple):
    token: int  # Tells one update from every other, in any process.
    image_ids: list[Id]  # Empty if the targets have none.
    # With their ground truth. Labels are as given, since the classes are not all known yet.
    predictions: Predictions
    target_extras: Extras
    prediction_extras: Extras
    checked_classes: list[list[list[Id]]]  # Under LVIS, those of LVIS_KEYS for each image.


def read_update(predictions: Any, targets: Any, settings: Settings, number: int) -> Update | None:
    """None if there are no images."""
    predicted = _samples("predictions", predictions, settings, number)
    labelled = _samples("targets", targets, settings, number)
    predictions, targets = predicted.items, labelled.items
    if len(predictions) != len(targets):
        raise InputError(
            f"Update {number} has predictions for {counted(len(predictions), 'image')} and targets "
            f"for {len(targets):,}. Give one of each for every image."
        )
    if not targets:
        return None
    image_ids, iou_type = read_image_ids(labelled, predicted), settings.protocol.iou_type
    scores = {"score": predicted.column("scores")}
    keys = [
        key for key in OBJECT_NUMBERS if key != "num_keypoints" or GEOMETRIES[iou_type].is_points
    ]
    numbers = {
        OBJECT_NUMBERS[key]: labelled.column(key, optional=True)
        for key in keys
        if labelled.has(key)
    }
    images = ImageList.unnamed(range(len(targets)))
    for image, item in enumerate(targets):
        if item.get("width") is not None and item.get("height") is not None:
            images.sizes[image] = labelled.image_size(image, GEOMETRIES[iou_type].is_box)

    objects = _raw_shapes(labelled, True, settings, images.sizes)
    found = _raw_shapes(predicted, False, settings, images.sizes)
    label, classes = _labels(labelled, objects.faults), ClassList([], [])
    truth = checked_truth(
        SOURCE, iou_type, images, classes, label, objects, numbers, format="arrays"
    )
    return Update(
        uuid.uuid4().int,
        image_ids,
        checked_predictions(SOURCE, truth, _labels(predicted, found.faults), found, scores),
        copy_extras(labelled, objects.faults),
        copy_extras(predicted, found.faults),
        _checked_classes(labelled, lists) if (lists := settings.protocol.federated) else [],
    )


def _samples(side: str, given: Any, settings: Settings, number: int) -> Samples:
    if dicts := as_dicts(given, settings.protocol.iou_type):
        return Samples(side, dicts, number, "xyxy")
    return Samples(side, given, number, settings.box_format)


def _raw_shapes(samples: Samples, is_truth: bool, settings: Settings, sizes: Floats2D) -> RawShapes:
    rules, boxes, outlines = settings.protocol, None, None
    geometry = GEOMETRIES[rules.iou_type]
    if not geometry.is_box:
        from cocoeval_lite._evaluator.outlines import read_outlines

        outlines = read_outlines(samples, rules.iou_type, len(rules.overlap.sigmas), sizes)
    # Beside any other shape, a box would only change a prediction's area.
    if geometry.is_box or (is_truth and geometry.is_points):
        values = samples.column("boxes", 4, optional=not geometry.is_box)
        boxes = Boxes.from_format(values, samples.box_format)
    faults = Faults(len(samples.labels), samples.locate, settings.drop_invalid)
    return RawShapes(boxes, outlines, samples.image, sizes, faults, is_truth, 1)


def _labels(samples: Samples, faults: Faults) -> Ints:
    label = samples.labels
    if label.dtype.kind != "f":
        return label
    whole = (np.abs(label) < MAX_LABEL) & (label == np.floor(label))
    faults.add(~whole, "the label is not a whole number", "Give each class a number")
    return np.where(whole, label, 0).astype(np.int64)


def read_image_ids(labelled: Samples, predicted: Samples) -> list[Id]:
    """The targets' ids. The lists are paired by place, so a prediction's own id must agree."""
    if not labelled.has("image_id"):
        return []
    ids: list[Id] = []
    claims = predicted.singles("image_id")
    for image, given in enumerate(labelled.singles("image_id")):
        if (id_ := _id_of(given)) is None:
            raise InputError(
                f'{labelled.place(image)}: "image_id" is {quote(given)}. Give '
                "every image one whole number or one text, or give none an id."
            )
        claimed = _id_of(claims[image])
        if claimed is not None and str(claimed) != str(id_):
            raise InputError(
                f'{predicted.place(image)} has the "image_id" {quote(claimed)}, but its target has '
                f"{quote(id_)}. Give both lists in the same order."
            )
        ids.append(id_)
    return ids


def _id_of(given: Any) -> Id | None:
    return as_id(as_numpy(given) if isinstance(given, list | tuple) else given)


def _checked_classes(samples: Samples, keys: Sequence[str]) -> list[list[list[Id]]]:
    return [
        [
            [int(id_) for id_ in samples.array(image, key).flat] if key in keys else []
            for key in LVIS_KEYS
        ]
        for image in range(len(samples.items))
    ]
