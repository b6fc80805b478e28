"""Ground truth and predictions as checked columns. Nothing downstream knows a file format."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Indexes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, Federation, ImageList, Records
from cocoeval_lite._geometry.shapes import Shapes

UNKNOWN = -1  # The index of an image or class that the ground truth does not have.


class Origin(NamedTuple):
    """What was read and how, so that it can be taken again in another way."""

    source: Any
    options: Mapping[str, Any]
    stamp: object = None  # Changes when the file does.
    records: Records | None = None


@dataclass(frozen=True, eq=False, repr=False)
class GroundTruth:
    """Labelled objects, read and indexed once. Make one with `load_ground_truth`.

    `len()`, `image_ids`, `class_ids`, `class_names`, `iou_type` and `warnings` are public.
    """

    source: str
    iou_type: str
    images: ImageList  # In order of id, which is how COCO breaks tied scores.
    classes: ClassList  # In order of id.
    image: Indexes  # From here on, one row for each object, in file order.
    label: Indexes
    shapes: Shapes
    area: Floats
    crowd: Flags
    difficult: Flags
    marked_ignore: Flags  # The file's `ignore`, which only LVIS honours.
    unscorable: Flags  # Such as a person with no keypoints.
    format: str = "coco"
    positional: bool = False  # Whether class ids are positions in a list of names, as in YOLO.
    misleading_ids: int = 0  # How many annotation ids lead pycocotools astray.
    federation: Federation | None = None
    # Set while normalised labels wait for image sizes. Until then every image is 1 by 1.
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
        names = ("image", "label", "area", "crowd", "difficult", "marked_ignore", "unscorable")
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in names}
        return replace(self, shapes=self.shapes.take(rows), **columns)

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
    image: Indexes  # One row for each prediction, in file order.
    label: Indexes  # UNKNOWN for a class that the ground truth lacks.
    score: Floats
    shapes: Shapes
    area: Floats
    unknown_classes: Sequence[Id] = ()
    # Each image's place among tied scores, where that is not its index.
    tie_order: Indexes | None = None
    # The images that the files name, even with no predictions. None stands for all.
    mentioned: Flags | None = None
    # The same rows as the file wrote them, for trying other readings.
    records: Records | None = None
    given_truth: GroundTruth | None = None
    origin: Origin | None = None
    warnings: Sequence[InputWarning] = ()

    def __len__(self) -> int:
        return len(self.image)

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} for {len(self.truth.images.ids):,} images>"

    def take(self, rows: Array) -> Predictions:
        names = ("image", "label", "score", "area")
        columns: dict[str, Any] = {name: getattr(self, name)[rows] for name in names}
        records = None if self.records is None else self.records.take(rows)
        return replace(self, shapes=self.shapes.take(rows), records=records, **columns)
