"""Measure what each likely repair would recover. None is ever applied unasked."""

from __future__ import annotations

from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._checks.contents import uncovered_images
from cocoeval_lite._checks.probe import Suspicion
from cocoeval_lite._checks.readings import suspicions
from cocoeval_lite._data.options import Options, as_flags
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._loading.predictions import build_predictions

MIN_GAIN = 0.003


class Repair(NamedTuple):
    code: str
    message: str
    keywords: dict[str, Any]
    AP: float


def find_repairs(evaluation: Evaluation) -> list[Repair]:
    """Best first. Mistakes that hide each other are also tried together."""
    predictions = evaluation.matches.predictions
    found = [suspicion for suspicion in suspicions(predictions, thorough=True) if suspicion.options]
    if uncovered_images(predictions).any():
        finding = "The model seems to have been run on a subset of the images."
        found.append(Suspicion("few-images-covered", finding, {"only_predicted_images": True}))
    if len(found) > 1:
        options = {name: value for one in found for name, value in one.options.items()}
        found.append(Suspicion("combined", " ".join(one.finding for one in found), options))

    name = evaluation.headline
    before = evaluation.metrics[name]
    repairs = []
    for code, finding, options in found:
        for attempt in (options, options | {"drop_invalid": True}):
            after = _scored_with(evaluation, attempt)
            if after is not None:
                break
        if after is not None and after > before + MIN_GAIN:
            flags = as_flags(attempt)
            message = f"{finding} With {flags}, {name} goes from {before:.3f} to {after:.3f}."
            repairs.append(Repair(code, message, attempt, after))
    return sorted(repairs, key=lambda repair: -repair.AP)


def _scored_with(evaluation: Evaluation, changes: dict[str, Any]) -> float | None:
    given = evaluation.matches.predictions
    if given.records is None or given.given_truth is None:
        return None
    options = (given.origin.options if given.origin else Options()).replace(**changes)
    try:
        predictions = build_predictions(
            given.records, given.given_truth, options, evaluation.threads
        )
    except InputError:
        return None
    repaired = Evaluation(predictions, evaluation.protocol, evaluation.threads)
    return repaired.metrics[repaired.headline]
