"""All the overlapping pairs, for measures that match in a way of their own."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._geometry.neighbours import Neighbours, NeighbourSearch
from cocoeval_lite._geometry.shapes import Shapes


def overlapping(
    matches: Matches, shapes: Shapes, image: Array, rows: Array, objects: Flags, floor: float
) -> Neighbours:
    """Pair some `rows` of shapes with the chosen objects of their images, at `floor` or more.

    A pair holds a place in `rows` and an object's row, and pairs come in that order. The overlap
    with a crowd is the share that it covers.
    """
    truth, chosen = matches.truth, np.flatnonzero(objects).astype(np.int32)
    listed, offsets = group_rows(truth.image, len(truth.images.ids), chosen)
    crowd = matches.selection.crowd[listed]
    search = NeighbourSearch(truth.shapes, listed, crowd, matches.protocol.overlap)
    groups = np.column_stack([offsets[:-1], offsets[1:]]).astype(np.int32).take(image[rows], axis=0)
    none = Neighbours(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    blocks = none, *search.find(shapes, rows.astype(np.int32), groups, floor)
    places, partners, overlaps = map(np.concatenate, zip(*blocks, strict=True))
    return Neighbours(places, listed[partners], overlaps)


def covered(
    matches: Matches, shapes: Shapes, image: Array, rows: Array, crowds: Flags, floor: float
) -> Flags:
    """Which of some `rows` lie inside one of the `crowds`, by a share of `floor` or more."""
    inside = np.zeros(len(rows), bool)
    inside[overlapping(matches, shapes, image, rows, crowds, floor).predictions] = True
    return inside
