"""The Open Images challenge: Pascal VOC 2012's AP, with groups and verified classes."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._data.columns import UNKNOWN, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import Federation
from cocoeval_lite._engine.groups import take_best_or_group
from cocoeval_lite._engine.metrics import MEAN_AP, Metric
from cocoeval_lite._engine.protocol import Matcher, Protocol, Selection
from cocoeval_lite._engine.ranking import image_order
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._protocols.common import CornerOverlap, only_shape
from cocoeval_lite._protocols.selecting import ClassFinder, labels_by_image, labels_of
from cocoeval_lite._protocols.voc import voc12

NO_IMAGE_LABELS = InputWarning(
    "no-image-labels",
    "Without image labels, a prediction is scored only where its class has a box, so mAP is above "
    "the challenge's. Give the verified labels with --image-labels.",
)


def openimages(options: Options) -> Protocol:
    return replace(
        voc12(options),
        name="openimages",
        iou_type=only_shape(options, "bbox"),
        select=select,
        matcher=Matcher(take_best_or_group, image_order),
        list_metrics=metrics,
        overlap=OverlapRule(formula=CornerOverlap()),
        federated=("neg_category_ids",),
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    return {"mAP": Metric(MEAN_AP, protocol.limit)}


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """A crowd is a group. A prediction counts if its class has a box, or a label of any sign."""
    truth, among = predictions.truth, ClassFinder(predictions)
    verified = truth.federation or Federation({}, {}, {})
    absent = labels_of(truth, verified.absent)
    checked = among(labels_by_image(truth, truth.label)) | among(absent)
    checked |= among(labels_of(truth, verified.partly_labelled))
    return Selection(
        predictions,
        label=np.where(checked & (predictions.area > 0), predictions.label, np.int32(UNKNOWN)),
        object_label=truth.label,
        ignored=np.zeros(len(truth), bool),
        crowd=truth.crowd,
        reusable=truth.crowd,
        absent=absent,
        warnings=() if truth.federation else (NO_IMAGE_LABELS,),
    )
