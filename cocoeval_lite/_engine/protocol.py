"""A protocol is a frozen value that holds every rule of scoring."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.option_kinds import UNLIMITED, thresholds
from cocoeval_lite._data.options import Options
from cocoeval_lite._geometry.shapes import OverlapRule

MAX_LANES = 4096  # IoU thresholds times area ranges.


class AreaRange(NamedTuple):
    name: str
    low: float  # Both ends are inside the range.
    high: float


def _grid(first: float, last: float, count: int) -> tuple[float, ...]:
    return tuple(np.linspace(first, last, count).tolist())


EVERY_SIZE = AreaRange("all", 0.0, 1e10)
SIZES = (
    AreaRange("small", 0.0, 32.0**2),
    AreaRange("medium", 32.0**2, 96.0**2),
    AreaRange("large", 96.0**2, 1e10),
)
# In tenths: nose, then left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle.
_SPREADS = [0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2).tolist()]
PERSON_SIGMAS = tuple(spread / 10.0 for spread in _SPREADS)


@dataclass(frozen=True)
class Protocol:
    name: str
    iou_type: str = "bbox"
    iou_thresholds: tuple[float, ...] = _grid(0.5, 0.95, 10)
    area_ranges: tuple[AreaRange, ...] = (EVERY_SIZE, *SIZES)  # Headline numbers use the first.
    max_dets: tuple[int, ...] = (1, 10, 100)  # Rising. For each image and class.
    recall_levels: tuple[float, ...] = _grid(0, 1, 101)
    overlap: OverlapRule = OverlapRule()  # noqa: RUF009 (it is immutable)
    # "best-free": the best object not yet taken, countable ones first; ties go by image.
    # "best-only": the best object or nothing, with no second choice; ties go by file order.
    matching: Literal["best-free", "best-only"] = "best-free"
    strictly_above: bool = False  # Whether an overlap equal to the threshold falls short.
    # AP is the mean precision at the recall levels, their running sum, or the curve's area.
    integration: Literal["mean", "running-sum", "area"] = "mean"
    summary: Literal["detection", "keypoints", "map"] = "detection"
    federated: bool = False  # LVIS's rules. The limit then spans an image's classes.
    count_difficult: bool = False
    objectless_class_scores_zero: bool = False  # If it has predictions. Otherwise it is left out.

    @property
    def limit(self) -> int:
        return self.max_dets[-1]

    @property
    def lanes(self) -> int:
        """Lane number area * len(iou_thresholds) + threshold is one range at one threshold."""
        return len(self.area_ranges) * len(self.iou_thresholds)

    @property
    def precision_guard(self) -> float:
        """What the reference adds to the denominator of precision."""
        return math.ulp(1.0) if self.integration == "mean" else 0.0

    def least_overlaps(self) -> list[float]:
        """For each threshold, the smallest overlap that matches."""
        if self.strictly_above:
            return [math.nextafter(value, math.inf) for value in self.iou_thresholds]
        if self.matching == "best-free":  # So that a threshold of 1 survives rounding.
            return [min(value, 1 - 1e-10) for value in self.iou_thresholds]
        return list(self.iou_thresholds)

    def at(self, iou: float) -> Protocol:
        """The same rules for one threshold and the first area range."""
        return replace(
            self, iou_thresholds=thresholds("iou", [iou]), area_ranges=self.area_ranges[:1]
        )


_VOC07 = Protocol(
    "voc07",
    iou_thresholds=(0.5,),
    area_ranges=(AreaRange("all", -math.inf, math.inf),),
    max_dets=(UNLIMITED,),
    recall_levels=_grid(0, 1, 11),
    overlap=OverlapRule(inclusive_pixels=True),
    matching="best-only",
    integration="running-sum",
    summary="map",
)
PROTOCOLS = {
    "coco": Protocol("coco"),
    "voc07": _VOC07,
    "voc12": replace(_VOC07, name="voc12", integration="area", recall_levels=_grid(0, 1, 101)),
    "lvis": Protocol("lvis", max_dets=(300,), federated=True),
    "dota": replace(
        _VOC07,
        name="dota",
        iou_type="obb",
        overlap=OverlapRule(),
        strictly_above=True,
        objectless_class_scores_zero=True,
    ),
}


def make_protocol(options: Options) -> Protocol:
    """A named protocol with the user's changes."""
    protocol, sigmas = options.protocol, options.sigmas
    rules = PROTOCOLS[protocol]
    iou_type = options.iou_type or rules.iou_type
    rules = replace(rules, iou_type=iou_type, count_difficult=options.count_difficult)
    if iou_type == "keypoints":
        rules = replace(rules, overlap=OverlapRule(sigmas=sigmas or PERSON_SIGMAS))
        if protocol == "coco":
            ranges: tuple[AreaRange, ...] = (EVERY_SIZE, *SIZES[1:])
            rules = replace(rules, area_ranges=ranges, max_dets=(20,), summary="keypoints")
    elif sigmas is not None:
        raise InputError("Sigmas are for keypoints. Add --iou-type keypoints, or leave them out.")
    elif iou_type != "bbox":
        rules = replace(rules, overlap=OverlapRule())
    if options.iou is not None:
        rules = replace(rules, iou_thresholds=options.iou)
    if options.max_dets is not None:
        rules = replace(rules, max_dets=options.max_dets)
    if options.area_ranges is not None:
        if rules.summary == "map":
            raise InputError(f"The {protocol} protocol has no metrics by size. Use coco for those.")
        bounds = {"all": rules.area_ranges[0][1:], **options.area_ranges}
        ranges = tuple(AreaRange(name, *ends) for name, ends in bounds.items())
        rules = replace(rules, area_ranges=ranges)
    if rules.lanes > MAX_LANES:
        raise InputError(
            f"IoU thresholds times area ranges come to {rules.lanes:,}. The limit is "
            f"{MAX_LANES:,}, so give fewer."
        )
    return rules
