"""What a protocol's subsets mean for each lane: whom to find, and whom to ignore."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Indexes, Ints, blocks_of
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import signed

BYTE_SUBSETS = 8


class Outsiders(NamedTuple):
    """The predictions that are outside up to eight subsets, whose lanes are in one word."""

    word: int
    outside: Bytes  # By row: a bit for each subset.
    lanes_of: Ints  # The lanes of any such byte.


def subset_lanes(protocol: Protocol, word: int) -> dict[int, int]:
    """The bits that each subset has in one word."""
    first, bits = word * WORD_LANES, dict[int, int]()
    for lane in range(first, min(first + WORD_LANES, protocol.lanes)):
        subset = lane // len(protocol.iou_thresholds)
        bits[subset] = bits.get(subset, 0) | 1 << (lane - first)
    return {subset: signed(lanes) for subset, lanes in bits.items()}


def countable_objects(selection: Selection, protocol: Protocol) -> Flags:
    """[subset, object row]. Without pixels, a subset that needs them is empty, and so undefined."""
    truth = selection.predictions.truth
    wanted = ~selection.ignored & (selection.object_label >= 0)
    if not protocol.count_unscorable:
        wanted &= ~truth.unscorable
    if not protocol.count_difficult:
        wanted &= ~truth.difficult
    if truth.outside_slice is not None:
        wanted &= ~truth.outside_slice
    countable = np.zeros((len(protocol.subsets), len(truth)), bool)
    for number, subset in enumerate(protocol.subsets):
        if truth.in_pixels or not subset.needs_pixels:
            countable[number] = subset.objects(truth) & wanted
    return countable


def list_outsiders(selection: Selection, protocol: Protocol, words: int) -> list[Outsiders]:
    found = []
    for word in range(words):
        subsets = list(subset_lanes(protocol, word).items())
        for first in range(0, len(subsets), BYTE_SUBSETS):
            outside = np.zeros(len(selection.predictions), np.uint8)
            lanes_of = np.zeros(2**BYTE_SUBSETS, np.int64)
            for bit, (subset, lanes) in enumerate(subsets[first : first + BYTE_SUBSETS]):
                inside = protocol.subsets[subset].predictions(selection.predictions)
                if selection.can_be_false is not None:
                    inside = inside & selection.can_be_false
                for block in blocks_of(len(outside)):
                    outside[block] |= (~inside[block]).view(np.uint8) * np.uint8(1 << bit)
                lanes_of[np.arange(len(lanes_of)) >> bit & 1 == 1] |= lanes
            if outside.any():
                found.append(Outsiders(word, outside, lanes_of))
    return found


@kernel
def ignore_outside(rows: Indexes, outside: Bytes, lanes_of: Ints, hit: Ints, ignored: Ints) -> None:
    """Ignore each position in the lanes of the subsets that its row is outside, but for hits."""
    for at in range(len(rows)):
        ignored[at] |= lanes_of[outside[rows[at]]] & ~hit[at]
