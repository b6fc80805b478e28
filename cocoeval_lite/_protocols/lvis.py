"""LVIS: COCO's rules, for images in which only some classes were looked for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cocoeval_lite._base.arrays import Flags, Indexes, Ints, Ragged, offsets_of
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import MEAN_PRECISION, Metric
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._native import kernel
from cocoeval_lite._protocols.coco import coco, precision_metrics, recall_metrics

BANDS = {"r": "rare", "c": "common", "f": "frequent"}


def lvis(options: Options) -> Protocol:
    return replace(
        coco(Options()),
        name="lvis",
        iou_type=options.iou_type or "bbox",
        max_dets=(300,),
        select=select,
        list_metrics=metrics,
        limit_scope="image",
        federated=True,
        own_warnings=(),
    )


@dataclass(frozen=True)
class Band:
    """The classes of one frequency."""

    letter: str

    def __call__(self, truth: GroundTruth) -> Flags:
        frequency = truth.federation.frequency if truth.federation else {}
        return np.array([frequency.get(id_) == self.letter for id_ in truth.classes.ids], bool)


def metrics(protocol: Protocol) -> dict[str, Metric]:
    precision = Metric(MEAN_PRECISION, protocol.limit)
    by_band = {
        f"AP{letter}": precision._replace(classes=Band(letter), about=f"{word} classes")
        for letter, word in BANDS.items()
    }
    return precision_metrics(protocol) | by_band | recall_metrics(protocol)


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """The best predictions of each image, and of those, the ones whose class was looked for."""
    truth, limit = predictions.truth, protocol.limit
    if truth.federation is None:
        raise InputError(
            f"{truth.source} is not an LVIS file: its images have no neg_category_ids and "
            "not_exhaustive_category_ids. Use --protocol coco for it."
        )
    rows, offsets = group_rows(predictions.image, len(truth.images.ids))
    counts, rank = np.diff(offsets), None
    if counts.max(initial=0) > protocol.max_dets[0]:
        sort_by_score(rows, offsets, predictions.score)
    if protocol.max_dets[0] < limit:
        rank = np.empty(len(rows), np.int32)
        rank[rows] = np.arange(len(rows)) - np.repeat(offsets[:-1], counts)

    def among(classes: Ragged) -> Flags:
        found, seen_in = np.zeros(len(rows), bool), np.full(len(truth.classes.ids), -1, np.int64)
        listed, starts = classes
        find_listed(rows, offsets, limit, predictions.label, listed, starts, seen_in, found)
        return found

    object_label = np.where(truth.area > 0, truth.label, np.int32(UNKNOWN))
    objects, object_offsets = group_rows(truth.image, len(truth.images.ids))
    absent = _labels(truth, truth.federation.absent)
    checked = among(Ragged(object_label[objects], object_offsets)) | among(absent)
    crowd = truth.crowd & GEOMETRIES[protocol.iou_type].heeds_both_flags
    return Selection(
        predictions,
        label=np.where(checked & (predictions.area > 0), predictions.label, np.int32(UNKNOWN)),
        object_label=object_label,
        ignored=truth.marked_ignore | crowd,
        crowd=crowd,
        reusable=crowd,
        can_be_false=~among(_labels(truth, truth.federation.partly_labelled)),
        rank=rank,
        cut=int(np.maximum(counts - limit, 0).sum()),
        absent=absent,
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
