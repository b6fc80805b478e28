"""Notice input that is legal but suspicious. It is always scored as given."""

from __future__ import annotations

from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._checks.contents import about_predictions, about_truth
from cocoeval_lite._checks.labels import about_objects, about_spellings
from cocoeval_lite._checks.readings import suspicions
from cocoeval_lite._data.options import as_flags
from cocoeval_lite._engine.summary import Evaluation

# These apply only under a protocol that lists them among its `own_warnings`.
CONDITIONAL = {"annotation-ids", "pycocotools-differs"}


def warnings_about(evaluation: Evaluation) -> list[InputWarning]:
    matches = evaluation.matches
    misread = [
        InputWarning(
            code,
            f"{finding} If so, add {as_flags(options)}." if options else finding,
            len(matches.predictions),
        )
        for code, finding, options in suspicions(matches, thorough=False)
    ]
    found = [
        *misread,
        *matches.truth.warnings,
        *matches.predictions.warnings,
        *about_truth(matches),
        *about_objects(matches),
        *about_spellings(matches.predictions),
        *about_predictions(matches),
        *matches.selection.warnings,
    ]
    inapplicable = CONDITIONAL.difference(evaluation.protocol.own_warnings)
    inapplicable.update(evaluation.protocol.muted_warnings)
    applicable = [warning for warning in found if warning.code not in inapplicable]
    # Those of loaded objects have been worded for Python.
    return [InputWarning(**warning.to_dict()) for warning in applicable]
