"""Work out which labelled class a model means by each name that the ground truth lacks."""

from __future__ import annotations

from collections import Counter

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._checks.probe import MIN_OVERLAP
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._engine.ranking import group_rows
from cocoeval_lite._geometry.neighbours import NeighbourSearch
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._loading.class_map import predicted_classes
from cocoeval_lite._loading.lookup import plain

Renames = dict[str, str | None]
# A predicted class stands for a labelled one if it is the surest prediction on this many of its
# objects, and on this share of those that have any. One is enough if it is on all of them.
MIN_OBJECTS, MIN_SHARE = 2, 0.2


def likely_renames(predictions: Predictions, renames: Renames) -> Renames:
    """What to add to `renames`, in the names that those give.

    Only a class that is never labelled is paired, and only with one that is never predicted. Any
    other pair is a confusion of the model's, which no map should hide.
    """
    truth, predicted = predictions.truth, predicted_classes(predictions)
    names = [renames.get(plain(name), plain(name)) for name in predicted.values]
    listed = set(names[: len(truth.classes.ids)])
    in_use = {names[code] for code in np.unique(predicted.codes).tolist()}
    if in_use <= {*listed, None}:
        return {}
    objects, surest = _surest(predictions)
    pairs = zip(predicted.codes[surest].tolist(), truth.label[objects].tolist(), strict=True)
    votes = Counter((names[code], names[label]) for code, label in pairs)
    landed, found = Counter[str | None](), Counter[str | None]()
    for (name, label), count in votes.items():
        landed[name] += count
        found[label] += count
    meant: dict[str, list[str]] = {}
    for (name, label), count in votes.most_common():
        if name is None or label is None or name in listed or label in in_use:
            continue
        if count >= min(max(MIN_OBJECTS, MIN_SHARE * found[label]), found[label]):
            meant.setdefault(name, []).append(label)

    proposal: Renames = {}
    owner = {label: name for (name, label), _ in reversed(votes.most_common())}
    for name, labels in meant.items():
        if 2 * sum(votes[name, label] for label in labels) <= landed[name]:
            continue
        # A model with coarser classes than the labels' has those merged into its own.
        finer = [label for label in labels if owner[label] == name]
        proposal |= dict.fromkeys(finer, name) if len(finer) > 1 else {name: (finer or labels)[0]}
    return composed(proposal, proposal)


def composed(first: Renames, then: Renames) -> Renames:
    """One map that does what the two do in turn."""
    return then | {old: new and then.get(new, new) for old, new in first.items()}


def _surest(predictions: Predictions) -> tuple[Array, Array]:
    """The objects that predictions lie on, and the row of the most confident one on each."""
    truth = predictions.truth
    rows, offsets = group_rows(predictions.image, len(truth.images.ids))
    search = NeighbourSearch(
        predictions.shapes.bounds, rows, np.zeros(len(rows), bool), OverlapRule()
    )
    objects = np.flatnonzero(~truth.crowd).astype(np.int32)
    image = truth.image[objects]
    groups = np.column_stack([offsets[image], offsets[image + 1]]).astype(np.int32)
    surest = np.full(len(objects), -1)
    for block in search.find(truth.shapes.bounds, objects, groups, MIN_OVERLAP):
        near = rows[block.objects]
        order = np.lexsort((-predictions.score[near], block.predictions))
        places, first = np.unique(block.predictions[order], return_index=True)
        surest[places] = near[order[first]]
    return objects[surest >= 0], surest[surest >= 0]
