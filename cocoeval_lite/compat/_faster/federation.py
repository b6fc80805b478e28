"""`lvis_style`: a class counts only in the images where it was looked for.

Unlike LVIS's own rules, the limits stay those of each image and class. A prediction of a partly
labelled class gets an area outside every range, so that it is ignored unless it matches.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Flags
from cocoeval_lite.compat._scene import Inputs

ABSENT, PARTLY_LABELLED = "neg_category_ids", "not_exhaustive_category_ids"
OUTSIDE = -np.inf


def federated_inputs(inputs: Inputs, images: Mapping[Any, Any]) -> Inputs:
    truth, predictions = inputs.truth, inputs.predictions
    labels = {id_: label for label, id_ in enumerate(truth.classes.ids)}

    def listed(member: str) -> Flags:
        table = np.zeros((len(truth.images.ids), len(labels)), bool)
        for row, image in zip(table, truth.images.ids, strict=True):
            row[[labels[id_] for id_ in images[image].get(member, ()) if id_ in labels]] = True
        return table

    checked, cells = listed(ABSENT), (predictions.image, predictions.label)
    checked[truth.image, truth.label] = True
    area = np.where(listed(PARTLY_LABELLED)[cells], OUTSIDE, predictions.area)
    rows = np.flatnonzero(checked[cells])
    kept = replace(predictions, sizing=area).take(rows)
    return replace(inputs, predictions=kept, prediction_ids=inputs.prediction_ids[rows])


def federated_groups(objects: Any, predictions: Any, images: Mapping[Any, Any]) -> Any:
    """The same for `_gts` and `_dts`, where the inherited code does the scoring."""
    kept: dict[Any, list[Any]] = defaultdict(list)
    for (image, label), group in predictions.items():
        if objects.get((image, label)) or label in images[image].get(ABSENT, ()):
            partly = label in images[image].get(PARTLY_LABELLED, ())
            kept[image, label] = [{**each, "area": OUTSIDE} for each in group] if partly else group
    return kept
