"""Put rows in the order that matching needs: by class, then best score first, stably."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Indexes, Indexes2D, Ints
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import bits_of_float, prefetch

ALL_BUT_SIGN = 2**63 - 1
LOOK_AHEAD = 32  # A class's rows lie all over memory.
# Of one image and class: the class, how many predictions were seen, and the range of its objects.
CLASS, SEEN, FIRST, STOP = range(4)


def group_rows(keys: Indexes, groups: int, rows: Indexes | None = None) -> tuple[Indexes, Ints]:
    """Sort rows stably by key, leaving out negative keys. Also give each group's offset."""
    if rows is None:
        rows = np.arange(len(keys), dtype=np.int32)
    grouped = np.empty(len(rows), np.int32)
    offsets = np.zeros(groups + 2, np.int64)
    counting_sort(keys, rows, offsets, grouped)
    return grouped[: offsets[groups]], offsets[:-1]


def image_order(predictions: Predictions) -> Indexes:
    """The rows image by image, and within each in file order."""
    place = predictions.image
    if predictions.tie_order is not None:
        place = predictions.tie_order[place]
    return group_rows(place, len(predictions.truth.images.ids))[0]


@kernel
def counting_sort(keys: Indexes, rows: Indexes, offsets: Ints, grouped: Indexes) -> None:
    """Put `rows` into `grouped` by key, and each key's start into `offsets`, which come as zeros.

    Counts are kept two places on, so that using them up leaves the starts.
    """
    for at in range(len(rows)):
        if keys[rows[at]] >= 0:
            offsets[keys[rows[at]] + 2] += 1
    for group in range(2, len(offsets)):
        offsets[group] += offsets[group - 1]
    for at in range(len(rows)):
        key = keys[rows[at]]
        if key >= 0:
            grouped[offsets[key + 1]] = rows[at]
            offsets[key + 1] += 1


def sort_by_score(rows: Indexes, offsets: Ints, score: Floats) -> None:
    """Within each group of rows, put the best score first and keep the order of ties.

    numpy sorts plain integers several times faster than it sorts stably. So a key is a score's
    leading bits followed by the row's position. Where the bits left out decide, the group is
    sorted again, which is quick when it is all but in order.
    """
    first, stop = offsets[0], offsets[-1]
    rows, offsets = rows[first:stop], offsets - first
    position_mask = (1 << int(np.diff(offsets).max(initial=0)).bit_length()) - 1
    keys, scores = np.empty(len(rows), np.int64), np.empty(len(rows))
    pack_keys(rows, offsets, score, position_mask, keys=keys, scores=scores)
    bounds = offsets.tolist()
    for group in np.flatnonzero(np.diff(offsets) > 1).tolist():
        keys[bounds[group] : bounds[group + 1]].sort()
    unsettled = np.empty(len(offsets), np.int64)
    count = unpack_keys(
        keys,
        offsets,
        scores,
        position_mask,
        rows=rows.copy(),
        sorted_rows=rows,
        unsettled=unsettled,
    )
    for group in unsettled[:count].tolist():
        members = rows[bounds[group] : bounds[group + 1]]
        members[:] = members[np.argsort(-score[members], kind="stable")]


@kernel
def pack_keys(
    rows: Indexes, offsets: Ints, score: Floats, position_mask: int, keys: Ints, scores: Floats
) -> None:
    """Give each row a key that rises as its score falls, and ends in its place in the group."""
    for group in range(len(offsets) - 1):
        for at in range(offsets[group], offsets[group + 1]):
            prefetch(score, rows[min(at + LOOK_AHEAD, len(rows) - 1)])
            scores[at] = score[rows[at]]
            bits = bits_of_float(0.0 - scores[at])  # Best first, and -0.0 becomes 0.0.
            in_order = bits ^ ((bits >> 63) & ALL_BUT_SIGN)  # Negative floats count backwards.
            keys[at] = (in_order & ~position_mask) | (at - offsets[group])


