"""The keypoints of YOLO's pose lines: `class cx cy w h`, the points, and then any confidence."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Floats2D, Ragged
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._formats.text import layouts
from cocoeval_lite._formats.text.lines import Lines
from cocoeval_lite._geometry.outlines import KEYPOINTS, Outlines


def read_keypoints(source: Path, lines: Lines, request: Request) -> Outlines:
    """A line of another length than most has zeros. Its box will be found at fault."""
    rows, width = len(lines.heads.codes), lines.usual_width()
    if not rows:
        return Outlines.absent(0)
    count = layouts.keypoint_values(lines, request.keypoint_values)
    if not count or not (request.keypoint_values or layouts.are_fractions(lines)):
        raise InputError(
            f"The lines of {source} hold no keypoints that can be told from an outline. Give the "
            "labels as a data.yaml with kpt_shape, and the predictions as COCO JSON, which "
            "Ultralytics writes with save_json=True. For boxes, use --iou-type bbox."
        )
    whole = lines.numbers.lengths == width
    table = np.where(whole[:, None], lines.columns(width), 0)
    points, sound = table[:, 4 : 4 + count], np.nan_to_num(table[whole])
    if count % 2 == 0 and (count % 3 or not _has_visibilities(sound, count, request)):
        pairs = points.reshape(rows, -1, 2)  # A point that is not labelled is negative.
        points = np.dstack([pairs, (pairs >= 0).all(axis=2)]).reshape(rows, -1)
    numbers = Ragged(points.ravel(), np.arange(rows + 1) * points.shape[1])
    return Outlines.flat(numbers)._replace(kinds=np.full(rows, KEYPOINTS, np.uint8))


def _has_visibilities(table: Floats2D, count: int, request: Request) -> bool:
    if request.is_truth:
        return bool(np.isin(table[:, 6 : 4 + count : 3], (0, 1, layouts.VISIBLE)).all())
    return layouts.are_triples(table, table[:, 4 : 4 + count])
