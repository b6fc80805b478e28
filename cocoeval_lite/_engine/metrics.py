"""Which summary numbers a protocol has, and what each one averages."""

from __future__ import annotations

from typing import NamedTuple

from cocoeval_lite._engine.protocol import Protocol

SUFFIXES = {"small": "s", "medium": "m", "large": "l"}
NAMED_THRESHOLDS = {"50": 0.5, "75": 0.75}
BANDS = {"r": "rare", "c": "common", "f": "frequent"}


class Metric(NamedTuple):
    of_recall: bool
    limit: int
    size: int = 0  # The index of its area range.
    iou: float | None = None  # None is all thresholds.
    band: str | None = None  # Of LVIS's classes. None is all.


def metrics_of(protocol: Protocol) -> dict[str, Metric]:
    """By name, the headline first."""
    precision, recall = Metric(False, protocol.limit), Metric(True, protocol.limit)
    if protocol.summary == "map":
        return {"mAP": precision}
    sizes = {
        SUFFIXES.get(area.name, f"_{area.name}"): size
        for size, area in enumerate(protocol.area_ranges)
        if size
    }
    levels = {"": None, **NAMED_THRESHOLDS}
    metrics = {f"AP{name}": precision._replace(iou=iou) for name, iou in levels.items()}
    metrics |= {f"AP{name}": precision._replace(size=size) for name, size in sizes.items()}
    if protocol.federated:
        metrics |= {f"AP{band}": precision._replace(band=band) for band in BANDS}
    if protocol.summary == "keypoints":
        metrics |= {f"AR{name}": recall._replace(iou=iou) for name, iou in levels.items()}
    else:
        metrics |= {f"AR{limit}": recall._replace(limit=limit) for limit in protocol.max_dets}
    return metrics | {f"AR{name}": recall._replace(size=size) for name, size in sizes.items()}
