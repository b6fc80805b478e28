"""The numbers that the page's script draws. Their size does not grow with the predictions."""

from __future__ import annotations

import base64
import math
from collections.abc import Sequence
from decimal import Decimal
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
# Scores that span less than this get a slider of their own range.
MIN_SPAN = 0.25
# A step that passes more than this share of the true positives is divided.
MAX_STEP_SHARE = 0.1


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
    even = _even_stops(pooled.confidence)
    finer = [format_threshold(score, pooled) for score in _finer_stops(outcomes, even)]
    names = {
        float(name): name for name in [*(f"{stop:.15g}" for stop in even), *finer, recommended]
    }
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


def _even_stops(scores: Floats) -> Floats:
    """About a hundred round numbers that span the falling scores."""
    high, low = scores[[0, -1]].tolist() if len(scores) else (1, 0)
    if low >= 0 and high <= 1 and not 0 < high - low < MIN_SPAN:
        low, high = 0, 1
    elif low == high:
        low, high = sorted([0, high])
    first, last = Decimal(str(low)), Decimal(str(high))  # Their gap may be too large a float.
    rough = (last - first) / STEPS
    steps = (Decimal(size).scaleb(rough.adjusted()) for size in (1, 2, 5, 10))
    step = next(step for step in steps if step >= rough)
    counts = range(math.floor(first / step), math.ceil(last / step) + 1)
    stops: Floats = np.nan_to_num([float(count * step) for count in counts])
    return stops


def _finer_stops(outcomes: Outcomes, even: Floats) -> list[float]:
    """Scores of true positives, where many of them lie between two even stops."""
    scores = np.sort(outcomes.score[outcomes.is_true])
    step = np.searchsorted(even, scores, "right")
    crowded = scores[np.bincount(step)[step] > MAX_STEP_SHARE * len(scores)]
    finer: list[float] = np.unique(crowded[:: 2 * len(scores) // STEPS + 1]).tolist()
    return finer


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
    # Rates of false positives are drawn on a log scale.
    picks.append(np.searchsorted(x, x[-1] * np.geomspace(1e-5, 1, CURVE_POINTS // 3)))
    kept = np.unique(np.concatenate([*picks, [len(x) - 1]]))
    return [
        [float(f"{value:.4g}") for value in point] for point in zip(x[kept], y[kept], strict=True)
    ]
