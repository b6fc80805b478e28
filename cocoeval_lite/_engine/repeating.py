"""Resample any metric: repeat the images of a match table, and measure it again."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Floats, Indexes, Ints, offsets_of
from cocoeval_lite._engine.matching import NO_PARTNER, Matches
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import Selection
from cocoeval_lite._engine.summary import Evaluation


@dataclass(frozen=True, eq=False)
class RepeatedMetric:
    """A metric as a function of the images' weights, at the cost of measuring it for each draw."""

    matches: Matches
    metric: Metric

    def __call__(self, weights: Bytes) -> Floats:
        return np.array([self._value(copies) for copies in weights.T])

    def _value(self, copies: Bytes) -> float:
        if not copies.any():
            return np.nan
        matches = repeated(self.matches, copies.astype(np.int64))
        evaluation = Evaluation(matches.predictions, matches.protocol, 1, matches)
        return self.metric.measure.value(evaluation, self.metric)


class _Copies(NamedTuple):
    """Rows, each followed by its copies."""

    source: Ints  # The old row of each new one.
    first: Ints  # Where the copies of each old row start.
    number: Ints  # Which copy each new row is, from 0.

    @staticmethod
    def of(counts: Ints) -> _Copies:
        source, first = np.repeat(np.arange(len(counts)), counts), offsets_of(counts)
        return _Copies(source, first, np.arange(len(source)) - first[source])


def repeated(matches: Matches, copies: Ints) -> Matches:
    """The table that matching would give on so many copies of each image."""
    old, images = matches.predictions, _Copies.of(copies)
    rows, objects = _Copies.of(copies[old.image]), _Copies.of(copies[old.truth.image])
    selection = _selection(matches.selection, images, rows, objects)

    # Copies of an image tie as a, b, a, b and not a, a, b, b, so whole runs of ties are repeated.
    image, score = old.image[matches.order], old.score[matches.order]
    starts_run = np.ones(len(image) + 1, bool)
    starts_run[1:-1] = (image[1:] != image[:-1]) | (score[1:] != score[:-1])
    starts_run[matches.offsets] = True
    starts = np.flatnonzero(starts_run)
    runs = _Copies.of(copies[image[starts[:-1]]])
    entries = _Copies.of(np.diff(starts)[runs.source])
    position = starts[runs.source][entries.source] + entries.number
    copy = runs.number[entries.source]

    countable, partners = matches.countable[:, objects.source], matches.partners
    if partners is not None:
        partners = partners[:, position]
        moved = objects.first[partners] + copy
        partners = np.where(partners == NO_PARTNER, NO_PARTNER, moved).astype(np.int32)
    labels, classes = selection.object_label, len(matches.offsets) - 1
    return replace(
        matches,
        selection=selection,
        order=(rows.first[matches.order[position]] + copy).astype(np.int32),
        offsets=offsets_of(copies[image])[matches.offsets],
        rank=matches.rank[position],
        hit=matches.hit.take(position, axis=1),
        ignored=matches.ignored.take(position, axis=1),
        countable=countable,
        positives=np.array([np.bincount(labels[row], minlength=classes) for row in countable]),
        partners=partners,
    )


def _selection(old: Selection, images: _Copies, rows: _Copies, objects: _Copies) -> Selection:
    def new_image(image: Indexes, copies: _Copies) -> Indexes:
        return (images.first[image] + copies.number).astype(np.int32)

    def of_rows(column: Array | None) -> Array | None:
        return None if column is None else column[rows.source]

    truth = old.predictions.truth.take(objects.source)
    truth = replace(
        truth,
        images=truth.images.take(images.source.tolist()),
        image=new_image(truth.image, objects),
    )
    predictions = replace(old.predictions, records=None, mentioned=None).take(rows.source)
    predictions = replace(predictions, truth=truth, image=new_image(predictions.image, rows))
    if predictions.tie_order is not None:
        order = np.argsort(predictions.tie_order[images.source], kind="stable")
        predictions = replace(predictions, tie_order=np.argsort(order).astype(np.int32))
    return old._replace(
        predictions=predictions,
        label=old.label[rows.source],
        object_label=old.object_label[objects.source],
        ignored=old.ignored[objects.source],
        crowd=old.crowd[objects.source],
        reusable=old.reusable[objects.source],
        can_be_false=of_rows(old.can_be_false),
        rank=of_rows(old.rank),
        absent=old.absent and old.absent.take(images.source),
    )
