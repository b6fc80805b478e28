"""Compare each prediction's box with that of every object in its group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from cocoeval_lite._base.arrays import (
    Array,
    Bytes,
    Flags,
    Floats,
    Floats2D,
    Indexes,
    Indexes2D,
    Ints,
)
from cocoeval_lite._geometry.boxes import AREA, BOTTOM, LEFT, RIGHT, TOP, Boxes, box_edges
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import VECTOR_BYTES, bytes_between, prefetch, trailing_zeros

BLOCK_PAIRS = 2**16
LOOK_AHEAD = 12  # Predictions come in order of score, from all over memory.
MANY_OBJECTS = 16  # In a group of so many, it pays to compare in vectors.
ANY_CONTACT = 5e-324

Edges: TypeAlias = tuple[float, float, float, float, float]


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
                close=np.empty(capacity + VECTOR_BYTES, np.uint8),
                **block._asdict(),
            )
            if cursor[0] == start:  # One group alone overflows a block.
                capacity *= 2
            yield block.take(slice(count))


@inline
def overlap_of(box: Edges, other: Edges, is_crowd: bool, end_pixel: float) -> float:
    width = min(box[RIGHT], other[RIGHT]) - max(box[LEFT], other[LEFT]) + end_pixel
    height = min(box[BOTTOM], other[BOTTOM]) - max(box[TOP], other[TOP]) + end_pixel
    shared = width * height
    union = box[AREA] + other[AREA] - shared
    overlap = shared / (box[AREA] if is_crowd else union)
    return overlap if (width > 0) & (height > 0) else 0.0


@inline
def edges_at(edges: Floats2D, at: int) -> Edges:
    return edges[LEFT, at], edges[TOP, at], edges[RIGHT, at], edges[BOTTOM, at], edges[AREA, at]


@inline
def mark_close(
    box: Edges,
    edges: Floats2D,
    crowd: Flags,
    first: int,
    stop: int,
    end_pixel: float,
    floor: float,
    close: Bytes,
) -> None:
    """Give a 1 to each object of a group that the box overlaps enough. This is vectorised."""
    lefts, rights = edges[LEFT, first:stop], edges[RIGHT, first:stop]
    tops, bottoms = edges[TOP, first:stop], edges[BOTTOM, first:stop]
    areas, crowds = edges[AREA, first:stop], crowd[first:stop]
    for at in range(len(areas)):
        other = lefts[at], tops[at], rights[at], bottoms[at], areas[at]
        close[at] = overlap_of(box, other, crowds[at], end_pixel) >= floor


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
    close: Bytes,
    predictions: Indexes,
    objects: Indexes,
    overlaps: Floats,
) -> int:
    """List the pairs of boxes that overlap by `floor` or more, and count them.

    It goes on from prediction cursor[0] until the output might overflow, and moves the cursor.
    `close` is scratch space for one group.
    """
    end_pixel = 1.0 if inclusive_pixels else 0.0
    count = 0
    at = cursor[0]
    while at < len(rows):
        first, stop = groups[at, 0], groups[at, 1]
        if count + stop - first > len(overlaps):
            break
        coming = rows[min(at + LOOK_AHEAD, len(rows) - 1)]
        prefetch(boxes, coming)
        prefetch(boxes, coming + 1)  # A box may end in the next line of the cache.
        box = box_edges(boxes, corners, rows[at], inclusive_pixels)
        if stop - first < MANY_OBJECTS:
            for other in range(first, stop):  # Written for every pair, and kept for a close one.
                overlap = overlap_of(box, edges_at(edges, other), crowd[other], end_pixel)
                predictions[count], objects[count], overlaps[count] = at, other, overlap
                count += overlap >= floor
        else:
            mark_close(box, edges, crowd, first, stop, end_pixel, floor, close)
            for start in range(first, stop, VECTOR_BYTES):
                in_group = (1 << min(stop - start, VECTOR_BYTES)) - 1
                marks = bytes_between(close, start - first, 1, 1) & in_group
                while marks:
                    other = start + trailing_zeros(marks)
                    overlap = overlap_of(box, edges_at(edges, other), crowd[other], end_pixel)
                    predictions[count], objects[count], overlaps[count] = at, other, overlap
                    count += 1
                    marks &= marks - 1
        at += 1
    cursor[0] = at
    return count
