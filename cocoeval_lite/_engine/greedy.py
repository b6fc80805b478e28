"""The greedy matcher. It settles up to 64 lanes at once, one in each bit of a word."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Indexes2D, Ints
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import trailing_zeros

WORD_LANES = 64


@inline
def lanes_reached(overlap: float, thresholds: Floats, reach: Ints) -> int:
    """reach[n] holds the lanes of the n lowest thresholds."""
    passed = 0
    for step in range(len(thresholds)):
        passed += overlap >= thresholds[step]
    return int(reach[passed])


@inline
def sort_best_first(objects: Indexes, overlaps: Floats, first: int, stop: int) -> None:
    """An insertion sort, as there are seldom more than a few. Of equals, the later goes first."""
    for at in range(first + 1, stop):
        candidate, overlap = objects[at], overlaps[at]
        place = at
        while place > first and (overlaps[place - 1], objects[place - 1]) < (overlap, candidate):
            objects[place], overlaps[place] = objects[place - 1], overlaps[place - 1]
            place -= 1
        objects[place], overlaps[place] = candidate, overlap


@kernel
def match_greedily(
    positions: Indexes,
    objects: Indexes,
    overlaps: Floats,
    thresholds: Floats,
    reach: Ints,
    second_choices: bool,
    countable: Ints,
    reusable: Flags,
    taken: Ints,
    hit: Ints,
    absorbed: Ints,
    partners: Indexes2D,
) -> None:
    """Give each prediction, best first, an object from its pairs.

    Pair i joins the prediction at positions[i] to objects[i]. `countable` and `taken` hold lanes
    for each object. A prediction gets its lanes in `hit` where its object is countable, and in
    `absorbed` where that is ignored. If `partners` has rows, each lane's object is noted there.
    """
    first = 0
    while first < len(positions):
        position = positions[first]
        stop = first + 1
        best = first
        while stop < len(positions) and positions[stop] == position:
            if overlaps[stop] > overlaps[best]:
                best = stop
            stop += 1
        if second_choices:
            sort_best_first(objects, overlaps, first, stop)
        choices = range(first, stop) if second_choices else range(best, best + 1)

        settled = 0
        for ignored_pass in range(2):  # Any countable object comes before every ignored one.
            for choice in choices:
                candidate = objects[choice]
                offered = ~countable[candidate] if ignored_pass else countable[candidate]
                if not (ignored_pass and reusable[candidate]):
                    offered &= ~taken[candidate]
                won = offered & ~settled & lanes_reached(overlaps[choice], thresholds, reach)
                taken[candidate] |= won
                settled |= won
                while len(partners) and won:
                    partners[trailing_zeros(won), position] = candidate
                    won &= won - 1
            if not ignored_pass:
                hit[position] = settled
        absorbed[position] = settled & ~hit[position]
        first = stop
