"""What one model finds that another does not, and which false positives are new or gone."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._base.arrays import Array, Flags, Indexes
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.neighbours import NeighbourSearch
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._native import kernel

SAME_PLACE = 0.5  # The IoU of their bounds at which two false positives are the same mistake.
PADDING = np.array([-1, -1, 1, 1]) * 1e-6  # So that a box with no area overlaps itself.
KINDS = ("lost", "gained", "new_fp", "gone_fp")
COLUMNS = ("change", "image_id", "image", "class", "score", "x", "y", "w", "h")


class Model(NamedTuple):
    """A model at its confidence."""

    outcomes: Outcomes
    confidence: float
    found: Flags  # By object.
    false: Indexes  # The rows of its false positives.

    @staticmethod
    def at(outcomes: Outcomes, confidence: float) -> Model:
        found = outcomes.countable & ~outcomes.missed(confidence)
        false = outcomes.row[~outcomes.is_true & (outcomes.score >= confidence)]
        return Model(outcomes, confidence, found, false)


class Changes:
    """From A to B. `lost` and `gained` are rows of objects, `new_fp` of B and `gone_fp` of A."""

    def __init__(self, a: Model, b: Model) -> None:
        self.a, self.b, self.truth = a, b, a.outcomes.truth
        self.lost = np.flatnonzero(a.found & ~b.found)
        self.gained = np.flatnonzero(b.found & ~a.found)
        of_a, of_b = paired_false_positives(a, b)
        self.gone_fp, self.new_fp = np.delete(a.false, of_a), np.delete(b.false, of_b)
        self._sides: dict[str, GroundTruth | Predictions] = {
            "lost": self.truth,
            "gained": self.truth,
            "new_fp": b.outcomes.predictions,
            "gone_fp": a.outcomes.predictions,
        }

    def objects(self) -> dict[str, int]:
        a, b = self.a.found, self.b.found
        neither = self.a.outcomes.countable & ~a & ~b
        kinds = {"both": a & b, "only_a": a & ~b, "only_b": b & ~a, "neither": neither}
        return {name: int(np.count_nonzero(chosen)) for name, chosen in kinds.items()}

    def among(self, objects: Array) -> dict[str, int]:
        a, b = self.a.found[objects], self.b.found[objects]
        return {"only_a": int(np.count_nonzero(a & ~b)), "only_b": int(np.count_nonzero(b & ~a))}

    def false_positives(self) -> dict[str, int]:
        new, gone = len(self.new_fp), len(self.gone_fp)
        return {"both": len(self.a.false) - gone, "new": new, "gone": gone}

    def images(self, most: int) -> list[dict[str, Any]]:
        """Those with the most changes, and between equals, the most for the worse."""
        ids, names = self.truth.images.ids, self.a.outcomes.image_names
        counts = {
            kind: np.bincount(side.image[getattr(self, kind)], minlength=len(ids))
            for kind, side in self._sides.items()
        }
        total = np.sum(list(counts.values()), axis=0)
        ranked = np.lexsort((-counts["lost"] - counts["new_fp"], -total))[:most]
        return [
            {"id": ids[at], "name": names[at]} | {kind: int(counts[kind][at]) for kind in KINDS}
            for at in ranked[total[ranked] > 0].tolist()
        ]

    def rows(self) -> list[dict[str, Any]]:
        outcomes, rows = self.a.outcomes, []
        for kind, side in self._sides.items():
            chosen = getattr(self, kind)
            model = (self.a if kind in ("lost", "gone_fp") else self.b).outcomes
            scores = model.predictions.score
            if side is self.truth:
                scores = np.full(len(side), np.nan)
                scores[model.found[model.is_true]] = model.score[model.is_true]
            boxes = side.shapes.bounds.take(chosen).xywh()
            columns = side.image[chosen], side.label[chosen], scores[chosen], boxes
            for image, label, score, box in zip(*(c.tolist() for c in columns), strict=True):
                rows.append(
                    {"change": kind, "image_id": self.truth.images.ids[image]}
                    | {"image": outcomes.image_names[image], "class": outcomes.class_names[label]}
                    | {"score": score, **dict(zip("xywh", box, strict=True))}
                )
        return rows


def paired_false_positives(a: Model, b: Model) -> tuple[Indexes, Indexes]:
    """Pair those of an image and class one to one, the closest first. Give places in `false`."""
    return one_to_one(*meeting_false_positives(a, b))


def meeting_false_positives(a: Model, b: Model) -> tuple[Indexes, Indexes]:
    """Every pair that may be the same mistake, the closest first. Give places in `false`."""
    images = len(a.outcomes.image_names)
    keys, orders, boxes = [], [], []
    for model in (a, b):
        predictions, rows = model.outcomes.predictions, model.false
        key = predictions.label[rows].astype(np.int64) * images + predictions.image[rows]
        orders.append(np.argsort(key, kind="stable").astype(np.int32))
        keys.append(key[orders[-1]])
        boxes.append(Boxes(predictions.shapes.bounds.take(rows).xyxy() + PADDING, corners=True))
    ends = [np.searchsorted(keys[0], keys[1], side) for side in ("left", "right")]
    search = NeighbourSearch(boxes[0], orders[0], np.zeros(len(a.false), bool), OverlapRule())
    groups = np.column_stack(ends).astype(np.int32)
    blocks = list(search.find(boxes[1], orders[1], groups, SAME_PLACE))
    if not blocks:
        return orders[0][:0], orders[1][:0]
    of_b, of_a, overlaps = map(np.concatenate, zip(*blocks, strict=True))
    ranked = np.arange(len(overlaps))
    contested = (np.bincount(of_a)[of_a] > 1) | (np.bincount(of_b)[of_b] > 1)
    rivals = ranked[contested]  # The order of the others decides nothing.
    ranked[contested] = rivals[np.lexsort((of_a[rivals], of_b[rivals], -overlaps[rivals]))]
    return orders[0][of_a[ranked]], orders[1][of_b[ranked]]


def one_to_one(of_a: Indexes, of_b: Indexes) -> tuple[Indexes, Indexes]:
    """Going through the pairs in order, keep each whose two sides are still free."""
    kept = np.zeros(len(of_a), bool)
    taken_a, taken_b = (np.zeros(side.max(initial=0) + 1, bool) for side in (of_a, of_b))
    take_free_pairs(of_a, of_b, taken_a, taken_b, kept)
    return of_a[kept], of_b[kept]


@kernel
def take_free_pairs(
    of_a: Indexes, of_b: Indexes, taken_a: Flags, taken_b: Flags, kept: Flags
) -> None:
    for pair in range(len(kept)):
        if not taken_a[of_a[pair]] and not taken_b[of_b[pair]]:
            kept[pair] = taken_a[of_a[pair]] = taken_b[of_b[pair]] = True
