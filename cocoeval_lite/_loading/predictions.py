"""Check a detector's records, and join them to the ground truth."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoeval_lite._base.arrays import Indexes, look_up
from cocoeval_lite._base.errors import InputError, InputWarning, quote, some
from cocoeval_lite._data.columns import MANY_ROWS, UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import RawShapes
from cocoeval_lite._loading.building import checked_predictions
from cocoeval_lite._loading.classes import ClassJoin, join_classes
from cocoeval_lite._loading.images import (
    ImageJoin,
    check_split,
    join_images,
    on_listed_images,
    restricted,
)
from cocoeval_lite._loading.lookup import sorted_rows, unquoted
from cocoeval_lite._loading.pixels import first_unsized, placed, placement, stale_sizes, with_sizes
from cocoeval_lite._loading.truth import SIZES_REMEDY, build_truth, faults_of


def build_predictions(
    records: Records, given_truth: GroundTruth, options: Options, threads: int
) -> Predictions:
    normalized = records.normalized or options.normalized
    truth = _sized(given_truth, records, normalized, options, threads)
    truth = _on_its_image_set(truth, records)
    if truth.lacks_unchecked_images:
        records = on_listed_images(records, truth, options)
    faults = faults_of(records, options)
    image, join = join_images(records, truth, options, faults)
    mentioned = np.zeros(len(truth.images.ids), bool)
    mentioned[join.images[join.images >= 0]] = True
    if options.only_predicted_images and mentioned.any():
        truth = truth.on_images(mentioned)
        image = np.maximum(np.cumsum(mentioned, dtype=np.int32) - 1, 0).take(image)
        mentioned = mentioned[mentioned]
    classes = join_classes(records, truth, options)

    sizes = truth.images.sizes if truth.in_pixels else np.ones_like(truth.images.sizes)
    where = placement(sizes, normalized, options)
    notes = [*records.warnings, *join.warnings, *_respelled(records, truth, classes)]
    if where is not None and truth.in_pixels:
        notes += stale_sizes(truth.images, options, threads)
        sound = image if faults.dropped is None else image[~faults.dropped]
        if name := first_unsized(truth.images, sound):
            raise InputError(
                f"The boxes of {records.source} must be scaled to their images, but the size of "
                f"{name} is unknown. {SIZES_REMEDY}."
            )
    boxes, outlines = placed(records, truth.iou_type, options.box_format, image, where)
    label = look_up(classes.classes, records.label.codes)
    if len(records) >= MANY_ROWS:
        records = replace(records, label=records.label.sharing(classes.classes, label))
        if join.keys is records.image and not options.only_predicted_images:
            records = replace(records, image=records.image.sharing(join.images, image))
    predictions = checked_predictions(
        records.source,
        truth,
        label,
        RawShapes(boxes, outlines, image, sizes, faults, False, threads),
        records.numbers,
        notes,
        attributes=records.attributes,
        tie_order=_tie_order(truth, join),
        mentioned=mentioned,
        records=records,
        given_truth=given_truth,
    )
    if not (classes.classes == UNKNOWN).any():
        return predictions
    codes = (predictions.records or records).label.codes[predictions.label == UNKNOWN]
    return replace(
        predictions,
        unknown_classes=[
            classes.shown[code] for code in np.flatnonzero(np.bincount(codes)).tolist()
        ],
    )


def _respelled(records: Records, truth: GroundTruth, join: ClassJoin) -> list[InputWarning]:
    both_coco = truth.from_coco_json and records.format == truth.format
    if not both_coco or records.classes or records.label_key != "id":
        return []
    for label, row in zip(records.label.values, join.classes.tolist(), strict=True):
        if row >= 0 and isinstance(label, str) != isinstance(truth.classes.ids[row], str):
            message = (
                f"pycocotools would not take the category_id {quote(label)} for "
                f"{quote(truth.classes.ids[row])}. Write ids alike on both sides to make it agree."
            )
            return [InputWarning("pycocotools-differs", message)]
    return []


def _sized(
    truth: GroundTruth, records: Records, normalized: bool, options: Options, threads: int
) -> GroundTruth:
    """The ground truth with whatever image sizes the predictions bring or need."""
    if truth.unsized is None:
        if not normalized and options.input_size is None:
            return truth
        return replace(truth, images=with_sizes(truth.images, records.images, options, threads))
    images = with_sizes(truth.images, records.images, options, threads)
    name = first_unsized(images, truth.image)
    if name is None:
        truth_options = truth.origin.options if truth.origin else Options()
        sized = replace(truth.unsized, images=images)
        built = build_truth(sized, truth.iou_type, truth_options, threads)
        return replace(built, origin=truth.origin)
    # An overlap of areas is the same in any units, as long as both sides use them.
    in_fractions = (normalized and options.input_size is None) or not records
    if not in_fractions or GEOMETRIES[truth.iou_type].needs_pixels:
        check_split(records, truth, options)  # The images of another split need no sizes.
        raise InputError(
            f"{truth.source} holds fractions of each image's size, and the size of {name} is "
            f"unknown, so they cannot be compared in pixels. {SIZES_REMEDY}."
        )
    return truth


def _on_its_image_set(truth: GroundTruth, records: Records) -> GroundTruth:
    sets = truth.image_sets
    if not sets:
        return truth
    if records.image_set is not None and records.image_set in sets:
        return restricted(truth, sets[records.image_set])
    if len(sets) == 1:
        return restricted(truth, *sets.values())
    raise InputError(
        f"{truth.source} has several image sets ({some(sorted(sets), 6)}). Say which one the "
        "predictions are for with --image-set."
    )


def _tie_order(truth: GroundTruth, join: ImageJoin) -> Indexes | None:
    """Ids that only the ground truth puts in quotes break ties as the numbers they are."""
    ids = truth.images.ids
    if not isinstance(ids[-1], str) or str in map(type, join.keys.values):
        return None
    return np.argsort(sorted_rows([unquoted(id_) for id_ in ids])).astype(np.int32)
