"""Which classes are taken for which."""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Array, Flags, Indexes, Ints, Ints2D
from cocoeval_lite._engine.greedy import match_greedily
from cocoeval_lite._engine.matching import NO_PARTNER

BACKGROUND, OTHERS = "background", "other classes"


class Confusion:
    """Objects by true class (rows) and predicted class (columns), at one confidence and IoU.

    The last of `labels` is the background: its column holds misses, and its row predictions of
    nothing. The diagonal is each class's true positives.
    """

    def __init__(self, outcomes: Outcomes, confidence: float) -> None:
        self._outcomes = outcomes
        self.confidence, self.iou = confidence, outcomes.iou
        nothing = f"({BACKGROUND})" if BACKGROUND in outcomes.class_names else BACKGROUND
        self.labels: list[str] = [*outcomes.class_names, nothing]
        background, truth = len(outcomes.class_names), outcomes.truth

        kept = outcomes.score >= confidence
        found, false = outcomes.label[kept & outcomes.is_true], kept & ~outcomes.is_true
        missed = outcomes.missed(confidence)
        entries, partners = _mistaken(outcomes, false, missed)
        false[entries], missed[partners] = False, False
        pairs: list[tuple[Any, Any]] = [
            (found, found),
            (truth.label[partners], outcomes.label[entries]),
            (background, outcomes.label[false]),
            (truth.label[missed], background),
        ]
        side = np.int64(len(self.labels))
        cells = np.concatenate([actual * side + predicted for actual, predicted in pairs])
        cells, self._counts = np.unique(cells, return_counts=True)
        self._actual, self._predicted = np.divmod(cells, side)

    def matrix(self) -> Ints2D:
        """The whole table. With very many classes, prefer `cells()`."""
        return self._gathered(np.arange(len(self.labels)), len(self.labels))

    def cells(self) -> list[dict[str, Any]]:
        """The cells that are not 0, as rows of `actual`, `predicted` and `count`."""
        return self._rows(np.arange(len(self._counts)))

    def most_confused(self, count: int = 10) -> list[dict[str, Any]]:
        """The largest cells that join two different classes, largest first."""
        mixed = np.flatnonzero(self._between_classes())
        return self._rows(mixed[np.argsort(-self._counts[mixed], kind="stable")][:count])

    def _between_classes(self) -> Flags:
        real = np.maximum(self._actual, self._predicted) < len(self.labels) - 1
        between: Flags = real & (self._actual != self._predicted)
        return between

    def _rows(self, cells: Array) -> list[dict[str, Any]]:
        columns = (
            column[cells].tolist() for column in (self._actual, self._predicted, self._counts)
        )
        return [
            {"actual": self.labels[actual], "predicted": self.labels[predicted], "count": count}
            for actual, predicted, count in zip(*columns, strict=True)
        ]

    def _gathered(self, place: Ints, side: int) -> Ints2D:
        table = np.zeros((side, side), np.int64)
        np.add.at(table, (place[self._actual], place[self._predicted]), self._counts)
        return table

    def _most_involved(self, most: int) -> list[int]:
        """Classes in use, in order: those of the most confused pairs, and then the largest."""
        ranked = np.lexsort((-self._counts, ~self._between_classes()))
        labels = np.stack([self._actual[ranked], self._predicted[ranked]], axis=1).ravel()
        return sorted(list(dict.fromkeys(labels[labels < len(self.labels) - 1].tolist()))[:most])

    def _excerpt(self, shown: list[int]) -> tuple[list[str], Ints2D]:
        """The table for some classes. The rest share a row and a column, so the sums hold."""
        place = np.full(len(self.labels), len(shown))
        place[shown], place[-1] = np.arange(len(shown)), len(shown) + 1
        table = self._gathered(place, len(shown) + 2)
        names = [self.labels[label] for label in shown]
        if table[-2].any() or table[:, -2].any():
            return [*names, OTHERS, self.labels[-1]], table
        return [*names, self.labels[-1]], np.delete(np.delete(table, -2, 0), -2, 1)

    def __repr__(self) -> str:
        overlap = self._outcomes.overlap_name
        return f"<Confusion at confidence {self.confidence:g}, {overlap} {self.iou:g}>"


def _mistaken(outcomes: Outcomes, false: Flags, missed: Flags) -> tuple[Ints, Indexes]:
    """Pair false positives, best score first, with the missed objects of other classes."""
    entries = np.flatnonzero(false)
    entries = entries[np.lexsort((outcomes.row[entries], -outcomes.score[entries]))]
    least = np.array(outcomes.protocol.least_overlaps())
    partners = np.full((1, len(entries)), NO_PARTNER, np.int32)
    available, taken = missed.astype(np.int64), np.zeros(len(missed), np.int64)
    reusable, lanes = np.zeros(len(missed), bool), np.empty((2, len(entries)), np.int64)
    for ours, theirs, overlaps in outcomes.neighbours(entries, missed, least[0]):
        other = outcomes.label[entries[ours]] != outcomes.truth.label[theirs]
        match_greedily(
            ours[other],
            theirs[other],
            overlaps[other],
            least,
            np.array([0, 1], np.int64),
            True,
            available,
            reusable,
            taken,
            lanes[0],
            lanes[1],
            partners,
        )
    paired = partners[0] != NO_PARTNER
    return entries[paired], partners[0, paired]
