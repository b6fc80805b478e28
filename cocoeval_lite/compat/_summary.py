"""The `eval` arrays and the printed summary."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._engine.accumulation import accumulate, recall_at, traced_classes
from cocoeval_lite._engine.full_arrays import at_every_limit
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite.compat._inherited import warn
from cocoeval_lite.compat._settings import limits_of, recall_levels_of

UNDEFINED = -1.0
USUAL_LIMIT, USUAL_KEYPOINT_LIMIT = 100, 20
_TITLES = {"precision": "Average Precision  (AP)", "recall": "Average Recall     (AR)"}


class Line(NamedTuple):
    measure: str
    limit: Any
    iou: float | None = None
    area: str = "all"
    classes: list[int] | None = None  # By place.
    band: str = "all"  # What they are called.

    def text(self, params: Any, value: float, note: str = "") -> str:
        first, last = params.iouThrs[0], params.iouThrs[-1]
        iou = f"{first:.2f}:{last:.2f}" if self.iou is None else f"{self.iou:.2f}"
        return (
            f" {_TITLES[self.measure]} @[ IoU={iou:<9} | area={self.area:>6} | "
            f"maxDets={self.limit:>3d} {note}] = {value:.3f}"
        )


class Curves:
    """What `eval` will hold. A summary needs a small part of it, and most clients want no more."""

    def __init__(self, matches: Matches, params: Any) -> None:
        """Raises InputError for `params` that the engine would take in another way."""
        protocol = matches.protocol.with_levels(recall_levels_of(params))
        self._matches, self._limits = replace(matches, protocol=protocol), limits_of(params)
        self._params, self._date = params, time.strftime("%Y-%m-%d %H:%M:%S")
        self._parts: dict[tuple[str, int], Floats] = {}

    @cached_property
    def whole(self) -> dict[str, Any]:
        arrays = at_every_limit(self._matches, self._limits, thread_count(None), UNDEFINED)
        heading = {"params": self._params, "counts": list(arrays[0].shape), "date": self._date}
        return heading | dict(zip(("precision", "recall", "scores"), arrays, strict=True))

    def part(self, measure: str, area: int, limit: int) -> Floats:
        """`whole[measure][..., area, limit]`, without the classes that have no objects."""
        if (measure, limit) not in self._parts:
            matches, most = self._matches, min(self._limits[limit], self._matches.protocol.limit)
            self._parts[measure, limit] = (
                recall_at(matches, most)
                if measure == "recall"
                else accumulate(matches, most, thread_count(None)).precision
            )
        return np.moveaxis(self._parts[measure, limit][:, area], 0, -1)

    def among_traced(self, classes: list[int]) -> Flags:
        return np.isin(traced_classes(self._matches), classes)


def print_summary(curves: Curves | dict[str, Any], params: Any) -> Floats:
    """Print the summary, and give its numbers."""
    lines = _keypoint_lines(params) if params.iouType == "keypoints" else _detection_lines(params)
    stats = []
    for line in lines:
        stats.append(mean_of(curves, params, line))
        print(line.text(params, stats[-1]))
    return np.array(stats)


def mean_of(curves: Curves | dict[str, Any], params: Any, line: Line) -> float:
    areas = [place for place, name in enumerate(params.areaRngLbl) if name == line.area]
    limits = [place for place, limit in enumerate(params.maxDets) if limit == line.limit]
    if isinstance(curves, Curves) and len(areas) == len(limits) == 1:
        values = curves.part(line.measure, areas[0], limits[0])
        if line.classes is not None:
            values = values[..., curves.among_traced(line.classes)]
    else:
        arrays = curves.whole if isinstance(curves, Curves) else curves
        values = arrays[line.measure][..., areas, limits]
        if line.classes is not None:
            values = values[..., line.classes, :]
    if line.iou is not None:
        values = values[np.flatnonzero(np.asarray(params.iouThrs) == line.iou)]
    defined = values[values > UNDEFINED]
    return float(defined.mean()) if len(defined) else UNDEFINED


def _detection_lines(params: Any) -> list[Line]:
    limits, sizes = params.maxDets, ("small", "medium", "large")
    if len(limits) < 3:
        raise IndexError(f"summarize() needs three limits in params.maxDets, not {limits}.")
    return [
        Line("precision", _usual_or_largest(USUAL_LIMIT, limits)),
        *(Line("precision", limits[2], iou) for iou in (0.5, 0.75)),
        *(Line("precision", limits[2], area=size) for size in sizes),
        *(Line("recall", limit) for limit in limits[:3]),
        *(Line("recall", limits[2], area=size) for size in sizes),
    ]


def _keypoint_lines(params: Any) -> list[Line]:
    limit = _usual_or_largest(USUAL_KEYPOINT_LIMIT, params.maxDets)
    choices = [(None, "all"), (0.5, "all"), (0.75, "all"), (None, "medium"), (None, "large")]
    return [Line(measure, limit, *choice) for measure in _TITLES for choice in choices]


def _usual_or_largest(usual: int, limits: Sequence[int]) -> int:
    if usual in limits:
        return usual
    warn(
        "limit-not-100",
        f"pycocotools gives an AP of -1 when {usual} is not among params.maxDets. This AP is "
        f"taken at the largest limit, {max(limits)}.",
    )
    return max(limits)
