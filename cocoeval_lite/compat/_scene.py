"""What one call of `evaluate()` scores, as the engine's columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Indexes, Ints
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, ImageList
from cocoeval_lite._engine.matching import match
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._formats.coco import listings as coco_listings
from cocoeval_lite._formats.coco.values import taken_members
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import FLAT
from cocoeval_lite._geometry.shapes import RawShapes
from cocoeval_lite._loading.building import checked_predictions, checked_truth
from cocoeval_lite.compat._coco import listings, unopened_file
from cocoeval_lite.compat._files import SavedTruth
from cocoeval_lite.compat._ids import LOOKUPS, Lookup
from cocoeval_lite.compat._inherited import overridden
from cocoeval_lite.compat._settings import class_axis, protocol_of
from cocoeval_lite.compat._tables import Table, table_of_dicts

# With any other warning, a geometry has fixed something that pycocotools takes as it is.
_HARMLESS_WARNINGS = {"boxes-as-shapes"}


@dataclass(frozen=True, eq=False)
class Inputs:
    """Images and classes stand in the order of `params`, under the ids that it has for them."""

    predictions: Predictions
    protocol: Protocol
    object_ids: Ints
    prediction_ids: Ints
    area_ranges: Sequence[Any] = ()  # As the client wrote them, like the limit.
    limit: Any = None
    shadowed: int = 0

    @property
    def truth(self) -> GroundTruth:
        return self.predictions.truth

    @property
    def shape(self) -> tuple[int, int, int]:
        """That of `evalImgs`: classes, area ranges and images."""
        truth = self.truth
        return len(truth.classes.ids), len(self.protocol.area_ranges), len(truth.images.ids)

    def has_match_that_ids_would_hide(self, threads: int) -> bool:
        truth, predictions = self.truth, self.predictions
        objects, predicted = self.object_ids == 0, self.prediction_ids <= 0
        if not (objects.any() or predicted.any()):
            return False
        images = np.append(truth.image[objects], predictions.image[predicted])
        rows = np.flatnonzero(np.isin(predictions.image, images))
        matches = match(predictions.take(rows), self.protocol, threads, with_partners=True)
        assert matches.partners is not None
        lanes, positions = np.nonzero(matches.partners >= 0)
        partners = matches.partners[lanes, positions]
        return bool(objects[partners].any() or predicted[rows[matches.order[positions]]].any())

    def named(self, coco: Any) -> Predictions:
        """The predictions, with the plain ids, names, sizes and attributes that a Result shows."""
        known, truth = listings(coco), self.truth
        categories = {entry["id"]: entry for entry in known.dataset.get("categories", ())}
        images, classes = _described(known.imgs, truth.images.ids, categories, truth.classes.ids)
        images = images._replace(ids=np.asarray(truth.images.ids).tolist())
        classes = classes._replace(ids=np.asarray(truth.classes.ids).tolist())
        members = Attributes(partial(_members, coco, images.ids, truth.image, self.object_ids))
        truth = replace(truth, images=images, classes=classes, attributes=members)
        return replace(self.predictions, truth=truth)


class _Side(NamedTuple):
    table: Table
    label: Indexes
    raw: RawShapes
    shadowed: int


def inputs_of(
    truth: Any, results: Any, params: Any, threads: int, crowd_is_optional: bool
) -> Inputs:
    """Raises InputError unless the engine scores this just as pycocotools does."""
    protocol = protocol_of(params)
    places = {id_: place for place, id_ in enumerate(np.asarray(params.imgIds).tolist())}
    objects = _side(truth, True, params, places, threads)
    found = _side(results, False, params, places, threads)
    crowd = objects.table.numbers["iscrowd"]
    numbers = objects.table.numbers | {
        "iscrowd": np.nan_to_num(crowd) if crowd_is_optional else crowd
    }
    _check_numbers(numbers)
    _check_numbers(found.table.numbers)
    if objects.table.single_precision_areas or found.table.single_precision_areas:
        _check_ranges_survive_rounding(protocol)

    images, class_ids = ImageList.unnamed(params.imgIds), class_axis(params)
    listed = protocol.iou_type, images, ClassList(class_ids, [""] * len(class_ids))
    labelled = checked_truth("cocoGt", *listed, objects.label, objects.raw, numbers)
    predicted = checked_predictions("cocoDt", labelled, found.label, found.raw, found.table.numbers)
    for warning in (*labelled.warnings, *predicted.warnings):
        if warning.code not in _HARMLESS_WARNINGS:
            raise InputError(warning.message)
    if protocol.iou_type == "segm":
        _check_one_size_to_an_image([labelled, predicted], len(places))
    # `loadRes` has sized the predictions, and the client may have done so since.
    area = found.table.numbers.get("area", predicted.sizing)
    predictions = replace(predicted, truth=replace(labelled, warnings=()), sizing=area, warnings=())
    return Inputs(
        predictions,
        protocol,
        objects.table.ids,
        found.table.ids,
        list(params.areaRng),
        params.maxDets[-1],
        objects.shadowed + found.shadowed,
    )


def _side(coco: Any, is_truth: bool, params: Any, places: Mapping[Any, int], threads: int) -> _Side:
    if params.iouType == "segm" and overridden(coco, ["annToRLE"]):
        raise InputError("annToRLE is overridden.")
    file = None if overridden(coco, LOOKUPS) else unopened_file(coco)
    in_its_role = file is not None and isinstance(file, SavedTruth) == is_truth
    whole = file.table(params.iouType) if file is not None and in_its_role else None
    table, lookup = whole, Lookup(coco)
    if table is None:
        filters = {"catIds": params.catIds} if params.useCats else {}
        annotations = lookup.getAnnIds(imgIds=params.imgIds, **filters)
        table = table_of_dicts(annotations, params.iouType, is_truth)

    image = _places(table.image, places)
    label = _places(table.label, {id_: place for place, id_ in enumerate(params.catIds)})
    rows = np.flatnonzero((image | label) >= 0)
    shadowed = _shadowed(table.ids, rows) if whole is not None and is_truth else lookup.shadowed
    if not params.useCats:  # One class, whose members stand in the order of their categories.
        rows, label = rows[np.argsort(label[rows], kind="stable")], np.zeros_like(label)
    if len(rows) < len(image) or not params.useCats:
        table, image, label = table.take(rows), image[rows], label[rows]

    if params.iouType == "keypoints":
        _check_keypoints(table)
    images = ImageList.unnamed(params.imgIds)
    if params.iouType == "segm":
        images = _described(listings(coco).imgs, params.imgIds, {}, [])[0]
    noun = f"The annotation of {'cocoGt' if is_truth else 'cocoDt'}"
    faults = Faults(len(image), lambda row: f"{noun} with the id {table.ids[row]}", drop=False)
    boxes = None if table.boxes is None else Boxes(table.boxes)
    outlines = table.outlines
    if outlines is not None and params.iouType == "keypoints":
        outlines = outlines.as_keypoints()
    raw = RawShapes(boxes, outlines, image, images.sizes, faults, is_truth, threads)
    return _Side(table, label, raw, shadowed)


def _places(column: IdColumn, places: Mapping[Any, int]) -> Indexes:
    return np.array([places.get(id_, UNKNOWN) for id_ in column.values], np.int32).take(
        column.codes
    )


def _shadowed(ids: Ints, rows: Ints) -> int:
    """How many of the rows have an id that a later annotation has too."""
    if (ids[1:] > ids[:-1]).all() or np.diff(np.sort(ids)).all():
        return 0
    last = len(ids) - 1 - np.unique(ids[::-1], return_index=True)[1]
    return int(np.isin(rows, last, invert=True).sum())


def _check_numbers(numbers: Mapping[str, Floats]) -> None:
    """Refuse what the native API fills in or accepts, and pycocotools takes in another way."""
    for name, column in numbers.items():
        if not np.isfinite(column).all():
            raise InputError(f"An annotation's {name} is missing or not finite.")
    if "iscrowd" in numbers and not np.isin(numbers["iscrowd"], (0, 1)).all():
        raise InputError("An annotation's iscrowd is neither 0 nor 1.")


def _check_keypoints(table: Table) -> None:
    if table.outlines is not None:
        if (table.outlines.kinds != FLAT).any() or (table.outlines.parts.lengths % 3).any():
            raise InputError("An annotation's keypoints are not one list of triples.")
        if table.boxes is not None and np.isnan(table.boxes).any():
            raise InputError("An annotation's bbox is not finite.")


def _check_ranges_survive_rounding(protocol: Protocol) -> None:
    ends = np.array([area[1:] for area in protocol.area_ranges])
    with np.errstate(over="ignore"):
        if (ends.astype(np.float32) != ends).any():
            raise InputError("Areas are float32, and would round params.areaRng.")


def _check_one_size_to_an_image(sides: Sequence[Any], images: int) -> None:
    image = np.concatenate([side.image for side in sides])
    sizes = np.concatenate([side.shapes.sizes for side in sides])
    by_image = np.empty((images, 2), sizes.dtype)
    by_image[image] = sizes
    if (by_image.take(image, 0) != sizes).any():
        raise InputError("The masks of one image differ in size.")


def _members(coco: Any, image_ids: Sequence[Any], image: Indexes, ids: Ints) -> Columns:
    """The other members of the annotations that have these images and ids."""
    annotations = [each for id_ in image_ids for each in coco.imgToAnns.get(id_, ())]
    known = {(each["image_id"], each["id"]): each for each in annotations}
    if len(known) < len(annotations):
        raise InputError("cocoGt repeats annotation ids within an image. Give each its own id.")
    keys = zip([image_ids[at] for at in image.tolist()], ids.tolist(), strict=True)
    return columns_of_members([known.get(key) for key in keys], {*taken_members(), "_ignore"})


def _described(
    images: Mapping[Any, Any],
    image_ids: Sequence[Any],
    categories: Mapping[Any, Any],
    class_ids: Sequence[Any],
) -> tuple[ImageList, ClassList]:
    """The names and sizes that are known, numbered by place."""
    dataset = {
        member: [{**entries.get(id_, {}), "id": place} for place, id_ in enumerate(ids)]
        for member, entries, ids in (
            ("images", images, image_ids),
            ("categories", categories, class_ids),
        )
    }
    read = coco_listings.read("cocoGt", dataset, Request(True, "bbox", Options(), 1))
    return read.images or ImageList.unnamed([]), read.classes or ClassList([], [])
