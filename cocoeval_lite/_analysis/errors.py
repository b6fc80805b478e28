"""What goes wrong, how much it costs, and where to look."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.table import BKG, CLS, ERROR_TYPES, MISS, NONE, OUTCOMES, ignored_near
from cocoeval_lite._base.arrays import Array, Indexes, Ints
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._engine.summary import Evaluation


class Errors:
    """The errors at one IoU.

    `types` gives the `count` and `dAP` of Cls, Loc, Both, Dupe, Bkg and Miss. Like `AP`, from
    which they are measured, they cover every score. `worst_images` and `label_errors` are about
    the predictions at or above `confidence`.
    """

    def __init__(self, outcomes: Outcomes, confidence: float) -> None:
        self._outcomes = outcomes
        self.confidence, self.iou = confidence, outcomes.iou
        self.AP = self._ap(outcomes.matches)
        self.types: dict[str, dict[str, Any]] = {
            name: self._measured(kind) for kind, name in enumerate(ERROR_TYPES)
        }

    def _ap(self, matches: Matches) -> float:
        run = Evaluation(matches.predictions, matches.protocol, self._outcomes.threads, matches)
        return run.headline_value()

    def _measured(self, kind: int) -> dict[str, Any]:
        predictions, objects = self._outcomes.table
        count = np.count_nonzero((objects if kind == MISS else predictions).error == kind)
        gain = (self._ap(_fixed(self._outcomes, kind)) if count else self.AP) - self.AP
        return {"count": int(count), "dAP": gain if math.isnan(gain) else max(gain, 0.0)}

    def worst_images(self, count: int = 10) -> list[dict[str, Any]]:
        """The images with the most false positives and misses together, worst first."""
        outcomes, ids = self._outcomes, self._outcomes.truth.images.ids
        kept = outcomes.score >= self.confidence
        tp, fp, fn = (
            np.bincount(images, minlength=len(ids))
            for images in (
                outcomes.image[kept & outcomes.is_true],
                outcomes.image[kept & ~outcomes.is_true],
                outcomes.truth.image[outcomes.missed(self.confidence)],
            )
        )
        return [
            {
                "image_id": ids[image],
                "image": outcomes.image_names[image],
                "tp": int(tp[image]),
                "fp": int(fp[image]),
                "fn": int(fn[image]),
            }
            for image in np.lexsort((tp, -(fp + fn)))[:count].tolist()
            if fp[image] + fn[image]
        ]

    def label_errors(self, count: int = 10) -> list[dict[str, Any]]:
        """The most confident predictions where nothing is labelled, not even a crowd."""
        outcomes, predictions = self._outcomes, self._outcomes.predictions
        rows = outcomes.row[outcomes.score >= self.confidence]
        rows = rows[outcomes.table.predictions.error[rows] == BKG]
        rows = rows[ignored_near(outcomes.matches, rows) == NONE]
        rows = rows[np.argsort(-predictions.score[rows], kind="stable")[:count]]
        columns = {
            "row": rows.tolist(),
            **self._names(predictions.image[rows], predictions.label[rows]),
            "score": predictions.score[rows].tolist(),
            "bbox": predictions.shapes.bounds.take(rows).xywh().tolist(),
        }
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def predictions(self) -> dict[str, Any]:
        """How each prediction fared, as columns that a pandas or polars DataFrame takes."""
        side = self._outcomes.table.predictions
        return {
            **self._identities(self._outcomes.predictions),
            "score": side.score.copy(),
            "outcome": _named(side.outcome, OUTCOMES),
            "error": _named(side.error, list(ERROR_TYPES)),
            "object": side.match.astype(np.int64),
            "iou": side.overlap.copy(),
        }

    def objects(self) -> dict[str, Any]:
        """How each labelled object fared, likewise."""
        side = self._outcomes.table.objects
        return {
            **self._identities(self._outcomes.truth),
            "outcome": _named(side.outcome, OUTCOMES),
            "error": _named(side.error, list(ERROR_TYPES)),
            "prediction": side.match.astype(np.int64),
            "score": side.score.copy(),
        }

    def _identities(self, side: GroundTruth | Predictions) -> dict[str, Any]:
        bounds = side.shapes.bounds.xywh().T.copy()
        return {
            "row": np.arange(len(side)),
            **self._names(side.image, side.label),
            **dict(zip(("x", "y", "width", "height"), bounds, strict=True)),
            "area": side.area.copy(),
        }

    def _names(self, image: Indexes, label: Indexes) -> dict[str, Any]:
        outcomes = self._outcomes
        return {
            "image_id": _named(image, outcomes.truth.images.ids),
            "image": _named(image, outcomes.image_names),
            "class_id": _named(label, outcomes.truth.classes.ids),
            "class_name": _named(label, outcomes.class_names),
        }

    def __repr__(self) -> str:
        return f"<Errors at {self._outcomes.criterion}>"

    def __str__(self) -> str:
        ap_name = self._outcomes.ap_name
        rows = [
            [name, ERROR_TYPES[name], f"{measured['count']:,}", fraction(measured["dAP"])]
            for name, measured in self.types.items()
        ]
        return (
            f"Errors at {self._outcomes.criterion} and any confidence, "
            f"where {ap_name} is {fraction(self.AP)}\n\n"
            + text_table(["Type", "Meaning", "Count", f"{ap_name} lost"], rows, left=2)
        )


def _named(indexes: Array, names: Sequence[object]) -> list[Any]:
    """An index of -1 gives None."""
    column: list[Any] = np.array([*names, None], object)[indexes].tolist()
    return column


def _fixed(outcomes: Outcomes, kind: int) -> Matches:
    """The matches without one type of error: those matched to an object hit it, and the rest go."""
    matches, (predictions, objects) = outcomes.matches, outcomes.table
    labels = outcomes.truth.label[objects.error == kind]
    if kind == MISS:
        lost = np.bincount(labels, minlength=len(outcomes.objects))
        return replace(matches, positives=matches.positives - lost)
    position = np.empty(len(matches.predictions), np.int32)
    position[matches.order] = np.arange(len(matches.order))
    winners = position[objects.match[objects.error == kind]]
    hit, rank = matches.hit.copy(), matches.rank.copy()
    rank[position[predictions.error == kind]] = matches.protocol.limit
    hit[0, winners], rank[winners] = 1, 0
    matches = replace(matches, hit=hit, rank=rank, partners=None)
    if kind == CLS:
        matches = _reclassed(matches, winners, labels)
    # Under DOTA's rules, even an unscored position would keep its class in the mean.
    scored = np.flatnonzero(matches.rank < matches.protocol.limit)
    return _rearranged(matches, scored, np.searchsorted(scored, matches.offsets))


def _reclassed(matches: Matches, moved: Indexes, labels: Indexes) -> Matches:
    """Move some positions into other classes, behind any equal scores there."""
    label = matches.predictions.label[matches.order]
    label[moved] = labels
    staying = np.delete(np.arange(len(label), dtype=np.int32), moved)
    positions, offsets = group_rows(label, len(matches.offsets) - 1, np.append(staying, moved))
    sort_by_score(positions, offsets, matches.predictions.score[matches.order])
    return _rearranged(matches, positions, offsets)


def _rearranged(matches: Matches, positions: Array, offsets: Ints) -> Matches:
    return replace(
        matches,
        order=matches.order[positions],
        offsets=offsets,
        rank=matches.rank[positions],
        hit=matches.hit.take(positions, axis=1),
        ignored=matches.ignored.take(positions, axis=1),
    )
