"""Boundary IoU between the segments of two panoptic maps."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cocoeval_lite._base.arrays import Ints, Ints2D
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._geometry.bands import (
    area_of,
    band_widths,
    erode,
    room_for_core,
    shared_area,
    shared_in_cores,
)
from cocoeval_lite._native import kernel
from cocoeval_lite._segmentation.runs import LabelMap


def band_overlaps(
    truth: LabelMap,
    prediction: LabelMap,
    pairs: Sequence[tuple[int, int]],
    void: int,
    dilation: float,
) -> list[float]:
    """For pairs of a true and a predicted label. The predicted band does not count on void."""
    true, predicted = np.array(pairs, np.int64).T
    true_runs, true_spans = _runs_of(truth, np.append(true, void))
    runs, spans = _runs_of(prediction, predicted)
    width = int(band_widths(np.array([truth.height, truth.width]), dilation))
    scratch = np.empty((3, room_for_core(truth.height, truth.width, width)), np.int64)
    areas = np.empty((len(pairs), 2), np.int64)
    on_void = true_runs[slice(*true_spans[-1])]
    measure_bands(true_runs, true_spans, runs, spans, on_void, truth.width, width, scratch, areas)
    return [shared / union for shared, union in areas.tolist()]


def _runs_of(labelled: LabelMap, labels: Ints) -> tuple[Ints, Ints2D]:
    """Starts and ends in turn, and the span of them that each of these labels has."""
    distinct, asked = np.unique(labels, return_inverse=True)
    place = distinct[:-1].searchsorted(labelled.labels).astype(np.int32)
    place[distinct.take(place) != labelled.labels] = -1
    rows, offsets = group_rows(place, len(distinct))
    runs = np.column_stack([labelled.edges.take(rows), labelled.edges[1:].take(rows)])
    return runs.reshape(-1), 2 * np.column_stack([offsets[asked], offsets[asked + 1]])


@kernel
def measure_bands(
    true_runs: Ints,
    true_spans: Ints2D,
    runs: Ints,
    spans: Ints2D,
    void: Ints,
    length: int,
    width: int,
    scratch: Ints2D,
    areas: Ints2D,
) -> None:
    """Find the intersection and the union of each pair's bands."""
    for pair in range(len(spans)):
        true = true_runs[true_spans[pair, 0] : true_spans[pair, 1]]
        predicted = runs[spans[pair, 0] : spans[pair, 1]]
        true_core = scratch[0, : erode(true, length, width, scratch[0], scratch[2])]
        core = scratch[1, : erode(predicted, length, width, scratch[1], scratch[2])]
        shared = shared_area(true, predicted) - shared_in_cores(true, true_core, predicted, core)
        bands = area_of(true) - area_of(true_core) + area_of(predicted) - area_of(core)
        on_void = shared_area(predicted, void) - shared_area(core, void)
        areas[pair, 0], areas[pair, 1] = shared, bands - shared - on_void