@kernel
def unpack_keys(
    keys: Ints,
    offsets: Ints,
    scores: Floats,
    position_mask: int,
    rows: Indexes,
    sorted_rows: Indexes,
    unsettled: Ints,
) -> int:
    """Put the rows in the order of the keys. List the groups left out of order, and count them."""
    count = 0
    for group in range(len(offsets) - 1):
        previous, disorder = np.inf, False
        for at in range(offsets[group], offsets[group + 1]):
            source = offsets[group] + (keys[at] & position_mask)
            sorted_rows[at] = rows[source]
            disorder |= scores[source] > previous
            previous = scores[source]
        if disorder:
            unsettled[count] = group
            count += 1
    return count


class Queries(NamedTuple):
    """The predictions that are within the limit and have objects to meet, by position."""

    positions: Indexes
    groups: Indexes2D  # The first object of its image and class, and the last plus one.

    def split(self, parts: int) -> list[Queries]:
        """Parts that share no objects, each still in order of score."""
        if parts == 1 or not len(self.positions):
            return [self]
        first = self.groups[:, 0] - self.groups[:, 0].min()
        order, offsets = group_rows(first // (first.max() // parts + 1), parts)
        positions, groups = self.positions.take(order), self.groups.take(order, axis=0)
        bounds = pairwise(np.unique(offsets).tolist())
        return [Queries(positions[start:stop], groups[start:stop]) for start, stop in bounds]


def rank_classes(
    predictions: Predictions,
    *,
    order: Indexes,
    offsets: Ints,
    object_offsets: Ints,
    object_image: Indexes,
    limit: int,
    rank: Indexes,
) -> Queries:
    """Fill in `rank` for the classes that start at `offsets`, and list their queries."""
    size = offsets[-1] - offsets[0]
    positions, groups = np.empty(size, np.int32), np.empty((size, 2), np.int32)
    count = rank_within_images(
        order=order,
        offsets=offsets,
        image=predictions.image,
        object_offsets=object_offsets,
        object_image=object_image,
        limit=limit,
        class_images=np.empty(np.diff(offsets).max(initial=0), np.int32),
        by_image=np.full((len(predictions.truth.images.ids), 4), -1, np.int32),
        rank=rank,
        positions=positions,
        groups=groups,
    )
    return Queries(positions[:count], groups[:count])


@kernel
def rank_within_images(
    order: Indexes,
    offsets: Ints,
    image: Indexes,
    object_offsets: Ints,
    object_image: Indexes,
    limit: int,
    class_images: Indexes,
    by_image: Indexes2D,
    rank: Indexes,
    positions: Indexes,
    groups: Indexes2D,
) -> int:
    """Rank each prediction among those of its image and class. List the `Queries`, and count them.

    Two arrays are scratch space for the class at hand. `class_images` holds the image of each of
    its predictions. `by_image` has a row for each image, which is stale unless its CLASS is this.
    """
    count = 0
    for label in range(len(offsets) - 1):
        for at in range(object_offsets[label], object_offsets[label + 1]):
            own = object_image[at]
            if by_image[own, CLASS] != label:
                by_image[own, CLASS], by_image[own, SEEN], by_image[own, FIRST] = label, 0, at
            by_image[own, STOP] = at + 1

        start, length = offsets[label], offsets[label + 1] - offsets[label]
        for step in range(length):  # In a loop of their own, these far loads overlap.
            class_images[step] = image[order[start + step]]
        for step in range(length):  # Branches here would be hard to guess, so there are none.
            own = class_images[step]
            is_current = by_image[own, CLASS] == label  # A stale row counts as zeros.
            seen, stop = by_image[own, SEEN] * is_current, by_image[own, STOP] * is_current
            by_image[own, CLASS], by_image[own, SEEN], by_image[own, STOP] = label, seen + 1, stop
            rank[start + step] = seen
            # Written for every prediction, and kept for a query.
            positions[count] = start + step
            groups[count, 0], groups[count, 1] = by_image[own, FIRST], stop
            count += (stop > 0) & (seen < limit)
    return count
