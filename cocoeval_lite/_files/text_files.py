"""Tell text files of labels or predictions from the notes and lists that lie among them."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cocoeval_lite._base.errors import InputError, InputWarning, counted
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folders import Folder, stem_of
from cocoeval_lite._files.source import opened

SIDE_FILE = re.compile(
    r"_?(classes|predefined_classes|labels?|names|train|val|valid|test|trainval)"
    r"|(readme|licen[cs]e|notes|requirements)\b.*",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
PEEK_BYTES = 4096
FILES_PEEKED = 16


def data_files(folder: Folder) -> list[Path]:
    return without_side_files(folder.files(".txt", ".txt.gz"))


def files_below(folder: Folder) -> list[Path]:
    """The data files of its subfolders, as far as those can be read."""
    found: list[Path] = []
    with suppress(InputError):
        for below in islice(folder.walk(), 1, None):
            texts = data_files(below)
            found += texts if any(map(is_record, first_lines(texts))) else []
    return found


def noting_skipped(records: Records, others: Sequence[Path], remedy: str) -> Records:
    """Warn of files nearby that were not read, unless they repeat the names of those that were."""
    if not others:
        return records
    read = {*records.image.values, *records.label.values}
    if not (skipped := [path for path in others if stem_of(path) not in read]):
        return records
    message = (
        f"Passed over {counted(len(skipped), 'text file')} in other folders of {records.source}, "
        f"such as {skipped[0]}. {remedy}."
    )
    warning = InputWarning("files-skipped", message, len(skipped))
    return replace(records, warnings=[*records.warnings, warning])


def without_side_files(paths: Sequence[Path]) -> list[Path]:
    """An image or a class may be called `train` too, so the contents have the last word."""
    return [
        path
        for path in paths
        if not SIDE_FILE.fullmatch(stem_of(path)) or is_record(first_line(path))
    ]


def first_line(path: Path) -> str:
    """The first line that is not blank, or its beginning."""
    with opened(path, peek=True) as file:
        start = file.read(PEEK_BYTES)
    lines = start.decode(json.detect_encoding(start), "replace").strip().splitlines()
    return lines[0].strip() if lines else ""


def first_lines(paths: Sequence[Path]) -> list[str]:
    """Those of the first few files that are not empty."""
    lines: Iterator[str] = filter(None, map(first_line, paths))
    return list(islice(lines, FILES_PEEKED))


def is_record(line: str) -> bool:
    """Whether a line has the numbers of a box, or is the header of a DOTA file."""
    numbers = sum(bool(NUMBER.fullmatch(word)) for word in line.split())
    return (numbers >= 4 and not line.startswith(("[", "{"))) or is_dota_header(line)


def is_dota_header(line: str) -> bool:
    return line.lower().startswith(("imagesource:", "gsd:"))
