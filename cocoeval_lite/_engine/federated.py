"""LVIS's rules, as a choice of what goes into the ordinary matcher."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Ints, Ragged, offsets_of
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._native import kernel


class Entrants(NamedTuple):
    """Columns as the matcher is to see them. A label of UNKNOWN leaves its row out."""

    object_label: Indexes
    label: Indexes
    area: Floats  # NaN is outside every range, so an unmatched prediction is ignored.
    cut: int  # How many predictions the limit per image removed.


def federated_entrants(predictions: Predictions, limit: int) -> Entrants:
    truth = predictions.truth
    if truth.federation is None:
        raise InputError(
            f"{truth.source} is not an LVIS file: its images have no neg_category_ids and "
            "not_exhaustive_category_ids. Use --protocol coco for it."
        )
    object_label = np.where(truth.area > 0, truth.label, np.int32(UNKNOWN))
    rows, offsets = group_rows(predictions.image, len(truth.images.ids))
    counts = np.diff(offsets)
    if counts.max(initial=0) > limit:
        sort_by_score(rows, offsets, predictions.score)

    def among(classes: Ragged) -> Flags:
        found, seen_in = np.zeros(len(rows), bool), np.full(len(truth.classes.ids), -1, np.int64)
        listed, starts = classes
        find_listed(rows, offsets, limit, predictions.label, listed, starts, seen_in, found)
        return found

    objects, object_offsets = group_rows(truth.image, len(truth.images.ids))
    checked = among(Ragged(object_label[objects], object_offsets))
    checked |= among(_labels(truth, truth.federation.absent))
    lenient = among(_labels(truth, truth.federation.partly_labelled))
    return Entrants(
        object_label,
        np.where(checked & (predictions.area > 0), predictions.label, np.int32(UNKNOWN)),
        np.where(lenient, np.nan, predictions.area),
        int(np.maximum(counts - limit, 0).sum()),
    )


def _labels(truth: GroundTruth, classes_of: dict[Id, list[Id]]) -> Ragged:
    """A row for each image."""
    index = {id_: label for label, id_ in enumerate(truth.classes.ids)}
    listed = [classes_of.get(image_id, ()) for image_id in truth.images.ids]
    labels = [index.get(class_id, UNKNOWN) for class_ids in listed for class_id in class_ids]
    return Ragged(np.array(labels, np.int32), offsets_of([len(class_ids) for class_ids in listed]))


@kernel
def find_listed(
    rows: Indexes,
    offsets: Ints,
    limit: int,
    label: Indexes,
    listed: Indexes,
    listed_offsets: Ints,
    seen_in: Ints,
    found: Flags,
) -> None:
    """Among each image's first `limit` rows, find those whose class is listed for the image."""
    for image in range(len(offsets) - 1):
        for at in range(listed_offsets[image], listed_offsets[image + 1]):
            if listed[at] != UNKNOWN:
                seen_in[listed[at]] = image
        for at in range(offsets[image], min(offsets[image + 1], offsets[image] + limit)):
            own = label[rows[at]]
            found[rows[at]] = own != UNKNOWN and seen_in[own] == image
