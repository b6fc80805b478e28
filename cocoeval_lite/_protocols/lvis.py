"""LVIS: COCO's rules, for images in which only some classes were looked for."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cocoeval_lite._base.arrays import Flags
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import MEAN_PRECISION, Metric
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols.coco import coco, precision_metrics, recall_metrics
from cocoeval_lite._protocols.selecting import ClassFinder, labels_by_image, labels_of, limited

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
        federated=("neg_category_ids", "not_exhaustive_category_ids"),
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
    return precision_by_band(protocol) | recall_metrics(protocol)


def precision_by_band(protocol: Protocol) -> dict[str, Metric]:
    precision = Metric(MEAN_PRECISION, protocol.limit)
    by_band = {
        f"AP{letter}": precision._replace(classes=Band(letter), about=f"{word} classes")
        for letter, word in BANDS.items()
    }
    return precision_metrics(protocol) | by_band


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """The best predictions of each image, and of those, the ones whose class was looked for."""
    images = len(predictions.truth.images.ids)
    return limited(where_checked(predictions), predictions.image, images, protocol)


def where_checked(predictions: Predictions) -> Selection:
    truth = predictions.truth
    if truth.federation is None:
        raise InputError(
            f"{truth.source} is not an LVIS file: its images have no neg_category_ids and "
            "not_exhaustive_category_ids. Use --protocol coco for it."
        )
    object_label = np.where(truth.area > 0, truth.label, np.int32(UNKNOWN))
    absent = labels_of(truth, truth.federation.absent)
    among = ClassFinder(predictions)
    checked = among(labels_by_image(truth, object_label)) | among(absent)
    crowd = truth.crowd & GEOMETRIES[truth.iou_type].heeds_both_flags
    return Selection(
        predictions,
        label=np.where(checked & (predictions.area > 0), predictions.label, np.int32(UNKNOWN)),
        object_label=object_label,
        ignored=truth.marked_ignore | crowd,
        crowd=crowd,
        reusable=crowd,
        can_be_false=~among(labels_of(truth, truth.federation.partly_labelled)),
        absent=absent,
    )
