"""Notice input that is legal but suspicious. It is always scored as given."""

from __future__ import annotations

from cocoeval_lite._checks.contents import about_predictions, about_truth
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._errors import InputWarning


def warnings_about(evaluation: Evaluation) -> list[InputWarning]:
    matches = evaluation.matches
    return [
        *matches.truth.warnings,
        *matches.predictions.warnings,
        *about_truth(matches),
        *about_predictions(matches),
    ]
