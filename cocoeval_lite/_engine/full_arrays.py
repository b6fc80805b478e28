"""Precision, recall and scores at every detection limit, on pycocotools' axes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats4D
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._engine.accumulation import (
    InterpolatedCurves,
    room_for_curves,
    shares_of_classes,
    trace,
    traced_classes,
)
from cocoeval_lite._engine.matching import Matches

TURNED_CLASSES = 16  # As many as stay in the processor's cache while their axes are turned.


def at_every_limit(
    matches: Matches, limits: Sequence[int], threads: int, undefined: float = np.nan
) -> tuple[Floats, Floats4D, Floats]:
    """Precision, recall and scores as [threshold, (level,) class, subset, limit], in C order."""
    protocol, classes = matches.protocol, traced_classes(matches)
    subsets = np.ones(len(protocol.subsets), bool)
    last_axes = len(matches.offsets) - 1, len(subsets), len(limits)
    shape = len(protocol.iou_thresholds), len(protocol.recall_levels), *last_axes
    arrays: tuple[Floats, Floats4D, Floats]
    arrays = np.empty(shape), np.empty((shape[0], *last_axes)), np.empty(shape)
    for array in arrays:
        array[..., ~matches.positives.any(axis=0), :, :] = undefined
    limits = [min(limit, protocol.limit) for limit in limits]
    ranks = [matches.rank_under(limit) for limit in limits]

    def fill(share: slice) -> None:
        for first in range(share.start, share.stop, TURNED_CLASSES):
            some = classes[first : min(first + TURNED_CLASSES, share.stop)]
            room = room_for_curves(matches, len(limits) * len(some), with_scores=True)
            by_limit = [array.reshape(len(limits), len(some), *array.shape[1:]) for array in room]
            for number, (rank, limit) in enumerate(zip(ranks, limits, strict=True)):
                curves = InterpolatedCurves(*(array[number] for array in by_limit))
                trace(matches, some, subsets, rank, limit, curves, undefined)
            precision, scores, recall, _ = by_limit
            for traced, array in zip((precision, recall, scores), arrays, strict=True):
                array[..., some, :, :] = np.moveaxis(traced, (0, 1, 2), (-1, -3, -2)).copy()

    run_all(fill, shares_of_classes(matches, classes, threads), threads)
    return arrays
