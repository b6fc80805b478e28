"""The lines of faster-coco-eval's summary, under their names in `stats_as_dict`."""

from __future__ import annotations

from typing import Any

from cocoeval_lite.compat._summary import Line

FREQUENCIES = ("r", "c", "f")
USUAL_LIMITS, USUAL_RECALLS = [1, 10, 100], ("AR_all", "AR_second", "AR_third")
THRESHOLDS = {"50": 0.5, "75": 0.75}


def lines_of(params: Any, frequencies: list[str] | None) -> list[tuple[str, Line | None]]:
    """`frequencies` has each class's, for `lvis_style`. None holds the place of a missing limit."""
    limits = list(params.maxDets)
    precision, recall = Line("precision", limits[-1]), Line("recall", limits[-1])
    sizes = ("medium", "large") if params.iouType == "keypoints" else params.areaRngLbl[1:]

    def by_threshold(prefix: str, line: Line) -> list[tuple[str, Line | None]]:
        return [(f"{prefix}_{name}", line._replace(iou=iou)) for name, iou in THRESHOLDS.items()]

    def by_size(prefix: str, line: Line) -> list[tuple[str, Line | None]]:
        return [(f"{prefix}_{size}", line._replace(area=size)) for size in sizes]

    lines = [("AP_all", precision), *by_threshold("AP", precision), *by_size("AP", precision)]
    if params.iouType == "keypoints":
        return [*lines, ("AR_all", recall), *by_threshold("AR", recall), *by_size("AR", recall)]

    names = [f"AR_{limit}" for limit in limits]
    if frequencies is not None or limits == USUAL_LIMITS:
        names[: len(USUAL_RECALLS)] = USUAL_RECALLS
    for place, name in enumerate(names):
        lines.append((name, Line("recall", limits[place]) if place < len(limits) else None))
    lines += by_size("AR", recall) + by_threshold("AR", recall)
    for band in FREQUENCIES if frequencies is not None else ():
        classes = [place for place, own in enumerate(frequencies or ()) if own == band]
        lines.append((f"AP{band}", precision._replace(classes=classes, band=band)))
    return lines
