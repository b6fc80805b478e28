"""Which classes are taken for which."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.table import NONE, neighbours
from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Indexes, Ints, Ints2D
from cocoeval_lite._native import kernel

BACKGROUND, OTHERS = "background", "other classes"
EXCERPT_CLASSES = 20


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
        entries, objects = _mistaken(outcomes, false, missed)
        false[entries], missed[objects] = False, False
        self._mistaken = outcomes.row[entries], objects
        pairs: list[tuple[Any, Any]] = [
            (found, found),
            (truth.label[objects], outcomes.label[entries]),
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

    def __repr__(self) -> str:
        return f"<Confusion at confidence {self.confidence:g}, {self._outcomes.criterion}>"


class Excerpt(NamedTuple):
    """The matrix for some classes. The rest share a row and a column, so the sums hold."""

    names: list[str]
    classes: int  # How many of the names are those of single classes.
    counts: Ints2D

    @property
    def shades(self) -> Floats2D:
        """From 0 to 1, by each cell's share of its row."""
        shades: Floats2D = np.sqrt(self.counts / self.counts.sum(axis=1, keepdims=True).clip(1))
        return shades


def telling_classes(confusion: Confusion) -> list[int]:
    """Those of the most confused pairs, and then the largest."""
    ranked = np.lexsort((-confusion._counts, ~confusion._between_classes()))
    used = np.stack([confusion._actual[ranked], confusion._predicted[ranked]], axis=1).ravel()
    classes = dict.fromkeys(used[used < len(confusion.labels) - 1].tolist())
    return sorted([*classes][:EXCERPT_CLASSES])


def mistaken_pairs(confusion: Confusion) -> tuple[Indexes, Indexes]:
    """The rows of the predictions and of the objects in the cells that join two classes."""
    return confusion._mistaken


def excerpt(confusion: Confusion, shown: list[int] | None = None) -> Excerpt:
    """By default of the telling classes."""
    labels, shown = confusion.labels, telling_classes(confusion) if shown is None else shown
    place = np.full(len(labels), len(shown))
    place[shown], place[-1] = np.arange(len(shown)), len(shown) + 1
    counts, names = confusion._gathered(place, len(shown) + 2), [labels[at] for at in shown]
    if counts[-2].any() or counts[:, -2].any():
        return Excerpt([*names, OTHERS, labels[-1]], len(shown), counts)
    return Excerpt([*names, labels[-1]], len(shown), np.delete(np.delete(counts, -2, 0), -2, 1))


def _mistaken(outcomes: Outcomes, false: Flags, missed: Flags) -> tuple[Ints, Indexes]:
    """Pair false positives, best score first, with the missed objects of other classes."""
    (least,) = outcomes.protocol.least_overlaps()
    # Few lie on a missed object, and finding those in file order is quicker than sorting all.
    rows, is_near = np.sort(outcomes.row[false]), np.zeros(len(outcomes.predictions), bool)
    for block in neighbours(outcomes.matches, rows, missed, least)[1]:
        is_near[rows[block.predictions]] = True
    entries = np.flatnonzero(is_near[outcomes.row])
    entries = entries[np.lexsort((outcomes.row[entries], -outcomes.score[entries]))]
    objects, blocks = neighbours(outcomes.matches, outcomes.row[entries], missed, least)
    labels, free_labels = outcomes.label[entries], outcomes.truth.label[objects]
    chosen = np.full(len(entries), NONE, np.int32)
    for block in blocks:
        match_across_classes(*block, labels, free_labels, chosen)
    return entries[chosen != NONE], objects[chosen[chosen != NONE]]


@kernel
def match_across_classes(
    predictions: Indexes,
    objects: Indexes,
    overlaps: Floats,
    labels: Indexes,
    free_labels: Indexes,
    chosen: Indexes,
) -> None:
    """Each prediction takes the free object of another class that it overlaps most.

    Of equals it takes the last, as COCO does. An object that is taken loses its label.
    """
    best = 0.0
    for pair in range(len(predictions)):
        prediction, label = predictions[pair], free_labels[objects[pair]]
        if overlaps[pair] >= best and label != NONE and label != labels[prediction]:
            best, chosen[prediction] = overlaps[pair], objects[pair]
        if pair + 1 == len(predictions) or predictions[pair + 1] != prediction:
            best = 0.0
            if chosen[prediction] != NONE:
                free_labels[chosen[prediction]] = NONE
