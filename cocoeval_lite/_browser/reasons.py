"""Each case in words: what it is, and why it has its outcome."""

from __future__ import annotations

from typing import NamedTuple

from cocoeval_lite._analysis.table import BACKGROUND_OVERLAP, FN, IGNORED, NONE, OUTCOMES, TP
from cocoeval_lite._browser.cases import ERRORS, Cases

# For each kind of case, a caption and the whole reason.
REASONS = {
    "TP": (
        "found, {overlap}",
        "The prediction matches this label of {labelled} at {overlap}, where {needed} is needed.",
    ),
    "Cls": (
        "labelled as {labelled}",
        "The prediction says {predicted}, and lies on a label of {labelled} at {overlap}.",
    ),
    "Loc": (
        "poorly placed, {overlap}",
        "The class is right, but the prediction meets its label at {overlap}, where {needed} is "
        "needed.",
    ),
    "Both": (
        "near {labelled}, {overlap}",
        "The prediction says {predicted}. The nearest label says {labelled}, and meets it at only "
        "{overlap}.",
    ),
    "Dupe": (
        "duplicate, {overlap}",
        "The prediction lies on a label of {labelled} at {overlap}, but another has matched that "
        "label already.",
    ),
    "Bkg": (
        "nothing labelled there",
        f"No object that is to be found overlaps the prediction by more than {BACKGROUND_OVERLAP}.",
    ),
    "Bkg near ignored": (
        "near ignored {labelled}",
        "No object that is to be found lies here. An ignored one of {labelled} does, but its class "
        "or overlap does not excuse the prediction.",
    ),
    "Miss": (
        "never found",
        "No prediction matches this label at any confidence, and none is a Cls or Loc error on it.",
    ),
    "Low": (
        "found only at {score}",
        "A prediction matches this label at {overlap}, but its score of {score} is below the "
        "confidence.",
    ),
    "Near Cls": (
        "taken for {predicted} at {score}",
        "No prediction of {labelled} matches this label. One of {predicted}, with a score of "
        "{score}, lies on it at {overlap}.",
    ),
    "Near Loc": (
        "only a poor fit, {overlap}",
        "No prediction matches this label. One with a score of {score} meets it at {overlap}, "
        "where {needed} is needed.",
    ),
    "crowd": ("a crowd", "A crowd need not be found, and predictions on it are not held wrong."),
    "ignored object": (
        "need not be found",
        "The protocol does not count this object, as for one that is difficult or out of range.",
    ),
    "on ignored": (
        "near ignored {labelled}",
        "The protocol holds this prediction neither right nor wrong. It lies on a crowd or another "
        "ignored object.",
    ),
    "ignored prediction": (
        "not judged",
        "The protocol holds this prediction neither right nor wrong, as for one past the limit on "
        "detections, or of a class that is not checked in this image.",
    ),
}


class Words(NamedTuple):
    title: str
    outcome: str
    error: str
    caption: str
    reason: str


def class_name(cases: Cases, case: int) -> str:
    label = cases.label[case]
    return cases.outcomes.class_names[label] if label >= 0 else "unknown class"


def in_words(cases: Cases, case: int) -> Words:
    outcomes, row, prediction = cases.outcomes, cases.object[case], cases.prediction[case]
    facts = {"overlap": f"{outcomes.overlap_name} {_cut(cases.overlap[case])}"}
    if row != NONE:
        needed = outcomes.protocol.thresholds_by_class(outcomes.truth)[outcomes.truth.label[row]]
        facts |= {"labelled": class_name(cases, row), "needed": f"{needed:g}"}
    if prediction != NONE:
        predicted = cases.first_prediction + prediction
        facts |= {"predicted": class_name(cases, predicted), "score": _cut(cases.score[predicted])}
    title = class_name(cases, case)
    if case >= cases.first_prediction:
        title += f" {facts['score']}"
    error = [*ERRORS, ""][cases.error[case]]
    caption, reason = (text.format(**facts) for text in REASONS[_kind(cases, case, error)])
    return Words(title, OUTCOMES[cases.outcome[case]], error, caption, reason)


def _kind(cases: Cases, case: int, error: str) -> str:
    outcome = cases.outcome[case]
    if outcome == IGNORED and case < cases.first_prediction:
        return "crowd" if cases.outcomes.truth.crowd[case] else "ignored object"
    if outcome == IGNORED:
        return "ignored prediction" if cases.object[case] == NONE else "on ignored"
    if outcome == FN and error == "Near":
        return f"Near {list(ERRORS)[cases.outcomes.table.objects.error[case]]}"
    if error == "Bkg" and cases.object[case] != NONE:
        return "Bkg near ignored"
    return "TP" if outcome == TP else error


def _cut(value: float) -> str:
    """Not rounded up, so that what falls short of a threshold never seems to reach it."""
    return f"{value:.9f}"[:-6] if 0.001 <= abs(value) < 1e6 else f"{value:.3g}"
