"""What every reader yields: a file's records as columns, not yet joined or checked."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, Floats2D, Indexes, Ints, offsets_of
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._data.attributes import NO_ATTRIBUTES, Attributes
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.rows import COLUMN, joined_columns, taken_columns
from cocoeval_lite._geometry.outlines import Outlines


class ImageList(NamedTuple):
    ids: list[Id]
    names: list[str]  # File names, empty where unknown.
    sizes: Floats2D  # Width and height, NaN where unknown.
    attributes: Attributes = NO_ATTRIBUTES

    @staticmethod
    def named(names: Sequence[str]) -> ImageList:
        return ImageList(list(names), list(names), np.full((len(names), 2), np.nan))

    @staticmethod
    def unnamed(ids: Sequence[Id]) -> ImageList:
        return ImageList(list(ids), [""] * len(ids), np.full((len(ids), 2), np.nan))

    def take(self, rows: Sequence[int]) -> ImageList:
        index = np.asarray(rows, np.int64)
        ids, names = (np.array(own, object).take(index).tolist() for own in (self.ids, self.names))
        return ImageList(ids, names, self.sizes[index], self.attributes.take(index))


class ClassList(NamedTuple):
    ids: list[Id]
    names: list[str]  # Empty where unknown.
    # Whether the ids are the file's own, and not just the names numbered alphabetically.
    numbered: bool = True
    attributes: Attributes = NO_ATTRIBUTES

    def take(self, rows: Sequence[int]) -> ClassList:
        ids, names = [self.ids[row] for row in rows], [self.names[row] for row in rows]
        return ClassList(
            ids, names, self.numbered, self.attributes.take(np.asarray(rows, np.int64))
        )


class Federation(NamedTuple):
    """LVIS's account, by id, of which classes were checked in which images."""

    absent: dict[Id, list[Id]]
    partly_labelled: dict[Id, list[Id]]
    frequency: dict[Id, str]


class Unreadable(NamedTuple):
    """A record that the reader could make no sense of. Its row holds placeholders."""

    row: int
    cause: str
    remedy: str


@dataclass(frozen=True, eq=False, repr=False)
class Places:
    """Name a row by its file and its place there, with no object for each file."""

    parts: Sequence[str | Path | Callable[[int], str]]  # Files, or whatever names a part's rows.
    noun: str = "record"
    offsets: Sequence[int] | Ints = (0,)  # The first row of each part.
    numbers: Sequence[int] | Array | None = None  # Where they are not 1, 2, 3, ... in each file.

    def __call__(self, row: int) -> str:
        at = int(np.searchsorted(self.offsets, row, side="right")) - 1
        part, within = self.parts[at], row - int(self.offsets[at])
        if callable(part):
            return part(within)
        return f"{part}, {self.noun} {within + 1 if self.numbers is None else self.numbers[row]}"

    def files(self) -> Indexes:
        """The part of every row, if the offsets end with the count of rows."""
        return np.repeat(np.arange(len(self.parts), dtype=np.int32), np.diff(self.offsets))


def _at(locate: Callable[[int], str], rows: Array, row: int) -> str:
    return locate(int(rows[row]))


@dataclass(frozen=True, eq=False, repr=False)
class Records:
    source: str
    format: str
    locate: Callable[[int], str]
    image: IdColumn = field(metadata=COLUMN)
    label: IdColumn = field(metadata=COLUMN)
    # NaN in the rows that have none, as in `numbers`.
    boxes: Floats2D | None = field(default=None, metadata=COLUMN)
    outlines: Outlines | None = field(default=None, metadata=COLUMN)
    # Any of score, area, iscrowd, difficult, marked_difficult, ignore and num_keypoints.
    numbers: dict[str, Floats] = field(default_factory=dict, metadata=COLUMN)
    annotation_ids: IdColumn | Ints | None = field(default=None, metadata=COLUMN)
    # A second word on each record's image.
    file_name: IdColumn | None = field(default=None, metadata=COLUMN)
    # Ids beside names in `label`, or names beside ids.
    other_label: IdColumn | None = field(default=None, metadata=COLUMN)
    box_format: str = "xywh"
    normalized: bool = False
    # Whether `image` holds ids, or names of files.
    image_key: Literal["id", "name"] = "id"
    # Whether `label` holds ids, names, or positions from 0 in a list of classes.
    label_key: Literal["id", "name", "position"] = "id"
    images: ImageList | None = None
    lacks_empty_images: bool = False  # As a table does, where only rows name the images.
    names_every_image: bool = False  # Whether one with no predictions has a line or a file too.
    classes: ClassList | None = None
    federation: Federation | None = None
    image_sets: dict[str, Path] = field(default_factory=dict)  # Those that a VOC folder offers.
    # The one that the reader has applied, or that VOC result files are named after.
    image_set: str | None = None
    other_splits: Sequence[str] = ()  # Those that --image-set could choose in place of this one.
    keypoint_values: int = 0  # How many follow the box of a YOLO pose, if its data set says.
    sigmas: tuple[float, ...] = ()  # Those that a YOLO data set prescribes for its keypoints.
    consulted: frozenset[str] = frozenset()  # What the reader looked at beside the file.
    unreadable: Sequence[Unreadable] = ()
    warnings: Sequence[InputWarning] = ()
    attributes: Attributes = field(default=NO_ATTRIBUTES, metadata=COLUMN)

    def __len__(self) -> int:
        return len(self.image.codes)

    def take(self, rows: Array) -> Records:
        """Some of the rows, which must be readable. They are no longer located in their file."""
        columns = taken_columns(self, rows)
        return replace(self, locate=Places([self.source]), unreadable=(), **columns)

    def take_in_place(self, rows: Array) -> Records:
        """Rows in their order, which keep their places. They include all that are unreadable."""
        starts = np.searchsorted(rows, [fault.row for fault in self.unreadable]).tolist()
        faults = [old._replace(row=row) for old, row in zip(self.unreadable, starts, strict=True)]
        return replace(self.take(rows), locate=partial(_at, self.locate, rows), unreadable=faults)

    @staticmethod
    def concatenate(source: str, parts: Sequence[Records]) -> Records:
        """Predictions from several files as one."""
        parts = [part for part in parts if len(part)] or parts[:1]
        first = parts[0]
        for part in parts:
            if part._layout() != first._layout():
                raise InputError(
                    f"{first.source} and {part.source} are laid out differently, so they are not "
                    "parts of one set of predictions. Give only the files that belong together."
                )
        offsets = offsets_of([len(part) for part in parts])
        return replace(
            first,
            source=source,
            locate=Places([part.locate for part in parts], offsets=offsets),
            unreadable=[
                fault._replace(row=fault.row + int(offset))
                for part, offset in zip(parts, offsets, strict=False)
                for fault in part.unreadable
            ],
            warnings=[warning for part in parts for warning in part.warnings],
            **joined_columns(parts),
        )

    def _layout(self) -> tuple[object, ...]:
        optional = self.boxes, self.outlines, self.file_name, self.other_label
        absent = [column is None for column in optional]
        keys = self.image_key, self.label_key
        return *absent, *keys, sorted(self.numbers), self.box_format, self.normalized
