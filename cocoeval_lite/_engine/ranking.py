"""Put rows in the order that matching needs: by class, then best score first, stably."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Floats, Indexes, Indexes2D, Ints
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import bits_of_float

ALL_BUT_SIGN = 2**63 - 1


def group_rows(keys: Indexes, groups: int, rows: Indexes | None = None) -> tuple[Indexes, Ints]:
    """Sort rows stably by key, leaving out negative keys. Also give each group's offset."""
    if rows is None:
        rows = np.arange(len(keys), dtype=np.int32)
    grouped = np.empty(len(rows), np.int32)
    offsets = np.zeros(groups + 2, np.int64)
    counting_sort(keys, rows, offsets, grouped)
    return grouped[: offsets[groups]], offsets[:-1]


@kernel
def counting_sort(keys: Indexes, rows: Indexes, offsets: Ints, grouped: Indexes) -> None:
    """Counts are kept two places on, so that using them up leaves each group's start."""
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
    pack_keys(rows, offsets, score, position_mask, keys, scores)
    bounds = offsets.tolist()
    for group in np.flatnonzero(np.diff(offsets) > 1).tolist():
        keys[bounds[group] : bounds[group + 1]].sort()
    unsettled = np.empty(len(offsets), np.int64)
    count = unpack_keys(keys, offsets, scores, position_mask, rows.copy(), rows, unsettled)
    for group in unsettled[:count].tolist():
        members = rows[bounds[group] : bounds[group + 1]]
        members[:] = members[np.argsort(-score[members], kind="stable")]


@kernel
def pack_keys(
    rows: Indexes, offsets: Ints, score: Floats, position_mask: int, keys: Ints, scores: Floats
) -> None:
    for group in range(len(offsets) - 1):
        for at in range(offsets[group], offsets[group + 1]):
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
    """List the groups that the shortened keys left out of order, and count them."""
    count = 0
    for group in range(len(offsets) - 1):
        previous, disorder = np.inf, False
        for at in range(offsets[group], offsets[group + 1]):
            source = offsets[group] + (keys[at] & position_mask)
            sorted_rows[at] = rows[source]
            disorder |= scores[source] > previous
            previous = scores[source]
        unsettled[count] = group
        count += disorder
    return count


@kernel
def rank_within_images(
    order: Indexes,
    offsets: Ints,
    image: Indexes,
    object_offsets: Ints,
    object_image: Indexes,
    limit: int,
    tally: Indexes2D,
    rank: Indexes,
    contenders: Indexes,
    groups: Indexes2D,
) -> int:
    """Rank each prediction among those of its image and class, and find that group's objects.

    Those within the limit that have objects to meet are the contenders: list their positions
    and their objects' range, and count them. For the class at hand, `tally` holds each image's
    class, predictions seen, first object and last object plus one.
    """
    count = 0
    for label in range(len(offsets) - 1):
        stamp = label + 1
        for at in range(object_offsets[label], object_offsets[label + 1]):
            own = object_image[at]
            if tally[own, 0] != stamp:
                tally[own, 0], tally[own, 1], tally[own, 2] = stamp, 0, at
            tally[own, 3] = at + 1
        for at in range(offsets[label], offsets[label + 1]):
            rank[at] = image[order[at]]  # In a loop of their own, these far loads overlap.
        for at in range(offsets[label], offsets[label + 1]):
            own = rank[at]
            current = tally[own, 0] == stamp
            seen, first, stop = tally[own, 1] * current, tally[own, 2], tally[own, 3] * current
            tally[own, 0], tally[own, 1], tally[own, 3] = stamp, seen + 1, stop
            rank[at] = seen
            contenders[count], groups[count, 0], groups[count, 1] = at, first, stop
            count += (stop > 0) & (seen < limit)
    return count
