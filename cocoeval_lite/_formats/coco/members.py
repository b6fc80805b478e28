"""The other members of a COCO file's records, for which it is read again if they are asked for."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import opened, read_bytes, whole
from cocoeval_lite._files.paths import file_stamp
from cocoeval_lite._formats.coco.values import taken_members
from cocoeval_lite._geometry.outlines import FLAT
from cocoeval_lite._scanner.chunks import Chunk, Declined
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import LABEL, NUMBER, SPAN


def attributes_in(path: Path, file: IO[bytes]) -> Attributes:
    if path.is_file():
        return Attributes(_ReadAgain(path.absolute(), file_stamp(path)))
    return Attributes(partial(_members, path, whole(path, file)))  # A pipe can be read only once.


@dataclass(frozen=True)
class _ReadAgain:
    path: Path
    stamp: object

    def __call__(self) -> Columns:
        self._check_unchanged()
        return _members(self.path, read_bytes(self.path))

    def only(self, widths: Mapping[str, int]) -> Columns:
        self._check_unchanged()
        with opened(self.path) as file, contextlib.suppress(Declined):
            return _scanned(file, widths)
        return self()

    def _check_unchanged(self) -> None:
        if file_stamp(self.path) != self.stamp:
            raise InputError(
                f"{self.path} must be read again for the other members of its records, but has "
                "changed or gone since it was loaded. Load it again."
            )


def _members(path: Path, data: bytes) -> Columns:
    from cocoeval_lite._scanner.other_members import other_members

    document = parse_json(path, other_members(data, taken_members()) or data, lines_allowed=True)
    rows = document["annotations"] if isinstance(document, dict) else document
    return columns_of_members(rows, taken_members())


def _scanned(file: IO[bytes], widths: Mapping[str, int]) -> Columns:
    """Members that are numbers, or lists of one length in every record."""
    taken = taken_members()
    kinds = {name: SPAN if width else NUMBER for name, width in widths.items() if name not in taken}
    # CVAT's "attributes" holds further members. The scanner declines it, as it is no number.
    fields = {"image_id": LABEL, "attributes": NUMBER, **kinds}
    lists = {name: field for field, name in enumerate(fields) if fields[name] == SPAN}
    found = scan_document(
        file, fields, read_extra=lambda chunk: [_lists(chunk, field) for field in lists.values()]
    )
    return found.numbers | dict(zip(lists, found.extras, strict=True))


def _lists(chunk: Chunk, field: int) -> Floats:
    from cocoeval_lite._scanner.outlines import scan_outlines

    lists = scan_outlines(chunk, field)
    if (lists.kinds != FLAT).any() or np.ptp(lists.parts.lengths):
        raise Declined
    return lists.parts.values.reshape(len(lists.kinds), -1)
