"""One lane of the match table, laid out for analysis."""

from __future__ import annotations

import functools
import math
import numbers
from collections.abc import Iterator

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes, Ints
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._engine.matching import NO_PARTNER, match
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.neighbours import Neighbours, NeighbourSearch

USUAL_IOU = 0.5


class Outcomes:
    """The true and false positives at one IoU: class by class, best score first.

    An index into these columns is an *entry*. Predictions that the protocol ignores have none.
    """

    def __init__(self, evaluation: Evaluation, iou: float) -> None:
        self.iou = iou
        self.threads = evaluation.threads
        self.protocol = evaluation.protocol.at(iou)
        self.predictions = evaluation.matches.predictions
        self.truth = self.predictions.truth
        self.matches = match(self.predictions, self.protocol, self.threads, with_partners=True)
        assert self.matches.partners is not None
        true, false = self.matches.outcomes(0)

        self.position: Ints = np.flatnonzero(true | false)
        self.offsets: Ints = np.searchsorted(self.position, self.matches.offsets)
        self.row: Indexes = self.matches.order[self.position]
        self.is_true: Flags = true[self.position]
        self.partner: Indexes = self.matches.partners[0, self.position]
        self.score: Floats = self.predictions.score[self.row]
        self.label: Indexes = self.predictions.label[self.row]
        self.image: Indexes = self.predictions.image[self.row]

        self.objects: Ints = self.matches.positives[0]  # How many each class has to be found.
        self.countable: Flags = self.matches.countable[0]
        self.finder: Ints = np.full(len(self.truth), NO_PARTNER)  # Each object's entry.
        self.finder[self.partner[self.is_true]] = np.flatnonzero(self.is_true)

    @property
    def overlap_name(self) -> str:
        return GEOMETRIES[self.protocol.iou_type].overlap_name

    @functools.cached_property
    def class_names(self) -> list[str]:
        return self.truth.class_names

    @functools.cached_property
    def image_names(self) -> list[str]:
        """An image without a file name goes by its id."""
        return [name or str(id_) for id_, name in zip(*self.truth.images[:2], strict=True)]

    def missed(self, confidence: float) -> Flags:
        """The objects that no prediction at or above the confidence finds."""
        missed: Flags = self.countable.copy()
        missed[self.partner[self.is_true & (self.score >= confidence)]] = False
        return missed

    def counts_by_class(self, confidences: Array) -> tuple[Ints, Ints]:
        """True and false positives as [class, confidence], for rising confidences."""
        columns = len(confidences) + 1
        cell = self.label * np.int64(columns) + np.searchsorted(confidences, self.score, "right")

        def at_or_above(chosen: Flags) -> Ints:
            counts = np.bincount(cell[chosen], minlength=len(self.objects) * columns)
            return counts.reshape(-1, columns)[:, :0:-1].cumsum(axis=1)[:, ::-1]

        return at_or_above(self.is_true), at_or_above(~self.is_true)

    def neighbours(
        self, entries: Array, among: Flags, floor: float, *, crowds: bool = False
    ) -> Iterator[Neighbours]:
        """Pair entries with the chosen objects of their image, whatever the class.

        A pair holds a place in `entries`, an object's row, and an overlap of `floor` or more.
        """
        truth, image = self.truth, self.image[entries]
        rows, offsets = group_rows(
            truth.image, len(truth.images.ids), np.flatnonzero(among).astype(np.int32)
        )
        groups = np.stack([offsets[:-1], offsets[1:]], axis=1).astype(np.int32).take(image, axis=0)
        crowd = truth.crowd[rows] & crowds
        search = NeighbourSearch(truth.shapes, rows, crowd, self.protocol.overlap)
        for found in search.find(self.predictions.shapes, self.row[entries], groups, floor):
            yield found._replace(objects=rows[found.objects])


def chosen_iou(evaluation: Evaluation, iou: float | None) -> float:
    """By default 0.5, unless the evaluation has other thresholds only: then the first."""
    if iou is not None:
        return checked_number("iou", iou, 0, 1)
    thresholds = evaluation.protocol.iou_thresholds
    return USUAL_IOU if USUAL_IOU in thresholds else thresholds[0]


def checked_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf
) -> float:
    if isinstance(value, numbers.Real) and low <= float(value) <= high and math.isfinite(value):
        return float(value)
    bounds = f" from {low:g} to {high:g}" if math.isfinite(high) else ""
    raise InputError(f"{name} must be one finite number{bounds}, not {quote(value)}.")
