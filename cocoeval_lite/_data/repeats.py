"""Find labelled objects that are listed twice."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Flags, Ints
from cocoeval_lite._data.columns import GroundTruth


def repeated_rows(truth: GroundTruth) -> Ints:
    """The objects that have the image, class, bounds and area of an earlier one."""
    bounds = truth.shapes.bounds.values
    # Copies have equal keys, and few other rows do, so one sort clears most data sets.
    with np.errstate(all="ignore"):
        keys = truth.image * np.pi + bounds[:, 0] * np.e + bounds[:, 1] + truth.area
        keys += truth.label * np.sqrt(2)
    ordered = np.sort(keys)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return np.zeros(0, np.int64)
    rows = np.flatnonzero(shared.take(np.searchsorted(shared, keys), mode="clip") == keys)
    columns = truth.image, truth.label, bounds, truth.area, truth.crowd, truth.difficult
    table = np.column_stack([column[rows] for column in columns])
    order = np.lexsort(table.T)
    return np.sort(rows[order[1:]][(table[order[1:]] == table[order[:-1]]).all(axis=1)])


def region_copies(truth: GroundTruth, crowds: Flags) -> int:
    """How many of some crowds only repeat a region, such as KITTI's DontCare, for another class."""
    if truth.from_coco_json or not len(rows := np.flatnonzero(crowds)):
        return 0
    places = np.column_stack([truth.image[rows], truth.shapes.bounds.values[rows]])
    return len(rows) - len(np.unique(places, axis=0))
