"""Notice input that is legal but suspicious. It is always scored as given."""

from __future__ import annotations

from cocoeval_lite._checks.contents import about_predictions, about_truth
from cocoeval_lite._checks.readings import suspicions
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._errors import InputWarning
from cocoeval_lite._options import as_flags


def warnings_about(evaluation: Evaluation) -> list[InputWarning]:
    matches = evaluation.matches
    misread = [
        InputWarning(
            code,
            f"{finding} If so, add {as_flags(options)}." if options else finding,
            len(matches.predictions),
        )
        for code, finding, options in suspicions(matches.predictions, thorough=False)
    ]
    return [
        *misread,
        *matches.truth.warnings,
        *matches.predictions.warnings,
        *about_truth(matches),
        *about_predictions(matches),
    ]
