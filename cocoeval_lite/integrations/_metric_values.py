"""The dict that torchmetrics' `compute` returns, with its oddities."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from cocoeval_lite._base.arrays import Array, Floats, Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, quote
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.records import ClassList
from cocoeval_lite._engine.full_arrays import at_every_limit
from cocoeval_lite._engine.matching import match
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs
from cocoeval_lite.integrations._metric_batches import SETTINGS, Batch, joined

UNDEFINED = -1.0
SIZES = "small", "medium", "large"


class Rules(NamedTuple):
    thresholds: list[float]
    levels: list[float]
    limits: list[int]
    per_class: bool
    extended: bool
    pooled: bool
    map_at_100: bool  # pycocotools looks for that limit, and not for the largest.

    def checked(self) -> Rules:
        for name, values in (("iou_thresholds", self.thresholds), ("rec_thresholds", self.levels)):
            if not isinstance(values, list) or not all(0 <= value <= 1 for value in values):
                raise InputError(f"{name} must be a list from 0 to 1, not {quote(values)}.")
        if self.levels != sorted(self.levels):
            raise InputError("rec_thresholds must rise.")
        if len(self.limits) != 3 or min(self.limits) < 1:
            raise InputError("max_detection_thresholds must be a list of three positive limits.")
        return self

    def protocol(self, iou_type: str) -> Protocol:
        thresholds, limits = tuple(map(float, self.thresholds)), tuple(sorted(self.limits))
        rules = replace(SETTINGS[iou_type].protocol, iou_thresholds=thresholds, max_dets=limits)
        return rules.with_levels(tuple(map(float, self.levels)))


def values_of(ranks: list[list[Batch]], iou_types: Sequence[str], rules: Rules) -> dict[str, Any]:
    if rules.map_at_100 and 100 not in rules.limits:
        message = (
            '"map" is -1, as in torchmetrics, since 100 is not among max_detection_thresholds. '
            'Add backend="faster_coco_eval" to have it at the largest.'
        )
        warnings.warn(InputWarning("map-undefined", message, 1), stacklevel=2)
    values: dict[str, Any] = {}
    for kind in iou_types:
        found = joined(ranks, SETTINGS[kind]) if any(ranks) else None
        classes = found.truth.class_ids if found is not None else []
        if found is not None and "bbox" not in iou_types:
            found = _in_labelled_images(found)
        prefix = f"{kind}_" * (len(iou_types) > 1)
        values |= {prefix + name: value for name, value in _of_kind(found, rules).items()}
    return values | {"classes": torch.tensor(classes, dtype=torch.int32).squeeze()}


def _in_labelled_images(found: Predictions) -> Predictions | None:
    """With masks alone, torchmetrics leaves out the images that have no object."""
    if not len(found) or not len(found.truth):
        return None
    labelled = np.bincount(found.truth.image, minlength=len(found.truth.images.ids)) > 0
    kept, index = found.take(np.flatnonzero(labelled[found.image])), np.cumsum(labelled) - 1
    image = index[kept.image].astype(np.int32)
    return replace(kept, truth=found.truth.on_images(labelled), image=image)


def _of_kind(found: Predictions | None, rules: Rules) -> dict[str, Any]:
    if found is None:
        nothing = np.empty((len(rules.thresholds), 0, 0, 4, 3))
        return _summary(nothing, nothing, rules)
    protocol, threads = rules.protocol(found.truth.iou_type), thread_count(None)

    def arrays(side: Predictions) -> tuple[Floats, ...]:
        return at_every_limit(match(side, protocol, threads), protocol.max_dets, threads, UNDEFINED)

    scored = _as_one_class(found) if rules.pooled else found
    precision, recall, scores = arrays(scored)
    values = _summary(precision, recall, rules)
    if rules.extended:
        values["ious"] = _ious(scored, protocol.limit)
        named = {"precision": precision, "recall": recall, "scores": scores}
        values |= {name: torch.from_numpy(array) for name, array in named.items()}
    ap = ar = [UNDEFINED]
    if rules.per_class:
        precision, recall, _ = arrays(found) if rules.pooled else (precision, recall, scores)
        labels = range(recall.shape[1])
        ap = [_mean(precision[:, :, label, 0][..., _map_limit(rules)]) for label in labels]
        ar = [_mean(recall[:, label, 0, -1]) for label in labels]
    by_class = {"map_per_class": ap, f"mar_{protocol.limit}_per_class": ar}
    return values | {name: _tensor(numbers).squeeze() for name, numbers in by_class.items()}


def _summary(precision: Floats, recall: Floats, rules: Rules) -> dict[str, Any]:
    thresholds, limits = np.array(rules.thresholds), sorted(rules.limits)
    parts = {
        "map": precision[..., 0, :][..., _map_limit(rules)],
        "map_50": precision[thresholds == 0.5][..., 0, -1],
        "map_75": precision[thresholds == 0.75][..., 0, -1],
        **{f"map_{size}": precision[..., at, -1] for at, size in enumerate(SIZES, 1)},
        **{f"mar_{limit}": recall[..., 0, at] for at, limit in enumerate(limits)},
        **{f"mar_{size}": recall[..., at, -1] for at, size in enumerate(SIZES, 1)},
    }
    return {name: _tensor(_mean(part)) for name, part in parts.items()}


def _map_limit(rules: Rules) -> Array:
    limits = np.sort(rules.limits)
    return np.flatnonzero(limits == (100 if rules.map_at_100 else limits[-1]))


def _mean(values: Floats) -> float:
    defined = values[values > UNDEFINED]
    return float(defined.mean()) if defined.size else UNDEFINED


def _tensor(values: Any) -> Any:
    return torch.tensor(values, dtype=torch.float32)


def _as_one_class(found: Predictions) -> Predictions:
    truth = found.truth
    truth = replace(truth, classes=ClassList([0], [""]), label=np.zeros_like(truth.label))
    return replace(found, truth=truth, label=np.zeros_like(found.label))


def _ious(found: Predictions, limit: int) -> dict[tuple[Any, Any], Any]:
    """For each image and class, best predictions by objects, or [] if either side has none."""
    truth = found.truth
    ious: dict[tuple[Any, Any], Any] = {
        key: [] for key in itertools.product(truth.image_ids, truth.class_ids)
    }
    ranked = _cells(found, np.argsort(-found.score, kind="stable"))
    for (image, label), objects in _cells(truth, np.arange(len(truth))).items():
        if (image, label) in ranked:
            rows = ranked[image, label][:limit]
            columns = np.tile(objects, len(rows))
            pairs = Pairs(
                rows.repeat(len(objects)), columns, truth.crowd[columns], 0, OverlapRule()
            )
            overlaps = found.shapes.overlaps(truth.shapes, pairs).reshape(len(rows), -1)
            ious[truth.images.ids[image], truth.classes.ids[label]] = _tensor(overlaps)
    return ious


def _cells(side: GroundTruth | Predictions, order: Array) -> dict[tuple[int, int], Indexes]:
    rows: dict[tuple[int, int], list[int]] = {}
    keys = zip(side.image[order].tolist(), side.label[order].tolist(), strict=True)
    for key, row in zip(keys, order.tolist(), strict=True):
        rows.setdefault(key, []).append(row)
    return {key: np.array(some, np.int32) for key, some in rows.items()}
