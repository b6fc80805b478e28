"""How thresholds fare on images that had no say in choosing them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from cocoeval_lite._analysis.curves import points_kept
from cocoeval_lite._analysis.grouped_outcomes import Sample, folds_of
from cocoeval_lite._analysis.guarantee import choose_in
from cocoeval_lite._analysis.operating_points import PLATEAU, Goal, point_metrics


def cross_validate(pooled: Sample, classes: Sequence[Sample], goal: Goal) -> dict[str, Any] | None:
    """The pooled figures of one threshold and of one for each class. None for a single group."""
    folds = folds_of(len(pooled.images))
    if len(folds) < 2:
        return None

    def held_out(samples: Sequence[Sample]) -> dict[str, Any]:
        tp = fp = 0
        for sample in (sample for sample in samples if sample.is_true.any()):
            for fold in folds:
                threshold = choose_in(sample.within(~fold), goal)["threshold"]
                kept = points_kept(sample.score, threshold)
                is_true = sample.is_true[:kept][fold[sample.group[:kept]]]
                tp, fp = tp + int(is_true.sum()), fp + int((~is_true).sum())
        return point_metrics(tp, fp, len(pooled.object_group), int(pooled.images.sum()), goal.beta)

    return {"folds": len(folds), "overall": held_out([pooled]), "per_class": held_out(classes)}


def recommend(figures: dict[str, Any], goal: Goal) -> str:
    """Whichever comes nearer to the demands, then does better. Of equals, the one threshold."""

    def standing(name: str) -> tuple[float, float]:
        point = {key: float(np.nan_to_num(value)) for key, value in figures[name].items()}
        met = [
            _share(limit, point[key]) if key == "fp_per_image" else _share(point[key], limit)
            for key, limit in goal.limits.items()
        ]
        return min([*met, PLATEAU]) if point["tp"] else 0.0, point[goal.maximised]

    return max(("overall", "per_class"), key=standing)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 1.0
