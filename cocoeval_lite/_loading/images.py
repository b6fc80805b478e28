"""Decide which image of the ground truth each prediction is for."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Indexes, look_up
from cocoeval_lite._base.errors import InputError, InputWarning, NeedsOptions, quote, some
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._loading.lookup import AMBIGUOUS, by_file_name, by_id


class ImageJoin(NamedTuple):
    keys: IdColumn  # What each row was joined by.
    images: Indexes  # The image of each distinct key.
    warnings: tuple[InputWarning, ...] = ()

    def rows(self) -> Indexes:
        return look_up(self.images, self.keys.codes)

    def found(self) -> int:
        """How many rows have an image."""
        if (self.images >= 0).all():
            return len(self.keys.codes)
        return int(np.count_nonzero(self.rows() >= 0))


def join_images(
    records: Records, truth: GroundTruth, options: Options, faults: Faults
) -> tuple[Indexes, ImageJoin]:
    join = _choose(records, truth, options.join_by)
    image = join.rows()
    if (join.images < 0).any():
        check_split(records, truth, options)
        by_name = records.image_key == "name" or join.keys is not records.image
        known = truth.images.names if by_name and truth.images.names[0] else truth.images.ids
        faults.add(
            image == AMBIGUOUS,
            lambda row: (
                f"the image {quote(join.keys.at(row))} could be any of several in the ground truth"
            ),
            "Name images by id, or by their whole path",
        )
        scope = f"the image set {truth.image_set}" if truth.image_set else "the ground truth"
        listed = f"{scope}, which has {some(known, 3)}"
        other_key = " or join with --join-by id" if join.keys is not records.image else ""
        faults.add(
            image == UNKNOWN,
            lambda row: f"the image {quote(join.keys.at(row))} is not in {listed}",
            f"Check that both sides are for the same split{other_key}",
        )
        image = np.maximum(image, 0)
    return image, join


def check_split(records: Records, truth: GroundTruth, options: Options) -> None:
    """Refuse predictions that may be for another split of the same data set."""
    if not (splits := truth._other_splits) or not len(records):
        return
    join = _choose(records, truth, options.join_by)
    unknown = join.rows() == UNKNOWN
    # Whoever drops records may have predictions for all the splits at once.
    if unknown.mean() < (1 if options.drop_invalid else 0.5):
        return
    row = int(unknown.argmax())
    flags = " or ".join(f"--image-set {split}" for split in splits[:4])
    raise NeedsOptions(
        f"{records.locate(row)}: the image {quote(join.keys.at(row))} is not in the split of "
        f"{truth.source} that was read, which has {some(truth.images.ids, 3)}.",
        f"Check that both sides are for the same split. Choose another with {flags}.",
        [{"image_set": split} for split in splits],
    )


def on_listed_images(records: Records, truth: GroundTruth, options: Options) -> Records:
    """For a ground truth that lists only the images where some class was looked for."""
    if set(map(str, truth.images.ids)).issuperset(map(str, records.image.values)):
        return records
    kept = _choose(records, truth, options.join_by).rows() != UNKNOWN
    if not kept.any():  # These are for another split, which joining will say.
        return records
    kept[[fault.row for fault in records.unreadable]] = True
    return records.take_in_place(np.flatnonzero(kept))


def restricted(truth: GroundTruth, image_set: Path) -> GroundTruth:
    """The ground truth of the images that a file lists."""
    from cocoeval_lite._files.image_sets import check_none_absent, read_image_set

    listed = IdColumn.of(read_image_set(image_set))
    join = _by_id_or_name(listed, truth, names_first=not truth.ids_are_names)
    absent = [listed.values[row] for row in np.flatnonzero(join.images < 0)]
    check_none_absent(image_set, truth.source, absent)
    subset = truth.on_images(np.isin(np.arange(len(truth.images.ids)), join.images))
    return replace(subset, image_set=str(image_set))


def _choose(records: Records, truth: GroundTruth, join_by: str | None) -> ImageJoin:
    ids, names = records.image, _file_names(records)
    if join_by == "id" or (join_by is None and not any(truth.images.names)):
        return ImageJoin(ids, by_id(truth.images.ids, ids.values))
    if names is None and join_by is None:
        names_first = records.image_key == "name" and not truth.ids_are_names
        return _by_id_or_name(ids, truth, names_first)
    names = names or ids
    by_name = ImageJoin(names, by_file_name(truth.images, names.values))
    if join_by == "name":
        return by_name

    numbered = ImageJoin(ids, by_id(truth.images.ids, ids.values))
    id_rows, name_rows = numbered.rows(), by_name.rows()
    if (id_rows >= 0).all() and ((id_rows == name_rows) | (name_rows == AMBIGUOUS)).all():
        return numbered
    if records.file_name is None:  # A dataset's ids mean only what its own list says.
        return by_name
    clash = np.flatnonzero((id_rows >= 0) & (name_rows >= 0) & (id_rows != name_rows))
    if len(clash):
        row = int(clash[0])
        raise InputError(
            f"{records.locate(row)}: its file_name is {quote(names.at(row))}, but its image_id "
            f"{quote(ids.at(row))} is {quote(truth.images.names[id_rows[row]])} in the ground "
            "truth. Say which to trust with --join-by name or --join-by id."
        )
    return by_name if by_name.found() else numbered


def _file_names(records: Records) -> IdColumn | None:
    """Each row's file name, where the file gives one as well as an id."""
    if records.file_name is not None:
        return records.file_name if "" not in records.file_name.values else None
    if records.images is None or records.image_key == "name" or not all(records.images.names):
        return None
    listed = by_id(records.images.ids, records.image.values)
    if (listed < 0).any():
        missing = records.image.values[int(np.argmin(listed))]
        raise InputError(
            f"{records.source} has predictions for the image {quote(missing)}, which its own "
            '"images" lack. List it there, or use the ground truth\'s ids with --join-by id.'
        )
    return IdColumn(listed.take(records.image.codes), list(records.images.names))


def _by_id_or_name(keys: IdColumn, truth: GroundTruth, names_first: bool) -> ImageJoin:
    def numbered() -> ImageJoin:
        return ImageJoin(keys, by_id(truth.images.ids, keys.values))

    def named() -> ImageJoin:
        return ImageJoin(keys, by_file_name(truth.images, keys.values))

    first = named() if names_first else numbered()
    if first.found() == len(keys.codes):
        return first
    second = numbered() if names_first else named()
    if second.found() <= first.found():
        return second if not first.found() and AMBIGUOUS in second.images else first
    clashes = int(((first.images >= 0) & (first.images != second.images)).sum())
    if not clashes:
        return second
    taken, other = ("id", "name") if names_first else ("name", "id")
    message = (
        f"Images were joined by {taken}, which finds more of them, but {clashes:,} would be "
        f"other images by {other}. Confirm it with --join-by {taken}."
    )
    return second._replace(warnings=(InputWarning("image-join-ambiguous", message, clashes),))
