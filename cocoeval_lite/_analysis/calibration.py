"""Is a prediction of confidence 0.8 right eight times in ten?"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from cocoeval_lite._analysis.curves import ratio
from cocoeval_lite._analysis.outcomes import Outcomes, checked_number
from cocoeval_lite._base.errors import InputError, quote

MAX_BINS = 1000


def are_probabilities(outcomes: Outcomes) -> bool:
    return bool(((outcomes.score >= 0) & (outcomes.score <= 1)).all())


class Calibration:
    """The reliability of the scores at or above `confidence`, with all classes pooled.

    Each row of `bins` holds `low`, `high`, `count`, `mean_score` and `precision`. `ece`, the
    expected calibration error, is the mean gap between the last two, weighted by count.
    """

    def __init__(self, outcomes: Outcomes, bins: int, confidence: float) -> None:
        if not checked_number("bins", bins, 1, MAX_BINS).is_integer():
            raise InputError(f"bins must be a whole number, not {quote(bins)}.")
        if not are_probabilities(outcomes):
            raise InputError(
                f"Calibration needs scores from 0 to 1, but those of {outcomes.predictions.source} "
                f"run from {outcomes.score.min():g} to {outcomes.score.max():g}. "
                "Turn them into probabilities first."
            )
        self._outcomes = outcomes
        self.confidence, self.iou = checked_number("The confidence", confidence), outcomes.iou
        kept = outcomes.score >= confidence
        score, edges = outcomes.score[kept], np.arange(bins + 1) / bins
        place = np.searchsorted(edges[1:-1], score)
        count, scores, true = (
            np.bincount(place, weights, int(bins))
            for weights in (None, score, outcomes.is_true[kept])
        )
        self.ece = float(np.abs(true - scores).sum() / len(score)) if len(score) else math.nan
        names = ("low", "high", "count", "mean_score", "precision")
        columns = (edges[:-1], edges[1:], count, ratio(scores, count), ratio(true, count))
        self.bins: list[dict[str, Any]] = [
            dict(zip(names, row, strict=True))
            for row in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def __repr__(self) -> str:
        return f"<Calibration at {self._outcomes.criterion}: ECE {self.ece:.3f}>"
