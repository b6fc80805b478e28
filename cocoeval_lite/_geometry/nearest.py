"""Reduce blocks of pairs to each shape's best, so that memory follows the shapes."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats2D, Indexes, Indexes2D
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._native import kernel


def nearest(
    blocks: Iterable[Neighbours], labels: Indexes, object_labels: Indexes
) -> tuple[Floats2D, Indexes2D]:
    """Each prediction's best overlap and the first object that has it, or -1 and -1.

    Row 0 is among the objects of its own label, and row 1 among the others.
    """
    best, objects = np.full((2, len(labels)), -1.0), np.full((2, len(labels)), -1, np.int32)
    for block in blocks:
        keep_nearest(*block, labels, object_labels, best, objects)
    return best, objects


@kernel
def keep_nearest(
    predictions: Indexes,
    objects: Indexes,
    overlaps: Floats,
    labels: Indexes,
    object_labels: Indexes,
    best: Floats2D,
    best_objects: Indexes2D,
) -> None:
    """Put one block's pairs into the results of `nearest`, where they beat what is there."""
    for pair in range(len(predictions)):
        prediction = predictions[pair]
        row = int(labels[prediction] != object_labels[objects[pair]])
        if overlaps[pair] > best[row, prediction]:
            best[row, prediction], best_objects[row, prediction] = overlaps[pair], objects[pair]
