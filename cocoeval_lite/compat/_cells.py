"""The inputs by image and class, which is how `evalImgs` and `ious` show it."""

from __future__ import annotations

from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats2D, Ints, expand_ranges, offsets_of
from cocoeval_lite._base.threads import shares, thread_count
from cocoeval_lite._engine.matching import NO_PARTNER, Matches, match
from cocoeval_lite._geometry.shapes import Pairs
from cocoeval_lite.compat._ids import match_marks
from cocoeval_lite.compat._scene import Inputs


class _Grouped(NamedTuple):
    """Cell number class * images + image has members[offsets[cell]:offsets[cell + 1]]."""

    members: Array
    offsets: Ints


class _Range(NamedTuple):
    """Every cell's outcome in one area range. Ignored objects stand last in their cell."""

    object_ids: Ints
    object_ignored: Ints
    object_matches: Floats2D
    prediction_matches: Floats2D
    prediction_ignored: Flags


class Cells:
    """Everything is worked out on first use, and left out of a pickle."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self._ranges: dict[int, _Range] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.inputs,)

    def occupied(self) -> Flags:
        """[class, image]: whether there is any object or prediction."""
        classes, _, images = self.inputs.shape
        occupied = np.zeros((classes, images), bool)
        for side in (self.inputs.truth, self.inputs.predictions):
            occupied[side.label, side.image] = True
        return occupied

    def entry(self, index: int) -> dict[str, Any]:
        """The dict at one place of `evalImgs`."""
        inputs = self.inputs
        _, ranges, images = inputs.shape
        lane, image = divmod(index, images)
        label, area = divmod(lane, ranges)
        cell = label * images + image
        positions = slice(*self._positions.offsets[cell : cell + 2].tolist())
        objects = slice(*self._objects.offsets[cell : cell + 2].tolist())
        if area not in self._ranges:
            self._ranges[area] = self._outcomes(area)
        found, rows = self._ranges[area], self._rows[positions]
        return {
            "image_id": inputs.truth.images.ids[image],
            "category_id": inputs.truth.classes.ids[label],
            "aRng": inputs.area_ranges[area],
            "maxDet": inputs.limit,
            "dtIds": inputs.prediction_ids[rows].tolist(),
            "gtIds": found.object_ids[objects].tolist(),
            "dtMatches": found.prediction_matches[:, positions].copy(),
            "gtMatches": found.object_matches[:, objects].copy(),
            "dtScores": inputs.predictions.score[rows].tolist(),
            "gtIgnore": np.array(found.object_ignored[objects].tolist()),
            "dtIgnore": found.prediction_ignored[:, positions].copy(),
        }

    def overlaps(self) -> dict[tuple[Any, Any], Any]:
        """`ious`: for each image and class, [prediction, object], or [] if either is lacking."""
        truth, predictions = self.inputs.truth, self.inputs.predictions
        image_ids, class_ids = truth.images.ids, truth.classes.ids
        ious: dict[Any, Any] = {key: [] for key in product(image_ids, class_ids)}
        heights, widths = np.diff(self._positions.offsets), np.diff(self._objects.offsets)
        filled = np.flatnonzero(heights * widths)
        for share in shares(offsets_of((heights * widths)[filled]), 1):
            cells = filled[share]
            height, width = heights[cells], widths[cells]
            rows = self._rows[expand_ranges(self._positions.offsets[cells], height)]
            each = np.repeat(width, height)
            starts = np.repeat(self._objects.offsets[cells], height)
            objects = self._objects.members[expand_ranges(starts, each)].astype(np.int32)
            rule = self.inputs.protocol.overlap
            pairs = Pairs(np.repeat(rows, each), objects, truth.crowd[objects], 0.0, rule)
            values = predictions.shapes.overlaps(truth.shapes, pairs)
            blocks = np.split(values, offsets_of(height * width)[1:-1])
            for cell, count, block in zip(cells.tolist(), height.tolist(), blocks, strict=True):
                label, image = divmod(cell, len(image_ids))
                ious[image_ids[image], class_ids[label]] = block.reshape(count, -1)
        return ious

    @cached_property
    def _matches(self) -> Matches:
        inputs = self.inputs
        return match(inputs.predictions, inputs.protocol, thread_count(None), with_partners=True)

    @cached_property
    def _objects(self) -> _Grouped:
        """Rows of the ground truth, in their own order."""
        return self._grouped(self.inputs.truth, np.arange(len(self.inputs.truth)))

    @cached_property
    def _positions(self) -> _Grouped:
        """Positions of the match table that are within the limit, best first."""
        scored = np.flatnonzero(self._matches.rank < self.inputs.protocol.limit)
        places, offsets = self._grouped(self.inputs.predictions, self._matches.order[scored])
        return _Grouped(scored[places], offsets)

    @cached_property
    def _rows(self) -> Array:
        """The predictions' rows at `_positions`."""
        return self._matches.order[self._positions.members]

    def _grouped(self, side: Any, rows: Array) -> _Grouped:
        classes, _, images = self.inputs.shape
        cells = side.label[rows].astype(np.int64) * images + side.image[rows]
        counts = np.bincount(cells, minlength=classes * images)
        return _Grouped(np.argsort(cells, kind="stable"), offsets_of(counts))

    def _outcomes(self, area: int) -> _Range:
        inputs, matches = self.inputs, self._matches
        assert matches.partners is not None
        thresholds = len(inputs.protocol.iou_thresholds)
        partners = matches.partners[area * thresholds : (area + 1) * thresholds]
        partners = partners[:, self._positions.members]
        ignored = ~matches.countable[area]
        objects = self._grouped(inputs.truth, rows := np.argsort(ignored, kind="stable")).members
        objects = rows[objects]

        _, low, high = inputs.protocol.area_ranges[area]
        sizes = inputs.predictions.area[self._rows]
        prediction_ignored = np.tile((sizes < low) | (sizes > high), (thresholds, 1))
        prediction_matches = np.zeros(partners.shape)
        lanes, places = np.nonzero(partners != NO_PARTNER)
        taken = partners[lanes, places]
        prediction_ignored[lanes, places] = ignored[taken]
        prediction_matches[lanes, places] = match_marks(inputs.object_ids[taken])

        last = np.full((thresholds, len(objects)), -1)  # A crowd keeps its last partner.
        np.maximum.at(last, (lanes, taken), places)
        marks = np.append(match_marks(inputs.prediction_ids[self._rows]), 0.0)
        return _Range(
            inputs.object_ids[objects],
            ignored[objects].astype(np.int64),
            marks[last[:, objects]],
            prediction_matches,
            prediction_ignored,
        )
