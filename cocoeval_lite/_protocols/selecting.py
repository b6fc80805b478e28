"""Ways to leave predictions out: by a limit, or since nobody looked for their class."""

from __future__ import annotations

from itertools import chain, repeat

import numpy as np

from cocoeval_lite._base.arrays import Flags, Indexes, Ints, Ragged, offsets_of
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._engine.protocol import Protocol, Selection
from cocoeval_lite._engine.ranking import group_rows, sort_by_score
from cocoeval_lite._native import kernel


def limited(selection: Selection, keys: Indexes, groups: int, protocol: Protocol) -> Selection:
    """Apply the limits to the predictions that share a key. Those left out use up places too."""
    if len(keys) <= protocol.max_dets[0]:
        return selection
    rows, offsets = group_rows(keys, groups)
    counts = np.diff(offsets)
    if counts.max(initial=0) <= protocol.max_dets[0]:
        return selection
    sort_by_score(rows, offsets, selection.predictions.score)
    rank = np.zeros(len(keys), np.int32)
    rank[rows] = np.arange(len(rows)) - np.repeat(offsets[:-1], counts)
    return selection._replace(
        label=np.where(rank < protocol.limit, selection.label, np.int32(UNKNOWN)),
        rank=rank,
        cut=int(np.maximum(counts - protocol.limit, 0).sum()),
    )


def labels_of(truth: GroundTruth, classes_of: dict[Id, list[Id]]) -> Ragged:
    """A row for each image, from the ids of its classes."""
    index = {id_: label for label, id_ in enumerate(truth.classes.ids)}
    listed = [classes_of.get(image_id, ()) for image_id in truth.images.ids]
    labels = map(index.get, chain.from_iterable(listed), repeat(UNKNOWN))
    return Ragged(np.fromiter(labels, np.int32), offsets_of(list(map(len, listed))))


def labels_by_image(truth: GroundTruth, object_label: Indexes) -> Ragged:
    objects, offsets = group_rows(truth.image, len(truth.images.ids))
    return Ragged(object_label[objects], offsets)


class ClassFinder:
    """Given a row of labels for each image, it finds the predictions whose class is there."""

    def __init__(self, predictions: Predictions) -> None:
        self._label, self._classes = predictions.label, len(predictions.truth.classes.ids)
        self._by_image = group_rows(predictions.image, len(predictions.truth.images.ids))

    def __call__(self, listed: Ragged) -> Flags:
        found, seen_in = np.zeros(len(self._label), bool), np.full(self._classes, -1, np.int64)
        find_listed(*self._by_image, self._label, *listed, seen_in, found)
        return found


@kernel
def find_listed(
    rows: Indexes,
    offsets: Ints,
    label: Indexes,
    listed: Indexes,
    listed_offsets: Ints,
    seen_in: Ints,
    found: Flags,
) -> None:
    """Among each image's rows, find those whose class is listed for the image."""
    for image in range(len(offsets) - 1):
        for at in range(listed_offsets[image], listed_offsets[image + 1]):
            if listed[at] != UNKNOWN:
                seen_in[listed[at]] = image
        for at in range(offsets[image], offsets[image + 1]):
            own = label[rows[at]]
            found[rows[at]] = own != UNKNOWN and seen_in[own] == image
