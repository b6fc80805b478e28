"""LVIS's rules, as a choice of what goes into the ordinary matcher."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._arrays import Flags, Floats, Indexes, Ints
from cocoeval_lite._columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._errors import InputError
from cocoeval_lite._labels import Id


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
    real = truth.area > 0
    group = _groups(truth, predictions.image, predictions.label)
    checked = np.concatenate(
        [_groups(truth, truth.image, truth.label)[real], _listed(truth, truth.federation.absent)]
    )
    leading = _best_of_each_image(predictions, limit)
    known = predictions.label != UNKNOWN
    entered = leading & known & (predictions.area > 0) & np.isin(group, checked, kind="sort")
    lenient = np.isin(group, _listed(truth, truth.federation.partly_labelled), kind="sort")
    return Entrants(
        np.where(real, truth.label, np.int32(UNKNOWN)),
        np.where(entered, predictions.label, np.int32(UNKNOWN)),
        np.where(lenient, np.nan, predictions.area),
        int((~leading).sum()),
    )


def _groups(truth: GroundTruth, image: Indexes, label: Indexes) -> Ints:
    return image.astype(np.int64) * len(truth.classes.ids) + label


def _listed(truth: GroundTruth, classes_of: dict[Id, list[Id]]) -> Ints:
    index = {id_: label for label, id_ in enumerate(truth.classes.ids)}
    groups = [
        image * len(index) + index[class_id]
        for image, image_id in enumerate(truth.images.ids)
        for class_id in classes_of.get(image_id, ())
        if class_id in index
    ]
    return np.array(groups, np.int64)


def _best_of_each_image(predictions: Predictions, limit: int) -> Flags:
    rows, offsets = group_rows(predictions.image, len(predictions.truth.images.ids))
    leading = np.ones(len(rows), bool)
    counts = np.diff(offsets)
    if counts.max(initial=0) > limit:
        sort_by_score(rows, offsets, predictions.score)
        leading[rows] = np.arange(len(rows)) - np.repeat(offsets[:-1], counts) < limit
    return leading
