"""Find the common mistakes by trying, on a sample, whether another reading fits far better."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._checks.input_size import likely_input_sizes
from cocoeval_lite._checks.probe import Fit, Probe
from cocoeval_lite._columns import Predictions
from cocoeval_lite._errors import InputError, quote
from cocoeval_lite._geometry.boxes import BOX_FORMATS, Boxes
from cocoeval_lite._loading.classes import join_classes
from cocoeval_lite._loading.lookup import by_file_name
from cocoeval_lite._loading.pixels import placement
from cocoeval_lite._records import Records

# Another reading must fit this many times as well, and better by this many objects.
BOX_FACTOR, CLASS_FACTOR, MARGIN = 1.5, 1.25, 2
QUICK_SAMPLE, THOROUGH_SAMPLE = 200, 2000  # Objects.
PLAINLY_SOUND = 0.25  # Of a perfect fit. Misread boxes seldom come near it.
LARGEST_FRACTION = 1.5  # Normalised boxes may reach a little past the image.
FORMAT_NAMES = {
    "xywh": "xywh (a corner and a size)",
    "xyxy": "xyxy (two corners)",
    "cxcywh": "cxcywh (a centre and a size)",
    "yxyx": "yxyx (two corners, y first)",
}
RESIZE_NAMES = {"stretch": "stretched", "letterbox": "letterboxed", "letterbox-corner": "padded"}
RENUMBERINGS: list[tuple[str, str, dict[str, Any]]] = [
    ("class-shift", "are one too low", {"class_shift": 1}),
    ("class-shift", "are one too high", {"class_shift": -1}),
    ("class-contiguous", "count from 0 without gaps", {"contiguous_classes": True}),
    (
        "class-contiguous",
        "count from 1 without gaps",
        {"contiguous_classes": True, "class_shift": -1},
    ),
]


class Suspicion(NamedTuple):
    code: str
    finding: str
    options: dict[str, Any]  # Those that apply the other reading. Empty if none does.


def suspicions(predictions: Predictions, *, thorough: bool) -> list[Suspicion]:
    """At most one about the boxes or images, and one about the classes."""
    records, truth = predictions.records, predictions.truth
    if records is None or not len(predictions) or not len(truth):
        return []
    options = predictions.origin.options if predictions.origin else {}
    sample_size = THOROUGH_SAMPLE if thorough else QUICK_SAMPLE
    probe = Probe(truth, predictions.image, predictions.score, sample_size)
    if not len(probe.rows):
        return []
    fit = probe.fit(predictions.shapes.bounds.take(probe.rows))
    found = []
    doubtful = thorough or fit.quality < PLAINLY_SOUND * probe.best_quality
    if doubtful and truth.iou_type == "bbox" and records.boxes is not None:
        suspicion, fit = _about_boxes(probe, records, options, fit)
        found.append(suspicion)
    if doubtful and not any(found) and "join_by" not in options:
        found.append(_about_images(predictions, records, probe, fit, sample_size))
    found.append(_about_classes(predictions, records, options, probe, fit))
    return [suspicion for suspicion in found if suspicion]


def _about_boxes(
    probe: Probe, records: Records, options: Mapping[str, Any], given: Fit
) -> tuple[Suspicion | None, Fit]:
    assert records.boxes is not None
    values = records.boxes[probe.rows]
    normalized = records.normalized or "normalized" in options
    in_fractions = not normalized and bool(np.abs(values).max() <= LARGEST_FRACTION)
    bar = BOX_FACTOR * given.quality + (0 if in_fractions else MARGIN)
    best, best_fit = None, given
    if bar < probe.best_quality:
        for changes, boxes in _other_readings(probe, records, options, in_fractions):
            fit = probe.fit(boxes)
            # A size is fitted to the sample, so it has to earn more.
            earned = (fit.quality - 1) / 1.1 if "input_size" in changes else fit.quality
            if earned > bar:
                best, best_fit, bar = changes, fit, earned
    if best is None and in_fractions and np.median(probe.truth.shapes.bounds.areas()) > 4:
        best = {"normalized": True}
    return (_worded(best) if best else None), best_fit


def _other_readings(
    probe: Probe, records: Records, options: Mapping[str, Any], in_fractions: bool
) -> Iterator[tuple[dict[str, Any], Boxes]]:
    assert records.boxes is not None
    truth = probe.truth
    sizes = truth.images.sizes[probe.image]
    if truth.unsized is not None:
        sizes = np.ones_like(sizes)
    for box_format in BOX_FORMATS:
        written = Boxes.from_format(records.boxes[probe.rows], box_format)
        if (written.xywh()[:, 2:] < 0).any(axis=1).mean() > 0.02:
            continue
        is_given = box_format == options.get("box_format", records.box_format)
        changes: dict[str, Any] = {} if is_given else {"box_format": box_format}
        if in_fractions:
            changes["normalized"] = True
        normalized = records.normalized or "normalized" in {**options, **changes}
        readings = [changes] if changes else []
        if truth.unsized is None and "input_size" not in options:
            # Fractions of a square input are the same whatever its size.
            fitted = [{"input_size": 640, "resize": way} for way in list(RESIZE_NAMES)[1:]]
            readings += [
                changes | size
                for size in (fitted if normalized else likely_input_sizes(probe, written))
            ]
        for reading in readings:
            where = placement(sizes, normalized, {**options, **reading})
            yield reading, written if where is None else written.moved(*where)


def _worded(changes: dict[str, Any]) -> Suspicion:
    findings = {}
    if "box_format" in changes:
        findings["box-format"] = f"look like {FORMAT_NAMES[changes['box_format']]}"
    if "normalized" in changes:
        findings["boxes-normalized"] = "look normalised to fractions of the image, not in pixels"
    if "input_size" in changes:
        size = changes["input_size"]
        width, height = size if isinstance(size, tuple) else (size, size)
        fitting = RESIZE_NAMES[changes["resize"]]
        findings["boxes-at-input-size"] = (
            f"seem to be still in a {fitting} network input of {width} x {height}"
        )
    return Suspicion([*findings][-1], f"Your boxes {', and '.join(findings.values())}.", changes)


def _about_images(
    predictions: Predictions, records: Records, probe: Probe, given: Fit, sample_size: int
) -> Suspicion | None:
    """Ids that were taken from numeric file names can all be ids of other images."""
    truth = predictions.truth
    row = probe.image[0]
    stem = re.search(r"(?:^|[/\\])([0-9]{1,40})\.\w+$", truth.images.names[row])
    bar = BOX_FACTOR * given.quality + MARGIN
    if not stem or int(stem[1]) == truth.images.ids[row] or bar > probe.best_quality / 2:
        return None
    named = by_file_name(truth.images, records.image.values)
    if (named < 0).any():
        return None
    other = Probe(truth, named.take(records.image.codes), predictions.score, sample_size)
    if other.fit(predictions.shapes.bounds.take(other.rows)).quality <= 2 * bar:
        return None
    finding = "Your image ids look like the numbers in the file names, not the ground truth's ids."
    return Suspicion("image-ids-are-names", finding, {"join_by": "name"})


def _about_classes(
    predictions: Predictions, records: Records, options: Mapping[str, Any], probe: Probe, fit: Fit
) -> Suspicion | None:
    truth, rows = predictions.truth, probe.rows[fit.predictions]
    labels, codes = truth.label[fit.objects], records.label.codes[rows]
    right = predictions.label[rows] == labels
    # A class that the ground truth lacks is a sign in itself.
    bar = CLASS_FACTOR * right.sum() + (0 if predictions.unknown_classes else MARGIN)
    if bar >= len(rows):
        return None
    best = None
    for code, finding, changes in RENUMBERINGS:
        with contextlib.suppress(InputError):
            joined = join_classes(records, truth, {**options, **changes})
            agreeing = int((joined.classes[codes] == labels).sum())
            if agreeing > max(bar, 0.4 * len(rows)):
                best, bar = Suspicion(code, f"Your class ids {finding}.", changes), agreeing
    if best is not None or records.label_key == "name":
        return best

    # No detector steadily takes one class for another in most of what it finds.
    pairs, counts = np.unique(np.column_stack([codes, labels])[~right], axis=0, return_counts=True)
    steady = (counts >= 3) & (counts >= 0.7 * np.bincount(codes)[pairs[:, 0]])
    if counts[steady].sum() < max(0.3 * len(rows), 8):
        return None
    code, label = pairs[steady][counts[steady].argmax()]
    return Suspicion(
        "classes-mismatched",
        f"The two sides seem to number their classes differently: the predicted class "
        f"{quote(records.label.values[code])} lands on {quote(truth.class_names[label])}. Give "
        "the model's own list of names with --names.",
        {},
    )
