"""One update, checked and copied into columns."""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats2D, Ints, as_numpy
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.ids import Id
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._evaluator.settings import Settings
from cocoeval_lite._formats.coco.values import as_id
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines
from cocoeval_lite._geometry.shapes import BuiltShapes, RawShapes, Shapes

FLAGS = ("iscrowd", "difficult", "ignore")
LVIS_KEYS = ("neg_category_ids", "not_exhaustive_category_ids")
MAX_LABEL = 2**53


class Side(NamedTuple):
    """The predictions or the objects of some images, image by image."""

    counts: Ints
    shapes: Shapes
    columns: dict[str, Array]  # label and area, and then score, or FLAGS and unscorable.


class Batch(NamedTuple):
    token: int  # Tells one update from every other, in any process.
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
    if not GEOMETRIES[settings.protocol.iou_type].is_box:
        outlines = _outlines(labelled, predicted, settings, sizes)
    reading = _Reading(settings, sizes, [])
    return Batch(
        uuid.uuid4().int,
        _image_ids(labelled, predicted),
        reading.predictions(predicted, outlines[1]),
        reading.targets(labelled, outlines[0]),
        _checked_classes(labelled) if settings.protocol.federated else [],
        reading.warnings,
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


class _Reading(NamedTuple):
    """What the two sides of an update have in common."""

    settings: Settings
    sizes: Floats2D
    warnings: list[InputWarning]

    def predictions(self, samples: Samples, outlines: Outlines | None) -> Side:
        faults, score = self._faults(samples), samples.column("scores")
        faults.add(
            ~np.isfinite(score), "the score is not finite", "Check whether training diverged"
        )
        # Beside another shape, a box would only change the area.
        boxes = self._boxes(samples) if outlines is None else None
        built = self._built(RawShapes(boxes, outlines, samples.image, self.sizes, faults, False, 1))
        return self._side(samples, faults, built, {"score": score, "area": built.areas})

    def targets(self, samples: Samples, outlines: Outlines | None) -> Side:
        faults, area = self._faults(samples), samples.column("area", optional=True)
        faults.add((area < 0) | (area == np.inf), "the area is negative or infinite", "Mend it")
        boxes = None
        if outlines is None or GEOMETRIES[self.settings.protocol.iou_type].is_points:
            boxes = self._boxes(samples, optional=outlines is not None)
        raw = RawShapes(boxes, outlines, samples.image, self.sizes, faults, True, 1, area)
        built = self._built(raw)
        unscorable = np.zeros(len(area), bool) if built.unscorable is None else built.unscorable
        columns = {"area": np.where(np.isnan(area), built.areas, area), "unscorable": unscorable}
        for flag in FLAGS:
            values = samples.column(flag, optional=True)
            odd = (values < 0) | (values > np.floor(values))
            faults.add(odd, f"{flag} is not 0 or 1", "Mend it")
            columns[flag] = values > 0
        return self._side(samples, faults, built, columns)

    def _faults(self, samples: Samples) -> Faults:
        return Faults(len(samples.labels), samples.locate, self.settings.drop_invalid)

    def _boxes(self, samples: Samples, *, optional: bool = False) -> Boxes:
        values = samples.column("boxes", 4, optional=optional)
        return Boxes.from_format(values, self.settings.box_format)

    def _built(self, raw: RawShapes) -> BuiltShapes:
        return GEOMETRIES[self.settings.protocol.iou_type].build(raw)

    def _side(
        self, samples: Samples, faults: Faults, built: BuiltShapes, columns: dict[str, Array]
    ) -> Side:
        """Add the labels, and leave out what was dropped."""
        label = samples.labels
        if label.dtype.kind == "f":
            whole = (np.abs(label) < MAX_LABEL) & (label == np.floor(label))
            faults.add(~whole, "the label is not a whole number", "Give each class a number")
            label = np.where(whole, label, 0).astype(np.int64)
        columns = {**columns, "label": label}
        self.warnings.extend([*faults.warnings(), *built.warnings])
        if faults.dropped is None:
            return Side(np.diff(samples.offsets), built.shapes, columns)
        rows = np.flatnonzero(~faults.dropped)
        counts = np.bincount(samples.image[rows], minlength=len(samples.counts))
        return Side(counts, built.shapes.take(rows), {name: c[rows] for name, c in columns.items()})


def _image_ids(labelled: Samples, predicted: Samples) -> list[Id]:
    """The targets' ids. The lists are paired by place, so a prediction's own id must agree."""
    if not labelled.has("image_id"):
        return []
    ids: list[Id] = []
    for image, target in enumerate(labelled.items):
        if (id_ := _id_of(target)) is None:
            raise InputError(
                f'{labelled.place(image)}: "image_id" is {quote(target.get("image_id"))}. Give '
                "every image one whole number or one text, or give none an id."
            )
        claimed = _id_of(predicted.items[image])
        if claimed is not None and str(claimed) != str(id_):
            raise InputError(
                f'{predicted.place(image)} has the "image_id" {quote(claimed)}, but its target has '
                f"{quote(id_)}. Give both lists in the same order."
            )
        ids.append(id_)
    return ids


def _id_of(item: Mapping[str, Any]) -> Id | None:
    given = item.get("image_id")
    return as_id(as_numpy(given) if isinstance(given, list | tuple) else given)


def _checked_classes(samples: Samples) -> list[list[list[Id]]]:
    return [
        [[int(id_) for id_ in samples.array(image, key).flat] for key in LVIS_KEYS]
        for image in range(len(samples.items))
    ]
