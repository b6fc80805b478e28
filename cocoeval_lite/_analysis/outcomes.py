"""One lane of the match table, laid out for analysis."""

from __future__ import annotations

import functools
import math
import numbers
from typing import Any

import numpy as np

from cocoeval_lite._analysis.table import Table, build_table
from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes, Ints
from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.ids import Id
from cocoeval_lite._engine.matching import match
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry import GEOMETRIES

USUAL_IOU = 0.5


class Outcomes:
    """The true and false positives at one IoU: class by class, best score first.

    An index into these columns is an *entry*. Predictions that the protocol ignores have none.
    `table` has the same by file row, with error types, for both predictions and objects.
    """

    def __init__(self, evaluation: Evaluation, iou: float) -> None:
        self.iou = iou
        self.threads = evaluation.threads
        self.protocol = evaluation.protocol.at(iou)
        self.predictions = evaluation.matches.predictions
        self.truth = self.predictions.truth
        self.matches = match(
            self.predictions,
            self.protocol,
            self.threads,
            with_partners=True,
            like=evaluation.matches,
        )
        assert self.matches.partners is not None
        true, false = self.matches.outcomes(0)

        position = np.flatnonzero(true | false)
        self.offsets: Ints = np.searchsorted(position, self.matches.offsets)
        self.row: Indexes = self.matches.order[position]
        self.is_true: Flags = true[position]
        self.found: Indexes = self.matches.partners[0, position]  # A true positive's object.
        self.score: Floats = self.predictions.score[self.row]

        self.objects: Ints = self.matches.positives[0]  # How many each class has to be found.
        self.countable: Flags = self.matches.countable[0]

    @functools.cached_property
    def label(self) -> Indexes:
        return self.predictions.label[self.row]

    @functools.cached_property
    def image(self) -> Indexes:
        return self.predictions.image[self.row]

    @functools.cached_property
    def table(self) -> Table:
        true = self.is_true
        return build_table(self.matches, self.row[true], self.found[true], self.row[~true])

    @property
    def overlap_name(self) -> str:
        return GEOMETRIES[self.protocol.iou_type].overlap_name

    @property
    def criterion(self) -> str:
        """Such as "IoU 0.5", or "IoU 0.5 (Car 0.7)"."""
        return f"{self.overlap_name} {self.iou:g}{self.protocol.exceptions}"

    @property
    def ap_name(self) -> str:
        return "AP" if self.protocol.class_thresholds else f"AP{100 * self.iou:g}"

    @functools.cached_property
    def class_names(self) -> list[str]:
        return self.truth.class_names

    @functools.cached_property
    def image_names(self) -> list[str]:
        """An image without a file name goes by its id."""
        return [name or str(id_) for id_, name in zip(*self.truth.images[:2], strict=True)]

    def label_of(self, key: Id) -> int:
        """The index of the class with this name, or else this id."""
        for known in (self.class_names, self.truth.classes.ids):
            if key in known:
                return known.index(key)  # type: ignore[arg-type]
        raise InputError(
            f"No class has the name or id {quote(key)}. The names are {some(self.class_names)}."
        )

    def missed(self, confidence: float) -> Flags:
        """The objects that no prediction at or above the confidence finds."""
        missed: Flags = self.countable.copy()
        missed[self.found[self.is_true & (self.score >= confidence)]] = False
        return missed

    def counts_by_class(self, confidences: Array) -> tuple[Ints, Ints]:
        """True and false positives as [class, confidence], for rising confidences."""
        columns = len(confidences) + 1
        cell = self.label * np.int64(columns) + np.searchsorted(confidences, self.score, "right")

        def at_or_above(chosen: Flags) -> Ints:
            counts = np.bincount(cell[chosen], minlength=len(self.objects) * columns)
            return counts.reshape(-1, columns)[:, :0:-1].cumsum(axis=1)[:, ::-1]

        return at_or_above(self.is_true), at_or_above(~self.is_true)


def outcomes_of(analysis: Any) -> Outcomes:
    """What one of the public classes of this package was made from, which users don't see."""
    outcomes: Outcomes = analysis._outcomes
    return outcomes


def chosen_iou(evaluation: Evaluation, iou: float | None) -> float:
    """By default 0.5, unless the evaluation has other thresholds only: then the first."""
    if iou is not None:
        return checked_number("iou", iou, 0, 1)
    return usual_iou(evaluation.protocol)


def usual_iou(protocol: Protocol) -> float:
    return protocol.iou_thresholds[np.argmax(protocol.thresholds_at(USUAL_IOU))]


def checked_number(
    name: str, value: object, low: float = -math.inf, high: float = math.inf
) -> float:
    if isinstance(value, numbers.Real) and low <= float(value) <= high and math.isfinite(value):
        return float(value)
    bounds = f" from {low:g} to {high:g}" if math.isfinite(high) else ""
    raise InputError(f"{name} must be one finite number{bounds}, not {quote(value)}.")
