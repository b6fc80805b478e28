"""How the cases of one model fare with the other."""

from __future__ import annotations

import functools

import numpy as np

from cocoeval_lite._analysis.changes import Model, meeting_false_positives, one_to_one
from cocoeval_lite._analysis.table import FP, IGNORED, NONE
from cocoeval_lite._base.arrays import Array, Indexes
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._browser.cases import Cases

COMPARISONS = {
    "only_a": "Only A finds",
    "only_b": "Only B finds",
    "both": "Both find",
    "neither": "Neither finds",
    "false_alone": "False in this model alone",
}
ONLY_A, ONLY_B, BOTH, NEITHER, FALSE_ALONE = range(len(COMPARISONS))
Confidences = tuple[float, ...]  # Of A and of B.


class Rivalry:
    def __init__(self, a: Cases, b: Cases) -> None:
        of_a, of_b = (
            (len(truth), truth.images.ids, truth.classes.ids)
            for truth in (a.outcomes.truth, b.outcomes.truth)
        )
        if of_a != of_b:
            raise InputError(
                f"{a.name} and {b.name} were not scored on the same images, classes and "
                "objects. Use one ground truth, and the same --image-set, for both."
            )
        self._models = a, b
        # Which false positives meet is the same at any confidence, and slow to find.
        every = [Model.at(cases.outcomes, -np.inf) for cases in self._models]
        sides = zip(self._models, every, meeting_false_positives(*every), strict=True)
        self._meeting = [
            (cases.first_prediction + at.false[places]).astype(np.int32)
            for cases, at, places in sides
        ]
        self._scores = a.score[self._meeting[0]], b.score[self._meeting[1]]
        self._twins = functools.lru_cache(2)(self._find_twins)

    def comparisons(self, model: int, confidences: Confidences) -> Array:
        """For each of a model's cases, an index of COMPARISONS, or NONE."""
        a, b = map(Cases.finds, self._models, confidences)
        by_object = np.select([a & b, a, b], [BOTH, ONLY_A, ONLY_B], NEITHER)
        cases = self._models[model]
        codes: Array = np.append(by_object, NONE).astype(np.int8)[cases.own]
        codes[cases.outcome == IGNORED] = NONE
        codes[(cases.outcome == FP) & (self._twins(confidences)[model] == NONE)] = FALSE_ALONE
        return codes

    def counterpart(self, model: int, case: int, confidences: Confidences) -> int:
        """The other model's case for the same false positive, or else the same object, or NONE."""
        twin, row = int(self._twins(confidences)[model][case]), self._models[model].object[case]
        if twin != NONE or row == NONE:
            return twin
        return self._models[1 - model].of_object(int(row), confidences[1 - model])

    def _find_twins(self, confidences: Confidences) -> list[Indexes]:
        """For each model's cases, the other's that `diff` takes for the same false positive."""
        kept = (self._scores[0] >= confidences[0]) & (self._scores[1] >= confidences[1])
        of_a, of_b = one_to_one(self._meeting[0][kept], self._meeting[1][kept])
        twins = [np.full(len(cases.outcome), NONE, np.int32) for cases in self._models]
        twins[0][of_a], twins[1][of_b] = of_b, of_a
        return twins
