"""The outcomes of one class, or of all, with the group of images that each belongs to."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.bounds import Rate, Share, Sums, normal_quantile
from cocoeval_lite._analysis.curves import Curve, count_class, points_kept
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.statistics import CONFIDENCE
from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Ints
from cocoeval_lite._engine.ranking import group_rows

FOLDS = 5


class Sample(NamedTuple):
    # Of each prediction, best score first.
    score: Floats
    is_true: Flags
    group: Indexes
    object_group: Indexes
    images: Ints  # How many each group has.

    def within(self, groups: Flags) -> Sample:
        kept, objects = groups[self.group], self.object_group[groups[self.object_group]]
        columns = self.score[kept], self.is_true[kept], self.group[kept]
        return Sample(*columns, objects, self.images * groups)

    def curve(self, beta: float) -> Curve:
        counts = count_class(self.score, self.is_true, np.array([0, len(self.score)]), 0)
        return Curve(*counts, len(self.object_group), int(self.images.sum()), beta)

    def by_group(self, members: Indexes) -> Floats:
        return np.bincount(members, minlength=len(self.images)).astype(float)

    def counts_at(self, threshold: float) -> Floats:
        """The true positives, false positives and misses of each group."""
        kept = points_kept(self.score, threshold)
        group, is_true = self.group[:kept], self.is_true[:kept]
        tp, fp = self.by_group(group[is_true]), self.by_group(group[~is_true])
        return np.array([tp, fp, self.by_group(self.object_group) - tp])

    def intervals_at(self, threshold: float, beta: float) -> dict[str, list[float] | None]:
        (tp, fp, fn), z = self.counts_at(threshold), normal_quantile((1 - CONFIDENCE) / 2)
        # F-beta rises with the share of true positives among these, as F1 does with Jaccard's.
        heavier = max(beta**2, 1)
        shares = Share.of(Sums.of(tp, (beta**2 * fn + fp) / heavier)).interval(z)
        weight = (1 + beta**2) / heavier
        return {
            "precision": Share.of(Sums.of(tp, fp)).interval(z),
            "recall": Share.of(Sums.of(tp, fn)).interval(z),
            "f": shares and [weight * end / (weight * end + 1 - end) for end in shares],
            "fp_per_image": Rate.of(Sums.of(fp, self.images)).interval(z),
        }


def samples_of(outcomes: Outcomes, groups: Indexes | None) -> tuple[Sample, list[Sample]]:
    """All classes pooled, and each by itself. Without `groups`, each image is one."""
    truth = outcomes.truth
    groups = np.arange(len(truth.images.ids), dtype=np.int32) if groups is None else groups
    images, columns = (
        np.bincount(groups),
        (outcomes.score, outcomes.is_true, groups[outcomes.image]),
    )
    countable = np.flatnonzero(outcomes.countable).astype(np.int32)
    labels = outcomes.matches.selection.object_label
    objects, starts = group_rows(labels, len(outcomes.objects), countable)
    object_group = groups[truth.image[objects]]

    def sample(entries: slice | Ints, own: slice) -> Sample:
        score, is_true, group = columns
        return Sample(score[entries], is_true[entries], group[entries], object_group[own], images)

    return sample(np.argsort(-outcomes.score), slice(None)), [
        sample(slice(*outcomes.offsets[label : label + 2]), slice(*starts[label : label + 2]))
        for label in range(len(outcomes.objects))
    ]


def folds_of(groups: int) -> list[Flags]:
    """The groups that each fold holds out, dealt at random but the same in every run."""
    shuffled = np.argsort(np.random.PCG64(0).random_raw(groups))
    return [shuffled % FOLDS == fold for fold in range(min(FOLDS, groups))]
