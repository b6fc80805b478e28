"""Faults of single labels and classes, each of which lowers AP whatever the model does."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

import numpy as np

from cocoeval_lite._base.arrays import Flags, Ints
from cocoeval_lite._base.errors import InputWarning, counted, quote, some
from cocoeval_lite._checks.probe import Fit, Probe, Suspicion
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.repeats import repeated_rows
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._geometry import GEOMETRIES

MIN_SPELLING = 3  # In shorter names case has meaning, as for letters and chess pieces.
MIN_IMAGE_SIDE = 8  # A smaller stated size is a placeholder.
MIN_COPIES, COPY_OVERLAP = 5, 0.98  # Fewer could be luck. Rounding keeps a copy's IoU under 1.
_SEPARATOR = re.compile(r"(?<=[^\W\d_])[\s_-]+(?=[^\W_])")


def about_objects(matches: Matches) -> Iterator[InputWarning]:
    truth, countable = matches.truth, matches.countable[0]

    def first_image(rows: Ints) -> str:
        image = truth.image[rows[0]]
        return quote(truth.images.names[image] or truth.images.ids[image])

    rows = repeated_rows(truth)
    if len(rows := rows[countable[rows]]):
        remedy = "Check whether it was merged with itself"
        yield InputWarning(
            "objects-repeated",
            f"{truth.source} holds exact copies of labelled objects, which count as missed: "
            f"{len(rows):,} in all, the first in image {first_image(rows)}. "
            f"{remedy if 4 * len(rows) > len(truth) else 'Remove the copies'}.",
            len(rows),
        )
    if GEOMETRIES[truth.iou_type].is_points:
        return
    if len(rows := np.flatnonzero(outside_image(truth) & countable)):
        # Where predictions lie outside too, it is the stated size that is wrong, to no effect.
        predictions = matches.predictions
        stale = predictions.image[outside_image(predictions)]
        if len(rows := rows[~np.isin(truth.image[rows], stale)]):
            yield InputWarning(
                "objects-outside-image",
                f"Recall is lowered by {counted(len(rows), 'labelled object')} wholly outside the "
                f"image. The first is in image {first_image(rows)}. Fix the label, or remove it.",
                len(rows),
            )
    rows = in_fractions(truth)
    if len(rows := rows[countable[rows]]):
        yield InputWarning(
            "truth-normalized",
            f"In {truth.source}, the coordinates of {counted(len(rows), 'object')} look normalised "
            f"to fractions of the image. The first is in image {first_image(rows)}. Multiply them "
            "by its width and height.",
            len(rows),
        )


def about_spellings(predictions: Predictions) -> Iterator[InputWarning]:
    """A spelling that neither side uses does no harm."""
    truth = predictions.truth
    if not (groups := spelt_twice(truth.classes.names)):
        return
    labelled = set(truth.label.tolist())
    used = labelled.union(np.unique(predictions.label).tolist())
    groups = [[row for row in group if row in used] for group in groups]
    if groups := [group for group in groups if len(group) > 1 and labelled.intersection(group)]:
        yield InputWarning(
            "class-spelt-twice",
            f"{truth.source} spells {counted(len(groups), 'class')} in more than one way, such as "
            f"{some([truth.classes.names[row] for row in groups[0]])}. Each spelling is scored as "
            "a class of its own. If they are one class, give them one name.",
            len(groups),
        )


def about_copies(predictions: Predictions, probe: Probe, fit: Fit) -> Suspicion | None:
    """No model gives most objects their exact box, and with full confidence."""
    is_certain = predictions.score[probe.rows[fit.predictions]] == 1
    copies = np.count_nonzero(is_certain & (fit.overlaps > COPY_OVERLAP))
    if copies < max(MIN_COPIES, len(probe.objects) / 2):
        return None
    finding = (
        "The predictions hold copies of the labels, with a confidence of 1, so the numbers do not "
        "measure the model. Ultralytics adds them under save_hybrid: validate again without it."
    )
    return Suspicion("labels-among-predictions", finding, {})


def outside_image(side: GroundTruth | Predictions) -> Flags:
    """The rows of which no part is in the image, where its size is known."""
    truth = side if isinstance(side, GroundTruth) else side.truth
    sizes = np.where(truth.images.sizes > MIN_IMAGE_SIDE, truth.images.sizes, np.nan)
    if not truth.in_pixels:
        sizes = np.ones_like(sizes)
    boxes = side.shapes.bounds
    outside = np.zeros(len(side), bool)
    for axis in (0, 1):
        start, end = boxes.values[:, axis], boxes.values[:, axis + 2]
        limit = sizes[:, axis].take(side.image)
        outside |= (start > limit) | (((end if boxes.corners else start + end) < 0) & (limit > 0))
    return outside


def in_fractions(truth: GroundTruth) -> Ints:
    """The objects that lie within an image's first pixel, as fractions taken for pixels do."""
    boxes = truth.shapes.bounds
    rows = np.flatnonzero((boxes.values[:, 2] < 1) & truth.in_pixels)
    few = boxes.take(rows)
    is_large = (truth.images.sizes[truth.image[rows]] > MIN_IMAGE_SIDE).all(axis=1)
    return rows[is_large & (np.abs(few.values) <= 1).all(axis=1) & (few.areas() > 0)]


def spelt_twice(names: Sequence[str]) -> list[list[int]]:
    """Groups of classes whose names differ only in case, or in what parts their words."""
    groups: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        groups.setdefault(_SEPARATOR.sub("", name.strip("\ufeff \t").casefold()), []).append(row)
    return [
        rows
        for spelling, rows in groups.items()
        if len(rows) > 1 and len(spelling) >= MIN_SPELLING and len({names[row] for row in rows}) > 1
    ]
