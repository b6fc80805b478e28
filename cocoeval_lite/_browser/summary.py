"""The counts of the whole data set, each with a link to the cases that it counts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.confusion import excerpt, telling_classes
from cocoeval_lite._analysis.table import ERROR_TYPES, FN, FP, OUTCOMES, TP
from cocoeval_lite._browser.listing import BACKGROUND, OTHERS, Listing

JUDGED = [OUTCOMES[outcome] for outcome in (TP, FP, FN)]


class Tally(NamedTuple):
    name: str
    filter: dict[str, str]
    counts: dict[str, int]  # By outcome.


def summary(listing: Listing) -> dict[str, Any]:
    cases, session = listing.cases, listing.session
    standing = np.flatnonzero(cases.standing(listing.confidence))
    outcome = cases.outcome[standing]

    def tallies(name: str) -> Iterator[Tally]:
        codes, keys, names = listing.facets[name]
        cells = (codes[standing].astype(np.int64) + 1) * len(OUTCOMES) + outcome
        table = np.bincount(cells, minlength=(len(keys) + 1) * len(OUTCOMES))
        for key, text, counts in zip(
            keys, names, table.reshape(-1, len(OUTCOMES))[1:], strict=True
        ):
            if counts[: len(JUDGED)].any():
                yield Tally(text, {name: key}, dict(zip(JUDGED, counts.tolist(), strict=False)))

    confusion, class_keys = cases.confusion(listing.confidence), listing.facets["class"].keys
    matrix, shown = excerpt(confusion), [class_keys[at] for at in telling_classes(confusion)]
    every_score = np.bincount(cases.error + 1, minlength=len(ERROR_TYPES) + 1)[1:].tolist()
    return {
        "judged": JUDGED,
        "classes": sorted(tallies("class"), key=lambda row: -row.counts["FP"] - row.counts["FN"]),
        "slices": [(field, list(tallies(f"slice.{field.name}"))) for field in session.fields],
        "matrix": matrix,
        "matrix_keys": [*shown, *[OTHERS] * (len(matrix.names) - len(shown) - 1), BACKGROUND],
        "every_score": dict(zip(ERROR_TYPES, every_score, strict=False)),
    }
