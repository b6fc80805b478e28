"""Does this image contain the class? Unlike a box, that question has true negatives."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cocoeval_lite._analysis.curves import count_class, counts_at, ratio
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Flags, Floats, Ints
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._data.ids import Id


@dataclass(frozen=True, eq=False)
class Roc:
    """A ROC curve from (0, 0) to (1, 1). Images with no prediction come last, all together."""

    confidence: Floats
    false_positive_rate: Floats
    true_positive_rate: Floats
    auc: float


class Presence:
    """Each image answers yes for a class if any such prediction reaches the confidence.

    `per_class` rows and `overall`, which pools them, hold `tp`, `fp`, `fn`, `tn`, `accuracy`,
    `sensitivity`, `specificity` and `auc`. Overlap plays no part.
    """

    def __init__(self, outcomes: Outcomes, confidence: float) -> None:
        self._outcomes, self.confidence = outcomes, confidence
        truth, matches = outcomes.truth, outcomes.matches
        images, classes = np.int64(len(truth.images.ids)), len(outcomes.objects)

        # A question is a class and an image. Only those with an object or a prediction are listed.
        labelled = truth.label * images + truth.image
        positive, occupied = np.unique(labelled[outcomes.countable]), np.unique(labelled)
        rows = matches.order[matches.rank < min(matches.protocol.limit, 1)]
        label = outcomes.predictions.label[rows]
        asked = label * images + outcomes.predictions.image[rows]
        is_true = np.isin(asked, positive)
        decided = is_true | ~np.isin(asked, occupied)

        self._score: Floats = outcomes.predictions.score[rows[decided]]
        self._is_true: Flags = is_true[decided]
        self._offsets = np.searchsorted(label[decided], np.arange(classes + 1))
        self._positives = np.bincount(positive // images, minlength=classes)
        if (listed := matches.selection.absent) is not None:
            verified = listed.values.astype(np.int64) * images + np.repeat(
                np.arange(images), listed.lengths
            )
            absent = np.setdiff1d(verified[listed.values != UNKNOWN], occupied)
            self._negatives = np.bincount(absent // images, minlength=classes)
        else:
            self._negatives = images - np.bincount(occupied // images, minlength=classes)

    @functools.cached_property
    def overall(self) -> dict[str, Any]:
        return self._table(None)

    @functools.cached_property
    def per_class(self) -> list[dict[str, Any]]:
        classes = zip(self._outcomes.truth.classes.ids, self._outcomes.class_names, strict=True)
        return [
            {"id": id_, "name": name, **self._table(label)}
            for label, (id_, name) in enumerate(classes)
        ]

    def roc(self, name_or_id: Id | None = None) -> Roc:
        """The curve of one class, or by default of all of them pooled."""
        return roc_of(self, None if name_or_id is None else self._outcomes.label_of(name_or_id))

    def _counts(self, label: int | None) -> tuple[Floats, Ints, Ints, int, int]:
        own = slice(None) if label is None else label
        counts = count_class(self._score, self._is_true, self._offsets, label)
        return *counts, int(self._positives[own].sum()), int(self._negatives[own].sum())

    def _table(self, label: int | None) -> dict[str, Any]:
        counts = self._counts(label)
        (tp, fp), (positives, negatives) = counts_at(*counts[:3], self.confidence), counts[3:]
        return {
            "tp": tp,
            "fp": fp,
            "fn": positives - tp,
            "tn": negatives - fp,
            "accuracy": float(ratio(tp + negatives - fp, positives + negatives)),
            "sensitivity": float(ratio(tp, positives)),
            "specificity": float(ratio(negatives - fp, negatives)),
            "auc": _traced(*counts).auc,
        }

    def __repr__(self) -> str:
        return f"<Presence at confidence {self.confidence:g}>"


def roc_of(presence: Presence, label: int | None) -> Roc:
    return _traced(*presence._counts(label))


def _traced(confidence: Floats, tp: Ints, fp: Ints, positives: int, negatives: int) -> Roc:
    false_rate = ratio(np.concatenate([[0], fp, [negatives]]), negatives)
    true_rate = ratio(np.concatenate([[0], tp, [positives]]), positives)
    confidence = np.concatenate([[math.inf], confidence, [-math.inf]])
    area = np.sum(np.diff(false_rate) * (true_rate[1:] + true_rate[:-1]) / 2)
    return Roc(confidence, false_rate, true_rate, float(area))
