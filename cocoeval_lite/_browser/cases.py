"""What can be listed of one model: each of its predictions, and each object that it misses."""

from __future__ import annotations

import functools

import numpy as np

from cocoeval_lite._analysis.confusion import Confusion, mistaken_pairs
from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.operating_points import chosen_confidence
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.table import (
    BKG,
    CLS,
    ERROR_TYPES,
    FN,
    FP,
    IGNORED,
    LOC,
    MISS,
    NONE,
    TP,
    ignored_near,
)
from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes, Ints
from cocoeval_lite._checks.audit.objects import repeats

# TIDE's types cover every score, and count a near miss once. Two more account for each other miss.
ERRORS = ERROR_TYPES | {
    "Low": "found only at a lower score",
    "Near": "missed by a Cls or Loc error",
}
LOW, NEAR = range(len(ERROR_TYPES), len(ERRORS))
SUSPICIONS = {
    "missing": "Missing label",
    "class": "Wrong class",
    "loose": "Loose label",
    "repeat": "Repeated label",
}
MISSING, WRONG_CLASS, LOOSE, REPEAT = range(len(SUSPICIONS))


class Cases:
    """Columns with a row for each object and then for each prediction, whatever the confidence.

    An object that is found is listed as its true positive. Its own row is for a confidence that
    drops that prediction, so it always says that the object was missed or ignored.
    """

    def __init__(self, outcomes: Outcomes, name: str, confidence: float | None) -> None:
        self.outcomes, self.name = outcomes, name
        self.curve = curve_of(outcomes)
        self.usual_confidence = float(
            format_threshold(chosen_confidence(outcomes, confidence), self.curve)
        )
        truth, found, (predictions, objects) = outcomes.truth, outcomes.predictions, outcomes.table
        self.first_prediction = len(truth)
        every_object, is_found = np.arange(len(truth), dtype=np.int32), objects.outcome == TP
        is_true = predictions.outcome == TP

        near = predictions.match.copy()
        alone = np.flatnonzero(near == NONE).astype(np.int32)
        near[alone] = ignored_near(outcomes.matches, alone)
        missed_by = np.select(
            [is_found, objects.error == MISS, objects.outcome == FN], [LOW, MISS, NEAR], NONE
        )
        area = found.area.copy()
        area[is_true] = truth.area[near[is_true]]

        self.found_at: Floats = np.where(is_found, objects.score, np.nan)
        self.object: Indexes = _joined(every_object, near)  # The one to draw, or NONE.
        self.prediction: Indexes = _joined(objects.match, np.arange(len(found), dtype=np.int32))
        # The object that is found or missed. A false positive has none, however near it came.
        self.own: Indexes = _joined(every_object, np.where(is_true, near, NONE))
        self.outcome = _joined(np.where(is_found, FN, objects.outcome), predictions.outcome)
        self.error = _joined(missed_by.astype(np.int8), predictions.error)
        self.image: Indexes = _joined(truth.image, found.image)
        self.label: Indexes = _joined(truth.label, found.label)
        self.score: Floats = _joined(self.found_at, found.score)
        self.overlap: Floats = _joined(objects.overlap, predictions.overlap)
        self.size: Floats = np.sqrt(np.maximum(_joined(truth.area, area), 0))
        self.confusion = functools.lru_cache(2)(functools.partial(Confusion, outcomes))

    def finds(self, confidence: float) -> Flags:
        """By object."""
        return self.found_at >= confidence

    def standing(self, confidence: float) -> Flags:
        """The predictions that a confidence keeps, and the objects that those do not find."""
        standing = self.score >= confidence
        standing[: self.first_prediction] = ~self.finds(confidence)
        return standing

    def of_object(self, row: int, confidence: float) -> int:
        """The case that tells how an object fares."""
        is_found = self.found_at[row] >= confidence
        return self.first_prediction + int(self.prediction[row]) if is_found else row

    def errors_by_image(self, confidence: float) -> Ints:
        wrong = self.standing(confidence) & ((self.outcome == FP) | (self.outcome == FN))
        return np.bincount(self.image[wrong], minlength=len(self.outcomes.image_names))

    def cells(self, confidence: float) -> tuple[Indexes, Indexes]:
        """Each standing case's row and column of the confusion matrix. The row may be NONE."""
        background = len(self.outcomes.class_names)
        actual = np.where(self.outcome == FP, background, self.label)
        predicted = np.where(self.outcome == FN, background, self.label)
        predictions, objects = mistaken_pairs(self.confusion(confidence))
        actual[self.first_prediction + predictions] = self.label[objects]
        actual[objects] = actual[self.outcome == IGNORED] = NONE  # A pair counts once.
        return actual, predicted

    def suspicions(self, confidence: float) -> Array:
        """For each case, what it suggests is wrong with the labels, or NONE."""
        suspicions: Array = self._suspicions.copy()
        doubted = np.flatnonzero((suspicions == WRONG_CLASS) | (suspicions == LOOSE))
        suspicions[doubted[self.finds(confidence)[self.object[doubted]]]] = NONE
        return suspicions

    @functools.cached_property
    def _suspicions(self) -> Array:
        suspicions = np.full(len(self.error), NONE, np.int8)
        suspicions[(self.error == BKG) & (self.object == NONE)] = MISSING
        near = np.flatnonzero((self.error == CLS) | (self.error == LOC))
        near = near[np.argsort(-self.score[near], kind="stable")]
        surest = near[np.unique(self.object[near], return_index=True)[1]]
        suspicions[surest] = np.where(self.error[surest] == CLS, WRONG_CLASS, LOOSE)
        suspicions[np.isin(self.own, repeats(self.outcomes.truth)[0])] = REPEAT
        return suspicions


def _joined(of_objects: Array, of_predictions: Array) -> Array:
    return np.concatenate([of_objects, of_predictions])
