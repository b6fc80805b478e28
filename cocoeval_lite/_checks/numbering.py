"""Notice when the two sides number their images or classes differently."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._checks.probe import Fit, Probe, Suspicion
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.paths import image_stem
from cocoeval_lite._loading.classes import join_classes

# Another numbering must fit this many times as well, and better by this many objects.
IMAGE_FACTOR, CLASS_FACTOR, MARGIN = 3, 1.25, 2
MIN_AGREEMENT = 0.4  # Of the boxes that lie on objects, the share that it must give their class.
# One class stands for another if this many boxes, and this share of both classes', say so.
MIN_SWAPPED, SWAPPED_SHARE = 3, 0.7
FROM_ONE = {"contiguous_classes": True, "class_shift": -1}
RENUMBERINGS: list[tuple[str, str, dict[str, Any]]] = [
    ("class-shift", "are right without a shift", {"class_shift": 0}),
    ("class-shift", "are one too low", {"class_shift": 1}),
    ("class-shift", "are one too high", {"class_shift": -1}),
    ("class-contiguous", "count from 0 without gaps", {"contiguous_classes": True}),
    ("class-contiguous", "count from 1 without gaps", FROM_ONE),
    ("class-coco-ids", "are COCO's, which run to 90 with gaps", {"coco_classes": True}),
]


def about_images(
    predictions: Predictions, records: Records, probe: Probe, sample_size: int
) -> Suspicion | None:
    """Ids that were taken from numeric file names can all be ids of other images."""
    truth = predictions.truth
    ids, names = truth.images[:2]
    if all(_number_in(names[row]) in (None, ids[row]) for row in set(probe.image.tolist())):
        return None
    row_of: dict[object, int] = {_number_in(name): row for row, name in enumerate(names)}
    named = np.array([row_of.get(id_, -1) for id_ in records.image.values], np.int32)
    if (named < 0).any():
        return None
    named = named.take(records.image.codes)
    rows = np.flatnonzero(named != predictions.image)

    def quality(image: Indexes) -> float:
        sample = Probe(truth, image[rows], predictions.score[rows], sample_size)
        return sample.fit(predictions.shapes.bounds.take(rows[sample.rows])).quality

    if quality(named) <= IMAGE_FACTOR * quality(predictions.image) + MARGIN:
        return None
    finding = "Your image ids look like the numbers in the file names, not the ground truth's ids."
    return Suspicion("image-ids-are-names", finding, {"join_by": "name"})


def about_classes(
    predictions: Predictions, records: Records, options: Options, probe: Probe, fit: Fit
) -> Suspicion | None:
    truth, rows = predictions.truth, probe.rows[fit.predictions]
    labels, codes = truth.label[fit.objects], records.label.codes[rows]
    joined = predictions.label[rows]
    if (right := joined == labels).all():
        return None
    if single := _one_class(predictions, probe, labels):
        return single
    if records.label_key == "name":
        if not all(str(name).isdecimal() for name in records.label.values):
            return None
        remedy = "The numbers were taken for names. If they are ids, head their column class_id."
        return _mismatch(codes, records.label.values, labels, joined, truth, remedy)
    # A class that the ground truth lacks is a sign in itself.
    to_beat = CLASS_FACTOR * right.sum() + (0 if predictions.unknown_classes else MARGIN)
    best = None
    for code, finding, changes in RENUMBERINGS if to_beat < len(rows) else ():
        with contextlib.suppress(InputError):
            renumbered = join_classes(records, truth, options.replace(**changes))
            agreeing = int((renumbered.classes[codes] == labels).sum())
            if agreeing > max(to_beat, MIN_AGREEMENT * len(rows)):
                best, to_beat = Suspicion(code, f"Your class ids {finding}.", changes), agreeing
    if best is not None:
        return best

    if any(isinstance(name, str) for name in predictions.unknown_classes):
        # A name that the labels lack calls for a class map, and says nothing of the order.
        codes, labels, joined = (column[joined >= 0] for column in (codes, labels, joined))
    remedy = "Check the order of" if options.names is not None else "Give the model's own list with"
    remedy += " --names."
    if {*map(str, records.label.values)} <= {*truth.classes.names}:
        remedy += " If the numbers are names, write them as category_name."
    return _mismatch(codes, records.label.values, labels, joined, truth, remedy)


def about_labels(predictions: Predictions, probe: Probe, fit: Fit) -> Suspicion | None:
    """The same for arrays from a training loop, which no option can renumber."""
    truth = predictions.truth
    codes, labels = predictions.label[probe.rows[fit.predictions]], truth.label[fit.objects]
    if single := _one_class(predictions, probe, labels):
        return single
    codes, labels = codes[codes >= 0], labels[codes >= 0]
    remedy = "Check that both count from the same number."
    return _mismatch(codes, truth.classes.ids, labels, codes, truth, remedy)


def _one_class(predictions: Predictions, probe: Probe, found: Indexes) -> Suspicion | None:
    """A detector of one class finds that class. One that ignores classes finds the others too."""
    label = predictions.label
    if not len(found) or len(predictions.unknown_classes) > 1 or np.ptp(label[probe.rows]):
        return None
    usual = np.bincount(found).argmax()
    others = np.count_nonzero(probe.truth.label[probe.objects] != usual)
    if np.count_nonzero(found != usual) < max(MIN_SWAPPED, others / 3) or np.ptp(label):
        return None
    finding = (
        "All predictions have one class, but lie on objects of several. The model seems to be "
        "class-agnostic, as after training with single_cls."
    )
    return Suspicion("one-class-predicted", finding, {"class_agnostic": True})


def _mismatch(
    codes: Indexes,
    predicted: Sequence[Id],
    labels: Indexes,
    joined: Indexes,
    truth: GroundTruth,
    remedy: str,
) -> Suspicion | None:
    """A detector confuses classes, but does not put one wholly in the place of another.

    For each box, `codes` has its class as written, `joined` as taken, and `labels` its object's.
    """
    # A class that has most of its own objects is numbered rightly, whatever else it lands on.
    objects = np.bincount(labels, minlength=len(truth.classes.ids))
    is_sound = 2 * np.bincount(labels[joined == labels], minlength=len(objects)) > objects
    right = (joined == labels) | ((joined >= 0) & is_sound[joined])
    pairs, counts = np.unique(np.column_stack([codes, labels])[~right], axis=0, return_counts=True)
    totals = np.maximum(np.bincount(codes)[pairs[:, 0]], np.bincount(labels)[pairs[:, 1]])
    swapped = (counts >= MIN_SWAPPED) & (counts >= SWAPPED_SHARE * totals)
    if counts[swapped].sum() < 2 * MIN_SWAPPED:
        return None
    code, label = pairs[swapped][counts[swapped].argmax()]
    finding = (
        "The two sides seem to number their classes differently: the predicted class "
        f"{quote(predicted[code])} lands on {quote(truth.class_names[label])}. {remedy}"
    )
    return Suspicion("classes-mismatched", finding, {})


def _number_in(name: str) -> int | None:
    stem = image_stem(name)
    return int(stem) if stem.isdecimal() and len(stem) < 40 else None
