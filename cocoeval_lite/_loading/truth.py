"""Check a ground truth's records and make its columns."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import RawShapes
from cocoeval_lite._loading.classes import truth_classes, with_numbered_classes
from cocoeval_lite._loading.images import restricted
from cocoeval_lite._loading.lookup import by_id, sorted_rows, unquoted
from cocoeval_lite._loading.pixels import first_unsized, placed, placement, with_sizes

SIZES_REMEDY = "Point --images at the folder of pictures"


def build_truth(records: Records, iou_type: str, options: Options, threads: int) -> GroundTruth:
    records = with_numbered_classes(records)
    faults = faults_of(records, options)
    listed = records.images or ImageList.named(list(map(str, records.image.values)))
    if not listed.ids:
        raise InputError(f"{records.source} lists no images, so there is nothing to score.")
    images = listed.take(sorted_rows(listed.ids))
    image = by_id(images.ids, records.image.values).take(records.image.codes)
    faults.add(
        image < 0,
        lambda row: f'the image {quote(records.image.at(row))} is not listed under "images"',
        "Add the image there",
    )
    image = np.maximum(image, 0)
    classes, label = truth_classes(records, options, faults)

    if records.normalized or GEOMETRIES[iou_type].needs_image_sizes:
        images = with_sizes(images, None, options, threads)
    unsized = records.normalized and first_unsized(images, image) is not None
    sizes = np.ones_like(images.sizes) if unsized else images.sizes
    where = placement(sizes, records.normalized, Options())
    boxes, outlines = placed(records, iou_type, options.gt_box_format, image, where)
    built = GEOMETRIES[iou_type].build(
        RawShapes(boxes, outlines, image, sizes, faults, True, threads, records.numbers.get("area"))
    )
    unscorable = np.zeros(len(records), bool) if built.unscorable is None else built.unscorable
    if "num_keypoints" in records.numbers:
        stated = records.numbers["num_keypoints"]
        unscorable = np.where(np.isnan(stated), unscorable, stated == 0)
    truth = GroundTruth(
        records.source,
        iou_type,
        images,
        classes,
        image,
        label,
        built.shapes,
        _areas(records, built.areas, faults),
        _flags(records, "iscrowd", faults),
        _flags(records, "difficult", faults),
        _flags(records, "ignore", faults),
        unscorable,
        _flags(records, "marked_difficult", faults),
        attributes=records.attributes,
        format=records.format,
        positional=records.label_key == "position",
        misleading_ids=_misleading_ids(records.annotation_ids),
        federation=records.federation,
        unsized=records if unsized else None,
        image_sets=records.image_sets,
    )
    if faults.dropped is not None:
        truth = truth.take(np.flatnonzero(~faults.dropped))
    if chosen := options.image_set:
        if records.image_set is None:
            truth = restricted(truth, Path(chosen))
        truth = replace(truth, image_set=str(chosen))
    return replace(truth, warnings=(*records.warnings, *faults.warnings(), *built.warnings))


def faults_of(records: Records, options: Options) -> Faults:
    faults = Faults(len(records), records.locate, options.drop_invalid)
    if records.unreadable:
        first = min(records.unreadable, key=lambda fault: fault.row)
        rows = np.unique([fault.row for fault in records.unreadable])
        faults.add(rows, first.cause, first.remedy)
    return faults


def _areas(records: Records, computed: Floats, faults: Faults) -> Floats:
    stated = records.numbers.get("area")
    if stated is None:
        return computed
    faults.add(
        (stated < 0) | (stated == np.inf),
        lambda row: f"the area is {stated[row]:g}, which is negative or not finite",
        "Mend it or remove it",
    )
    return np.where(np.isnan(stated), computed, stated)


def _flags(records: Records, name: str, faults: Faults) -> Flags:
    values = records.numbers.get(name)
    if values is None:
        return np.zeros(len(records), bool)
    if name == "iscrowd":  # pycocotools would take 0.5 as a crowd in one step and not the next.
        faults.add(
            (values < 0) | (values > 255) | (values > np.floor(values)),
            lambda row: f"iscrowd is {values[row]:g}",
            "Write 0 or 1",
        )
    flags: Flags = np.abs(values) > 0
    return flags


def _misleading_ids(ids: IdColumn | None) -> int:
    """pycocotools takes the id 0 for "no match", and keeps one object for each id."""
    if ids is None:
        return 0
    values = ids.values
    if values and isinstance(values[0], str):
        values = list(map(unquoted, values))
    return len(ids.codes) - len(values) + (0 in values)
