"""Batches as torchmetrics reads them: its keys, its rounding, its areas and its order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cocoeval_lite._base.arrays import Array, Floats2D
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._evaluator.assembly import assemble
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._evaluator.settings import Settings, class_names
from cocoeval_lite._evaluator.updates import Update, read_image_ids, read_update
from cocoeval_lite._protocols import make_protocol

Batch = dict[str, Update]  # By kind of shape.


def settings_of(
    iou_type: str, names: Any = None, max_dets: tuple[int, ...] | None = None
) -> Settings:
    rules = make_protocol(Options.parse({"iou_type": iou_type, "max_dets": max_dets}))
    return Settings(rules, "xywh", class_names(names), {}, False)


SETTINGS = {kind: settings_of(kind) for kind in ("segm", "bbox")}


def read_batch(
    preds: Any, target: Any, iou_types: Sequence[str], box_format: str, number: int
) -> Batch:
    """Empty if there are no images."""
    sides = [
        Samples("preds", preds, number, box_format),
        Samples("target", target, number, box_format),
    ]
    columns: list[dict[str, Array]] = [
        {"labels": sides[0].labels, "scores": sides[0].column("scores")},
        {"labels": sides[1].labels, "iscrowd": sides[1].column("iscrowd", optional=True)},
    ]
    stated, batch = sides[1].column("area", optional=True), {}
    box_areas, object_areas = [], None
    if "bbox" in iou_types:
        for side, part in zip(sides, columns, strict=True):
            boxes = _xywh(side)
            box_areas.append(boxes[:, 2] * boxes[:, 3])
            # An inverted box is scored there: it overlaps nothing, and keeps its area.
            boxes[:, 2:] *= (boxes[:, 2:] >= 0).all(axis=1, keepdims=True)
            part["boxes"] = boxes
    found, objects = (side.by_image(part) for side, part in zip(sides, columns, strict=True))
    if "segm" in iou_types:
        for side, items in zip(sides, (found, objects), strict=True):
            for image, item in enumerate(items):
                item["masks"] = side.value(image, "masks")
    for kind in (kind for kind in SETTINGS if kind in iou_types):
        if not (update := read_update(found, objects, SETTINGS[kind], number)):
            return {}
        predicted, truth = update.predictions, update.predictions.truth
        if object_areas is None:  # Given both kinds, masks size the objects for boxes too.
            own = truth.area if kind == "segm" else box_areas[1]
            object_areas = np.where(stated > 0, stated, own)
        area = box_areas[0] if kind == "bbox" else predicted.area
        sized = replace(predicted, sizing=area, truth=replace(truth, area=object_areas))
        batch[kind] = update._replace(predictions=sized, image_ids=_own_ids(*sides))
    return batch


def _xywh(side: Samples) -> Floats2D:
    """Worked out in the precision that the boxes came in."""
    values = side.column("boxes", 4)
    if side.box_format == "xywh" or not len(values):
        return values
    dtype = torch.as_tensor(side.items[side.image[0]]["boxes"]).dtype
    boxes = torch.from_numpy(values).to(dtype if dtype.is_floating_point else torch.float64)
    start, end = boxes[:, :2], boxes[:, 2:]
    if side.box_format == "cxcywh":
        start, end = start - end / 2, start + end / 2
    converted: Floats2D = torch.cat([start, end - start], 1).double().numpy()
    return converted


def _own_ids(predicted: Samples, labelled: Samples) -> list[Id]:
    """torchmetrics reads no ids, so odd ones are no fault."""
    try:
        return read_image_ids(labelled, predicted)
    except InputError:
        return []


def joined(ranks: list[list[Batch]], settings: Settings, by_own_ids: bool = False) -> Predictions:
    """Images are numbered from each rank in turn, which undoes a sampler's dealing."""
    kind, updates = settings.protocol.iou_type, []
    by_own_ids &= all(batch[kind].image_ids for batches in ranks for batch in batches)
    for first, batches in enumerate(ranks):
        for batch in batches:
            end = first + len(ranks) * len(batch[kind].target_extras.counts)
            ids: list[Id] = list(range(first, end, len(ranks)))
            updates.append(batch[kind] if by_own_ids else batch[kind]._replace(image_ids=ids))
            first = end
    return assemble(updates, settings, len(ranks))
