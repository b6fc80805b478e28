"""COCO-WholeBody: a COCO keypoint evaluation for each part of a person, and one for all."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cocoeval_lite._base.arrays import Floats3D
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.parts import in_part
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.kinds.keypoints import Skeletons
from cocoeval_lite._geometry.shapes import MAX_COORDINATE, OverlapRule
from cocoeval_lite._geometry.similarity import VISIBILITY
from cocoeval_lite._protocols import coco
from cocoeval_lite._protocols.common import numbers, only_shape, require

# The sigmas of Jin et al., ECCV 2020, in thousandths.
_BODY = "26 25 25 35 35 79 79 72 72 62 62 107 107 87 87 89 89"
_FEET = "68 66 66 92 94 94"
_FACE = """42 43 44 43 40 35 31 25 20 23 29 32 37 38 43 41 45 13 12 11 11 12 12 11 11 13 15 9 7 7 7
    12 9 8 16 10 17 11 9 11 9 7 13 8 11 12 10 34 8 8 9 8 8 7 10 8 9 9 9 7 7 8 11 8 8 8 10 8"""
_HAND = "29 22 35 37 47 26 25 24 35 18 24 22 26 17 21 21 32 20 19 22 31"
SIGMAS = tuple(
    int(word) / 1000 for part in (_BODY, _FEET, _FACE, _HAND, _HAND) for word in part.split()
)


@dataclass(frozen=True)
class Part:
    """Some of the 133 points. Called, it selects them for scoring."""

    name: str
    first: int
    stop: int

    def __call__(self, predictions: Predictions, protocol: Protocol) -> Selection:
        whole, own = _whole(predictions), slice(self.first, self.stop)
        objects, found = (_skeletons(side).with_points(own) for side in (whole.truth, whole))
        score = whole.attributes["score"]
        if self != BODY:
            stated = whole.attributes[f"{self.name}_score"]
            score = np.where(np.isnan(stated), score, stated)
        truth = replace(whole.truth, shapes=objects, unscorable=objects.unlabelled)
        selection = coco.select(replace(whole, truth=truth, shapes=found, score=score), protocol)
        claimed = (found.points[:, :, VISIBILITY] > 0).any(axis=1)
        return selection._replace(label=np.where(claimed, whole.label, np.int32(UNKNOWN)))


WHOLE, BODY = Part("wholebody", 0, 133), Part("body", 0, 17)
EXTREMITIES = (
    Part("foot", 17, 23),
    Part("face", 23, 91),
    Part("lefthand", 91, 112),
    Part("righthand", 112, 133),
)
MEMBERS = {f"{part.name}_kpts": 3 * (part.stop - part.first) for part in EXTREMITIES}
SCORES = {f"{part.name}_score": 0 for part in (*EXTREMITIES, WHOLE)}


def wholebody(options: Options) -> Protocol:
    return replace(
        coco.coco(Options().replace(iou_type=only_shape(options, "keypoints"))),
        name="wholebody",
        select=WHOLE,
        list_metrics=metrics,
        overlap=OverlapRule(sigmas=SIGMAS),
        own_warnings=(),
        analysed_as=without_parts,
    )


def without_parts(protocol: Protocol) -> Protocol:
    return replace(protocol, list_metrics=coco.keypoint_metrics)


def metrics(protocol: Protocol) -> dict[str, Metric]:
    usual = {
        name: metric._replace(per_class=False)
        for name, metric in coco.keypoint_metrics(protocol).items()
    }
    return {
        f"{part.name}_{name}": metric if part == WHOLE else in_part(metric, _of_part, part)
        for part in (WHOLE, BODY, *EXTREMITIES)
        for name, metric in usual.items()
    }


def _of_part(protocol: Protocol, part: Part) -> Protocol:
    sigmas = protocol.overlap.sigmas[part.first : part.stop]
    return replace(protocol, select=part, overlap=OverlapRule(sigmas=sigmas))


def _skeletons(side: GroundTruth | Predictions) -> Skeletons:
    assert isinstance(side.shapes, Skeletons)
    return side.shapes


def _whole(predictions: Predictions) -> Predictions:
    """Both sides with all 133 points, and the predictions with every score as an attribute."""
    truth, found = predictions.truth, _skeletons(predictions)
    objects = replace(_skeletons(truth), points=_all_points(truth, {})[0])
    points, scores = _all_points(predictions, {**SCORES, "score": 0})
    if np.isnan(scores["score"]).all():  # Otherwise, the column is the whole body's by now.
        scores["score"] = predictions.score
    for name, column in scores.items():
        require(predictions, np.isinf(column), name, "wholebody", "Check whether training diverged")
    if found.points.shape == points.shape and np.array_equal(found.bounds.values, found.zones):
        # Without boxes, the body's points alone size a prediction.
        body = Boxes(found.with_points(slice(BODY.stop)).zones, corners=True)
        found = replace(found, bounds=body, scale=body.areas())
    return replace(
        predictions,
        truth=replace(truth, shapes=objects),
        shapes=replace(found, points=points),
        sizing=found.scale,
        attributes=Attributes(scores),
    )


def _all_points(
    side: GroundTruth | Predictions, others: dict[str, int]
) -> tuple[Floats3D, dict[str, Floats3D]]:
    """The points, from "keypoints" alone or with a member for each part, and the `others`."""
    points = _skeletons(side).points
    if not len(side) or points.shape[1] == WHOLE.stop:
        columns = numbers(side.attributes, others, len(side), side.source)
        return points.reshape(len(side), WHOLE.stop, 3), columns
    if points.shape[1] != BODY.stop:
        raise InputError(
            f"The skeletons of {side.source} have {points.shape[1]} keypoints. The wholebody "
            f"protocol takes all {WHOLE.stop}, or {BODY.stop} beside {', '.join(MEMBERS)}."
        )
    if side.origin and (side.origin.options.normalized or side.origin.options.input_size):
        raise InputError(
            f"Only the body's points of {side.source} can be scaled. Write all parts in pixels, "
            f'or all {WHOLE.stop} points under "keypoints".'
        )
    columns = numbers(side.attributes, MEMBERS | others, len(side), side.source)
    parts = {name: columns.pop(name) for name in MEMBERS}
    for name, part in parts.items():
        unsound = ~(np.abs(part).max(axis=1) < MAX_COORDINATE)
        require(side, unsound, name, "wholebody", "Write zeros for a part that has no points")
    joined = np.hstack([points.reshape(len(side), -1), *parts.values()])
    return joined.reshape(len(side), -1, 3), columns
