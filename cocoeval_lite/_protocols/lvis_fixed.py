"""LVIS's fixed and pooled AP, which limit each class over the whole set, and not each image."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.pooling import POOLED_PRECISION
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._protocols.coco import recall_metrics
from cocoeval_lite._protocols.lvis import BANDS, Band, lvis, precision_by_band, where_checked
from cocoeval_lite._protocols.selecting import limited


def lvis_fixed(options: Options) -> Protocol:
    return replace(
        lvis(options),
        name="lvis-fixed",
        max_dets=(10_000,),
        select=select,
        list_metrics=metrics,
        limit_scope="class",
        muted_warnings=("predictions-cut",),  # A file is meant to fill the limit.
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    recall = {
        "AR" if name == f"AR{protocol.limit}" else name: metric
        for name, metric in recall_metrics(protocol).items()
    }
    pooled = Metric(POOLED_PRECISION, protocol.limit)
    pools = {
        f"AP-pooled-{letter}": pooled._replace(classes=Band(letter), about=f"{word} classes")
        for letter, word in BANDS.items()
    }
    return precision_by_band(protocol) | recall | {"AP-pooled-all": pooled} | pools


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    if GEOMETRIES[protocol.iou_type].needs_image_sizes:  # A mask is sized by itself, box or no box.
        predictions = replace(predictions, sizing=predictions.shapes.areas())
    classes = len(predictions.truth.classes.ids)
    selection = limited(where_checked(predictions), predictions.label, classes, protocol)
    counts = np.bincount(predictions.label + 1)[1:]
    if short := int(np.count_nonzero((counts > 0) & (counts < protocol.limit))):
        message = (
            f"There are under {protocol.limit:,} predictions for {counted(short, 'class')}. If "
            "the detector kept only the best of each image, fixed AP is understated. Save the "
            f"best {protocol.limit:,} of each class over the whole set."
        )
        return selection._replace(warnings=(InputWarning("limit-not-filled", message, short),))
    return selection
