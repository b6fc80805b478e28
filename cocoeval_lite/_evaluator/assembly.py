"""Join the batches into the columns of one evaluation."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from cocoeval_lite._base.arrays import Array, Indexes, Ints, Ragged, expand_ranges, offsets_of
from cocoeval_lite._base.errors import InputWarning, counted, quote
from cocoeval_lite._data.columns import GroundTruth, Predictions
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, Federation, ImageList
from cocoeval_lite._evaluator.batches import FLAGS, Batch, Side
from cocoeval_lite._evaluator.settings import Settings
from cocoeval_lite._loading.lookup import sorted_rows

DENSE_LABELS = 2**20  # Labels from 0 up to this are indexed through a table, with no sorting.


def assemble(batches: Sequence[Batch], settings: Settings, shards: int) -> Predictions:
    """Images go in order of id, each as it first came. Without ids, they go as they came."""
    predicted = _joined([batch.predictions for batch in batches])
    labelled = _joined([batch.targets for batch in batches])
    ids = [id_ for batch in batches for id_ in batch.image_ids] or range(len(labelled.counts))
    first: dict[Id, int] = {}
    for arrival, id_ in enumerate(ids):
        first.setdefault(id_, arrival)
    distinct = list(first)
    image_ids = [distinct[row] for row in sorted_rows(distinct)]
    warnings = [*_merged(batches), *_about_repeats(ids, first, predicted, labelled, shards)]
    kept = np.array([first[id_] for id_ in image_ids])
    predicted, labelled = _of_images(predicted, kept), _of_images(labelled, kept)

    class_ids, label = _indexed(
        [labelled.columns["label"], predicted.columns["label"], np.array([*settings.names], int)]
    )
    federation = None
    if settings.protocol.federated:
        listed = [classes for batch in batches for classes in batch.checked_classes]
        absent, partly = ({id_: listed[first[id_]][k] for id_ in image_ids} for k in range(2))
        federation = Federation(absent, partly, dict(settings.frequencies.items()))
    crowd, difficult, ignore = (labelled.columns[flag] for flag in FLAGS)
    truth = GroundTruth(
        "The evaluator",
        settings.protocol.iou_type,
        ImageList(image_ids, [""] * len(kept), np.full((len(kept), 2), np.nan)),
        ClassList([*class_ids], [settings.names.get(id_, "") for id_ in class_ids]),
        _image(labelled),
        label[0],
        labelled.shapes,
        labelled.columns["area"],
        crowd,
        difficult,
        ignore,
        labelled.columns["unscorable"],
        np.zeros_like(difficult),
        federation=federation,
    )
    score, area = predicted.columns["score"], predicted.columns["area"]
    columns = _image(predicted), label[1], score, predicted.shapes, area
    return Predictions("The evaluator", truth, *columns, warnings=warnings)


def _joined(sides: Sequence[Side]) -> Side:
    return Side(
        np.concatenate([side.counts for side in sides]),
        type(sides[0].shapes).concatenate([side.shapes for side in sides]),
        {name: np.concatenate([side.columns[name] for side in sides]) for name in sides[0].columns},
    )


def _of_images(side: Side, images: Ints) -> Side:
    if np.array_equal(images, np.arange(len(side.counts))):
        return side
    rows = expand_ranges(offsets_of(side.counts)[images], side.counts[images])
    columns = {name: column[rows] for name, column in side.columns.items()}
    return Side(side.counts[images], side.shapes.take(rows), columns)


def _image(side: Side) -> Indexes:
    return np.repeat(np.arange(len(side.counts), dtype=np.int32), side.counts)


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


def _merged(batches: Sequence[Batch]) -> Iterator[InputWarning]:
    by_code: dict[str, list[InputWarning]] = {}
    for warning in chain.from_iterable(batch.warnings for batch in batches):
        by_code.setdefault(warning.code, []).append(warning)
    for code, (first, *rest) in by_code.items():
        count = first.count + sum(warning.count for warning in rest)
        total = f" That is {count:,} over all updates." if rest else ""
        yield InputWarning(code, first.message + total, count)


def _about_repeats(
    ids: Sequence[Id], first: dict[Id, int], predicted: Side, labelled: Side, shards: int
) -> Iterator[InputWarning]:
    """A sampler pads with fewer images than there are shards, and their scores may vary a little.

    Any other repeat that differs from the first is a mistake.
    """
    repeats = [arrival for arrival, id_ in enumerate(ids) if first[id_] != arrival]
    if not repeats:
        return

    def changed(side: Side, *names: str) -> list[int]:
        table = np.column_stack([side.shapes.bounds.values, *map(side.columns.__getitem__, names)])
        of_image = Ragged(table, offsets_of(side.counts)).row
        return [
            arrival
            for arrival in repeats
            if not np.array_equal(of_image(arrival), of_image(first[ids[arrival]]), equal_nan=True)
        ]

    if clashes := changed(labelled, "label", "area"):
        yield InputWarning(
            "image-id-reused",
            f"Scores leave out {counted(len(clashes), 'image')} whose image_id, such as "
            f"{quote(ids[clashes[0]])}, came earlier with other targets. Give each image an id of "
            "its own, across ranks too.",
            len(clashes),
        )
    elif len(again := changed(predicted, "score")) >= shards or 2 * len(again) > len(first):
        yield InputWarning(
            "images-repeated",
            f"Only the first predictions count for the {counted(len(again), 'image')} that came "
            "again with others. Call reset() between epochs, and after a trial run.",
            len(again),
        )
