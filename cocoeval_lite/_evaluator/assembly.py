"""Join the updates into the columns of one evaluation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Indexes, Ints, Ragged, expand_ranges, offsets_of
from cocoeval_lite._base.errors import InputWarning, counted, quote
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, Federation, ImageList
from cocoeval_lite._data.rows import joined_columns
from cocoeval_lite._evaluator.extras import Extras, image_attributes, row_attributes
from cocoeval_lite._evaluator.settings import Settings
from cocoeval_lite._evaluator.updates import Update
from cocoeval_lite._loading.lookup import sorted_rows

Side = TypeVar("Side", GroundTruth, Predictions)
DENSE_LABELS = 2**20  # Labels from 0 up to this are indexed through a table, with no sorting.


def assemble(updates: Sequence[Update], settings: Settings, shards: int) -> Predictions:
    """Images go in order of id, each as it first came. Without ids, they go as they came."""
    sides = [update.predictions for update in updates]
    sizes = [side.truth.images.sizes for side in sides]
    extras = [update.target_extras for update in updates]
    labelled, objects = _joined([side.truth for side in sides], extras)
    predicted, found = _joined(sides, [update.prediction_extras for update in updates])
    ids = [id_ for update in updates for id_ in update.image_ids] or range(len(objects) - 1)
    first: dict[Id, int] = {}
    for arrival, id_ in enumerate(ids):
        first.setdefault(id_, arrival)
    distinct = list(first)
    image_ids = [distinct[row] for row in sorted_rows(distinct)]
    repeats = _about_repeats(ids, first, (labelled, objects), (predicted, found), shards)
    warnings = [*_merged(sides), *repeats]
    kept = np.array([first[id_] for id_ in image_ids])
    labelled, predicted = _of_images(labelled, objects, kept), _of_images(predicted, found, kept)

    class_ids, label = _indexed([labelled.label, predicted.label, np.array([*settings.names], int)])
    federation = None
    if settings.protocol.federated:
        listed = [classes for update in updates for classes in update.checked_classes]
        absent, partly = ({id_: listed[first[id_]][k] for id_ in image_ids} for k in range(2))
        federation = Federation(absent, partly, dict(settings.frequencies.items()))
    attributes = Attributes(partial(image_attributes, extras)).take(kept)
    truth = replace(
        labelled,
        images=ImageList(image_ids, [""] * len(kept), np.concatenate(sizes)[kept], attributes),
        classes=ClassList([*class_ids], [settings.names.get(id_, "") for id_ in class_ids]),
        label=label[0],
        federation=federation,
        warnings=(),
    )
    if settings.hierarchy is not None:
        from cocoeval_lite._loading.hierarchy import with_class_knowledge

        truth = with_class_knowledge(truth, settings.hierarchy)
        warnings += truth.warnings
        truth = replace(truth, warnings=())
    return replace(predicted, truth=truth, label=label[1], warnings=warnings)


def _joined(sides: Sequence[Side], extras: Sequence[Extras]) -> tuple[Side, Ints]:
    """The rows of all updates, and where those of each image start, in order of arrival."""
    columns = joined_columns(sides)
    columns["attributes"] = Attributes(partial(row_attributes, extras))
    counts = chain.from_iterable(
        part.counts if part.dropped is None else np.bincount(side.image, minlength=len(part.counts))
        for side, part in zip(sides, extras, strict=True)
    )
    return replace(sides[0], **columns), offsets_of(list(counts))


def _of_images(side: Side, offsets: Ints, images: Ints) -> Side:
    counts = np.diff(offsets)[images]
    if not np.array_equal(images, np.arange(len(offsets) - 1)):
        side = side.take(expand_ranges(offsets[images], counts))
    return replace(side, image=np.repeat(np.arange(len(images), dtype=np.int32), counts))


def _indexed(columns: Sequence[Ints]) -> tuple[list[int], list[Indexes]]:
    """The distinct labels, and each column as indexes into them."""
    labels = np.concatenate(columns)
    index: Array
    if labels.min(initial=0) >= 0 and labels.max(initial=0) < DENSE_LABELS:
        used = np.bincount(labels) > 0
        distinct, index = np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[labels]
    else:
        distinct, index = np.unique(labels, return_inverse=True)
    ends = np.cumsum([len(column) for column in columns])[:-1]
    return distinct.tolist(), np.split(index.astype(np.int32, copy=False), ends)


def _merged(sides: Sequence[Predictions]) -> Iterator[InputWarning]:
    by_code: dict[str, list[InputWarning]] = {}
    for warning in chain.from_iterable((*side.warnings, *side.truth.warnings) for side in sides):
        by_code.setdefault(warning.code, []).append(warning)
    for code, (first, *rest) in by_code.items():
        count = first.count + sum(warning.count for warning in rest)
        total = f" That is {count:,} over all updates." if rest else ""
        yield InputWarning(code, first.message + total, count)


def _about_repeats(
    ids: Sequence[Id],
    first: dict[Id, int],
    labelled: tuple[GroundTruth, Ints],
    predicted: tuple[Predictions, Ints],
    shards: int,
) -> Iterator[InputWarning]:
    """A sampler pads with fewer images than there are shards, and their scores may vary a little.

    Any other repeat that differs from the first is a mistake.
    """
    repeats = [arrival for arrival, id_ in enumerate(ids) if first[id_] != arrival]
    if not repeats:
        return

    def changed(side: Side, offsets: Ints, *names: str) -> list[int]:
        table = np.column_stack([side.shapes.bounds.values, *(getattr(side, n) for n in names)])
        of_image = Ragged(table, offsets).row
        return [
            arrival
            for arrival in repeats
            if not np.array_equal(of_image(arrival), of_image(first[ids[arrival]]), equal_nan=True)
        ]

    if clashes := changed(*labelled, "label", "area"):
        yield InputWarning(
            "image-id-reused",
            f"Scores leave out {counted(len(clashes), 'image')} whose image_id, such as "
            f"{quote(ids[clashes[0]])}, came earlier with other targets. Give each image an id of "
            "its own, across ranks too.",
            len(clashes),
        )
    elif len(again := changed(*predicted, "score")) >= shards or 2 * len(again) > len(first):
        yield InputWarning(
            "images-repeated",
            f"Only the first predictions count for the {counted(len(again), 'image')} that came "
            "again with others. Call reset() between epochs, and after a trial run.",
            len(again),
        )
