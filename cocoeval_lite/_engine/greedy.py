"""The greedy matchers. They settle up to 64 lanes at once, one in each bit of a word."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Indexes2D, Ints
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._native import inline, kernel
from cocoeval_lite._native.bits import trailing_zeros

WORD_LANES = 64
# With more pairs than this to a prediction, numpy sorts them ahead of the kernel's insertion sort.
MANY_PAIRS = 64
LATER, EARLIER = 1, -1  # Which object wins a tie.


class Word(NamedTuple):
    """What a matcher reads and writes to settle one word of lanes."""

    thresholds: Floats  # The smallest overlaps that match, rising.
    reach: Ints  # reach[n] holds the lanes of the n lowest thresholds.
    countable: Ints  # By object: the lanes in which it is to be found.
    reusable: Flags  # By object: whether, where it is ignored, it is never used up.
    taken: Ints  # By object: the lanes in which a prediction has it.
    hit: Ints  # By position: the lanes in which it has a countable object.
    ignored: Ints  # By position: the lanes in which it has an ignored one.
    partners: Indexes2D  # [lane, position]: its object. Without rows, those are not noted.
    order: Indexes  # By position: the prediction's row.
    score: Floats  # By row.

    def lane_columns(self) -> dict[str, Any]:
        """All but the scores, which few matchers need."""
        return {name: getattr(self, name) for name in self._fields[:-2]}


def take_best_free(pairs: Neighbours, word: Word) -> None:
    """Each prediction takes the free object that it overlaps most, the later one of equals.

    Any countable object comes before every ignored one.
    """
    _take_in_turn(pairs, word, LATER)


def take_first_best(pairs: Neighbours, word: Word) -> None:
    """As `take_best_free`, but the earlier one of equals."""
    _take_in_turn(pairs, word, EARLIER)


def _take_in_turn(pairs: Neighbours, word: Word, tie: int) -> None:
    positions, objects, overlaps = pairs
    if (positions[MANY_PAIRS:] == positions[:-MANY_PAIRS]).any():
        order = np.lexsort((-tie * objects, -overlaps, positions))
        objects[:], overlaps[:] = objects[order], overlaps[order]
    match_greedily(
        positions, objects, overlaps, second_choices=True, tie=tie, **word.lane_columns()
    )


def take_best_only(pairs: Neighbours, word: Word) -> None:
    """Each prediction tries only the object that it overlaps most, the earlier one of equals."""
    match_greedily(*pairs, second_choices=False, tie=EARLIER, **word.lane_columns())


@inline
def lanes_reached(overlap: float, thresholds: Floats, reach: Ints) -> int:
    """The lanes in which an overlap is enough."""
    passed = 0
    for step in range(len(thresholds)):
        passed += overlap >= thresholds[step]
    return int(reach[passed])


@inline
def sort_best_first(objects: Indexes, overlaps: Floats, first: int, stop: int, tie: int) -> None:
    """An insertion sort, as there are seldom more than a few."""
    for at in range(first + 1, stop):
        candidate, overlap = objects[at], overlaps[at]
        place, key = at, (overlap, tie * candidate)
        while place > first and (overlaps[place - 1], tie * objects[place - 1]) < key:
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
    tie: int,
    countable: Ints,
    reusable: Flags,
    taken: Ints,
    hit: Ints,
    ignored: Ints,
    partners: Indexes2D,
) -> None:
    """Give each prediction, best first, an object from its pairs.

    Pair i joins the prediction at positions[i] to objects[i], and a prediction's pairs stand
    together. `Word` describes the other arguments.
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
            sort_best_first(objects, overlaps, first, stop, tie)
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
        ignored[position] = settled & ~hit[position]
        first = stop
