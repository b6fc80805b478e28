"""DOTA's labelTxt: a file for each image, with four corners, a class and a flag on each line."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Floats, offsets_of
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Places, Records, Unreadable
from cocoeval_lite._files.folders import DOTA_HEADERS, distinct_stems
from cocoeval_lite._files.opening import contents, decoded
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._formats.text import per_class
from cocoeval_lite._formats.text.lines import (
    DIFFICULT,
    number_of,
    quadrilaterals,
    remedy_for,
    shape_columns,
)

PLACEHOLDER = (0.0,) * 8


def claims(source: Source, request: Request) -> bool:
    return source.is_text and any(map(_is_dota_line, source.lines))


def _is_dota_line(line: str) -> bool:
    words = [word for word in line.split()[:9] if word != DIFFICULT]
    numeric = [number_of(word) is not None for word in words]
    return numeric == [True] * 8 + [False] or line.lower().startswith(DOTA_HEADERS)


def read(source: Source, request: Request) -> Records:
    """Predictions may be written in the same way, with a score for the flag."""
    if not request.is_truth and (per_class.claims(source, request) or not claims(source, request)):
        return per_class.read(source, request)  # Task1 files, whose format was stated.
    paths = source.files
    layout = f"x1 y1 x2 y2 x3 y3 x4 y4 class {'[difficult]' if request.is_truth else 'score'}"
    stems = list(distinct_stems(paths))
    labels: list[str] = []
    corners: list[float] = []
    lasts, line_numbers, counts, unreadable = [], [], [], []
    for path in paths:
        first = len(labels)
        for number, line in enumerate(decoded(path, contents(path)).splitlines(), 1):
            words = line.split()
            if not words or (len(words) < 9 and ":" in line and not words[0][0].isdigit()):
                continue
            last = number_of(words[-1]) if len(words) > 9 else None
            label = " ".join(words[8:] if last is None else words[8:-1])
            try:
                points = tuple(map(float, words[:8]))
            except ValueError:
                label = ""
            if not label:
                cause = f"{quote(line.strip())} is not `{layout}`"
                unreadable.append(Unreadable(len(labels), cause, remedy_for(line)))
                points = PLACEHOLDER
            labels.append(label)
            corners += points
            lasts.append(np.nan if last is None else last)
            line_numbers.append(number)
        counts.append(len(labels) - first)
    places = Places(paths, "line", offsets_of(counts), np.array(line_numbers, np.int64))
    column = np.array(lasts, np.float64)
    _check_side(source.path, column, request)
    flags = (np.nan_to_num(column) != 0).astype(np.float64)
    return Records(
        str(source.path),
        "dota",
        places,
        IdColumn(places.files(), list(stems)),
        IdColumn.of(labels),
        *shape_columns(quadrilaterals(np.array(corners)), request.iou_type),
        numbers={"difficult": flags} if request.is_truth else {"score": column},
        box_format="xyxy",
        image_key="name",
        label_key="name",
        images=ImageList.named(stems) if request.is_truth else None,
        unreadable=unreadable,
    )


def _check_side(source: Path, lasts: Floats, request: Request) -> None:
    flags = np.isnan(lasts) | np.isin(lasts, (0, 1, 2))
    if request.is_truth and ((lasts > 0) & (lasts < 1)).any():
        raise InputError(
            f"The lines of {source} end with scores, so they are predictions. {SWAPPED}"
        )
    if not request.is_truth and flags.all() and (lasts != 1).any():
        raise InputError(
            f"The lines of {source} have no scores, so they look like DOTA ground truth. "
            f"{SWAPPED} If not, write Task1_<class>.txt files of `image score x1 … y4`."
        )
