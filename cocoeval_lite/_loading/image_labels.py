"""Open Images' table of the classes that people verified as present or absent in each image."""

from __future__ import annotations

import csv
import io
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Indexes, Ints
from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList
from cocoeval_lite._files.opening import decoded, read_bytes
from cocoeval_lite._formats.collecting import images_named
from cocoeval_lite._formats.tables.headers import simplified
from cocoeval_lite._formats.tables.plain import first_line, plain_table
from cocoeval_lite._loading.lookup import by_file_name, by_id, plain
from cocoeval_lite._scanner.tables import TEXT

COLUMNS = ("ImageID", "LabelName", "Confidence")
VERDICTS = {"0": False, "0.0": False, "1": True, "1.0": True}


class ImageLabels(NamedTuple):
    source: Path
    image: IdColumn
    label: IdColumn
    present: Flags

    @property
    def class_names(self) -> list[str]:
        return list(map(plain, self.label.values))

    def with_its_images(self, listed: ImageList) -> ImageList:
        rows = np.flatnonzero(self._images_in(listed) < 0).tolist()
        more = images_named([str(self.image.values[row]) for row in rows])
        sizes = np.vstack([listed.sizes, more.sizes])
        return ImageList(listed.ids + more.ids, listed.names + more.names, sizes)

    def cells(self, truth: GroundTruth) -> tuple[Ints, Ints]:
        """The absent and the present, each as image times the number of classes, plus label."""
        image = self._images_in(truth.images)[self.image.codes]
        label = by_id(list(map(plain, truth.class_names)), self.class_names)[self.label.codes]
        boxed = np.bincount(truth.label + 1, minlength=len(truth.classes.ids) + 1) > 0
        if len(truth) and not boxed[label + 1].any():
            raise InputError(
                f"{self.source} has none of the classes of {truth.source}: it has "
                f"{some(self.class_names)}. Name the classes alike in both."
            )
        cells, known = image * np.int64(len(truth.classes.ids)) + label, (image >= 0) & (label >= 0)
        return cells[known & ~self.present], cells[known & self.present]

    def _images_in(self, images: ImageList) -> Indexes:
        rows = by_id(images.ids, self.image.values)
        if not (rows >= 0).any():
            rows = by_file_name(images, self.image.values)
        if not (rows >= 0).any():
            raise InputError(
                f"{self.source} has none of the ground truth's images, but "
                f"{some(self.image.values)}. Give the image labels of the same split."
            )
        return rows


def read_image_labels(path: Path, threads: int) -> ImageLabels:
    file = io.BytesIO(data := read_bytes(path))
    header = first_line(file) or decoded(path, data).partition("\n")[0]
    delimiter = max(",;\t", key=header.count)
    names = [simplified(name) for name in header.split(delimiter)]
    if "xmin" in names or not set(map(simplified, COLUMNS)) <= set(names):
        raise InputError(
            f"{path} begins with {quote(header.strip())}, so it is no table of image labels. Give "
            f"--image-labels the one that has {', '.join(COLUMNS)} and no boxes."
        )
    places = [names.index(simplified(name)) for name in COLUMNS]
    if (columns := _scanned(file, delimiter, len(names), places, threads)) is None:
        parsed = _columns(path, decoded(path, data).partition("\n")[2], delimiter, names)
        columns = [parsed[at] for at in places]
    image, label, verdict = columns
    if odd := [value for value in verdict.values if value not in VERDICTS]:
        raise InputError(
            f"{path} has the Confidence {quote(odd[0])}, where 1 is present and 0 is absent. Give "
            "the labels that people verified, and not the machine's."
        )
    present = np.array([VERDICTS[str(value)] for value in verdict.values], bool)[verdict.codes]
    return ImageLabels(path, image, label, present)


def _scanned(
    file: io.BytesIO, delimiter: str, width: int, places: list[int], threads: int
) -> list[IdColumn] | None:
    table = plain_table(file, delimiter, width, dict.fromkeys(places, TEXT), threads)
    found = table.columns.values() if table else ()
    texts = [column for column in found if isinstance(column, IdColumn)]
    columns = [column.renamed(str(text).strip() for text in column.values) for column in texts]
    return columns if columns and not any("" in column.values for column in columns) else None


def _columns(path: Path, body: str, delimiter: str, names: list[str]) -> list[IdColumn]:
    reader, rows = csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, strict=True), []
    try:
        for row in filter(any, reader):
            if len(row) != len(names):
                raise csv.Error(f"{len(row)} fields where the header has {len(names)}")
            rows.append(row)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num + 1}: {error}. Fix the row.") from None
    return [IdColumn.of(row[at].strip() for row in rows) for at in range(len(names))]
