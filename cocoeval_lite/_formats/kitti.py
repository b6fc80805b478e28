"""KITTI's object labels and results: a file for each image, and 15 or 16 fields on each line."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._files.folders import Folder, distinct_stems, is_data_file
from cocoeval_lite._files.image_sets import splits_among
from cocoeval_lite._files.opening import FILES_PEEKED, first_lines
from cocoeval_lite._formats.folders import read_split
from cocoeval_lite._formats.regions import with_ignored_regions
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._formats.text.layouts import mostly
from cocoeval_lite._formats.text.lines import split_line
from cocoeval_lite._formats.text.reading import read_lines

WIDTH = 14  # The numbers after the class, without a score.
ATTRIBUTES = ("truncation", "occlusion", "alpha")
LAYOUT = "class truncation occlusion alpha x1 y1 x2 y2 h w l x y z rotation"
LABELS = ("label_2", "labels")
OF_TRACKING = re.compile(r"\d+ -?\d+ \D")  # A frame and a track come before the class.


def claims(source: Source, request: Request) -> bool:
    if not (source.folder or source.is_text):
        return False
    if source.is_text:
        return _separators(source.lines) is not None
    starts = (first_lines(_a_few(folder)) for folder in _splits(source, request).values())
    return any(_separators(lines) is not None for lines in starts)


def _splits(source: Source, request: Request) -> dict[str, Path]:
    """The folder of each: label_2 or labels, with the split's name above or below it."""
    if not (root := source.folder):
        return {}
    if not request.is_truth:
        results = (root.child("training") or root).child("data")
        return {"": results.path} if results else {}
    if labels := root.child(*LABELS):
        named = splits_among(labels.folder_names)
        return {name: labels.path / name for name in named} or {"": labels.path}
    places = (
        (name, root.path / name / kind) for kind in LABELS[::-1] for name in root.folder_names
    )
    return {name: place for name, place in places if place.is_dir()}


def _a_few(folder: Path) -> list[Path]:
    """A YOLO data set is offered too, whose training split is too large to list for nothing."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        texts = (Path(entry) for entry in entries if entry.is_file())
        return list(islice(filter(is_data_file, texts), 16 * FILES_PEEKED))
    return []


def _separators(lines: Sequence[str]) -> bytes | None:
    """What parts the fields besides spaces. None if these lines are not KITTI's."""
    for separator in (" ", ","):
        if mostly(np.array([is_kitti_line(line.replace(separator, " ")) for line in lines], bool)):
            return separator.strip().encode()
    return None


def is_kitti_line(line: str) -> bool:
    """An outline of seven points has as many numbers, but not these ranges."""
    numbers = split_line(line)[1]
    if len(numbers) not in (WIDTH, WIDTH + 1):
        return False
    truncation, occlusion, alpha, left, top, right, bottom = numbers[:7]
    is_box = left <= right and top <= bottom and max(right, bottom) > 2
    return is_box and -1 <= truncation <= 2 and occlusion in range(-1, 5) and abs(alpha) <= 10


def read(source: Source, request: Request) -> Records:
    if source.is_text or not (splits := _splits(source, request)):
        return _read(source.path, source.files, request)

    def read_one(name: str, rest: Request) -> Records:
        return _read(source.path, Folder.at(splits[name]).data_files(), rest)

    if len(splits) == 1:
        return read_one(next(iter(splits)), request)
    return read_split(source.path, list(splits), request, read_one)


def _read(source: Path, paths: Sequence[Path], request: Request) -> Records:
    stems = list(distinct_stems(paths))
    lines = read_lines(paths, request.threads, _separators(first_lines(paths)) or b"")
    is_tracked = np.array([bool(OF_TRACKING.match(str(head))) for head in lines.heads.values], bool)
    if mostly(tracked := is_tracked[lines.heads.codes]):
        raise InputError(
            f"{lines.first(tracked)} begins with a frame and a track, as in KITTI's tracking "
            "files, which are not read. Write a file for each frame, without those two numbers."
        )
    lengths = lines.numbers.lengths
    table, scores = lines.columns(WIDTH), lines.columns(WIDTH + 1)[:, WIDTH].copy()
    # Some labelling tools end each line with a placeholder for the score.
    if request.is_truth and mostly(scored := ~np.isin(scores, (-1, 0, 1))):
        raise InputError(
            f"{lines.first(scored)} has a score, as do most lines, so these are KITTI results. "
            f"{SWAPPED}"
        )
    if not request.is_truth and mostly(unscored := lengths == WIDTH):
        raise InputError(
            f"{lines.first(unscored)} has no score, nor have most lines, so these are KITTI "
            f"labels. {SWAPPED} If not, end each line with its score."
        )
    sound = (lengths == WIDTH + 1) | ((lengths == WIDTH) & request.is_truth)
    label = _in_one_spelling(lines.heads, request.class_names)
    records = Records(
        str(source),
        "kitti",
        lines.places,
        IdColumn(lines.places.files(), list(stems)),
        label,
        table[:, 3:7].copy(),
        numbers={} if request.is_truth else {"score": scores},
        box_format="xyxy",
        image_key="name",
        label_key="name",
        images=ImageList.named(stems) if request.is_truth else None,
        names_every_image=True,
        unreadable=lines.unreadable(~sound, LAYOUT if request.is_truth else f"{LAYOUT} score"),
        attributes=Attributes(dict(zip(ATTRIBUTES, table[:, :3].T.copy(), strict=True))),
    )
    if not request.is_truth:
        return records
    is_region = np.array([str(name).lower() == "dontcare" for name in label.values], bool)
    return with_ignored_regions(records, is_region[label.codes])


def _in_one_spelling(labels: IdColumn, known: Sequence[str]) -> IdColumn:
    """The devkit compares classes without their case."""
    names, exact = list(map(str, labels.values)), set(known)
    spellings = {name.lower(): name for name in reversed([*known, *names])}
    return labels.renamed(name if name in exact else spellings[name.lower()] for name in names)
