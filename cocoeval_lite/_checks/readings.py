"""Find the common mistakes by trying, on a sample, whether another reading fits far better."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from cocoeval_lite._checks.input_size import likely_input_sizes
from cocoeval_lite._checks.labels import about_copies
from cocoeval_lite._checks.numbering import about_classes, about_images, about_labels
from cocoeval_lite._checks.probe import Fit, Probe, Suspicion
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import BOX_FORMATS, Boxes
from cocoeval_lite._loading.pixels import placement

QUICK_SAMPLE, THOROUGH_SAMPLE = 200, 2000  # Objects.
# A fit's quality counts objects found. These are shares of the best quality possible.
PLAINLY_SOUND = 0.25  # Misread boxes seldom come near it, so no other reading is tried.
NEXT_TO_NOTHING = 0.02
ENOUGH_OBJECTS = 20  # With fewer, a weak model may well find none.
# Another reading must fit this many times as well as the given one, and better by this many
# objects. It must also fit this many times as well as its boxes do by chance.
BOX_FACTOR, MARGIN, ABOVE_CHANCE = 1.5, 2, 3
# An input size is estimated from the sample, and so fits it a little even when wrong. Its quality
# is discounted by an object and by this factor, and must pass chance by this share of the best.
ESTIMATE_DISCOUNT, ESTIMATE_FLOOR = 1.1, 0.1
MAX_FRACTION = 1.5  # Normalised boxes may reach a little past the image.
MAX_FRACTIONAL_AREA = 4  # Objects that are mostly larger are in pixels.
MAX_INVERTED = 0.02  # A box format that gives more of the boxes a negative side is not theirs.
ANY_SIZE = 640  # Fractions of a square input are the same whatever its size.
FORMAT_NAMES = {
    "xywh": "xywh (a corner and a size)",
    "xyxy": "xyxy (two corners)",
    "cxcywh": "cxcywh (a centre and a size)",
    "yxyx": "yxyx (two corners, y first)",
}
RESIZE_NAMES = {
    "stretch": "stretched",
    "letterbox": "letterboxed",
    "letterbox-corner": "padded",
    "letterbox-rect": "letterboxed",
    "keep-ratio": "resized",
}


def suspicions(matches: Matches, *, thorough: bool) -> list[Suspicion]:
    """At most one about the boxes or images, one about copies, and one about the classes."""
    predictions, class_map = matches.predictions, matches.protocol.class_map
    regrouped = class_map is not None and class_map.regroups
    if predictions.unmapped is not None and not regrouped:  # The classes left out are evidence too.
        predictions = predictions.unmapped
    records, truth = predictions.records, predictions.truth
    if not len(predictions) or not len(truth):
        return []
    options = predictions.origin.options if predictions.origin else Options()
    sample_size = THOROUGH_SAMPLE if thorough else QUICK_SAMPLE
    probe = Probe(truth, predictions.image, predictions.score, sample_size)
    if not len(probe.rows):
        return []
    fit = probe.fit(predictions.shapes.bounds.take(probe.rows))
    found = []
    doubtful = thorough or fit.quality < PLAINLY_SOUND * probe.best_quality
    if doubtful and GEOMETRIES[truth.iou_type].is_box and records and records.boxes is not None:
        suspicion, fit = _about_boxes(probe, records, options, fit)
        found.append(suspicion)
    if not any(found) and records and options.join_by is None:
        found.append(about_images(predictions, records, probe, sample_size))
    finds_nothing = fit.quality < NEXT_TO_NOTHING * probe.best_quality
    if not any(found) and finds_nothing and probe.best_quality >= ENOUGH_OBJECTS:
        finding = (
            "Hardly any prediction lies on an object. Unless the model is untrained, check that "
            "both sides are for the same images, and have their boxes in the formats given."
        )
        if splits := truth._other_splits:  # Splits often number their images alike.
            finding += f" For another split, add --image-set {splits[0]}."
        found.append(Suspicion("nothing-matches", finding, {}))
    found.append(about_copies(predictions, probe, fit))
    found.append(
        about_classes(predictions, records, options, probe, fit)
        if records and not regrouped
        else about_labels(predictions, probe, fit)
    )
    return [suspicion for suspicion in found if suspicion]


def _about_boxes(
    probe: Probe, records: Records, options: Options, given: Fit
) -> tuple[Suspicion | None, Fit]:
    assert records.boxes is not None
    values = records.boxes[probe.rows]
    normalized = records.normalized or options.normalized
    in_fractions = not normalized and bool(np.abs(values).max() <= MAX_FRACTION)
    to_beat = BOX_FACTOR * given.quality + (0 if in_fractions else MARGIN)
    best, best_fit = None, given
    if to_beat < probe.best_quality:
        for changes, boxes in _other_readings(probe, records, options, in_fractions):
            fit = probe.fit(boxes)
            quality, floor = fit.quality, NEXT_TO_NOTHING
            if "input_size" in changes:
                quality, floor = (quality - 1) / ESTIMATE_DISCOUNT, ESTIMATE_FLOOR
            if quality <= to_beat:
                continue
            if quality > ABOVE_CHANCE * probe.chance(boxes) + floor * probe.best_quality:
                best, best_fit, to_beat = changes, fit, quality
    if (
        best is None
        and in_fractions
        and np.median(probe.truth.shapes.bounds.areas()) > MAX_FRACTIONAL_AREA
    ):
        best = {"normalized": True}
    return (_as_suspicion(best) if best else None), best_fit


def _other_readings(
    probe: Probe, records: Records, options: Options, in_fractions: bool
) -> Iterator[tuple[dict[str, Any], Boxes]]:
    assert records.boxes is not None
    truth = probe.truth
    sizes = truth.images.sizes[probe.image]
    if not truth.in_pixels:
        sizes = np.ones_like(sizes)
    for box_format in BOX_FORMATS:
        unscaled = Boxes.from_format(records.boxes[probe.rows], box_format)
        if (unscaled.xywh()[:, 2:] < 0).any(axis=1).mean() > MAX_INVERTED:
            continue
        is_given = box_format == (options.box_format or records.box_format)
        changes: dict[str, Any] = {} if is_given else {"box_format": box_format}
        if in_fractions:
            changes["normalized"] = True
        normalized = records.normalized or options.normalized or in_fractions
        readings = [changes] if changes else []
        if truth.in_pixels and options.input_size is None:
            padded = [
                {"input_size": ANY_SIZE, "resize": way} for way in ("letterbox", "letterbox-corner")
            ]
            readings += [
                changes | size
                for size in (padded if normalized else likely_input_sizes(probe, unscaled))
            ]
        for reading in readings:
            where = placement(sizes, normalized, options.replace(**reading))
            yield reading, unscaled if where is None else unscaled.moved(*where)


def _as_suspicion(changes: dict[str, Any]) -> Suspicion:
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
