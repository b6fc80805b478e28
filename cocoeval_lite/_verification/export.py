"""Columns as the plain COCO documents that pycocotools takes."""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.protocol import Protocol

OUTSIDE_EVERY_RANGE = -np.inf


def as_coco(
    predictions: Predictions, protocol: Protocol
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Images, classes and annotations are numbered afresh, in the order that breaks ties."""
    truth = predictions.truth
    image_ids = list(range(len(truth.images.ids)))
    if predictions.tie_order is not None:
        image_ids = predictions.tie_order.tolist()
    sizes = np.nan_to_num(truth.images.sizes).astype(int).tolist()

    def annotation(side: Any, row: int) -> dict[str, Any]:
        return {
            "id": row + 1,
            "image_id": image_ids[side.image[row]],
            "category_id": int(side.label[row]),
            "area": float(side.area[row]),
            **side.shapes.coco_members(row),
        }

    objects = [annotation(truth, row) for row in range(len(truth))]
    for row, members in enumerate(objects):
        members["iscrowd"] = int(truth.crowd[row])
        members["num_keypoints"] = int(not truth.unscorable[row])
        if truth.difficult[row] and not protocol.count_difficult:
            members["area"] = OUTSIDE_EVERY_RANGE
    dataset = {
        "images": [
            {"id": id_, "width": width, "height": height}
            for id_, (width, height) in zip(image_ids, sizes, strict=True)
        ],
        "categories": [{"id": label} for label in range(len(truth.classes.ids))],
        "annotations": objects,
    }
    results = [
        annotation(predictions, row) | {"score": score}
        for row, score in enumerate(predictions.score.tolist())
    ]
    return dataset, results
