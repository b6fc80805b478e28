"""A map of labels as runs along its rows, so that each pixel is looked at only once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Indexes, Ints, Ints2D
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import VECTOR_BYTES, bytes_alike, trailing_zeros

ALL_BYTES = 2**VECTOR_BYTES - 1
# Primes that scatter the low bits of two labels over a hash table, without overflow.
SCATTER, OTHER_SCATTER, LOW_BITS, POORLY_MIXED = 2654435761, 2246822519, 2**30 - 1, 20


class LabelMap(NamedTuple):
    source: str  # For messages.
    height: int
    width: int
    edges: Ints  # Run i goes from pixel edges[i] up to edges[i + 1], and may span rows.
    labels: Ints

    @staticmethod
    def of(pixels: Array, source: str) -> LabelMap:
        flat = np.ascontiguousarray(pixels).reshape(-1)
        edges = np.empty(len(flat) + 1, np.int64)
        edges = edges[: find_edges(flat.view(np.uint8), flat.itemsize, edges)]
        labels = flat.take(edges[:-1])
        if (
            flat.dtype.kind == "f"
            and not ((labels == labels.round()) & (abs(labels) < 2**53)).all()
        ):
            raise InputError(
                f"{source} holds numbers that are not whole. Give each pixel's label, such as "
                "the argmax of its scores."
            )
        return LabelMap(source, pixels.shape[0], pixels.shape[1], edges, labels.astype(np.int64))


def overlay(truth: LabelMap, prediction: LabelMap) -> Ints2D:
    """A row for each true and predicted label that meet: the two, and their pixels in common."""
    if (truth.height, truth.width) != (prediction.height, prediction.width):
        raise InputError(
            f"{prediction.source} is {prediction.width} by {prediction.height} pixels, but "
            f"{truth.source} is {truth.width} by {truth.height}. Resize the prediction to the "
            "ground truth, by nearest neighbour."
        )
    most = len(truth.labels) + len(prediction.labels)
    pairs = np.empty((most, 3), np.int64)
    slots = np.zeros(2 << most.bit_length(), np.int32)
    count = count_pairs(
        truth.edges, truth.labels, prediction.edges, prediction.labels, slots, pairs
    )
    return np.array(pairs[:count])


@kernel
def find_edges(pixels: Bytes, size: int, edges: Ints) -> int:
    """List where each run starts and the last one ends. A pixel has `size` bytes: 1, 2, 4 or 8."""
    shift = trailing_zeros(size)
    edges[0], count, at = 0, 1, size
    while at + VECTOR_BYTES <= len(pixels):
        changed = ~bytes_alike(pixels, at, at - size) & ALL_BYTES
        while changed:
            step = trailing_zeros(changed) >> shift
            edges[count] = (at >> shift) + step
            count += 1
            changed &= -1 << ((step + 1) << shift)
        at += VECTOR_BYTES
    for rest in range(at, len(pixels)):
        if pixels[rest] != pixels[rest - size] and edges[count - 1] != rest >> shift:
            edges[count] = rest >> shift
            count += 1
    edges[count] = len(pixels) >> shift
    return count + 1


@kernel
def count_pairs(
    edges: Ints, labels: Ints, other_edges: Ints, other_labels: Ints, slots: Indexes, pairs: Ints2D
) -> int:
    """Fill `pairs` as `overlay` gives them. `slots` is a hash table of their rows, from 1."""
    count = run = other_run = start = 0
    while run < len(labels):
        label, other = labels[run], other_labels[other_run]
        slot = ((label & LOW_BITS) * SCATTER + (other & LOW_BITS) * OTHER_SCATTER) >> POORLY_MIXED
        while True:
            slot &= len(slots) - 1
            row = slots[slot] - 1
            if row < 0:
                pairs[count, 0], pairs[count, 1], pairs[count, 2] = label, other, 0
                count = slots[slot] = count + 1
            elif pairs[row, 0] == label and pairs[row, 1] == other:
                break
            else:
                slot += 1
        end, other_end = edges[run + 1], other_edges[other_run + 1]
        stop = min(end, other_end)
        pairs[row, 2] += stop - start
        start = stop
        run += end == stop
        other_run += other_end == stop
    return count
