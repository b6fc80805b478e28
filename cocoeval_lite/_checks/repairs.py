"""Measure what each likely repair would recover. None is ever applied unasked."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._checks.class_names import composed, likely_renames
from cocoeval_lite._checks.contents import uncovered_images
from cocoeval_lite._checks.probe import Suspicion
from cocoeval_lite._checks.readings import suspicions
from cocoeval_lite._data.class_map import ClassMap
from cocoeval_lite._data.options import Options, as_flags
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._loading.class_map import mapped
from cocoeval_lite._loading.predictions import build_predictions

MIN_GAIN = 0.003
MAX_SHOWN = 12  # Pairs of names in a message.


class Repair(NamedTuple):
    code: str
    message: str
    keywords: dict[str, Any]
    AP: float


def find_repairs(evaluation: Evaluation) -> list[Repair]:
    """Best first. Mistakes that hide each other are also tried together."""
    predictions = evaluation.matches.predictions
    found = [one for one in suspicions(evaluation.matches, thorough=True) if one.options]
    # Names can be paired once boxes and ids are right. Pooled classes would hide them.
    changes = _all_options(found)
    pools = changes.pop("class_agnostic", False)
    repaired = _evaluated_with(evaluation, changes) if changes else None
    renamed = _other_names(repaired or evaluation)
    if uncovered_images(predictions).any():
        finding = "The model seems to have been run on a subset of the images."
        found.append(Suspicion("few-images-covered", finding, {"only_predicted_images": True}))
    together = found.copy() if pools else found + renamed
    found += renamed
    if len(together) > 1:
        finding = " ".join(one.finding for one in together)
        found.append(Suspicion("combined", finding, _all_options(together)))

    name = evaluation.headline
    before = evaluation.metrics[name]
    sign = -1 if evaluation.protocol.metrics[name].measure.lower_is_better else 1
    repairs = []
    for code, finding, options in found:
        for attempt in (options, options | {"drop_invalid": True}):
            if repaired := _evaluated_with(evaluation, attempt):
                break
        if repaired and sign * ((after := repaired.metrics[name]) - before) > MIN_GAIN:
            others = {name: value for name, value in attempt.items() if name != "class_map"}
            flags = " and ".join(filter(None, ["that map" * (others != attempt), as_flags(others)]))
            message = f"{finding} With {flags}, {name} goes from {before:.3f} to {after:.3f}."
            repairs.append(Repair(code, message, attempt, after))
    return sorted(repairs, key=lambda repair: -sign * repair.AP)


def _all_options(found: list[Suspicion]) -> dict[str, Any]:
    return {name: value for one in found for name, value in one.options.items()}


def _other_names(evaluation: Evaluation) -> list[Suspicion]:
    predictions, rule = evaluation.matches.predictions, evaluation.protocol.class_map or ClassMap()
    renames = dict(rule.renames)
    given = predictions if predictions.unmapped is None else predictions.unmapped
    if rule.agnostic or not (more := likely_renames(given, renames)):
        return []
    pairs = [f"{quote(old)} to {quote(new)}" for old, new in sorted(more.items())]
    if len(pairs) > MAX_SHOWN:
        pairs[MAX_SHOWN:] = [f"and {len(pairs) - MAX_SHOWN:,} more"]
    finding = f"The model seems to have other names for some classes. Map {', '.join(pairs)}."
    class_map = dict(sorted(composed(renames, more).items()))
    return [Suspicion("class-map", finding, {"class_map": class_map})]


def _evaluated_with(evaluation: Evaluation, changes: dict[str, Any]) -> Evaluation | None:
    given, rule = evaluation.matches.predictions, evaluation.protocol.class_map
    given = given if given.unmapped is None else given.unmapped
    if "class_map" in changes:
        rule = replace(rule or ClassMap(), renames=tuple(changes["class_map"].items()))
    if "class_agnostic" in changes:
        rule = replace(rule or ClassMap(), agnostic=True)
    if given.records is None or given.given_truth is None:
        return None
    options = (given.origin.options if given.origin else Options()).replace(**changes)
    try:
        predictions = build_predictions(
            given.records, given.given_truth, options, evaluation.threads
        )
        origin = given.origin and given.origin._replace(options=options)
        predictions = mapped(replace(predictions, origin=origin), rule)
    except InputError:
        return None
    return Evaluation(predictions, evaluation.protocol, evaluation.threads)
