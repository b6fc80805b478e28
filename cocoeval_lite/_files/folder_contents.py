"""Which of a folder's files hold its records."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from cocoeval_lite._base.errors import counted, some
from cocoeval_lite._files.folders import Folder, suffix_of
from cocoeval_lite._files.splits import VALIDATION, splits_among
from cocoeval_lite._files.text_files import data_files, first_lines, is_record
from cocoeval_lite._formats import stated_format
from cocoeval_lite._formats.request import Request

# Formats in which one file holds a whole set.
WHOLE_FILES = {
    ".json": "coco",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts epoch_9 before epoch_10."""
    pieces = re.split(r"([0-9]{1,100})", text)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], text


def whole_files(folder: Folder, request: Request | None = None) -> list[Path]:
    kind = stated_format(request) if request else None
    kinds = ("coco", "jsonl") if kind in ("coco", "jsonl") else (kind,)
    names = [
        name
        for name in sorted(folder.file_names, key=natural_key)
        if (found := WHOLE_FILES.get(suffix_of(Path(name)))) and (kind is None or found in kinds)
    ]
    return [folder.path / name for name in names]


def plain_texts(folder: Folder) -> list[Path]:
    """The folder's text files, unless they are only notes beside something else."""
    texts = data_files(folder)
    lines = first_lines(texts)
    if any(map(is_record, lines)):
        return texts
    has_more = folder.folder_names or folder.files(".xml", ".gz", *WHOLE_FILES)
    return [] if has_more else texts


def prediction_texts(folder: Folder) -> list[Path]:
    """Those of the folder, of YOLO's labels or labels/val, or of VOC's results/VOC2007/Main."""
    if texts := plain_texts(folder):
        return texts
    years = [name for name in folder.folder_names if re.fullmatch(r"VOC\d{4}", name)]
    below = folder.child("labels", "results", "Main", *(years if len(years) == 1 else []))
    if not below and folder.path.name == "labels":
        splits = splits_among(folder.folder_names, VALIDATION) or splits_among(folder.folder_names)
        below = folder.child(*splits) if len(splits) == 1 else None
    return prediction_texts(below) if below and not below.path.is_symlink() else []


def inventory(folder: Folder) -> str:
    suffixes = Counter(suffix_of(Path(name)) or "other" for name in folder.file_names)
    found = [counted(count, f"{suffix} file") for suffix, count in suffixes.most_common(3)]
    if folder.folder_names:
        found.append(f"{counted(len(folder.folder_names), 'folder')} ({some(folder.folder_names)})")
    return f"it has {', '.join(found)}" if found else "it is empty"
