"""Columns as the plain COCO documents that pycocotools takes, for `verify` and `convert`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.rings import is_raster
from cocoeval_lite._geometry.shapes import RawShapes, Shapes
from cocoeval_lite._loading.pixels import placed, placement

Record = dict[str, Any]
LARGEST_ID = 2**53  # pycocotools keeps ids in numpy arrays, and other readers in floats.


class Numbering(NamedTuple):
    """The COCO id of each image and class."""

    images: list[Id]
    classes: list[Id]

    @staticmethod
    def of(truth: GroundTruth, tie_order: Indexes | None = None) -> Numbering:
        """Whole numbers stay. Other ids become 1, 2, 3, ... in the order that breaks ties."""

        def numbers(ids: Sequence[Id]) -> list[Id]:
            stay = all(isinstance(id_, int) and abs(id_) < LARGEST_ID for id_ in ids)
            return list(ids if stay else range(1, len(ids) + 1))

        images = numbers(truth.images.ids) if tie_order is None else (tie_order + 1).tolist()
        return Numbering(images, numbers(truth.classes.ids))


def as_coco(predictions: Predictions, protocol: Protocol) -> tuple[Record, list[Record]]:
    """The results are complete annotations, with the areas that were scored."""
    ids = Numbering.of(predictions.truth, predictions.tie_order)
    dataset = coco_dataset(predictions.truth, ids, None if protocol.count_difficult else -math.inf)
    rows = np.flatnonzero(predictions.label != UNKNOWN)
    found = predictions.take(rows)
    results = zip(_results(found, ids, found.shapes), found.area.tolist(), strict=True)
    return dataset, [{"id": id_, "area": area} | row for id_, (row, area) in enumerate(results, 1)]


def coco_dataset(truth: GroundTruth, ids: Numbering, difficult_area: float | None) -> Record:
    """pycocotools ignores a difficult object as we do if its area is outside every range."""
    geometry, area = GEOMETRIES[truth.iou_type], truth.area
    if difficult_area is not None:
        area = np.where(truth.difficult, difficult_area, area)
    boxes = truth.shapes.bounds.xywh().tolist()
    columns = zip(_records(truth, ids, truth.shapes), boxes, area.tolist(), strict=True)
    annotations = [
        {"id": id_, **record, "bbox": box, "area": size, "iscrowd": 0}
        for id_, (record, box, size) in enumerate(columns, 1)
    ]
    flags = {
        "iscrowd": truth.crowd,
        "difficult": truth.difficult | truth.marked_difficult,
        "ignore": truth.marked_ignore,
    }
    for member, column in flags.items():
        for row in np.flatnonzero(column).tolist():
            annotations[row][member] = 1
    if geometry.is_points:
        for annotation, unscorable in zip(annotations, truth.unscorable.tolist(), strict=True):
            annotation["num_keypoints"] = 0 if unscorable else max(annotation["num_keypoints"], 1)
    classes = zip(ids.classes, truth.class_names, strict=True)
    dataset: Record = {
        "info": {},
        "images": list(_images(truth, ids)),
        "categories": [{"id": id_, "name": name} for id_, name in classes],
        "annotations": annotations,
    }
    _add_federation(dataset, truth, ids)
    return dataset


def coco_results(predictions: Predictions, ids: Numbering) -> tuple[list[Record], int]:
    """A results file, and how many of its predictions pycocotools will give another area.

    It sizes a prediction by its box if there is one, and else by its mask. So each keeps
    whichever of the two gave it its area here.
    """
    found = predictions.take(np.flatnonzero(predictions.label != UNKNOWN))
    shapes, boxes, areas = found.shapes, None, found.shapes.areas()
    if not np.array_equal(areas, found.area) and (raw := _as_read(found)):
        if not GEOMETRIES[found.truth.iou_type].is_box:
            boxes = (raw.boxes or shapes.bounds).xywh()
            boxes = np.where(np.isnan(boxes), shapes.bounds.xywh(), boxes)
            areas = Boxes(boxes).areas()
        elif raw.outlines is not None and is_raster(raw.outlines).all():
            masks = GEOMETRIES["segm"].build(raw._replace(boxes=None)).shapes
            if np.array_equal(masks.bounds.xywh(), shapes.bounds.xywh()):
                shapes, areas = masks, masks.areas()
    results = list(_results(found, ids, shapes))
    if boxes is not None:
        results = [row | {"bbox": box} for row, box in zip(results, boxes.tolist(), strict=True)]
    return results, int(np.count_nonzero(areas != found.area))


def _as_read(found: Predictions) -> RawShapes | None:
    if (records := found.records) is None or found.origin is None:
        return None
    options: Options = found.origin.options
    sizes = found.truth.images.sizes
    where = placement(sizes, records.normalized or options.normalized, options)
    both = placed(records, found.truth.iou_type, options.box_format, found.image, where)
    return RawShapes(*both, found.image, sizes, Faults(len(found), records.locate, False), False, 1)


def _records(side: GroundTruth | Predictions, ids: Numbering, shapes: Shapes) -> Iterator[Record]:
    members: Iterator[Record] = map(shapes.coco_members, range(len(side)))
    if isinstance(shapes, Boxes):  # Far quicker all at once.
        members = ({"bbox": box} for box in shapes.xywh().tolist())
    for image, label, shape in zip(side.image.tolist(), side.label.tolist(), members, strict=True):
        yield {"image_id": ids.images[image], "category_id": ids.classes[label], **shape}


def _results(found: Predictions, ids: Numbering, shapes: Shapes) -> Iterator[Record]:
    for record, score in zip(_records(found, ids, shapes), found.score.tolist(), strict=True):
        yield record | {"score": score}


def _images(truth: GroundTruth, ids: Numbering) -> Iterator[Record]:
    images, needs_size = truth.images, GEOMETRIES[truth.iou_type].needs_image_sizes
    for id_, own, name, size in zip(ids.images, *images[:2], images.sizes.tolist(), strict=True):
        image: Record = {"id": id_}
        if name or own != id_:
            image["file_name"] = name or str(own)
        for member, side in zip(("width", "height"), size, strict=True):
            if not math.isnan(side):
                image[member] = int(side) if side.is_integer() else side
            elif needs_size:  # pycocotools looks it up, even for masks that have their own.
                image[member] = 0
        yield image


def _add_federation(dataset: Record, truth: GroundTruth, ids: Numbering) -> None:
    if (federation := truth.federation) is None:
        return
    new_id = dict(zip(truth.classes.ids, ids.classes, strict=True))
    lists = {
        "neg_category_ids": federation.absent,
        "not_exhaustive_category_ids": federation.partly_labelled,
    }
    for image, own in zip(dataset["images"], truth.images.ids, strict=True):
        for member, listing in lists.items():
            image[member] = [new_id[id_] for id_ in listing.get(own, ()) if id_ in new_id]
    for category, own in zip(dataset["categories"], truth.classes.ids, strict=True):
        if own in federation.frequency:
            category["frequency"] = federation.frequency[own]
