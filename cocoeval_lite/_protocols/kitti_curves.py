"""KITTI's curves of precision and orientation similarity, for one class and difficulty.

Objects choose predictions in file order, so lowering the score can undo a match. Each image is
therefore matched at each of its own scores, and the changes are added up down the ranking.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D, Floats3D, Indexes, Ints
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._engine.class_measures import weight_of
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.pairing import covered, overlapping
from cocoeval_lite._geometry.neighbours import Neighbours
from cocoeval_lite._native import kernel
from cocoeval_lite._protocols.common import numbers

SLOTS = 41
PRECISION, SIMILARITY = range(2)
# What is added up: true positives, false positives, and the similarity of the true ones.
TRUE, FALSE, SIMILAR = range(3)
NO_ALPHA = -10


class Contest:
    """The objects of a class and its neighbour, and the predictions that they may take.

    Those are the class's own, and the small ones of any class.
    """

    def __init__(self, matches: Matches, label: int, counted: Flags, is_small: Flags) -> None:
        predictions, truth, selection = matches.predictions, matches.truth, matches.selection
        self._object_image = truth.image[counted]
        own = (selection.object_label == label) & (label != UNKNOWN)
        floor = matches.protocol.least_by_class(truth)[label]
        rows = np.flatnonzero((selection.label == label) & ~is_small & (label != UNKNOWN))
        rows = rows[np.argsort(-predictions.score[rows])]
        self._score, self._image = predictions.score[rows], predictions.image[rows]
        sides = matches, predictions.shapes, predictions.image

        takers = np.append(rows, np.flatnonzero(is_small))
        pairs = overlapping(*sides, takers, own & ~selection.crowd, floor)
        order = np.lexsort((takers[pairs.predictions], pairs.objects, truth.image[pairs.objects]))
        pairs = Neighbours(pairs.predictions[order], pairs.objects[order], pairs.overlaps[order])
        is_large = pairs.predictions < len(rows)
        self._find_hits(pairs, predictions.score[takers], is_large & counted[pairs.objects])

        pairs = pairs.take(is_large)
        can_be_false = ~covered(*sides, rows, own & selection.crowd, floor)
        predicted, labelled = (
            numbers(side.attributes, {"alpha": 0}, len(side), side.source)["alpha"]
            for side in (predictions, truth)
        )
        self._has_angles = bool((np.isfinite(predicted) & (predicted != NO_ALPHA)).all())
        with np.errstate(invalid="ignore"):
            similarity = (
                1 + np.cos(labelled[pairs.objects] - predicted[rows[pairs.predictions]])
            ) / 2
        is_true = counted[pairs.objects]
        worth = [is_true, -1.0 * can_be_false[pairs.predictions], np.where(is_true, similarity, 0)]
        self._changes = self._changes_by_prediction(pairs, np.column_stack(worth))
        self._changes[:, FALSE] += can_be_false

    def _find_hits(self, pairs: Neighbours, score: Floats, is_true: Flags) -> None:
        """The scores to sample at are those of true positives, when objects choose by score."""
        everything = np.array([[0, len(is_true)]]), np.array([-np.inf])
        by_score = pairs._replace(overlaps=score[pairs.predictions])
        won, _ = _rounds(by_score, score, *everything, np.empty((len(is_true), 0)))
        hits = np.sort(pairs.predictions[won & is_true])
        self._hit_score, self._hit_image = self._score[hits], self._image[hits]

    def _changes_by_prediction(self, pairs: Neighbours, worth: Floats2D) -> Floats2D:
        """How the worth of an image's matches changes as each of its predictions is let in."""
        paired = np.unique(pairs.predictions)
        paired = paired[np.argsort(self._image[paired], kind="stable")]
        image, pair_image = self._image[paired], self._image[pairs.predictions]
        spans = np.column_stack([np.searchsorted(pair_image, image + step) for step in (0, 1)])
        _, totals = _rounds(pairs, self._score, spans, self._score[paired], worth)
        changes = np.zeros((len(self._score), worth.shape[1]))
        changes[paired] = totals
        follows = np.flatnonzero(image[1:] == image[:-1])
        changes[paired[follows + 1]] -= totals[follows]
        return changes

    def slots(self, weights: Bytes) -> Floats3D:
        """[draw, PRECISION or SIMILARITY, slot], each the highest from there on."""
        objects = weight_of(self._object_image, weights)
        slots = np.zeros((len(objects), 2, SLOTS))
        sample_curves(
            hit_score=self._hit_score,
            hit_image=self._hit_image,
            score=self._score,
            image=self._image,
            changes=self._changes,
            weights=weights.reshape(-1),
            objects=objects,
            hits=weight_of(self._hit_image, weights),
            slots=slots,
        )
        slots[objects == 0] = np.nan
        if not self._has_angles:
            slots[:, SIMILARITY] = np.nan
        return np.maximum.accumulate(slots[:, :, ::-1], axis=2)[:, :, ::-1]


