"""One update, checked and copied into columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._arrays import Array, Floats2D, Ints, as_numpy
from cocoeval_lite._errors import InputError, InputWarning, counted, quote
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._evaluator.settings import Settings
from cocoeval_lite._faults import Faults
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._geometry.shapes import Built, Shapes, Written
from cocoeval_lite._labels import Id

FLAGS = ("iscrowd", "difficult", "ignore")
LVIS_KEYS = ("neg_category_ids", "not_exhaustive_category_ids")
LARGEST_LABEL = 2**53


class Side(NamedTuple):
    """The predictions or the objects of some images, image by image."""

    counts: Ints
    shapes: Shapes
    columns: dict[str, Array]  # label and area, and then score, or FLAGS and unscorable.


class Batch(NamedTuple):
    image_ids: list[Id]  # Empty if the targets have none.
    predictions: Side
    targets: Side
    checked_classes: list[list[list[Id]]]  # Under LVIS, those of LVIS_KEYS for each image.
    warnings: list[InputWarning]


def read_batch(predictions: Any, targets: Any, settings: Settings, update: int) -> Batch | None:
    """None if there are no images."""
    predicted = Samples("predictions", predictions, update)
    labelled = Samples("targets", targets, update)
    if len(predictions) != len(targets):
        raise InputError(
            f"Update {update} has predictions for {counted(len(predictions), 'image')} and targets "
            f"for {len(targets):,}. Give one of each for every image."
        )
    if not targets:
        return None
    sizes = np.full((len(targets), 2), np.nan)
    outlines: Sequence[Outlines | None] = (None, None)
    if settings.protocol.iou_type != "bbox":
        outlines = _outlines(labelled, predicted, settings, sizes)
    warnings: list[InputWarning] = []
    return Batch(
        _image_ids(labelled),
        _predictions(predicted, outlines[1], sizes, settings, warnings),
        _targets(labelled, outlines[0], sizes, settings, warnings),
        _checked_classes(labelled) if settings.protocol.federated else [],
        warnings,
    )


def _outlines(
    labelled: Samples, predicted: Samples, settings: Settings, sizes: Floats2D
) -> list[Outlines]:
    from cocoeval_lite._evaluator.outlines import read_outlines

    for image, item in enumerate(labelled.items):
        if "width" in item and "height" in item:
            sizes[image] = [
                labelled.array(image, key).max(initial=0) for key in ("width", "height")
            ]
    iou_type, keypoints = settings.protocol.iou_type, len(settings.protocol.overlap.sigmas)
    return [read_outlines(side, iou_type, keypoints, sizes) for side in (labelled, predicted)]


def _predictions(
    samples: Samples,
    outlines: Outlines | None,
    sizes: Floats2D,
    settings: Settings,
    warnings: list[InputWarning],
) -> Side:
    faults = Faults(len(samples.labels), samples.locate, settings.drop_invalid)
    score = samples.column("scores")
    faults.add(~np.isfinite(score), "the score is not finite", "Check whether training diverged")
    boxes = None
    if outlines is None:  # Beside another shape, a box would only change the area.
        boxes = Boxes.from_format(samples.column("boxes", 4), settings.box_format)
    written = Written(boxes, outlines, _image(samples), sizes, faults, False, 1)
    built = GEOMETRIES[settings.protocol.iou_type].build(written)
    return _side(samples, written, built, {"score": score, "area": built.areas}, warnings)


def _targets(
    samples: Samples,
    outlines: Outlines | None,
    sizes: Floats2D,
    settings: Settings,
    warnings: list[InputWarning],
) -> Side:
    faults = Faults(len(samples.labels), samples.locate, settings.drop_invalid)
    area = samples.column("area", optional=True)
    faults.add((area < 0) | (area == np.inf), "the area is negative or infinite", "Mend it")
    boxes = None
    if settings.protocol.iou_type in ("bbox", "keypoints"):
        values = samples.column("boxes", 4, optional=outlines is not None)
        boxes = Boxes.from_format(values, settings.box_format)
    written = Written(boxes, outlines, _image(samples), sizes, faults, True, 1, area)
    built = GEOMETRIES[settings.protocol.iou_type].build(written)
    columns: dict[str, Array] = {
        "area": np.where(np.isnan(area), built.areas, area),
        "unscorable": np.zeros(len(area), bool) if built.unscorable is None else built.unscorable,
    }
    for flag in FLAGS:
        values = samples.column(flag, optional=True)
        faults.add((values < 0) | (values > np.floor(values)), f"{flag} is not 0 or 1", "Mend it")
        columns[flag] = values > 0
    return _side(samples, written, built, columns, warnings)


def _image(samples: Samples) -> Array:
    return np.repeat(np.arange(len(samples.counts), dtype=np.int32), samples.counts)


def _side(
    samples: Samples,
    written: Written,
    built: Built,
    columns: dict[str, Array],
    warnings: list[InputWarning],
) -> Side:
    """Add the labels, and leave out what was dropped."""
    label, faults = samples.labels, written.faults
    if label.dtype.kind == "f":
        whole = (np.abs(label) < LARGEST_LABEL) & (label == np.floor(label))
        faults.add(~whole, "the label is not a whole number", "Give each class a number")
        label = np.where(whole, label, 0).astype(np.int64)
    columns = {**columns, "label": label}
    warnings += [*faults.warnings(), *built.warnings]
    if faults.dropped is None:
        return Side(np.diff(samples.offsets), built.shapes, columns)
    rows = np.flatnonzero(~faults.dropped)
    counts = np.bincount(written.image[rows], minlength=len(samples.counts))
    return Side(counts, built.shapes.take(rows), {name: c[rows] for name, c in columns.items()})


def _image_ids(samples: Samples) -> list[Id]:
    if not samples.has("image_id"):
        return []
    ids: list[Id] = []
    for image in range(len(samples.items)):
        id_ = given = samples.items[image].get("image_id")
        if hasattr(given, "shape") or isinstance(given, list | tuple):
            array = as_numpy(given)
            id_ = array.item() if array.size == 1 else None
        if isinstance(id_, float) and id_.is_integer():
            id_ = int(id_)
        if not isinstance(id_, int | str):
            raise InputError(
                f'{samples.place(image)}: "image_id" is {quote(given)}. Give every image one whole '
                "number or one text, or give none an id."
            )
        ids.append(id_)
    return ids


def _checked_classes(samples: Samples) -> list[list[list[Id]]]:
    return [
        [[int(id_) for id_ in samples.array(image, key).flat] for key in LVIS_KEYS]
        for image in range(len(samples.items))
    ]
