"""KITTI's object labels and results: a file for each image, and 15 or 16 fields on each line."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._files.folders import distinct_stems
from cocoeval_lite._files.opening import first_lines
from cocoeval_lite._formats.regions import with_ignored_regions
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._formats.text.layouts import mostly
from cocoeval_lite._formats.text.lines import read_lines, split_line

WIDTH = 14  # The numbers after the class, without a score.
ATTRIBUTES = ("truncation", "occlusion", "alpha")
LAYOUT = "class truncation occlusion alpha x1 y1 x2 y2 h w l x y z rotation"


def claims(source: Source, request: Request) -> bool:
    if not (source.folder or source.is_text):
        return False
    paths = _files(source, request)
    lines = source.lines if paths is source.files else first_lines(paths)
    return mostly(np.array([is_kitti_line(line) for line in lines], bool))


def _files(source: Source, request: Request) -> Sequence[Path]:
    if source.is_text or not source.folder:
        return source.files
    folder = source.folder.child("training") or source.folder
    below = folder.child("label_2", "labels") if request.is_truth else folder.child("data")
    return below.data_files() if below else []


def is_kitti_line(line: str) -> bool:
    """An outline of seven points has as many numbers, but not these ranges."""
    numbers = split_line(line)[1]
    if len(numbers) not in (WIDTH, WIDTH + 1):
        return False
    truncation, occlusion, alpha, left, top, right, bottom = numbers[:7]
    is_box = left <= right and top <= bottom and max(right, bottom) > 2
    return is_box and -1 <= truncation <= 2 and occlusion in range(-1, 5) and abs(alpha) <= 10


def read(source: Source, request: Request) -> Records:
    paths = _files(source, request)
    stems = list(distinct_stems(paths))
    lines = read_lines(paths, request.threads)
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
        str(source.path),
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
