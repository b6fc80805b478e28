"""CrowdHuman's full-body AP, miss rate and Jaccard index, as its makers' kit scores them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Floats, Floats2D, Indexes
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.assignment import Assignment
from cocoeval_lite._engine.class_measures import ClassValue, class_measure
from cocoeval_lite._engine.greedy import take_first_best
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.pairing import covered, overlapping
from cocoeval_lite._engine.protocol import AreaRange, Matcher, Protocol, Selection
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._engine.raw_curves import MISS_RATE_ON_REACHING, TRAPEZOID_AP
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._loading.pixels import with_sizes
from cocoeval_lite._protocols.common import (
    AREA_UNDER_CURVE,
    CornerOverlap,
    one_threshold,
    only_shape,
)
from cocoeval_lite._protocols.dota import strictly_above

Side = TypeVar("Side", GroundTruth, Predictions)
GUARD = 1e-6
JACCARD_SCORES = [0.1 * step for step in range(9, -1, -1)]


def crowdhuman(options: Options) -> Protocol:
    return Protocol(
        name="crowdhuman",
        iou_type=only_shape(options, "bbox"),
        iou_thresholds=one_threshold(options, 0.5),
        max_dets=(UNLIMITED,),
        subsets=(AreaRange("all", -math.inf, math.inf),),
        select=select,
        matcher=Matcher(take_first_best, in_truth_order, strictly_above),
        integration=AREA_UNDER_CURVE,
        list_metrics=metrics,
        overlap=OverlapRule(formula=CornerOverlap(GUARD)),
        muted_warnings=("zero-size-objects",),  # Clipping makes them of people outside the image.
        analysed_as=with_ap_alone,
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    measures = {"AP": TRAPEZOID_AP, "MR": MISS_RATE_ON_REACHING, "JI": JACCARD_INDEX}
    return {
        name: Metric(measure, protocol.limit, per_class=True) for name, measure in measures.items()
    }


def with_ap_alone(protocol: Protocol) -> Protocol:
    return replace(protocol, list_metrics=_ap_alone)


def _ap_alone(protocol: Protocol) -> dict[str, Metric]:
    return {"AP": metrics(protocol)["AP"]}


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """Both sides are clipped to the images, whose sizes the kit's predictions bring."""
    truth, origin = predictions.truth, predictions.origin
    sizes = np.full_like(truth.images.sizes, np.nan)
    if truth.in_pixels:
        stated = predictions.records.images if predictions.records is not None else None
        images = with_sizes(truth.images, stated, origin.options if origin else Options(), 1)
        truth, sizes = replace(truth, images=images), images.sizes
    unsized = np.isnan(sizes).any(axis=1) & (np.bincount(predictions.image, None, len(sizes)) > 0)
    message = (
        f"The size of {counted(int(unsized.sum()), 'image')} is unknown, so boxes there are not "
        'clipped as the crowdhuman protocol asks. Give each image a "width" and a "height", or '
        "point --images at the folder of images."
    )
    ignored = truth.crowd | truth.marked_ignore
    return Selection(
        replace(_clipped(predictions, sizes), truth=_clipped(truth, sizes)),
        predictions.label,
        truth.label,
        ignored,
        crowd=ignored,
        reusable=ignored,
        warnings=(InputWarning("not-clipped", message, int(unsized.sum())),) * bool(unsized.any()),
    )


def _clipped(side: Side, sizes: Floats2D) -> Side:
    highest = np.hstack([sizes - 1, sizes]).take(side.image, axis=0)
    corners = side.shapes.bounds.xyxy()
    inside = np.where(np.isnan(highest), corners, np.minimum(np.maximum(corners, 0), highest))
    return replace(side, shapes=Boxes(inside, corners=True))


def in_truth_order(predictions: Predictions) -> Indexes:
    """The rows image by image, in the order that the truth's file has its objects."""
    truth, images = predictions.truth, len(predictions.truth.images.ids)
    first_object = np.full(images, len(truth))
    labelled, first = np.unique(truth.image, return_index=True)
    first_object[labelled] = first
    place = np.argsort(np.argsort(first_object, kind="stable")).astype(np.int32)
    return group_rows(place[predictions.image], images)[0]


def _jaccard_index(matches: Matches, metric: Metric, label: int) -> ClassValue:
    """At each score, an image's matches over its matches and leftovers. The best mean counts."""
    predictions, truth = matches.predictions, matches.truth
    (floor,), own = matches.protocol.least_overlaps(), matches.selection.object_label == label
    positions = slice(*matches.offsets[label : label + 2])
    rows = matches.order[positions][matches.rank[positions] < metric.limit]
    people, regions = own & matches.countable[metric.subset], own & matches.selection.crowd
    predicted = matches, predictions.shapes, predictions.image, rows
    assignment = Assignment(overlapping(*predicted, people, floor), len(rows), len(truth))

    # Left unmatched inside an ignore region, neither a prediction nor a person counts.
    counts = ~covered(*predicted, regions, floor)
    person_counts = people.copy()
    person_rows = np.flatnonzero(people)
    person_counts[people] = ~covered(
        matches, truth.shapes, truth.image, person_rows, regions, floor
    )

    def by_image(image: Indexes, chosen: Array | None = None) -> Array:
        return np.bincount(image, chosen, len(truth.images.ids)).astype(float)

    image, scores = predictions.image[rows], predictions.score[rows]
    labelled, ratios, in_use = by_image(truth.image[person_counts]), [], []
    for least_score in JACCARD_SCORES:
        kept = int(np.count_nonzero(scores > least_score))
        places, objects, _ = assignment.among_first(kept)
        matched = by_image(image[places])
        all_kinds = labelled + by_image(image[:kept], counts[:kept]) + matched
        all_kinds -= by_image(image[places], 1.0 * counts[places] + person_counts[objects])
        ratios.append(matched / (all_kinds + GUARD))
        in_use.append(all_kinds > 0)

    def value(weights: Bytes) -> Floats:
        images = np.array(in_use, float) @ weights
        best: Floats = np.fmax.reduce(
            ratios @ weights.astype(float) / np.where(images, images, np.nan)
        )
        return np.where(by_image(truth.image[people]) @ weights > 0, best, np.nan)

    return value


JACCARD_INDEX = class_measure(_jaccard_index)
