"""Check a ground truth's records and make its columns."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Ints
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import RawShapes
from cocoeval_lite._loading.building import checked_truth
from cocoeval_lite._loading.classes import truth_classes, with_numbered_classes
from cocoeval_lite._loading.images import restricted
from cocoeval_lite._loading.lookup import by_id, sorted_rows, unquoted
from cocoeval_lite._loading.pixels import first_unsized, placed, placement, with_sizes

SIZES_REMEDY = "Point --images at the folder of images"


def build_truth(
    records: Records, iou_type: str, options: Options, threads: int, faults: Faults | None = None
) -> GroundTruth:
    records = with_numbered_classes(records)
    faults = faults or faults_of(records, options)
    listed = records.images or ImageList.named(list(map(str, records.image.values)))
    if not listed.ids:
        raise InputError(f"{records.source} lists no images, so there is nothing to score.")
    verified = None
    if options.image_labels is not None:
        from cocoeval_lite._loading.image_labels import read_image_labels

        verified = read_image_labels(Path(options.image_labels), threads)
        if records.lacks_empty_images:
            listed = verified.with_its_images(listed)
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
    truth = checked_truth(
        records.source,
        iou_type,
        images,
        classes,
        label,
        RawShapes(boxes, outlines, image, sizes, faults, True, threads),
        records.numbers,
        records.warnings,
        attributes=records.attributes,
        format=records.format,
        positional=records.label_key == "position",
        misleading_ids=_misleading_ids(records.annotation_ids),
        federation=records.federation,
        lacks_unchecked_images=verified is not None and records.lacks_empty_images,
        sigmas=records.sigmas,
        unsized=records if unsized else None,
        image_sets=records.image_sets,
    )
    if verified is not None or options.hierarchy is not None:
        from cocoeval_lite._loading.hierarchy import with_class_knowledge

        truth = with_class_knowledge(truth, options.hierarchy, verified)
    whole = truth
    if chosen := options.image_set:
        if records.image_set is None:
            truth = restricted(truth, Path(chosen))
        truth = replace(truth, image_set=str(chosen))
    if options.metadata is not None:
        from cocoeval_lite._loading.metadata import with_metadata

        truth = with_metadata(truth, whole, options.metadata)
    return truth


def faults_of(records: Records, options: Options) -> Faults:
    faults = Faults(len(records), records.locate, options.drop_invalid)
    if records.unreadable:
        first = min(records.unreadable, key=lambda fault: fault.row)
        rows = np.unique([fault.row for fault in records.unreadable])
        faults.add(rows, first.cause, first.remedy)
    return faults


def _misleading_ids(ids: IdColumn | Ints | None) -> int:
    """pycocotools takes the id 0 for "no match", and keeps one object for each id."""
    if ids is None:
        return 0
    if isinstance(ids, np.ndarray):
        return int(np.count_nonzero(np.diff(np.sort(ids)) == 0)) + (not ids.all())
    values = ids.values
    if values and isinstance(values[0], str):
        values = list(map(unquoted, values))
    return len(ids.codes) - len(values) + (0 in values)
