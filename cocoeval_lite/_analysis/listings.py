"""A row for each prediction and for each object, in the order of their files."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from cocoeval_lite._analysis.error_types import MEANINGS, NO_ERROR, Verdicts
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._engine.matching import NO_PARTNER
from cocoeval_lite._geometry.shapes import Pairs

Columns: TypeAlias = dict[str, Any]


def prediction_columns(outcomes: Outcomes, verdicts: Verdicts) -> Columns:
    predictions, true = outcomes.predictions, outcomes.is_true
    overlap = verdicts.overlap.copy()
    if true.any():
        crowd = np.zeros(np.count_nonzero(true), bool)
        pairs = Pairs(
            outcomes.row[true], outcomes.partner[true], crowd, 0, outcomes.protocol.overlap
        )
        overlap[true] = predictions.shapes.overlaps(outcomes.truth.shapes, pairs)

    def by_row(values: Array, otherwise: float) -> Array:
        column = np.full(len(predictions), otherwise)
        column[outcomes.row] = values
        return column

    return {
        **_identities(outcomes, predictions),
        "score": predictions.score.copy(),
        "outcome": _named(by_row(true, 2), ["FP", "TP", "ignored"]),
        "error": _named(by_row(verdicts.error, NO_ERROR), list(MEANINGS)),
        "object": by_row(verdicts.target, NO_PARTNER),
        "iou": by_row(overlap, np.nan),
    }


def object_columns(outcomes: Outcomes, verdicts: Verdicts) -> Columns:
    found = outcomes.finder != NO_PARTNER
    entry = np.where(found, outcomes.finder, verdicts.claimant)
    return {
        **_identities(outcomes, outcomes.truth),
        "outcome": _named(np.where(outcomes.countable, found, 2), ["FN", "TP", "ignored"]),
        "error": _named(verdicts.object_error, list(MEANINGS)),
        # NO_PARTNER, being -1, picks what is appended.
        "prediction": np.append(outcomes.row, NO_PARTNER)[entry],
        "score": np.append(outcomes.score, np.nan)[entry],
    }


def _identities(outcomes: Outcomes, side: GroundTruth | Predictions) -> Columns:
    bounds = side.shapes.bounds.xywh().T.copy()
    return {
        "row": np.arange(len(side)),
        "image_id": _named(side.image, outcomes.truth.images.ids),
        "image": _named(side.image, outcomes.image_names),
        "class_id": _named(side.label, outcomes.truth.classes.ids),
        "class_name": _named(side.label, outcomes.class_names),
        **dict(zip(("x", "y", "width", "height"), bounds, strict=True)),
        "area": side.area.copy(),
    }


def _named(indexes: Array, names: Sequence[object]) -> list[Any]:
    """An index of -1 gives None."""
    column: list[Any] = np.array([*names, None], object)[indexes].tolist()
    return column
