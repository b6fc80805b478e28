"""Mean AP and recall on many bootstrap draws at once, by the kernels of `weighted`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Indexes, Ints
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._engine.weighted import COUNT_ROWS, DRAWS, add_weights, trace_draws
from cocoeval_lite._native.bits import signed

if TYPE_CHECKING:
    from cocoeval_lite._engine.metrics import Metric


class Members(NamedTuple):
    """The image of each member of each class."""

    image: Indexes
    offsets: Ints

    @staticmethod
    def of(label: Indexes, image: Indexes, classes: int) -> Members:
        rows, offsets = group_rows(label, classes)
        return Members(image[rows], offsets)

    def totals(self, weights: Bytes) -> Floats2D:
        """[class, draw]."""
        totals = np.zeros((len(self.offsets) - 1, DRAWS))
        add_weights(self.image, self.offsets, weights, totals)
        return totals


class _Table(NamedTuple):
    """The positions that are true or false positives in some lane of one word."""

    offsets: Ints
    image: Indexes
    hit: Ints
    ignored: Ints  # The lanes in which it is neither.
    tied: Flags  # Whether it has the score and the image of the one before.


class WeightedMetric:
    """Mean AP or recall over classes and thresholds, as a function of the images' weights."""

    def __init__(
        self, matches: Matches, metric: Metric, *, of_recall: bool, trapezoids: bool = False
    ) -> None:
        protocol, truth = matches.protocol, matches.truth
        self._of_recall, self._trapezoids = of_recall, trapezoids
        self._levels = len(protocol.recall_levels) * (not protocol.integration.needs_area)
        chosen = np.flatnonzero(protocol.thresholds_at(metric.iou))
        words, bits = np.divmod(metric.subset * len(protocol.iou_thresholds) + chosen, WORD_LANES)
        self._lanes = len(chosen)
        self._tables = [
            _table(matches, metric, word, sum(1 << bit for bit in bits[words == word].tolist()))
            for word in sorted(set(words.tolist()))
        ]

        label = np.where(metric.counted_objects(matches), truth.label, np.int32(UNKNOWN))
        self.objects = Members.of(label, truth.image, len(truth.classes.ids))
        scores_zero = protocol.objectless_class_scores_zero and not of_recall
        self._predicted = _predicted(matches, metric) if scores_zero else None

    def __call__(self, weights: Bytes) -> Floats:
        """From weights as `draw_weights` gives them. NaN for a draw with nothing to score."""
        weights = weights.reshape(-1)
        positives = self.objects.totals(weights)
        present = positives > 0
        sums = self._sums(weights, positives, 1)[0]
        if self._predicted is not None:
            predicted = self._predicted.totals(weights) > 0
            predicted[: len(present)] |= present
            present = predicted
        terms = present.sum(axis=0) * self._lanes
        means: Floats = sums / np.where(terms > 0, terms, np.nan)
        return means

    def by_class(self, weights: Bytes) -> Floats2D:
        """[class, draw]. NaN where a class has no objects."""
        weights = weights.reshape(-1)
        positives = self.objects.totals(weights)
        sums = self._sums(weights, positives, len(positives))
        return np.where(positives > 0, sums / self._lanes, np.nan)

    def _sums(self, weights: Bytes, positives: Floats2D, rows: int) -> Floats2D:
        sums = np.zeros((rows, DRAWS))
        for table in self._tables:
            trace_draws(
                classes=np.flatnonzero(positives.any(axis=1)),
                **table._asdict(),
                weights=weights,
                positives=positives,
                of_recall=self._of_recall,
                levels=self._levels,
                trapezoids=self._trapezoids,
                counts=np.empty((COUNT_ROWS, DRAWS), np.int32),
                peaks=np.empty((WORD_LANES, DRAWS)),
                ones=np.empty(DRAWS, np.uint8),
                totals=sums,
            )
        return sums


def _table(matches: Matches, metric: Metric, word: int, bits: int) -> _Table:
    lanes, predictions = signed(bits), matches.predictions
    hit, ignored = matches.hit[word] & lanes, matches.ignored[word] & lanes
    kept = np.flatnonzero((ignored != lanes) & (matches.rank_under(metric.limit) < metric.limit))
    rows = matches.order[kept]
    image, score = predictions.image[rows], predictions.score[rows]
    tied = np.zeros(len(rows), bool)
    tied[1:] = (image[1:] == image[:-1]) & (score[1:] == score[:-1])
    return _Table(np.searchsorted(kept, matches.offsets), image, hit[kept], ignored[kept], tied)


def _predicted(matches: Matches, metric: Metric) -> Members:
    """The predictions by class, those that the ground truth lacks coming last."""
    predictions, classes = matches.predictions, len(matches.truth.classes.ids)
    label = predictions.label.copy()
    if metric.classes is not None:
        label[~metric.classes(matches.truth)[label]] = UNKNOWN
    elif predictions.unknown_classes and predictions.records is not None:
        codes = predictions.records.label.codes[label == UNKNOWN]
        label[label == UNKNOWN] = classes + np.unique(codes, return_inverse=True)[1]
    return Members.of(label, predictions.image, classes + len(predictions.unknown_classes))
