"""KITTI's 2D object benchmark, as its devkit scores it.

The devkit matches afresh at each of 41 scores, which `kitti_curves` follows. The match table is
for analyses: it has the moderate objects, taken by the best scores first.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Floats3D, Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, some
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.option_kinds import UNLIMITED
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.class_measures import unit_weights
from cocoeval_lite._engine.greedy import take_first_best
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.protocol import Matcher, Protocol, Selection
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._protocols import common
from cocoeval_lite._protocols.dota import strictly_above
from cocoeval_lite._protocols.kitti_curves import PRECISION, SIMILARITY, SLOTS, Contest

CLASSES = ("Car", "Pedestrian", "Cyclist")
NEIGHBOURS = {"van": "car", "person_sitting": "pedestrian"}  # Neither sought nor false.
CURVES = {"AP": PRECISION, "AOS": SIMILARITY}
SAMPLES = {40: slice(1, None), 11: slice(None, None, 4)}  # The slots that are averaged.


class Difficulty(NamedTuple):
    name: str
    height: float  # Objects are higher, and predictions no lower.
    occlusion: int
    truncation: float
    needs_pixels: bool = True

    def objects(self, truth: GroundTruth) -> Flags:
        limits = {"occlusion": self.occlusion, "truncation": self.truncation}
        stated = common.numbers(
            truth.attributes, dict.fromkeys(limits, 0), len(truth), truth.source
        )
        inside = common.heights(truth) > self.height
        for name, column in stated.items():
            remedy = "Give each object the value that KITTI's label files have"
            common.require(truth, np.isnan(column) & ~truth.crowd, name, "kitti", remedy)
            inside &= column <= limits[name]
        return inside

    def predictions(self, predictions: Predictions) -> Flags:
        return common.heights(predictions) >= self.height


EASY = Difficulty("easy", 40, 0, 0.15)
MODERATE = Difficulty("moderate", 25, 1, 0.3)
HARD = Difficulty("hard", 25, 2, 0.5)


def kitti(options: Options) -> Protocol:
    if options.max_dets:
        raise InputError("The kitti protocol scores every prediction. Leave out --max-dets.")
    if options.classes or options.class_agnostic:
        raise InputError(
            "The kitti protocol needs every class, as vans are ignored for cars, and scores each "
            "by itself. Leave out --classes and --class-agnostic."
        )
    return Protocol(
        name="kitti",
        iou_type=common.only_shape(options, "bbox"),
        iou_thresholds=common.one_threshold(options, 0.5),
        max_dets=(UNLIMITED,),
        subsets=(MODERATE,),
        select=select,
        matcher=Matcher(take_first_best, None, strictly_above),
        integration=common.AREA_UNDER_CURVE._replace(rule=moderate_ap),
        list_metrics=metrics,
        overlap=OverlapRule(formula=common.CornerOverlap()),
        class_thresholds=() if options.iou else (("Car", 0.7),),
        analysed_as=common.with_plain_ap,
    )


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """DontCare regions come as crowds of each class."""
    truth = predictions.truth
    labels = {name.lower(): _label_of(truth, name) for name in CLASSES}
    if max(labels.values()) == UNKNOWN:
        raise InputError(
            f"The kitti protocol scores {', '.join(CLASSES)}, but the classes of {truth.source} "
            f"are {some(truth.class_names)}. Give them those names."
        )
    names = [name.lower() for name in truth.class_names]
    own = np.array([*(labels.get(name, UNKNOWN) for name in names), UNKNOWN], np.int32)
    near = np.array([labels.get(NEIGHBOURS.get(name, ""), UNKNOWN) for name in names], np.int32)
    is_neighbour = (near[truth.label] != UNKNOWN) & ~truth.crowd
    is_large = protocol.subsets[0].predictions(predictions)
    object_label = np.where(is_neighbour, near[truth.label], own[truth.label])
    ignored = truth.crowd | is_neighbour
    return Selection(
        predictions,
        np.where(is_large, own[predictions.label], np.int32(UNKNOWN)),
        object_label,
        ignored,
        crowd=truth.crowd,
        reusable=truth.crowd,
        warnings=tuple(_about_few_objects(truth, np.where(ignored, UNKNOWN, object_label))),
    )


def _label_of(truth: GroundTruth, name: str) -> int:
    names = [name.lower() for name in truth.class_names]
    return names.index(name.lower()) if name.lower() in names else UNKNOWN


def _about_few_objects(truth: GroundTruth, label: Indexes) -> Iterator[InputWarning]:
    few = []
    for difficulty in (MODERATE, EASY, HARD):
        counted = label[difficulty.objects(truth) & (label != UNKNOWN)]
        for name in CLASSES:
            if 0 < (count := np.count_nonzero(counted == _label_of(truth, name))) < SLOTS:
                few.append(f"{difficulty.name} {name} ({count})")
    if few:
        message = (
            f"KITTI's AP takes {SLOTS} objects to reach 1, so even perfect predictions score less "
            f"for {', '.join(few)}. Score more images."
        )
        yield InputWarning("few-objects", message, len(few))


def metrics(protocol: Protocol) -> dict[str, Metric]:
    thresholds = dict(protocol.class_thresholds)
    listed = {
        f"{name}_{curve}{points}_{difficulty.name}": Metric(
            _measure(name, difficulty, curve, points),
            protocol.limit,
            iou=thresholds.get(name),
            about=difficulty.name,
        )
        for name in CLASSES
        for curve in CURVES
        for points in SAMPLES
        for difficulty in (MODERATE, EASY, HARD)
    }
    return listed


def moderate_ap(evaluation: Evaluation, metric: Metric) -> Floats2D:
    """For the table of classes."""
    names = evaluation.matches.truth.class_names
    measures = [_measure(names[label], MODERATE, "AP", 40) for label in evaluation.traced]
    return np.reshape([measure.value(evaluation, metric) for measure in measures], (-1, 1))


def _measure(name: str, difficulty: Difficulty, curve: str, points: int) -> Measure:
    def mean(slots: Floats3D) -> Floats:
        means: Floats = slots[:, CURVES[curve], SAMPLES[points]].cumsum(axis=1)[:, -1] / points
        return means

    def value(evaluation: Evaluation, _: Metric) -> float:
        return float(mean(evaluation.once(_slots, name.lower(), difficulty))[0])

    def weighted(matches: Matches, _: Metric) -> Callable[[Bytes], Floats]:
        contest = _contest(matches, name, difficulty)
        return lambda weights: mean(contest.slots(weights))

    def objects(matches: Matches, _: Metric) -> Flags:
        return _counted(matches, name, difficulty)

    return Measure(value, None, weighted, objects=objects, fewest_objects=SLOTS)


def _slots(evaluation: Evaluation, name: str, difficulty: Difficulty) -> Floats3D:
    return _contest(evaluation.matches, name, difficulty).slots(unit_weights(evaluation.matches))


def _counted(matches: Matches, name: str, difficulty: Difficulty) -> Flags:
    selection, label = matches.selection, _label_of(matches.truth, name)
    own: Flags = (selection.object_label == label) & (label != UNKNOWN)
    if matches.truth.outside_slice is not None:
        own &= ~matches.truth.outside_slice
    return own & ~selection.ignored & difficulty.objects(matches.truth)


def _contest(matches: Matches, name: str, difficulty: Difficulty) -> Contest:
    is_small = ~difficulty.predictions(matches.predictions)
    return Contest(
        matches, _label_of(matches.truth, name), _counted(matches, name, difficulty), is_small
    )
