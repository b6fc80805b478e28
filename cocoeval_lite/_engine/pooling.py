"""One curve for a pool of classes. Each prediction has still been matched within its own class."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Indexes
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric, mean_precision, weighted_ap
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._engine.summary import Evaluation


def _ranking(matches: Matches) -> Indexes:
    """All positions, best score first. Ties go by image, then class, and then as they stood."""
    predictions = matches.predictions
    place = predictions.image[matches.order]
    if predictions.tie_order is not None:
        place = predictions.tie_order[place]
    positions = group_rows(place, len(matches.truth.images.ids))[0]
    sort_by_score(positions, np.array([0, len(positions)]), predictions.score[matches.order])
    return positions


def _shared_ranking(evaluation: Evaluation) -> Indexes:
    return _ranking(evaluation.matches)


def _pooled(matches: Matches, metric: Metric, ranking: Indexes) -> Matches:
    """The table in which the metric's classes are all the first, and the others are gone."""
    truth, chosen = matches.truth, metric.chosen_classes(matches.truth)
    positions = ranking[np.repeat(chosen, np.diff(matches.offsets))[ranking]]
    subsets = matches.protocol.subsets[: metric.subset + 1]  # The later ones need no curves.
    countable = matches.countable[: len(subsets)] & chosen[truth.label]
    positives = np.zeros((len(subsets), len(chosen)), np.int64)
    positives[:, :1] = countable.sum(axis=1, keepdims=True)
    selection = matches.selection._replace(
        predictions=replace(
            matches.predictions, truth=replace(truth, label=np.zeros_like(truth.label))
        ),
        object_label=np.where(countable.any(axis=0), 0, UNKNOWN).astype(np.int32),
    )
    return replace(
        matches,
        protocol=replace(matches.protocol, subsets=subsets),
        selection=selection,
        order=matches.order[positions],
        offsets=np.append(0, np.full(len(chosen), len(positions))),
        rank=matches.rank[positions],
        hit=matches.hit.take(positions, axis=1),
        ignored=matches.ignored.take(positions, axis=1),
        countable=countable,
        positives=positives,
        partners=None,
    )


def _value(evaluation: Evaluation, metric: Metric) -> float:
    pool = _pooled(evaluation.matches, metric, evaluation.once(_shared_ranking))
    run = Evaluation(pool.predictions, pool.protocol, 1, pool)
    return mean_precision(run, metric._replace(classes=None))


def _weighted(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats] | None:
    return weighted_ap(_pooled(matches, metric, _ranking(matches)), metric._replace(classes=None))


POOLED_PRECISION = Measure(_value, weighted=_weighted, pools=True)
