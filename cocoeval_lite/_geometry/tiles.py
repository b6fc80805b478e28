"""Search groups of very many objects in nearly linear time, as on a slide or an aerial mosaic.

Objects that lie together are packed into tiles, and a prediction meets only the objects of the
tiles that it overlaps. Tiles are searched as objects are, so they get tiles too: a packed R-tree.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cocoeval_lite._base.arrays import Floats2D, Indexes, Indexes2D, Ints, expand_ranges, offsets_of
from cocoeval_lite._geometry.box_search import ANY_CONTACT, BoxSearch, Neighbours
from cocoeval_lite._geometry.boxes import AREA, BOTTOM, LEFT, RIGHT, TOP

TILE_OBJECTS = 16
LARGE_GROUP, MANY_PAIRS = 1024, 2**22  # Below either, it is quickest to compare all with all.
SAMPLE = 64
# Where more of a group's pairs overlap, sorting them costs more than the tiles save.
MAX_SHARE_FOUND = 1 / 64


def find_pairs(search: BoxSearch, rows: Indexes, groups: Indexes2D) -> Iterator[Neighbours]:
    """What `search.among_all` gives, by the quicker way."""
    pairs = int((groups[:, 1] - groups[:, 0]).sum(dtype=np.int64))
    is_large = pairs > max(MANY_PAIRS, LARGE_GROUP * len(rows))
    if is_large and search.floor > 0 and _few_overlap(search, rows, groups):
        return _by_tiles(search, rows, groups)
    return search.among_all(rows, groups)


def _few_overlap(search: BoxSearch, rows: Indexes, groups: Indexes2D) -> bool:
    step = len(rows) // SAMPLE + 1
    rows, groups = rows[::step].copy(), groups[::step].copy()
    found = sum(len(block.objects) for block in search.among_all(rows, groups))
    return bool(found < MAX_SHARE_FOUND * np.diff(groups).sum(dtype=np.int64))


def _by_tiles(search: BoxSearch, rows: Indexes, groups: Indexes2D) -> Iterator[Neighbours]:
    distinct, group = np.unique(groups.view(np.int64).ravel(), return_inverse=True)
    starts, stops = distinct.view(np.int32).reshape(-1, 2).T.astype(np.int64)
    members = expand_ranges(starts, stops - starts)
    members = members[_packing(search.edges[:, members], stops - starts)].astype(np.int32)
    packed = search._replace(edges=search.edges.take(members, axis=1), crowd=search.crowd[members])

    counts = -((starts - stops) // TILE_OBJECTS)
    firsts = np.repeat(offsets_of(stops - starts)[:-1], counts)
    firsts += TILE_OBJECTS * expand_ranges(np.zeros_like(counts), counts)
    tiles = _ranges(np.append(firsts, len(members)))
    edges = np.empty((AREA + 1, len(tiles)))
    edges[:RIGHT] = np.fmin.reduceat(packed.edges[:RIGHT], firsts, axis=1)
    edges[RIGHT:] = np.fmax.reduceat(packed.edges[RIGHT:], firsts, axis=1)
    # A tile covers more of a prediction than any overlap inside it. Half leaves room for rounding.
    floor = max(search.floor / 2, ANY_CONTACT)
    coarse = search._replace(edges=edges, crowd=np.ones(len(tiles), bool), floor=floor)

    for near in find_pairs(coarse, rows, _ranges(offsets_of(counts))[group]):
        if blocks := list(packed.among_all(rows[near.predictions], tiles[near.objects])):
            pairs, places, overlaps = map(np.concatenate, zip(*blocks, strict=True))
            found = Neighbours(near.predictions[pairs], members[places], overlaps)
            yield found.take(np.argsort(found.predictions.astype(np.int64) << 32 | found.objects))


def _packing(edges: Floats2D, lengths: Ints) -> Ints:
    """An order for each group: in strips from left to right, and down each strip."""
    group = np.repeat(np.arange(len(lengths)), lengths)
    order = np.lexsort((edges[LEFT] + edges[RIGHT], group))
    strip_objects = TILE_OBJECTS * np.ceil(np.sqrt(lengths / TILE_OBJECTS)).astype(np.int64)
    strip = expand_ranges(np.zeros_like(lengths), lengths) // strip_objects[group]
    return order[np.lexsort(((edges[TOP] + edges[BOTTOM])[order], strip, group))]


def _ranges(offsets: Ints) -> Indexes2D:
    return np.column_stack([offsets[:-1], offsets[1:]]).astype(np.int32)
