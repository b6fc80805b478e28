"""Ground truth and predictions as checked columns. Nothing downstream knows a file format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.inputs import InputFiles
from cocoeval_lite._data.attributes import NO_ATTRIBUTES, Attributes
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, Federation, ImageList, Records
from cocoeval_lite._data.rows import COLUMN, taken_columns
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import Shapes

MANY_ROWS = 2**20  # From here on, predictions spend a little time to save memory.
UNKNOWN = -1  # The index of an image or class that the ground truth does not have.


class Origin(NamedTuple):
    """What was read and how, so that it can be taken again in another way."""

    source: Any
    options: Options
    stamp: object = None  # Changes when the file does.
    records: Records | None = None
    consulted: frozenset[str] = frozenset()
    files: InputFiles | None = None
    other_splits: Sequence[str] = ()  # This and the next are as in a ground truth's `Records`.
    keypoint_values: int = 0


@dataclass(frozen=True, eq=False, repr=False)
class GroundTruth:
    """Labelled objects, read and indexed once. Make one with `load_ground_truth`.

    `len()`, `image_ids`, `class_ids`, `class_names`, `iou_type` and `warnings` are public.
    """

    source: str
    iou_type: str
    images: ImageList  # In order of id, which is how COCO breaks tied scores.
    classes: ClassList  # In order of id.
    # The columns have one row for each object, in file order.
    image: Indexes = field(metadata=COLUMN)
    label: Indexes = field(metadata=COLUMN)
    shapes: Shapes = field(metadata=COLUMN)
    area: Floats = field(metadata=COLUMN)
    crowd: Flags = field(metadata=COLUMN)
    difficult: Flags = field(metadata=COLUMN)  # In a format whose own rules ignore such objects.
    marked_ignore: Flags = field(metadata=COLUMN)  # The member `ignore`, which only LVIS honours.
    unscorable: Flags = field(metadata=COLUMN)  # Such as a person with no keypoints.
    # The member `difficult` of COCO JSON or of a loop's targets, which pycocotools passes over and
    # VOC's and DOTA's rules honour.
    marked_difficult: Flags = field(metadata=COLUMN)
    attributes: Attributes = field(default=NO_ATTRIBUTES, metadata=COLUMN)
    outside_slice: Flags | None = field(default=None, metadata=COLUMN)  # Ignored by any rules.
    format: str = "coco"
    positional: bool = False  # Whether class ids are positions in a list of names, as in YOLO.
    misleading_ids: int = 0  # How many annotation ids lead pycocotools astray.
    federation: Federation | None = None
    # Whether it lists only the images where some class was looked for. Others are not scored.
    lacks_unchecked_images: bool = False
    sigmas: tuple[float, ...] = ()  # Those that a YOLO data set prescribes for its keypoints.
    # The normalised labels, while they wait for image sizes.
    unsized: Records | None = None
    image_sets: Mapping[str, Path] = field(default_factory=dict)  # Still to be chosen from.
    image_set: str | None = None  # The one that was chosen.
    origin: Origin | None = None
    warnings: Sequence[InputWarning] = ()

    def __len__(self) -> int:
        return len(self.image)

    def __repr__(self) -> str:
        return (
            f"<GroundTruth: {len(self):,} objects, {len(self.images.ids):,} images, "
            f"{len(self.classes.ids):,} classes>"
        )

    @property
    def in_pixels(self) -> bool:
        """False while shapes are fractions of unknown image sizes, as if each image were 1 by 1."""
        return self.unsized is None

    @property
    def from_coco_json(self) -> bool:
        return self.format == "coco"

    @property
    def ids_are_names(self) -> bool:
        """Whether image ids come from file names, where COCO's are numbers of their own."""
        return not self.from_coco_json

    @property
    def _other_splits(self) -> Sequence[str]:
        return self.origin.other_splits if self.origin else ()

    @property
    def image_ids(self) -> list[Id]:
        return list(self.images.ids)

    @property
    def class_ids(self) -> list[Id]:
        return list(self.classes.ids)

    @property
    def class_names(self) -> list[str]:
        """A class without a name goes by its id."""
        return [name or str(id_) for id_, name in zip(*self.classes[:2], strict=True)]

    def take(self, rows: Array) -> GroundTruth:
        """Some of the objects, in the same images and classes."""
        return replace(self, **taken_columns(self, rows))

    def on_images(self, keep: Flags) -> GroundTruth:
        """The ground truth of some images alone."""
        subset = self.take(np.flatnonzero(keep[self.image]))
        new_index = np.cumsum(keep, dtype=np.int32) - 1
        images = self.images.take(np.flatnonzero(keep).tolist())
        return replace(subset, images=images, image=new_index[subset.image], image_sets={})


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A detector's output, joined to its ground truth. Make one with `load_predictions`.

    `len()` and `warnings` are public.
    """

    source: str
    # What the indexes refer to: the ground truth that was given, or one narrowed or sized from it.
    truth: GroundTruth
    # The columns have one row for each prediction, in file order.
    image: Indexes = field(metadata=COLUMN)
    label: Indexes = field(metadata=COLUMN)  # UNKNOWN for a class that the ground truth lacks.
    score: Floats = field(metadata=COLUMN)
    shapes: Shapes = field(metadata=COLUMN)
    sizing: Floats | Boxes = field(metadata=COLUMN)  # Areas, or the boxes that have them.
    attributes: Attributes = field(default=NO_ATTRIBUTES, metadata=COLUMN)
    unknown_classes: Sequence[Id] = ()
    # Each image's place among tied scores, where that is not its index.
    tie_order: Indexes | None = None
    # The images that the files name, even with no predictions. None stands for all.
    mentioned: Flags | None = None
    # The same rows as the file wrote them, for trying other readings.
    records: Records | None = field(default=None, metadata=COLUMN)
    given_truth: GroundTruth | None = None
    unmapped: Predictions | None = None  # As they were before a class map.
    origin: Origin | None = None
    warnings: Sequence[InputWarning] = ()

    def __len__(self) -> int:
        return len(self.image)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} for {len(self.truth.images.ids):,} images>"

    @cached_property
    def area(self) -> Floats:
        return self.area_of(slice(None))

    def area_of(self, rows: Array | slice) -> Floats:
        sizing = self.sizing
        return sizing.take(rows).areas() if isinstance(sizing, Boxes) else sizing[rows]

    def _input_files(self) -> Iterator[Path]:
        """Those of both sides, which no output may replace."""
        for origin in filter(None, (self.origin, self.truth.origin)):
            yield from (*(origin.files or ()), *origin.options.paths().values())

    def take(self, rows: Array) -> Predictions:
        return replace(self, **taken_columns(self, rows))
