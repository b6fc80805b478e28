"""Choose the worst false positives and misses, and say what went wrong in each."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.table import BOTH, CLS, DUPE, ERROR_TYPES, LOC, NONE, ignored_near
from cocoeval_lite._base.arrays import Array, Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, counted, some
from cocoeval_lite._files.images import UNREADABLE, find_images
from cocoeval_lite._views.pages.crops import Crop, crop_around

EXAMPLES = 12  # Of each kind.
MAX_ATTEMPTS = 4 * EXAMPLES


class Explanation(NamedTuple):
    title: str
    reason: str
    prediction: int  # The rows to draw, or NONE.
    object: int


class Example(NamedTuple):
    image_name: str
    title: str
    reason: str
    crop: Crop


class Gallery(NamedTuple):
    false_positives: Sequence[Example] = ()
    misses: Sequence[Example] = ()
    warnings: Sequence[InputWarning] = ()


class Pictures:
    """The image files of a folder, from which examples are cut."""

    def __init__(self, folder: Path, names: Sequence[str]) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the folder that holds the images.")
        self._folder, self._names = folder, names
        self._paths = {at: path for at, path in enumerate(find_images(folder, names)) if path}
        self._unreadable: dict[str, None] = {}

    def false_positives(self, outcomes: Outcomes, rows: Array) -> list[Example]:
        """The most confident of some predictions, one to an image."""
        predictions = outcomes.predictions
        ranked = rows[np.argsort(-predictions.score[rows], kind="stable")]
        return self._examples(outcomes, ranked, predictions.image, explain_false_positive)

    def misses(self, outcomes: Outcomes, rows: Array) -> list[Example]:
        """The largest of some objects, one to an image."""
        ranked = rows[np.argsort(-outcomes.truth.area[rows], kind="stable")]
        return self._examples(outcomes, ranked, outcomes.truth.image, explain_miss)

    def warnings(self) -> list[InputWarning]:
        absent = [name for image, name in enumerate(self._names) if image not in self._paths]
        return _warnings(self._folder, absent, list(self._unreadable))

    def _examples(
        self,
        outcomes: Outcomes,
        ranked: Array,
        images: Indexes,
        explain: Callable[[Outcomes, int], Explanation],
    ) -> list[Example]:
        truth, predictions, paths = outcomes.truth, outcomes.predictions, self._paths
        ranked = ranked[np.isin(images[ranked], list(paths))]
        first = np.sort(np.unique(images[ranked], return_index=True)[1])
        drawn: list[Example] = []
        for row in ranked[first[:MAX_ATTEMPTS]].tolist():
            image, (title, reason, prediction, object_) = images[row], explain(outcomes, row)
            size = truth.images.sizes[image] if truth.in_pixels else np.ones(2)
            predicted = [] if prediction == NONE else predictions.shapes.outline(prediction)
            labelled = [] if object_ == NONE else truth.shapes.outline(object_)
            try:
                crop = crop_around(paths[image], size, predicted, labelled)
            except UNREADABLE:
                self._unreadable[paths[image].name] = None
            else:
                drawn.append(Example(self._names[image], title, reason, crop))
            if len(drawn) == EXAMPLES:
                break
        return drawn


def make_gallery(outcomes: Outcomes, confidence: float, folder: Path) -> Gallery:
    pictures = Pictures(folder, outcomes.image_names)
    false = outcomes.row[~outcomes.is_true & (outcomes.score >= confidence)]
    return Gallery(
        pictures.false_positives(outcomes, false),
        pictures.misses(outcomes, np.flatnonzero(outcomes.missed(confidence))),
        pictures.warnings(),
    )


def explain_false_positive(outcomes: Outcomes, row: int) -> Explanation:
    _, error, match, overlap, score = (column[row] for column in outcomes.table.predictions)
    title = f"{outcomes.class_names[outcomes.predictions.label[row]]} at {score:.3f}"
    if match == NONE:
        match = ignored_near(outcomes.matches, np.array([row], np.int32))[0]
    if match == NONE:
        return Explanation(title, ERROR_TYPES["Bkg"], row, NONE)
    actual = outcomes.class_names[outcomes.truth.label[match]]
    reasons = {
        CLS: f"labelled as {actual}",
        LOC: f"poorly placed, {outcomes.overlap_name} {overlap:.2f}",
        BOTH: f"near {actual}, {outcomes.overlap_name} {overlap:.2f}",
        DUPE: "duplicate",
    }
    return Explanation(title, reasons.get(error, f"near ignored {actual}"), row, match)


def explain_miss(outcomes: Outcomes, row: int) -> Explanation:
    _, error, match, overlap, score = (column[row] for column in outcomes.table.objects)
    title = outcomes.class_names[outcomes.truth.label[row]]
    if match == NONE:
        return Explanation(title, "never found", NONE, row)
    reasons = {
        CLS: f"taken for {outcomes.class_names[outcomes.predictions.label[match]]} at {score:.3f}",
        LOC: f"poorly placed, {outcomes.overlap_name} {overlap:.2f}",
    }
    return Explanation(title, reasons.get(error, f"found only at {score:.3f}"), match, row)


def _warnings(folder: Path, absent: list[str], unreadable: list[str]) -> list[InputWarning]:
    faults = {
        "pictures-not-found": (absent, f"that the folder {folder.resolve().name} does not hold"),
        "pictures-unreadable": (unreadable, "that cannot be decoded, being damaged or too large"),
    }
    return [
        InputWarning(
            code,
            f"The gallery leaves out {counted(len(names), 'image')} {cause}: {some(names)}.",
            len(names),
        )
        for code, (names, cause) in faults.items()
        if names
    ]
