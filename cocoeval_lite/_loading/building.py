"""Check rows and make the columns of either side, whether from files, a loop or the drop-in.

What a member means, and which values are faults, is decided here alone. `numbers` are as in
`Records`. Rows that the faults drop are left out, and `others` are further fields of the result.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._data.columns import MANY_ROWS, GroundTruth, Predictions
from cocoeval_lite._data.records import ClassList, ImageList
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import RawShapes


def checked_truth(
    source: str,
    iou_type: str,
    images: ImageList,
    classes: ClassList,
    label: Array,
    raw: RawShapes,
    numbers: Mapping[str, Floats],
    warnings: Sequence[InputWarning] = (),
    **others: Any,
) -> GroundTruth:
    faults, geometry, stated = raw.faults, GEOMETRIES[iou_type], numbers.get("area")
    built = geometry.build(raw._replace(stated_areas=stated))
    area = built.areas
    if stated is not None:
        faults.add(
            (stated < 0) | (stated == np.inf),
            lambda row: f"the area is {stated[row]:g}, which is negative or not finite",
            "Fix it or remove it",
        )
        area = np.where(np.isnan(stated), area, stated)
    # pycocotools would take 0.5 as a crowd in one step and not the next.
    if (crowd := numbers.get("iscrowd")) is not None:
        odd = (crowd < 0) | (crowd > 255) | (crowd > np.floor(crowd))
        faults.add(odd, lambda row: f"iscrowd is {crowd[row]:g}", "Write 0 or 1")
    unscorable = np.zeros(len(label), bool) if built.unscorable is None else built.unscorable
    if geometry.is_points and (points := numbers.get("num_keypoints")) is not None:
        unscorable = np.where(np.isnan(points), unscorable, points == 0)

    def flags(name: str) -> Flags:
        return np.abs(numbers[name]) > 0 if name in numbers else np.zeros(len(label), bool)

    truth = GroundTruth(
        source,
        iou_type,
        images,
        classes,
        raw.image,
        label,
        built.shapes,
        area,
        crowd=flags("iscrowd"),
        difficult=flags("difficult"),
        marked_ignore=flags("ignore"),
        unscorable=unscorable,
        marked_difficult=flags("marked_difficult"),
        warnings=(*warnings, *faults.warnings(), *built.warnings),
        **others,
    )
    return truth if faults.dropped is None else truth.take(np.flatnonzero(~faults.dropped))


def checked_predictions(
    source: str,
    truth: GroundTruth,
    label: Array,
    raw: RawShapes,
    numbers: Mapping[str, Floats],
    warnings: Sequence[InputWarning] = (),
    **others: Any,
) -> Predictions:
    faults = raw.faults
    score = numbers["score"] if "score" in numbers else np.full(len(label), np.nan)
    faults.add(
        ~np.isfinite(score),
        lambda row: f"the score is {'absent or NaN' if np.isnan(score[row]) else 'infinite'}",
        "Give each prediction a finite confidence, and check whether training diverged",
    )
    built = GEOMETRIES[truth.iou_type].build(raw)
    sizing: Floats | Boxes = built.areas
    if len(label) >= MANY_ROWS and raw.outlines is None and isinstance(built.shapes, Boxes):
        sizing = built.shapes
    predictions = Predictions(
        source,
        truth,
        raw.image,
        label,
        np.ascontiguousarray(score),
        built.shapes,
        sizing,
        warnings=(*warnings, *faults.warnings(), *built.warnings),
        **others,
    )
    dropped = faults.dropped
    return predictions if dropped is None else predictions.take(np.flatnonzero(~dropped))
