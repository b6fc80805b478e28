"""VisDrone's DET annotations and results: a file for each image, and eight numbers on each line."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Records
from cocoeval_lite._files.folders import distinct_stems
from cocoeval_lite._files.opening import first_lines
from cocoeval_lite._formats.regions import with_ignored_regions
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._formats.text.layouts import mostly
from cocoeval_lite._formats.text.lines import number_of
from cocoeval_lite._formats.text.reading import read_lines

# These have the ids from 1.
NAMES = "pedestrian people bicycle car van truck tricycle awning-tricycle bus motor"
IGNORED_REGION, OTHERS = 0, 11
LAYOUT = "left,top,width,height,score,category,truncation,occlusion"


def claims(source: Source, request: Request) -> bool:
    if not (source.folder or source.is_text):
        return False
    paths = _files(source, request)
    lines = source.lines if paths is source.files else first_lines(paths)
    return mostly(np.array([_is_visdrone_line(line) for line in lines], bool))


def _files(source: Source, request: Request) -> Sequence[Path]:
    below = source.folder.child("annotations") if source.folder and request.is_truth else None
    return below.data_files() if below and not source.files else source.files


def _is_visdrone_line(line: str) -> bool:
    numbers = [number_of(word) for word in re.findall(r"[^\s,;]+", line)]
    if len(numbers) != 8 or None in numbers:
        return False
    in_pixels = max(abs(number or 0) for number in numbers[1:4]) > 1  # Unlike a pose in YOLO.
    return in_pixels and numbers[5] in range(OTHERS + 1) and {*numbers[6:]} <= {-1, 0, 1, 2}


def read(source: Source, request: Request) -> Records:
    paths = _files(source, request)
    stems = list(distinct_stems(paths))
    lines = read_lines(paths, request.threads, separators=b",;")
    heads = lines.heads
    left = np.array([number_of(str(head)) for head in heads.values], float)[heads.codes]
    top, width, height, score, category, truncation, occlusion = lines.columns(7).T.copy()
    sound = (lines.numbers.lengths == 7) & ~np.isnan(left) & np.isin(category, range(OTHERS + 1))
    _check_side(source, mostly(~np.isin(score, (0, 1))), mostly(truncation < 0), len(left), request)
    names = NAMES.split()
    records = Records(
        str(source.path),
        "visdrone",
        lines.places,
        IdColumn(lines.places.files(), list(stems)),
        IdColumn.of_integers(np.where(sound, category, 1).astype(np.int64)),
        np.column_stack([left, top, width, height]),
        numbers={"iscrowd": (score == 0) * 1.0} if request.is_truth else {"score": score},
        image_key="name",
        classes=ClassList(list(range(1, len(names) + 1)), names),
        unreadable=[
            fault._replace(remedy="Fix the line") for fault in lines.unreadable(~sound, LAYOUT)
        ],
    )
    if not request.is_truth:
        return records
    attributes = Attributes({"truncation": truncation, "occlusion": occlusion})
    records = replace(records, images=ImageList.named(stems), attributes=attributes)
    kept = np.flatnonzero(~sound | (category != OTHERS))
    records = with_ignored_regions(records.take_in_place(kept), category[kept] == IGNORED_REGION)
    return replace(records, label=records.label.without_unused())


def _check_side(source: Source, scored: bool, unmarked: bool, count: int, request: Request) -> None:
    """Results have scores, and -1 for truncation and occlusion."""
    if request.is_truth and scored:
        raise InputError(f"The lines of {source.path} have scores, so they are results. {SWAPPED}")
    if count and not (request.is_truth or scored or unmarked):
        raise InputError(
            f"The lines of {source.path} have no scores but 0 and 1, so they are VisDrone's "
            f"annotations. {SWAPPED}"
        )
