"""The numbers that the page's script draws. Their size does not grow with the predictions."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from cocoeval_lite._analysis.calibration import Calibration
from cocoeval_lite._analysis.curves import Curve, curve_of, format_threshold
from cocoeval_lite._analysis.operating_points import class_averages
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.presence import Presence
from cocoeval_lite._base.arrays import Floats, Ints
from cocoeval_lite._base.output import jsonable

STEPS = 100
CURVE_POINTS = 300
# Scores that all lie below this get a slider of their own range.
LOW_CEILING = 0.25


def chart_data(
    outcomes: Outcomes,
    confidence: float,
    labels: Sequence[int],
    presence: Presence,
    calibration: Calibration | None,
) -> Any:
    """Counts are exact at each stop of the slider, and one stop is the recommended confidence."""
    pooled = curve_of(outcomes)
    recommended = format_threshold(confidence, pooled)
    names = {float(stop): f"{stop:g}" for stop in _even_stops(pooled.confidence)}
    names[float(recommended)] = recommended
    stops = sorted(names)
    tp, fp = outcomes.counts_by_class(np.array(stops))
    means = class_averages(tp, fp, outcomes.objects, 1.0)
    roc = presence.roc()
    return jsonable(
        {
            "stops": [names[stop] for stop in stops],
            "recommended": stops.index(float(recommended)),
            "images": pooled.images,
            "pooled": _series(pooled, tp.sum(axis=0), fp.sum(axis=0)),
            "classes": [_series(curve_of(outcomes, at), tp[at], fp[at]) for at in labels],
            "averages": {name: values.round(6).tolist() for name, values in means.items()},
            "froc": _thinned(pooled.fp_per_image, pooled.recall),
            "roc": _thinned(roc.false_positive_rate, roc.true_positive_rate),
            "presence": presence.overall,
            "bins": calibration.bins if calibration else None,
        }
    )


def _even_stops(scores: Floats) -> list[float]:
    low, high = float(scores.min(initial=0)), float(scores.max(initial=0))
    if low == 0 and (high == 0 or LOW_CEILING < high <= 1):
        high = 1
    halves = np.linspace(low / 2, high / 2, STEPS + 1)  # The whole span may be too large a float.
    return [float(f"{2 * half:.4g}") for half in halves]


def _series(curve: Curve, tp: Ints, fp: Ints) -> dict[str, Any]:
    """Counts go as the gain at each stop from the top down, and precision as a byte a level."""
    reached = np.searchsorted(curve.recall, np.arange(STEPS + 1) / STEPS)
    precision = curve.interpolated_precision[reached[reached < len(curve.tp)]]
    levels = (precision * 255).round().astype(np.uint8).tobytes() if curve.objects else b""
    return {
        "objects": curve.objects,
        "tp": np.diff(tp[::-1], prepend=0).tolist(),
        "fp": np.diff(fp[::-1], prepend=0).tolist(),
        "pr": base64.b64encode(levels).decode(),
    }


def _thinned(x: Floats, y: Floats) -> list[list[float]]:
    """Points of a rising curve, spread along both axes."""
    if len(x) == 0 or np.isnan(x[-1] + y[-1]):
        return []
    picks = [np.searchsorted(axis, np.linspace(0, axis[-1], CURVE_POINTS // 2)) for axis in (x, y)]
    kept = np.unique(np.concatenate([*picks, [len(x) - 1]]))
    return [
        [float(f"{value:.4g}") for value in point] for point in zip(x[kept], y[kept], strict=True)
    ]
