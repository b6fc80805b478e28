"""Find, for each prediction, the few objects that it overlaps enough to matter."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Indexes, Indexes2D, Ints
from cocoeval_lite._geometry.boxes import AREA, BOTTOM, LEFT, RIGHT, TOP, Boxes, box_edges
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs, Shapes
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import prefetch

BLOCK_PAIRS = 2**16
LOOK_AHEAD = 12  # Predictions come in order of score, from all over memory.
ANY_CONTACT = 5e-324
FORMULA_LEEWAY = 0.9  # Pairs with this share of the floor go on to a rule's own formula.


class Neighbours(NamedTuple):
    """Pairs in order of prediction and then object, each given by its position in the query."""

    predictions: Indexes
    objects: Indexes
    overlaps: Floats

    def take(self, chosen: Flags | slice) -> Neighbours:
        return Neighbours(self.predictions[chosen], self.objects[chosen], self.overlaps[chosen])


class NeighbourSearch:
    """Objects laid out in groups, such as those of one image and class, to be searched."""

    def __init__(self, objects: Shapes, rows: Indexes, crowd: Flags, rule: OverlapRule) -> None:
        """`rows` lists the objects group by group, and `crowd` follows that order."""
        self._objects = objects
        self._rows = rows
        self._crowd = crowd
        self._rule = rule
        self._edges = objects.bounds.edges(rows, rule.inclusive_pixels)

    def find(
        self, predictions: Shapes, rows: Indexes, groups: Indexes2D, floor: float
    ) -> Iterator[Neighbours]:
        """Yield blocks of the pairs that overlap by `floor` or more.

        Prediction rows[i] is compared with the objects from groups[i, 0] up to groups[i, 1].
        Its pairs are never split between blocks.
        """
        exact = isinstance(predictions, Boxes)
        confined = predictions.confined and not self._rule.formula
        bounds_floor = floor if exact else min(floor, ANY_CONTACT) if confined else 0.0
        if exact and self._rule.formula:
            exact, bounds_floor = False, floor * FORMULA_LEEWAY
        bounds = predictions.bounds
        capacity = BLOCK_PAIRS
        cursor = np.zeros(1, np.int64)
        while cursor[0] < len(rows):
            places = np.empty((2, capacity), np.int32)
            block = Neighbours(places[0], places[1], np.empty(capacity))
            start = int(cursor[0])
            count = find_box_neighbours(
                boxes=bounds.values,
                corners=bounds.corners,
                rows=rows,
                groups=groups,
                edges=self._edges,
                crowd=self._crowd,
                inclusive_pixels=self._rule.inclusive_pixels,
                floor=bounds_floor,
                cursor=cursor,
                **block._asdict(),
            )
            if cursor[0] == start:  # One group alone overflows a block.
                capacity *= 2
            found = block.take(slice(count))
            if count and not exact:
                objects, crowd = self._rows[found.objects], self._crowd[found.objects]
                pairs = Pairs(rows[found.predictions], objects, crowd, floor, self._rule)
                overlaps = predictions.overlaps(self._objects, pairs)
                found = found._replace(overlaps=overlaps).take(overlaps >= floor)
            yield found


@kernel
def find_box_neighbours(
    boxes: Floats2D,
    corners: bool,
    rows: Indexes,
    groups: Indexes2D,
    edges: Floats2D,
    crowd: Flags,
    inclusive_pixels: bool,
    floor: float,
    cursor: Ints,
    predictions: Indexes,
    objects: Indexes,
    overlaps: Floats,
) -> int:
    """List the pairs of boxes that overlap by `floor` or more, and count them.

    It goes on from prediction cursor[0] until the output might overflow, and moves the cursor.
    """
    end_pixel = 1.0 if inclusive_pixels else 0.0
    count = 0
    at = cursor[0]
    while at < len(rows):
        first, stop = groups[at, 0], groups[at, 1]
        if count + stop - first > len(overlaps):
            break
        prefetch(boxes, rows[min(at + LOOK_AHEAD, len(rows) - 1)])
        left, top, right, bottom, area = box_edges(boxes, corners, rows[at], inclusive_pixels)
        # The free end of the output is scratch space, so that this loop has no branch
        # and is vectorised.
        row = overlaps[count : count + stop - first]
        lefts, rights = edges[LEFT, first:stop], edges[RIGHT, first:stop]
        tops, bottoms = edges[TOP, first:stop], edges[BOTTOM, first:stop]
        areas, crowds = edges[AREA, first:stop], crowd[first:stop]
        for step in range(len(row)):
            width = min(right, rights[step]) - max(left, lefts[step]) + end_pixel
            height = min(bottom, bottoms[step]) - max(top, tops[step]) + end_pixel
            shared = width * height
            union = area + areas[step] - shared
            overlap = shared / (area if crowds[step] else union)
            row[step] = overlap if (width > 0) & (height > 0) else 0.0
        for step in range(len(row)):
            if row[step] >= floor:
                predictions[count], objects[count], overlaps[count] = at, first + step, row[step]
                count += 1
        at += 1
    cursor[0] = at
    return count
