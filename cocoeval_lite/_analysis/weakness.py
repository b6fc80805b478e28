"""How each slice fares at one confidence, and which are weaker than the rest beyond chance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cocoeval_lite._analysis.clustered import Clustered, corrected_bar
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.slicing import Slice
from cocoeval_lite._base.arrays import Array, Indexes
from cocoeval_lite._data.fields import IMAGE
from cocoeval_lite._geometry.shapes import Pairs

Row = dict[str, Any]


def survey(
    outcomes: Outcomes, confidence: float, slices: Sequence[Slice], groups: Indexes | None
) -> tuple[list[Row], list[Row]]:
    """A row for each slice, and one for each weak slice, the surest first."""
    truth, countable = outcomes.truth, outcomes.countable
    samples, rows, trials = _samples(outcomes, confidence, groups), [], []
    for part in slices:
        inside = {"recall": part.objects(truth)[countable]}
        if part.kind == IMAGE:
            inside = {name: part.members[sample.image] for name, sample in samples.items()}
        own = {name: samples[name].part(members) for name, members in inside.items()}
        rows.append(
            part.described(truth, countable)
            | {name: own[name].mean if name in own else math.nan for name in samples}
            | {"recall_interval": own["recall"].share_interval()}
        )
        z = {name: samples[name].shortfall(members) for name, members in inside.items()}
        if part.kind == IMAGE:
            # Images with few objects have a low precision for that reason alone, and those with
            # many have more false positives. So it takes both.
            false = samples["fp_per_image"]
            excess = false._replace(values=-false.values).shortfall(inside["fp_per_image"])
            z["precision"] = float(np.minimum(z["precision"], excess))
            del z["fp_per_image"]
        trials += [
            (value, len(rows) - 1, name, samples[name].part(~inside[name]).mean)
            for name, value in z.items()
            if not math.isnan(value)
        ]

    bar, weak = corrected_bar(len(trials)), dict[int, Row]()
    for value, at, name, rest in sorted(trials, reverse=True):
        if value > bar and at not in weak:
            row = rows[at]
            weak[at] = {key: row[key] for key in ("field", "value")}
            weak[at] |= {"measure": name, "inside": row[name], "outside": rest}
    tried = {at for _, at, _, _ in trials}
    for at, row in enumerate(rows):
        row["weak"] = at in weak if at in tried else None
    return rows, list(weak.values())


def _samples(outcomes: Outcomes, confidence: float, groups: Indexes | None) -> dict[str, Clustered]:
    truth, countable = outcomes.truth, outcomes.countable
    kept = np.flatnonzero(outcomes.score >= confidence)
    true, false = kept[outcomes.is_true[kept]], kept[~outcomes.is_true[kept]]
    found, overlaps = outcomes.found[true], np.empty(0)
    if len(true):
        crowd, rule = outcomes.matches.selection.crowd[found], outcomes.protocol.overlap
        pairs = Pairs(outcomes.row[true], found, crowd, 0, rule)
        overlaps = outcomes.predictions.shapes.overlaps(truth.shapes, pairs)
    images = len(truth.images.ids)
    columns: dict[str, tuple[Array, Array]] = {
        "recall": (~outcomes.missed(confidence)[countable], truth.image[countable]),
        "precision": (outcomes.is_true[kept], outcomes.image[kept]),
        "fp_per_image": (np.bincount(outcomes.image[false], minlength=images), np.arange(images)),
        "mean_iou": (overlaps, outcomes.image[true]),
    }
    return {name: Clustered.of(values, image, groups) for name, (values, image) in columns.items()}
