"""Turn `params` into a protocol. Each function raises InputError where the engine would differ."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.protocol import MAX_LANES, AreaRange, Protocol
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._protocols.coco import coco
from cocoeval_lite.compat._tables import DOUBLE, WHOLE, checked_kinds

NO_CLASS = -1  # The one category of `useCats = 0`.


def normalize(params: Any) -> None:
    """Make the changes to `params` that clients expect of `evaluate()`."""
    if params.useSegm is not None:
        params.iouType = "segm" if params.useSegm == 1 else "bbox"
    for name in ("imgIds", "catIds") if params.useCats else ("imgIds",):
        setattr(params, name, list(np.unique(getattr(params, name))))
    params.maxDets = sorted(params.maxDets)


def snapshot(params: Any) -> Any:
    """A deep copy, which spares itself the thousands of immutable ids."""
    return copy.deepcopy(
        params, {id(ids): copy.copy(ids) for ids in (params.imgIds, params.catIds)}
    )


def class_axis(params: Any) -> list[Any]:
    return list(params.catIds) if params.useCats else [NO_CLASS]


def axes(params: Any) -> tuple[list[Any], ...]:
    """What `evalImgs` is laid out by."""
    return class_axis(params), [tuple(ends) for ends in params.areaRng], list(params.imgIds)


def protocol_of(params: Any) -> Protocol:
    """The rules of matching. Recall levels play no part in those."""
    of_keypoints = params.iouType == "keypoints"
    _require(params.iouType in ("bbox", "segm", "keypoints"), params, "iouType")
    _require(params.useCats == 1 or (params.useCats == 0 and not of_keypoints), params, "useCats")
    _require(len(params.imgIds) > 0, params, "imgIds")
    _require(np.ndim(params.catIds) == 1, params, "catIds")
    _require(0 < len(params.catIds) == len(set(params.catIds)), params, "catIds")
    thresholds = _numbers(params, "iouThrs", params.iouThrs)
    _require(min(thresholds) >= 0, params, "iouThrs")
    _require(0 < len(params.areaRng) * len(thresholds) <= MAX_LANES, params, "areaRng")
    names = dict(enumerate(map(str, params.areaRngLbl)))
    ranges = []
    for number, given in enumerate(params.areaRng):
        ends = _numbers(params, "areaRng", given)
        _require(len(ends) == 2, params, "areaRng")
        ranges.append(AreaRange(names.get(number, str(number)), *ends))
    return replace(
        coco(Options().replace(iou_type=params.iouType)),
        iou_thresholds=thresholds,
        subsets=tuple(ranges),
        max_dets=limits_of(params),
        overlap=OverlapRule(sigmas=_sigmas(params) if of_keypoints else ()),
    )


def limits_of(params: Any) -> tuple[int, ...]:
    checked_kinds("params.maxDets", params.maxDets, WHOLE)
    _require(min(params.maxDets, default=-1) >= 0, params, "maxDets")
    return tuple(min(int(limit), UNLIMITED) for limit in params.maxDets)


def recall_levels_of(params: Any) -> tuple[float, ...]:
    levels = _numbers(params, "recThrs", params.recThrs, DOUBLE | {np.float32})
    _require(list(levels) == sorted(levels), params, "recThrs")
    return levels


def _sigmas(params: Any) -> tuple[float, ...]:
    name = "kpt_oks_sigmas"
    _require(isinstance(getattr(params, name, None), np.ndarray), params, name)
    sigmas = _numbers(params, name, params.kpt_oks_sigmas)
    _require(0 < min(sigmas) <= max(sigmas) < np.inf, params, name)
    return sigmas


def _numbers(
    params: Any, name: str, values: Any, kinds: frozenset[Any] = DOUBLE
) -> tuple[float, ...]:
    _require(isinstance(values, list | tuple) or np.ndim(values) == 1, params, name)
    checked_kinds(f"params.{name}", values, kinds)
    numbers = tuple(map(float, values))
    _require(len(numbers) > 0 and not np.isnan(numbers).any(), params, name)
    return numbers


def _require(usual: Any, params: Any, name: str) -> None:
    if not usual:
        raise InputError(f"params.{name} is {quote(getattr(params, name, None))}.")
