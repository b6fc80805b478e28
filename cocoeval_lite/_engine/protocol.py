"""A protocol is a frozen value that holds every rule of scoring."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, TypedDict

import numpy as np

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.options import check_choice
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import OverlapRule

MAX_LANES = 4096  # IoU thresholds times area ranges.
UNLIMITED = 2**31 - 1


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
        return replace(self, iou_thresholds=_thresholds([iou]), area_ranges=self.area_ranges[:1])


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


class ProtocolOptions(TypedDict, total=False):
    protocol: str
    iou_type: str | None
    iou: float | Sequence[float] | None
    max_dets: int | Sequence[int] | None
    area_ranges: Mapping[str, tuple[float, float]] | None
    sigmas: Sequence[float] | None
    count_difficult: bool


def make_protocol(
    protocol: str = "coco",
    iou_type: str | None = None,
    iou: float | Sequence[float] | None = None,
    max_dets: int | Sequence[int] | None = None,
    area_ranges: Mapping[str, tuple[float, float]] | None = None,
    sigmas: Sequence[float] | None = None,
    count_difficult: bool = False,
) -> Protocol:
    """A named protocol with the user's changes."""
    check_choice("protocol", protocol, list(PROTOCOLS))
    rules = PROTOCOLS[protocol]
    iou_type = iou_type or rules.iou_type
    check_choice("iou_type", iou_type, list(GEOMETRIES))
    rules = replace(rules, iou_type=iou_type, count_difficult=bool(count_difficult))
    if iou_type == "keypoints":
        rules = replace(rules, overlap=OverlapRule(sigmas=_sigmas(sigmas)))
        if protocol == "coco":
            ranges = (EVERY_SIZE, *SIZES[1:])
            rules = replace(rules, area_ranges=ranges, max_dets=(20,), summary="keypoints")
    elif sigmas is not None:
        raise InputError("Sigmas are for keypoints. Add --iou-type keypoints, or leave them out.")
    elif iou_type != "bbox":
        rules = replace(rules, overlap=OverlapRule())
    if iou is not None:
        rules = replace(rules, iou_thresholds=_thresholds(iou))
    if max_dets is not None:
        rules = replace(rules, max_dets=_limits(max_dets))
    if area_ranges is not None:
        if rules.summary == "map":
            raise InputError(f"The {protocol} protocol has no metrics by size. Use coco for those.")
        rules = replace(rules, area_ranges=_ranges(area_ranges, rules.area_ranges[0]))
    if rules.lanes > MAX_LANES:
        raise InputError(
            f"IoU thresholds times area ranges come to {rules.lanes:,}. The limit is "
            f"{MAX_LANES:,}, so give fewer."
        )
    return rules


def _numbers(name: str, given: Any) -> list[float]:
    try:
        values: list[float] = np.asarray(given, float).ravel().tolist()
    except (TypeError, ValueError, OverflowError):
        values = []
    if not values or any(map(math.isnan, values)):
        raise InputError(f"{name} must be one or more numbers, not {quote(given)}.")
    return values


def _thresholds(given: Any) -> tuple[float, ...]:
    values = _numbers("IoU thresholds", given)
    if not all(0 <= value <= 1 for value in values):
        raise InputError(f"IoU thresholds lie between 0 and 1, such as 0.5, not {quote(given)}.")
    return tuple(values)


def _limits(given: Any) -> tuple[int, ...]:
    values = [min(value, UNLIMITED) for value in _numbers("Detection limits", given)]
    if not all(value >= 0 and value == int(value) for value in values):
        raise InputError(f"Detection limits are whole numbers from 0 up, not {quote(given)}.")
    return tuple(sorted(map(int, values)))


def _sigmas(given: Any) -> tuple[float, ...]:
    values = _numbers("Sigmas", PERSON_SIGMAS if given is None else given)
    if not all(0 < value < math.inf for value in values):
        raise InputError(f"Sigmas must be above 0, one for each keypoint, not {quote(given)}.")
    return tuple(values)


def _ranges(given: Any, everything: AreaRange) -> tuple[AreaRange, ...]:
    """The user's ranges after the one named "all", which is added if they give none."""
    example = "such as {'tiny': (0, 256)}"
    if not isinstance(given, Mapping):
        raise InputError(f"area_ranges maps names to two areas, {example}, not {quote(given)}.")
    ranges = {"all": everything}
    for name, bounds in given.items():
        ends = _numbers(f"The area range {quote(name)}", bounds)
        if len(ends) != 2 or ends[0] > ends[1]:
            raise InputError(f"The area range {quote(name)} needs a low and a high end, {example}.")
        ranges[str(name)] = AreaRange(str(name), *ends)
    return tuple(ranges.values())
