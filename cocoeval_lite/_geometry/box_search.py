"""Compare each prediction's box with that of every object in its group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Floats2D, Indexes, Indexes2D, Ints
from cocoeval_lite._geometry.boxes import AREA, BOTTOM, LEFT, RIGHT, TOP, Boxes, box_edges
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import prefetch

BLOCK_PAIRS = 2**16
LOOK_AHEAD = 12  # Predictions come in order of score, from all over memory.
ANY_CONTACT = 5e-324


class Neighbours(NamedTuple):
    """Pairs in order of prediction and then object, each given by its position in the query."""

    predictions: Indexes
    objects: Indexes
    overlaps: Floats

    def take(self, chosen: Array | slice) -> Neighbours:
        return Neighbours(self.predictions[chosen], self.objects[chosen], self.overlaps[chosen])


class BoxSearch(NamedTuple):
    """Finds the pairs of `NeighbourSearch.find` by their bounds alone."""

    boxes: Boxes
    edges: Floats2D  # Of the objects.
    crowd: Flags
    inclusive_pixels: bool
    floor: float

    def among_all(self, rows: Indexes, groups: Indexes2D) -> Iterator[Neighbours]:
        capacity = BLOCK_PAIRS
        cursor = np.zeros(1, np.int64)
        while cursor[0] < len(rows):
            places = np.empty((2, capacity), np.int32)
            block = Neighbours(places[0], places[1], np.empty(capacity))
            start = int(cursor[0])
            count = find_box_neighbours(
                boxes=self.boxes.values,
                corners=self.boxes.corners,
                rows=rows,
                groups=groups,
                edges=self.edges,
                crowd=self.crowd,
                inclusive_pixels=self.inclusive_pixels,
                floor=self.floor,
                cursor=cursor,
                **block._asdict(),
            )
            if cursor[0] == start:  # One group alone overflows a block.
                capacity *= 2
            yield block.take(slice(count))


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
