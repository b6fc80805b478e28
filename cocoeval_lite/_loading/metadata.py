"""A table of images' fields, whose first column holds ids or file names."""

from __future__ import annotations

import csv
import io
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._data.attributes import Attributes, Columns, column_of, typed
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._files.opening import read_text
from cocoeval_lite._loading.lookup import by_file_name, by_id, plain, unquoted

EXAMPLE = "Begin it with a line such as file_name,weather,camera"


def read_metadata(given: Any) -> dict[str, list[Any]]:
    """The columns by name, from a CSV file or from columns."""
    if not isinstance(given, str | os.PathLike):
        return dict(given)
    path = Path(given)
    text = read_text(path).lstrip()
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [(reader.line_num, row) for row in reader if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: not valid CSV ({error}). {EXAMPLE}."
        ) from None
    names = [name.strip() for name in rows[0][1]] if rows else []
    named = [at for at, name in enumerate(names) if name]  # pandas' index has no name.
    if len(named) < 2 or len({names[at] for at in named}) < len(named):
        raise InputError(
            f"{path} needs a column of images and one for each field, all with names of their "
            f"own, but its header has {some(names) or 'nothing'}. {EXAMPLE}."
        )
    for line, row in rows:
        if any(row[len(names) :]):
            raise InputError(
                f"{path}, line {line}: it has {counted(len(row), 'field')} where the header has "
                f"{len(names)}. Put quotes around fields with commas."
            )
        row.extend([""] * (len(names) - len(row)))
    key, *fields = ([row[at] for _, row in rows[1:]] for at in named)
    columns = [key, *(_typed_cells(cells, delimiter == ";") for cells in fields)]
    return {names[at]: column for at, column in zip(named, columns, strict=True)}


def _typed_cells(cells: list[str], decimal_commas: bool) -> list[Any]:
    """Numbers, if all are and none is merged with another by it, as 1.1 and 1.10 would be."""
    texts = [cell.strip() or None for cell in cells]
    values = {
        text: typed(text.replace(",", ".") if decimal_commas else text)
        for text in set(texts)
        if text
    }
    merges = len(set(values.values())) < len(set(map(str.lower, values)))
    if merges or any(isinstance(value, str) for value in values.values()):
        return texts
    return [values.get(text or "") for text in texts]


def with_metadata(scored: GroundTruth, whole: GroundTruth, given: Any) -> GroundTruth:
    """The table's fields join those of the images, and replace any of the same name.

    It is joined to the `whole` ground truth, of which an image set may have left `scored`.
    """
    source = os.fspath(given) if isinstance(given, str | os.PathLike) else "The metadata"
    (key, keys), *fields = read_metadata(given).items()
    image = _images_of(key, [plain(one) for one in keys], whole)
    listed = np.flatnonzero(image >= 0)
    row_of = np.full(len(whole.images.ids), -1)
    row_of[image[listed]] = listed
    for row in listed[row_of[image[listed]] != listed].tolist():
        if any(cells[row] != cells[row_of[image[row]]] for _, cells in fields):
            raise InputError(
                f"{source} has rows that differ for the image {quote(keys[row])}. Keep one."
            )
    images = scored.images
    row_of = row_of[by_id(whole.images.ids, images.ids)]
    lacking = [images.names[at] or images.ids[at] for at in np.flatnonzero(row_of < 0)]
    holds = f"Its first column, {quote(key)}, has {some(keys, 3) or 'nothing'}"
    if len(lacking) == len(row_of):
        raise InputError(
            f"{source} names none of the images, which are {some(lacking, 3)}. {holds}. Put "
            "their ids or file names there, under a header."
        )
    warnings = list(scored.warnings)
    if lacking:
        message = (
            f"{source} covers {len(row_of) - len(lacking):,} of {counted(len(row_of), 'image')}. "
            f"{holds}. Add rows for {some(lacking, 3)}: until then they have no value for "
            f"{some([name for name, _ in fields], 10)}."
        )
        warnings.append(InputWarning("metadata-incomplete", message, len(lacking)))
    columns = {name: column_of([*cells, None])[row_of] for name, cells in fields}
    attributes = Attributes(partial(_merged, images.attributes, columns))
    return replace(scored, images=images._replace(attributes=attributes), warnings=warnings)


def _images_of(header: str, keys: list[str], truth: GroundTruth) -> Indexes:
    """By id or by name, whichever finds more. Between equals, the header decides."""
    joins = [by_id(truth.images.ids, keys), by_file_name(truth.images, list(map(_as_key, keys)))]
    if re.search("file|name|path|stem", header, re.IGNORECASE):
        joins.reverse()
    elif re.search("id$", header, re.IGNORECASE) and (joins[0] >= 0).any():
        return joins[0]
    return max(joins, key=lambda images: np.count_nonzero(images >= 0))


def _as_key(text: str) -> str | int:
    """A spreadsheet turns the stem 000012 into the number 12."""
    return unquoted(text) if str(unquoted(text)) == text else text


def _merged(own: Mapping[str, Array], added: Columns) -> Columns:
    return {**added, **{name: column for name, column in own.items() if name not in added}}
