"""The report's section on slices. It makes no draws, so that the report stays quick."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from cocoeval_lite._analysis.groups import image_groups
from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.slice_words import by_field, ceiling_text, weakness_text
from cocoeval_lite._analysis.slicing import evaluated, slices_of
from cocoeval_lite._analysis.weakness import survey
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import NO_ATTRIBUTES
from cocoeval_lite._data.fields import IMAGE
from cocoeval_lite._engine.summary import Evaluation

MAX_FIELDS = 16
MAX_WEAK = 10


def slices_shown(evaluation: Evaluation, outcomes: Outcomes, confidence: float) -> dict[str, Any]:
    truth, trouble = outcomes.truth, ""
    try:
        len(truth.attributes)
    except InputError as error:  # The rest of the report needs no file, so it goes on.
        truth, trouble = replace(truth, attributes=NO_ATTRIBUTES), str(error)
    parts = slices_of(truth, outcomes.countable, None)
    rows, weak = survey(outcomes, confidence, parts, image_groups(evaluation.matches))
    every = list(dict.fromkeys(row["field"] for row in (*weak, *rows)))
    shown = by_field(row for row in rows if row["field"] in every[:MAX_FIELDS])
    for part, row in zip(parts, rows, strict=True):
        if part.kind == IMAGE and part.field in shown:
            row["headline"] = evaluated(evaluation, part).headline_value()
    objects = int(outcomes.countable.sum())
    return {
        "fields": shown,
        "left_out": len(every) - len(shown),
        "weak": [weakness_text(row, outcomes.overlap_name) for row in weak[:MAX_WEAK]],
        "more_weak": max(len(weak) - MAX_WEAK, 0),
        "judged": any(row["weak"] is not None for row in rows),
        "headline": evaluation.headline,
        "ceiling": ceiling_text(evaluation),
        "recall": 1 - outcomes.missed(confidence).sum() / max(objects, 1),
        "trouble": trouble,
    }
