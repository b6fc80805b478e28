"""The `eval` arrays and the printed summary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._engine.accumulation import at_every_limit
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite.compat._inherited import warn

UNDEFINED = -1.0
USUAL_LIMIT, USUAL_KEYPOINT_LIMIT = 100, 20
_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class _Line(NamedTuple):
    measure: str
    limit: Any
    iou: float | None = None
    area: str = "all"


def curves_of(
    matches: Matches, levels: tuple[float, ...], limits: Sequence[int], threads: int
) -> dict[str, Floats]:
    matches = replace(matches, protocol=matches.protocol.with_levels(levels))
    arrays = at_every_limit(matches, limits, threads, UNDEFINED)
    return dict(zip(("precision", "recall", "scores"), arrays, strict=True))


def print_summary(arrays: dict[str, Any], params: Any) -> Floats:
    """Print the summary, and give its numbers."""
    lines = _keypoint_lines(params) if params.iouType == "keypoints" else _detection_lines(params)
    stats = []
    for line in lines:
        stats.append(_mean(arrays[line.measure], params, line))
        first, last = params.iouThrs[0], params.iouThrs[-1]
        iou = f"{first:.2f}:{last:.2f}" if line.iou is None else f"{line.iou:.2f}"
        print(
            f" {_TITLES[line.measure]} @[ IoU={iou:<9} | area={line.area:>6} | "
            f"maxDets={line.limit:>3d} ] = {stats[-1]:.3f}"
        )
    return np.array(stats)


def _detection_lines(params: Any) -> list[_Line]:
    limits, sizes = params.maxDets, ("small", "medium", "large")
    if len(limits) < 3:
        raise IndexError(f"summarize() needs three limits in params.maxDets, not {limits}.")
    return [
        _Line("precision", _usual_or_largest(USUAL_LIMIT, limits)),
        *(_Line("precision", limits[2], iou) for iou in (0.5, 0.75)),
        *(_Line("precision", limits[2], area=size) for size in sizes),
        *(_Line("recall", limit) for limit in limits[:3]),
        *(_Line("recall", limits[2], area=size) for size in sizes),
    ]


def _keypoint_lines(params: Any) -> list[_Line]:
    limit = _usual_or_largest(USUAL_KEYPOINT_LIMIT, params.maxDets)
    choices = [(None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")]
    return [_Line(measure, limit, *choice) for measure in _TITLES for choice in choices]


def _usual_or_largest(usual: int, limits: Sequence[int]) -> int:
    if usual in limits:
        return usual
    warn(
        "limit-not-100",
        f"pycocotools gives an AP of -1 when {usual} is not among params.maxDets. This AP is "
        f"taken at the largest limit, {max(limits)}.",
    )
    return max(limits)


def _mean(values: Floats, params: Any, line: _Line) -> float:
    areas = [place for place, name in enumerate(params.areaRngLbl) if name == line.area]
    limits = [place for place, limit in enumerate(params.maxDets) if limit == line.limit]
    values = values[..., areas, limits]
    if line.iou is not None:
        values = values[np.flatnonzero(np.asarray(params.iouThrs) == line.iou)]
    defined = values[values > UNDEFINED]
    return float(defined.mean()) if len(defined) else UNDEFINED
