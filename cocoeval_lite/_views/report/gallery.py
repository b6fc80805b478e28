"""Choose the worst false positives and misses, and say what went wrong in each."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.error_types import BKG, BOTH, CLS, DUPE, LOC, MEANINGS, MISS
from cocoeval_lite._analysis.errors import Errors
from cocoeval_lite._base.arrays import Array, Floats2D, Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, counted, some
from cocoeval_lite._engine.matching import NO_PARTNER
from cocoeval_lite._files.images import UNREADABLE, find_images
from cocoeval_lite._views.report.crops import Crop, crop_around

PICTURES = 12  # Of each kind.
MAX_ATTEMPTS = 4 * PICTURES


class Case(NamedTuple):
    image: int
    title: str
    reason: str
    predicted: list[Floats2D]
    labelled: list[Floats2D]


class Picture(NamedTuple):
    image_name: str
    title: str
    reason: str
    crop: Crop


class Gallery(NamedTuple):
    false_positives: list[Picture]
    misses: list[Picture]
    warnings: list[InputWarning]


def make_gallery(errors: Errors, folder: Path) -> Gallery:
    """The most confident false positives and the largest misses, one of each to an image."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pictures.")
    outcomes = errors._outcomes
    truth, names = outcomes.truth, outcomes.image_names
    paths = find_images(folder, names)
    present = np.array([path is not None for path in paths], bool)
    unreadable: dict[str, None] = {}

    def pictures(cases: Iterable[Case]) -> list[Picture]:
        drawn: list[Picture] = []
        for case in cases:
            path = paths[case.image]
            assert path is not None
            size = np.ones(2) if truth.unsized is not None else truth.images.sizes[case.image]
            try:
                crop = crop_around(path, size, case.predicted, case.labelled)
            except UNREADABLE:
                unreadable[path.name] = None
            else:
                drawn.append(Picture(names[case.image], case.title, case.reason, crop))
            if len(drawn) == PICTURES:
                break
        return drawn

    false = np.flatnonzero(~outcomes.is_true & (outcomes.score >= errors.confidence))
    false = false[np.argsort(-outcomes.score[false], kind="stable")]
    missed = np.flatnonzero(outcomes.missed(errors.confidence))
    missed = missed[np.argsort(-truth.area[missed], kind="stable")]
    false, missed = false[present[outcomes.image[false]]], missed[present[truth.image[missed]]]
    return Gallery(
        pictures(_false_positive(errors, entry) for entry in _varied(false, outcomes.image)),
        pictures(_miss(errors, row) for row in _varied(missed, truth.image)),
        _warnings(folder, [names[image] for image in np.flatnonzero(~present)], list(unreadable)),
    )


def _varied(ranked: Array, image: Indexes) -> list[int]:
    """The first of each image."""
    first = np.unique(image[ranked], return_index=True)[1]
    chosen: list[int] = ranked[np.sort(first)[:MAX_ATTEMPTS]].tolist()
    return chosen


def _false_positive(errors: Errors, entry: int) -> Case:
    outcomes, verdicts = errors._outcomes, errors._verdicts
    kind, target = verdicts.error[entry], verdicts.target[entry]
    reason, labelled = list(MEANINGS.values())[BKG], []
    if target != NO_PARTNER:
        actual = outcomes.class_names[outcomes.truth.label[target]]
        overlap = f"{outcomes.overlap_name} {verdicts.overlap[entry]:.2f}"
        reason = {
            CLS: f"labelled as {actual}",
            LOC: f"poorly placed, {overlap}",
            BOTH: f"near {actual}, {overlap}",
            DUPE: "duplicate",
        }[kind]
        labelled = outcomes.truth.shapes.outline(target)
    elif (ignored := errors._ignored_near(np.array([entry]))[0]) != NO_PARTNER:
        reason = f"near ignored {outcomes.class_names[outcomes.truth.label[ignored]]}"
        labelled = outcomes.truth.shapes.outline(ignored)
    title = f"{outcomes.class_names[outcomes.label[entry]]} at {outcomes.score[entry]:.3f}"
    predicted = outcomes.predictions.shapes.outline(outcomes.row[entry])
    return Case(outcomes.image[entry], title, reason, predicted, labelled)


def _miss(errors: Errors, row: int) -> Case:
    outcomes, verdicts = errors._outcomes, errors._verdicts
    kind, entry = verdicts.object_error[row], max(outcomes.finder[row], verdicts.claimant[row])
    reason, predicted = "never found", []
    if kind != MISS:
        score = f"{outcomes.score[entry]:.3f}"
        reason = {
            CLS: f"taken for {outcomes.class_names[outcomes.label[entry]]} at {score}",
            LOC: f"poorly placed, {outcomes.overlap_name} {verdicts.overlap[entry]:.2f}",
        }.get(kind, f"found only at {score}")
        predicted = outcomes.predictions.shapes.outline(outcomes.row[entry])
    truth = outcomes.truth
    title = outcomes.class_names[truth.label[row]]
    return Case(truth.image[row], title, reason, predicted, truth.shapes.outline(row))


def _warnings(folder: Path, absent: list[str], unreadable: list[str]) -> list[InputWarning]:
    faults = {
        "pictures-not-found": (absent, f"that the folder {folder.resolve().name} does not hold"),
        "pictures-unreadable": (unreadable, "that cannot be decoded, being damaged or too large"),
    }
    return [
        InputWarning(
            code,
            f"The gallery leaves out {counted(len(names), 'picture')} {cause}: {some(names)}.",
            len(names),
        )
        for code, (names, cause) in faults.items()
        if names
    ]
