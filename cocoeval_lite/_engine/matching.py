"""The match table, which AP, thresholds, error analysis and resampling all read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Indexes2D, Ints, Ints2D
from cocoeval_lite._base.threads import MIN_SHARE, in_order, run_all, shares
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._engine.federated import Entrants, federated_entrants
from cocoeval_lite._engine.greedy import WORD_LANES, match_greedily
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.ranking import group_rows, rank_within_images, sort_by_score
from cocoeval_lite._geometry.neighbours import Neighbours, NeighbourSearch
from cocoeval_lite._native.bits import signed

NO_PARTNER = -1
# With more pairs than this to a prediction, numpy sorts them ahead of the kernel's insertion sort.
MANY_PAIRS = 64


@dataclass(frozen=True, eq=False)
class Matches:
    """How every prediction fared in every lane.

    Predictions stand by *position*: class by class, best score first, ties in the protocol's
    order. In a lane, one that is within the limit is a true positive if `hit`; it is ignored if
    `absorbed`, or else if its area is outside the lane's range; otherwise it is a false positive.
    """

    protocol: Protocol
    predictions: Predictions
    order: Indexes  # The prediction's row at each position. Unscored rows have no position.
    offsets: Ints  # Where each class starts.
    rank: Indexes  # Place within its image and class, from 0. From the limit on, it is unscored.
    area: Floats  # By row, not position. NaN is outside every range.
    hit: Ints2D  # [lane // 64, position], in bit lane % 64.
    absorbed: Ints2D  # Likewise: matched to an object that is ignored.
    countable: Flags  # [area range, object row]: whether the object is one to be found.
    positives: Ints2D  # [area range, class]: how many objects are.
    cut: int  # How many predictions the limit removed.
    partners: Indexes2D | None  # [lane, position]: the object's row or NO_PARTNER, if asked for.

    @property
    def truth(self) -> GroundTruth:
        return self.predictions.truth

    def outcomes(self, lane: int) -> tuple[Flags, Flags]:
        """Which positions are true positives in a lane, and which are false positives."""
        word, bit = divmod(lane, WORD_LANES)
        _, low, high = self.protocol.area_ranges[lane // len(self.protocol.iou_thresholds)]
        area = self.area[self.order]
        unmatched = (self.hit[word] | self.absorbed[word]) >> bit & 1 == 0
        scored = (self.rank < self.protocol.limit) & (area >= low) & (area <= high)
        return self.hit[word] >> bit & 1 == 1, unmatched & scored


class _Word(NamedTuple):
    """What the kernel needs to settle one word of lanes."""

    thresholds: Floats
    reach: Ints
    countable: Ints
    taken: Ints


def match(
    predictions: Predictions, protocol: Protocol, threads: int, *, with_partners: bool = False
) -> Matches:
    truth = predictions.truth
    images, classes = len(truth.images.ids), len(truth.classes.ids)
    entrants = Entrants(truth.label, predictions.label, predictions.area, 0)
    if protocol.federated:
        entrants = federated_entrants(predictions, protocol.limit)
    second_choices = protocol.matching == "best-free"

    by_image = group_rows(truth.image, images)[0]
    objects, object_offsets = group_rows(entrants.object_label, classes, by_image)
    object_image = truth.image[objects]
    countable = _countable(truth, protocol) & (entrants.object_label >= 0)
    crowd = truth.crowd[objects] & (second_choices and not protocol.federated)
    reusable = crowd if second_choices else np.ones(len(objects), bool)
    search = NeighbourSearch(truth.shapes, objects, crowd, protocol.overlap)
    words = _words(protocol, countable[:, objects])
    floor = min(protocol.least_overlaps())

    order, offsets = group_rows(entrants.label, classes, _tie_order(predictions, protocol))
    rank = np.empty(len(order), np.int32)
    hit, absorbed = (np.zeros((len(words), len(order)), np.int64) for _ in range(2))
    partners = np.full((protocol.lanes * with_partners, len(order)), NO_PARTNER, np.int32)

    def match_contenders(contenders: Indexes, groups: Indexes2D) -> None:
        for found in search.find(predictions.shapes, order.take(contenders), groups, floor):
            pairs = _presorted(found) if second_choices else found
            for number, word in enumerate(words):
                match_greedily(
                    contenders.take(pairs.predictions),
                    pairs.objects,
                    pairs.overlaps,
                    word.thresholds,
                    word.reach,
                    second_choices,
                    word.countable,
                    reusable,
                    word.taken,
                    hit[number],
                    absorbed[number],
                    partners[number * WORD_LANES : (number + 1) * WORD_LANES],
                )

    def match_classes(share: slice) -> int:
        ends = slice(share.start, share.stop + 1)
        sort_by_score(order, offsets[ends], predictions.score)
        size = offsets[share.stop] - offsets[share.start]
        contenders, groups = np.empty(size, np.int32), np.empty((size, 2), np.int32)
        count = rank_within_images(
            order,
            offsets[ends],
            predictions.image,
            object_offsets[ends],
            object_image,
            protocol.limit,
            np.zeros((images, 4), np.int32),
            rank,
            contenders,
            groups,
        )
        # A class that holds most of the work is split further, by image.
        workers = min(round(threads * size / max(len(order), 1)), count // MIN_SHARE)
        run_all(
            lambda part: match_contenders(*part),
            _by_image(contenders[:count], groups[:count], workers),
            max(workers, 1),
        )
        return int(offsets[share.stop])

    for done in in_order(match_classes, shares(offsets, threads), threads):
        progress.listener.working("Matching", done, len(order))
    matched = partners != NO_PARTNER
    partners[matched] = objects[partners[matched]]
    return Matches(
        protocol,
        predictions,
        order,
        offsets,
        rank,
        entrants.area,
        hit,
        absorbed,
        countable,
        np.array([np.bincount(truth.label[row], minlength=classes) for row in countable]),
        entrants.cut + int(np.count_nonzero(rank >= protocol.limit)),
        partners if with_partners else None,
    )


def _by_image(
    contenders: Indexes, groups: Indexes2D, parts: int
) -> list[tuple[Indexes, Indexes2D]]:
    """Parts that share no objects, each still in order of score."""
    if parts < 2:
        return [(contenders, groups)]
    first = groups[:, 0].astype(np.int64) - groups[:, 0].min()
    part = first * parts // (first.max() + 1)
    chosen = [np.flatnonzero(part == number) for number in range(parts)]
    return [(contenders.take(rows), groups.take(rows, axis=0)) for rows in chosen]


def _tie_order(predictions: Predictions, protocol: Protocol) -> Indexes | None:
    """The rows in the order that equal scores keep. None is file order."""
    if protocol.matching == "best-only":
        return None
    place = predictions.image
    if predictions.tie_order is not None:
        place = predictions.tie_order[place]
    return group_rows(place, len(predictions.truth.images.ids))[0]


def _countable(truth: GroundTruth, protocol: Protocol) -> Flags:
    ignored = truth.unscorable | (truth.marked_ignore if protocol.federated else truth.crowd)
    if not protocol.count_difficult:
        ignored = ignored | truth.difficult
    return (
        np.array(
            [(truth.area >= low) & (truth.area <= high) for _, low, high in protocol.area_ranges]
        )
        & ~ignored
    )


def _words(protocol: Protocol, countable: Flags) -> list[_Word]:
    least = protocol.least_overlaps()
    words = []
    for first in range(0, protocol.lanes, WORD_LANES):
        by_threshold: dict[float, int] = {}
        by_range: dict[int, int] = {}
        for bit, lane in enumerate(range(first, min(first + WORD_LANES, protocol.lanes))):
            area, threshold = divmod(lane, len(least))
            by_threshold[least[threshold]] = by_threshold.get(least[threshold], 0) | 1 << bit
            by_range[area] = by_range.get(area, 0) | 1 << bit
        thresholds = sorted(by_threshold)
        reach = np.bitwise_or.accumulate([0, *(signed(by_threshold[t]) for t in thresholds)])
        lanes = np.zeros(countable.shape[1], np.int64)
        for area, bits in by_range.items():
            lanes |= countable[area] * signed(bits)
        words.append(_Word(np.array(thresholds), reach, lanes, np.zeros_like(lanes)))
    return words


def _presorted(pairs: Neighbours) -> Neighbours:
    ours = pairs.predictions
    if not (ours[MANY_PAIRS:] == ours[:-MANY_PAIRS]).any():
        return pairs
    order = np.lexsort((-pairs.objects, -pairs.overlaps, ours))
    return Neighbours(ours, pairs.objects[order], pairs.overlaps[order])