def _rounds(
    pairs: Neighbours, score: Floats, spans: Ints, least_scores: Floats, worth: Floats2D
) -> tuple[Flags, Floats2D]:
    won, totals = np.zeros(len(worth), bool), np.zeros((len(spans), worth.shape[1]))
    choose_in_rounds(
        *pairs,
        score=score,
        spans=spans.reshape(-1),
        least_scores=least_scores,
        worth=worth,
        taken_in=np.full(len(score), -1, np.int64),
        won=won,
        totals=totals,
    )
    return won, totals


@kernel
def choose_in_rounds(
    predictions: Indexes,
    objects: Indexes,
    merits: Floats,
    score: Floats,
    spans: Ints,
    least_scores: Floats,
    worth: Floats2D,
    taken_in: Ints,
    won: Flags,
    totals: Floats2D,
) -> None:
    """Each object in turn takes the free prediction of highest merit, the first one of equals.

    An object's pairs stand together. A round has a span of pairs, as its first and its stop, and
    admits scores from its least up. The pairs that win add their `worth` to the round's `totals`.
    """
    for turn in range(len(least_scores)):
        best, stop = -1, spans[2 * turn + 1]
        for pair in range(spans[2 * turn], stop):
            prediction = predictions[pair]
            is_free = taken_in[prediction] != turn and score[prediction] >= least_scores[turn]
            if is_free and (best < 0 or merits[pair] > merits[best]):
                best = pair
            if best >= 0 and (pair + 1 == stop or objects[pair + 1] != objects[pair]):
                taken_in[predictions[best]], won[best] = turn, True
                for column in range(worth.shape[1]):
                    totals[turn, column] += worth[best, column]
                best = -1


@kernel
def sample_curves(
    hit_score: Floats,
    hit_image: Indexes,
    score: Floats,
    image: Indexes,
    changes: Floats2D,
    weights: Bytes,
    objects: Floats,
    hits: Floats,
    slots: Floats3D,
) -> None:
    """Fill each draw's slots at the hits whose recall is nearest to 0, 1/40, 2/40 and so on."""
    draws = len(objects)
    for draw in range(draws):
        slot = passed = admitted = 0
        level = true = false = similar = 0.0
        for hit in range(len(hit_score)):
            for _ in range(weights[hit_image[hit] * draws + draw]):
                passed += 1
                recall, next_recall = passed / objects[draw], (passed + 1) / objects[draw]
                if (passed < hits[draw] and next_recall - level < level - recall) or slot == SLOTS:
                    continue
                while admitted < len(score) and score[admitted] >= hit_score[hit]:
                    weight = float(weights[image[admitted] * draws + draw])
                    true += weight * changes[admitted, TRUE]
                    false += weight * changes[admitted, FALSE]
                    similar += weight * changes[admitted, SIMILAR]
                    admitted += 1
                if true > 0:
                    slots[draw, PRECISION, slot] = true / (true + false)
                    slots[draw, SIMILARITY, slot] = similar / (true + false)
                slot += 1
                level += 1 / (SLOTS - 1)
