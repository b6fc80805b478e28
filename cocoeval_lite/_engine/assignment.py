"""The matching of greatest total overlap, kept up as predictions are added one by one."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Ints
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._native import kernel

NONE = -1


class Assignment:
    """`pairs` are in order of prediction, and predictions are numbered from 0."""

    def __init__(self, pairs: Neighbours, predictions: int, objects: int) -> None:
        self._pairs, self._added = pairs, 0
        self._starts = np.searchsorted(pairs.predictions, np.arange(predictions + 1))
        self._held, self._price = np.full(objects, NONE, np.int64), np.zeros(objects)

    def among_first(self, count: int) -> Neighbours:
        """The pairs that are matched among so many predictions, which are no fewer than before."""
        objects = len(self._held)
        add_predictions(
            first=self._added,
            stop=count,
            starts=self._starts,
            **self._pairs._asdict(),
            held=self._held,
            price=self._price,
            cost=np.full(objects, np.inf),
            offer=np.empty(objects, np.int64),
            source=np.empty(objects, np.int64),
            settled=np.zeros(objects, bool),
            reached=np.empty(objects, np.int64),
        )
        self._added, held = count, self._held[self._held != NONE]
        return Neighbours(*(column[held] for column in self._pairs))


@kernel
def add_predictions(
    first: int,
    stop: int,
    starts: Ints,
    predictions: Indexes,
    objects: Indexes,
    overlaps: Floats,
    held: Ints,
    price: Floats,
    cost: Floats,
    offer: Ints,
    source: Ints,
    settled: Flags,
    reached: Ints,
) -> None:
    """The Hungarian method: each new prediction starts the cheapest chain of exchanges.

    `held` is the pair that holds each object. A chain ends at a free object, or by leaving a
    prediction unmatched. Objects' prices keep every exchange's cost from being negative, so the
    search is Dijkstra's. It notes for each object that it has `reached` the `cost` of getting
    there, the pair that would take it (`offer`), and the object given up for it (`source`).
    """
    for added in range(first, stop):
        count, best, last = 0, 0.0, NONE
        prediction, given_up, so_far = added, NONE, 0.0
        while True:
            for pair in range(starts[prediction], starts[prediction + 1]):
                wanted = objects[pair]
                total = so_far + price[wanted] - overlaps[pair]
                if total < cost[wanted] and not settled[wanted]:
                    if cost[wanted] == np.inf:
                        reached[count] = wanted
                        count += 1
                    cost[wanted], offer[wanted], source[wanted] = total, pair, given_up
            given_up, least = NONE, best
            for place in range(count):
                if cost[reached[place]] < least and not settled[reached[place]]:
                    given_up, least = reached[place], cost[reached[place]]
            if given_up == NONE:
                break
            settled[given_up] = True
            if held[given_up] == NONE:
                best, last = least, given_up
                break
            prediction = predictions[held[given_up]]
            so_far = least + overlaps[held[given_up]] - price[given_up]
            if so_far < best:
                best, last = so_far, given_up

        while last != NONE:
            held[last] = offer[last]
            last = source[last]
        for place in range(count):
            seen = reached[place]
            if settled[seen]:
                price[seen] += best - cost[seen]
            cost[seen], settled[seen] = np.inf, False
