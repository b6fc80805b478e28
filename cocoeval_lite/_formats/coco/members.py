"""The other members of a COCO file's records, for which it is read again if they are asked for."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import IO

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes, Columns, columns_of_members
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes, whole
from cocoeval_lite._files.paths import file_stamp
from cocoeval_lite._formats.coco.values import taken_members


def attributes_in(path: Path, file: IO[bytes]) -> Attributes:
    if path.is_file():
        return Attributes(partial(_read_again, path.absolute(), file_stamp(path)))
    return Attributes(partial(_members, path, whole(path, file)))  # A pipe can be read only once.


def _read_again(path: Path, stamp: object) -> Columns:
    if file_stamp(path) != stamp:
        raise InputError(
            f"{path} must be read again for the other members of its records, but has changed or "
            "gone since it was loaded. Load it again."
        )
    return _members(path, read_bytes(path))


def _members(path: Path, data: bytes) -> Columns:
    document = parse_json(path, data, lines_allowed=True)
    rows = document["annotations"] if isinstance(document, dict) else document
    return columns_of_members(rows, taken_members())
