"""What one call of `evaluate()` scores, as the engine's columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Indexes, Ints
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, ImageList
from cocoeval_lite._engine.matching import match
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._formats.coco import listings as coco_listings
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import FLAT
from cocoeval_lite._geometry.shapes import BuiltShapes, RawShapes
from cocoeval_lite.compat._coco import listings, unopened_file
from cocoeval_lite.compat._files import SavedTruth
from cocoeval_lite.compat._ids import LOOKUPS, Lookup
from cocoeval_lite.compat._inherited import overridden
from cocoeval_lite.compat._settings import class_axis, protocol_of
from cocoeval_lite.compat._tables import Table, table_of_dicts

# With any other warning, a geometry has mended something that pycocotools takes as it is.
_HARMLESS_WARNINGS = {"boxes-as-shapes"}


@dataclass(frozen=True, eq=False)
class Scene:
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
        """The predictions, with the plain ids, names and sizes that a Result shows."""
        known = listings(coco)
        categories = {entry["id"]: entry for entry in known.dataset.get("categories", ())}
        image_ids, class_ids = self.truth.images.ids, self.truth.classes.ids
        images, classes = _described(known.imgs, image_ids, categories, class_ids)
        images = images._replace(ids=np.asarray(image_ids).tolist())
        classes = classes._replace(ids=np.asarray(class_ids).tolist())
        return replace(self.predictions, truth=replace(self.truth, images=images, classes=classes))


class _Side(NamedTuple):
    table: Table
    image: Indexes
    label: Indexes
    built: BuiltShapes
    shadowed: int


def scene_of(truth: Any, results: Any, params: Any, threads: int) -> Scene:
    """Raises InputError unless the engine scores this just as pycocotools does."""
    protocol = protocol_of(params)
    places = {id_: place for place, id_ in enumerate(np.asarray(params.imgIds).tolist())}
    objects = _side(truth, True, params, places, threads)
    found = _side(results, False, params, places, threads)
    if objects.table.single_precision_areas or found.table.single_precision_areas:
        _check_ranges_survive_rounding(protocol)
    if protocol.iou_type == "segm":
        _check_one_size_to_an_image([objects, found], len(places))

    numbers, nothing = objects.table.numbers, np.zeros(len(objects.image), bool)
    classes = class_axis(params)
    ground_truth = GroundTruth(
        "cocoGt",
        protocol.iou_type,
        unnamed_images(params.imgIds),
        ClassList(classes, [""] * len(classes)),
        objects.image,
        objects.label,
        objects.built.shapes,
        numbers["area"],
        crowd=numbers["iscrowd"] == 1,
        difficult=nothing,
        marked_ignore=nothing,
        marked_difficult=nothing,
        unscorable=numbers["num_keypoints"] == 0 if "num_keypoints" in numbers else nothing,
    )
    predictions = Predictions(
        "cocoDt",
        ground_truth,
        found.image,
        found.label,
        found.table.numbers["score"],
        found.built.shapes,
        found.table.numbers.get("area", found.built.areas),
    )
    return Scene(
        predictions,
        protocol,
        objects.table.ids,
        found.table.ids,
        list(params.areaRng),
        params.maxDets[-1],
        objects.shadowed + found.shadowed,
    )


def unnamed_images(ids: Sequence[Any]) -> ImageList:
    return ImageList(list(ids), [""] * len(ids), np.full((len(ids), 2), np.nan))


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

    _check_values(table, params.iouType)
    images = unnamed_images(params.imgIds)
    if params.iouType == "segm":
        images = _described(listings(coco).imgs, params.imgIds, {}, [])[0]
    noun = f"The annotation of {'cocoGt' if is_truth else 'cocoDt'}"
    faults = Faults(len(image), lambda row: f"{noun} with the id {table.ids[row]}", drop=False)
    boxes = None if table.boxes is None else Boxes(table.boxes)
    outlines = table.outlines
    if outlines is not None and params.iouType == "keypoints":
        outlines = outlines.as_keypoints()
    areas = table.numbers["area"] if is_truth else None
    raw = RawShapes(boxes, outlines, image, images.sizes, faults, is_truth, threads, areas)
    built = GEOMETRIES[params.iouType].build(raw)
    for warning in built.warnings:
        if warning.code not in _HARMLESS_WARNINGS:
            raise InputError(warning.message)
    return _Side(table, image, label, built, shadowed)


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


def _check_values(table: Table, iou_type: str) -> None:
    for name, column in table.numbers.items():
        if not np.isfinite(column).all():
            raise InputError(f"An annotation's {name} is not finite.")
    if "iscrowd" in table.numbers and not np.isin(table.numbers["iscrowd"], (0, 1)).all():
        raise InputError("An annotation's iscrowd is neither 0 nor 1.")
    if iou_type == "keypoints" and table.outlines is not None:
        if (table.outlines.kinds != FLAT).any() or (table.outlines.parts.lengths % 3).any():
            raise InputError("An annotation's keypoints are not one list of triples.")
        if table.boxes is not None and np.isnan(table.boxes).any():
            raise InputError("An annotation's bbox is not finite.")
        if (table.numbers.get("area", np.zeros(0)) < 0).any():
            raise InputError("An annotation's area is negative.")


def _check_ranges_survive_rounding(protocol: Protocol) -> None:
    ends = np.array([area[1:] for area in protocol.area_ranges])
    with np.errstate(over="ignore"):
        if (ends.astype(np.float32) != ends).any():
            raise InputError("Areas are float32, and would round params.areaRng.")


def _check_one_size_to_an_image(sides: Sequence[Any], images: int) -> None:
    image = np.concatenate([side.image for side in sides])
    sizes = np.concatenate([side.built.shapes.sizes for side in sides])
    by_image = np.empty((images, 2), sizes.dtype)
    by_image[image] = sizes
    if (by_image.take(image, 0) != sizes).any():
        raise InputError("The masks of one image differ in size.")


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
    return read.images or unnamed_images([]), read.classes or ClassList([], [])
