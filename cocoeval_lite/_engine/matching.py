"""The match table, which AP, thresholds, error analysis and resampling all read."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Flags, Indexes, Indexes2D, Ints, Ints2D, keep_freed_memory
from cocoeval_lite._base.threads import MAX_SHARE, MIN_SHARE, in_order, run_all, shares, together
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._engine.greedy import WORD_LANES, Word
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._engine.ranking import Queries, group_rows, rank_classes, sort_by_score
from cocoeval_lite._engine.subsets import (
    countable_objects,
    ignore_outside,
    list_outsiders,
    subset_lanes,
)
from cocoeval_lite._geometry.neighbours import NeighbourSearch
from cocoeval_lite._native.bits import signed

NO_PARTNER = -1
CACHED_OBJECTS = 8192  # The boxes of so many stay in the processor's cache.


@dataclass(frozen=True, eq=False, repr=False)
class Matches:
    """How every prediction fared in every lane.

    Predictions stand by *position*: class by class, best score first, ties in the protocol's
    order. In a lane, one that is within the limit is a true positive if `hit`, and a false
    positive if it is neither that nor `ignored`.
    """

    protocol: Protocol
    selection: Selection
    order: Indexes  # The prediction's row at each position. Rows left out have no position.
    offsets: Ints  # Where each class starts.
    rank: Indexes  # Place within its image and class, from 0. From the limit on, it is unscored.
    hit: Ints2D  # [lane // 64, position], in bit lane % 64.
    ignored: Ints2D  # Likewise: it took an ignored object, or none and is outside the subset.
    countable: Flags  # [subset, object row]: whether the object is one to be found.
    positives: Ints2D  # [subset, class]: how many objects are.
    cut: int  # How many predictions the limit removed.
    partners: Indexes2D | None  # [lane, position]: the object's row or NO_PARTNER, if asked for.

    @property
    def predictions(self) -> Predictions:
        return self.selection.predictions

    @property
    def truth(self) -> GroundTruth:
        return self.predictions.truth

    def rank_under(self, limit: int) -> Indexes:
        """The place of each position, as a limit counts it. Those below the limit are scored."""
        if self.selection.rank is None or limit >= self.protocol.limit:
            return self.rank
        return np.maximum(self.rank, self.selection.rank[self.order])

    def outcomes(self, lane: int) -> tuple[Flags, Flags]:
        """Which positions are true positives in a lane, and which are false positives."""
        word, bit = divmod(lane, WORD_LANES)
        false = (self.hit[word] | self.ignored[word]) >> bit & 1 == 0
        return self.hit[word] >> bit & 1 == 1, false & (self.rank < self.protocol.limit)


def match(
    predictions: Predictions,
    protocol: Protocol,
    threads: int,
    *,
    with_partners: bool = False,
    like: Matches | None = None,
) -> Matches:
    """An earlier table that ranks the same predictions `like` this one spares sorting them."""
    selection = protocol.select(predictions, protocol)
    ranked = like if like and _ranks_alike(like, selection, protocol) else None
    table = _Table(selection, protocol, threads, with_partners, ranked)
    for done in in_order(table.match_classes, shares(table.offsets, threads), threads):
        progress.listener.working("Matching", done, len(table.order))
    if len(table.order) >= MAX_SHARE:
        keep_freed_memory()  # Any sooner, it would raise the peak of a single run.

    matched = table.partners != NO_PARTNER
    table.partners[matched] = table.objects[table.partners[matched]]
    return Matches(
        protocol=protocol,
        selection=selection,
        order=table.order,
        offsets=table.offsets,
        rank=table.rank,
        hit=table.hit,
        ignored=table.ignored,
        countable=table.countable,
        positives=table.positives,
        cut=selection.cut + int(np.count_nonzero(table.rank >= protocol.limit)),
        partners=table.partners if with_partners else None,
    )


def _ranks_alike(earlier: Matches, selection: Selection, protocol: Protocol) -> bool:
    return (
        earlier.predictions.score is selection.predictions.score
        and earlier.protocol.matcher.tie_order == protocol.matcher.tie_order
        and np.array_equal(earlier.selection.label, selection.label)
    )


class _Table:
    """The columns of `Matches` while threads fill them in, each for classes of its own.

    Here an object goes by its place in `objects`, which lists the rows by class and then image.
    """

    def __init__(
        self,
        selection: Selection,
        protocol: Protocol,
        threads: int,
        with_partners: bool,
        ranked: Matches | None,
    ) -> None:
        self.selection, self.protocol, self.threads = selection, protocol, threads
        self.classes = len(selection.predictions.truth.classes.ids)
        self.is_sorted = ranked is not None
        words = -(-protocol.lanes // WORD_LANES)

        def group_predictions() -> None:
            if ranked:
                self.order, self.offsets = ranked.order, ranked.offsets
            else:
                tie_order = protocol.matcher.tie_order
                rows = tie_order(selection.predictions) if tie_order else None
                self.order, self.offsets = group_rows(selection.label, self.classes, rows)

        def apply_subsets() -> None:
            self.outsiders = list_outsiders(selection, protocol, words)
            self.countable = countable_objects(selection, protocol)
            labels = (selection.object_label[row] for row in self.countable)
            self.positives = np.array([np.bincount(own, minlength=self.classes) for own in labels])

        steps = group_predictions, apply_subsets, self._lay_out_objects
        together(steps, threads, rows=len(selection.predictions))
        positions = len(self.order)
        self.rank = np.empty(positions, np.int32)
        self.hit, self.ignored = np.zeros((2, words, positions), np.int64)
        lanes = protocol.lanes if with_partners else 0
        self.partners = np.full((lanes, positions), NO_PARTNER, np.int32)
        self.words = [self._word(number) for number in range(words)]

    def _lay_out_objects(self) -> None:
        selection, protocol = self.selection, self.protocol
        truth, labels = selection.predictions.truth, selection.object_label
        by_image = group_rows(truth.image, len(truth.images.ids))[0]
        self.objects, self.object_offsets = group_rows(labels, self.classes, by_image)
        self.object_image = truth.image.take(self.objects)
        crowd = selection.crowd.take(self.objects)
        self.search = NeighbourSearch(truth.shapes, self.objects, crowd, protocol.overlap)
        self.floor = min(protocol.least_overlaps())
        self.object_floors = None
        if protocol.class_thresholds:
            self.object_floors = protocol.least_by_class(truth)[labels[self.objects]]

    def match_classes(self, classes: slice) -> int:
        """Rank and match some classes, and give the position at which they end."""
        predictions, ends = self.selection.predictions, slice(classes.start, classes.stop + 1)
        offsets = self.offsets[ends]
        if not self.is_sorted:
            sort_by_score(self.order, offsets, predictions.score)
        queries = rank_classes(
            predictions,
            order=self.order,
            offsets=offsets,
            object_offsets=self.object_offsets[ends],
            object_image=self.object_image,
            limit=self.protocol.limit,
            rank=self.rank,
        )
        # A class that holds most of the work, or very many objects, is split further, by image.
        share = (offsets[-1] - offsets[0]) / max(len(self.order), 1)
        workers = max(min(round(self.threads * share), len(queries.positions) // MIN_SHARE), 1)
        parts = max(int(np.diff(self.object_offsets[ends]).max()) // CACHED_OBJECTS, workers)
        run_all(self._settle, queries.split(parts), workers)
        own = slice(offsets[0], offsets[-1])
        for word, outside, lanes_of in self.outsiders:
            hit, ignored = self.hit[word, own], self.ignored[word, own]
            ignore_outside(self.order[own], outside, lanes_of, hit=hit, ignored=ignored)
        return int(offsets[-1])

    def _settle(self, queries: Queries) -> None:
        shapes, rows = self.selection.predictions.shapes, self.order.take(queries.positions)
        for found in self.search.find(shapes, rows, queries.groups, self.floor):
            pairs = found._replace(predictions=queries.positions.take(found.predictions))
            if self.object_floors is not None:
                pairs = pairs.take(pairs.overlaps >= self.object_floors[pairs.objects])
            for word in self.words:
                self.protocol.matcher.settle(pairs, word)

    def _word(self, number: int) -> Word:
        least, first = self.protocol.least_overlaps(), number * WORD_LANES
        by_threshold: dict[float, int] = {}
        for lane in range(first, min(first + WORD_LANES, self.protocol.lanes)):
            threshold = least[lane % len(least)]
            by_threshold[threshold] = by_threshold.get(threshold, 0) | 1 << (lane - first)
        thresholds = sorted(by_threshold)
        by_row = np.zeros(self.countable.shape[1], np.int64)
        for subset, lanes in subset_lanes(self.protocol, number).items():
            by_row |= self.countable[subset] * lanes
        countable = by_row.take(self.objects)
        return Word(
            thresholds=np.array(thresholds),
            reach=np.bitwise_or.accumulate([0, *(signed(by_threshold[t]) for t in thresholds)]),
            countable=countable,
            reusable=self.selection.reusable.take(self.objects),
            taken=np.zeros(len(countable), np.int64),
            hit=self.hit[number],
            ignored=self.ignored[number],
            partners=self.partners[first : first + WORD_LANES],
            order=self.order,
            score=self.selection.predictions.score,
        )
