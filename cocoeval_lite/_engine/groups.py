"""A matcher for labels that box a whole group, which counts as one object to be found."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Indexes2D, Ints
from cocoeval_lite._engine.greedy import Word, lanes_reached
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import trailing_zeros

NONE = -1


def take_best_or_group(pairs: Neighbours, word: Word) -> None:
    """Each prediction tries the single object that it overlaps most, and then the best group.

    The groups are the `reusable` objects. The first prediction with a score above 0 that one
    absorbs is true, and the others are ignored.
    """
    match_with_groups(*pairs, **word._asdict())


@inline
def best_pair(
    objects: Indexes, overlaps: Floats, first: int, stop: int, is_group: Flags, wanted: bool
) -> int:
    """Among the groups or among the others, the first pair of the highest overlap, or NONE."""
    best = NONE
    for pair in range(first, stop):
        if is_group[objects[pair]] == wanted and (best == NONE or overlaps[pair] > overlaps[best]):
            best = pair
    return best


@kernel
def match_with_groups(
    positions: Indexes,
    objects: Indexes,
    overlaps: Floats,
    thresholds: Floats,
    reach: Ints,
    countable: Ints,
    reusable: Flags,
    taken: Ints,
    hit: Ints,
    ignored: Ints,
    partners: Indexes2D,
    order: Indexes,
    score: Floats,
) -> None:
    """The arguments are those of `match_greedily`, and the rest of `Word`."""
    first = 0
    while first < len(positions):
        position, stop = positions[first], first + 1
        while stop < len(positions) and positions[stop] == position:
            stop += 1
        for among_groups in (False, True):
            pair = best_pair(objects, overlaps, first, stop, reusable, among_groups)
            if pair == NONE:
                continue
            candidate = objects[pair]
            open_lanes = lanes_reached(overlaps[pair], thresholds, reach)
            open_lanes &= ~(hit[position] | ignored[position])
            won = open_lanes & countable[candidate] & ~taken[candidate]
            if among_groups and score[order[position]] <= 0:
                won = 0
            absorbed = open_lanes & (~won if among_groups else ~countable[candidate])
            taken[candidate] |= won
            hit[position] |= won
            ignored[position] |= absorbed
            settled = won | absorbed
            while len(partners) and settled:
                partners[trailing_zeros(settled), position] = candidate
                settled &= settled - 1
        first = stop
