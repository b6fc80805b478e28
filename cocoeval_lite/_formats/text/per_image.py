"""A text file for each image and a line for each object: YOLO's fractions, or pixels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from cocoeval_lite._base.arrays import (
    Flags,
    Floats,
    Floats2D,
    expand_ranges,
    look_up,
    offsets_of,
)
from cocoeval_lite._base.errors import InputError, InputWarning, quote
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._data.records import ImageList, Records, Unreadable
from cocoeval_lite._files.class_lists import MAX_CLASSES, by_position, nearest_list
from cocoeval_lite._files.folders import distinct_stems
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._formats.text import layouts
from cocoeval_lite._formats.text.layouts import mostly
from cocoeval_lite._formats.text.lines import Lines, Numbers, number_of, shape_columns, trimmed
from cocoeval_lite._formats.text.poses import read_keypoints
from cocoeval_lite._formats.text.reading import read_lines
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

# By the format's name, and whether the lines are ground truth.
LAYOUTS = {
    ("yolo", True): "class cx cy w h",
    ("yolo", False): "class cx cy w h confidence",
    ("text", True): "class x1 y1 x2 y2 [difficult]",
    ("text", False): "class score x1 y1 x2 y2",
}


def claims(source: Source, request: Request) -> bool:
    return source.is_text


def read(source: Source, request: Request) -> Records:
    return read_files(source.path, source.files, request)


def read_files(
    source: Path, paths: Sequence[Path], request: Request, *, ids: Sequence[str] | None = None
) -> Records:
    """Unless the format is stated, the numbers say whether they are fractions or pixels.

    `ids` are those of the files' images, where they are not the stems.
    """
    stems = list(distinct_stems(paths) if ids is None else ids)
    lines = read_lines(paths, request.threads)
    is_points = GEOMETRIES[request.iou_type].is_points
    skeletons = read_keypoints(source, lines, request) if is_points else None
    lines, in_fractions = _plain_lines(lines, request)
    layouts.check_side(lines, in_fractions, request)
    numbers, warnings, points = _split_numbers(source, lines, in_fractions, request)
    lines = lines._replace(numbers=points)  # That frees the others.
    lengths = points.lengths
    # In pixels, six numbers are more often a box with extra columns than a triangle.
    is_outline = (lengths >= (6 if in_fractions else 8)) & ~layouts.is_odd(lengths)
    misshapen = ~(is_outline | (lengths == 4)) | (lines.difficult & (not request.is_truth))
    label, label_key, bad_class = _classes(lines.heads, misshapen, in_fractions, request)
    misshapen |= bad_class
    in_pixels = _in_pixels(lines, layouts.are_pixels(points) & ~misshapen) if in_fractions else []
    if misshapen.any():
        points = _with_placeholders(points, misshapen)
    boxes, outlines, box_format = _shapes(points, in_fractions, request)
    name = "yolo" if in_fractions else "text"
    unreadable = lines.unreadable(misshapen, LAYOUTS[name, request.is_truth])
    records = Records(
        str(source),
        name,
        lines.places,
        IdColumn(lines.places.files(), list(stems)),
        label,
        boxes,
        skeletons or outlines,
        numbers,
        box_format=box_format,
        normalized=in_fractions,
        image_key="name",
        label_key=label_key,
        images=ImageList.named(stems) if request.is_truth else None,
        unreadable=[_naming_the_limit(fault, lines.heads) for fault in unreadable] + in_pixels,
        warnings=warnings,
    )
    if label_key == "position" and paths:
        # With names given, a list that is broken or one of several stands in nobody's way.
        with suppress(InputError) if request.options.names is not None else nullcontext():
            if found := nearest_list(paths[0].parent):
                doubts = _stray_list(*found, paths[0].parent.resolve(), request)
                return replace(records, classes=by_position(found[1]), warnings=warnings + doubts)
    return records


def _plain_lines(lines: Lines, request: Request) -> tuple[Lines, bool]:
    """The lines with only a shape and a score or flag on each, and whether they are YOLO's."""
    if not request.is_truth:
        lines = layouts.without_track_ids(lines)
    in_fractions = request.stated_format == "yolo"
    if request.stated_format is None and layouts.are_fractions(lines):
        numbered = mostly(_each_row(lines.heads, lambda head: _is_number(head.split()[0])))
        in_fractions = numbered or layouts.are_named_centres(lines, request)
    if not in_fractions:
        return _with_whole_names(lines, request), False
    if request.is_truth and request.keypoint_values:
        return _without_keypoints(lines, max(lines.usual_width() - 4, 0)), True
    if count := layouts.keypoint_values(lines, request.keypoint_values):
        lines = layouts.without_track_ids(_without_keypoints(lines, count))
    return layouts.labels_without_track_ids(lines) if request.is_truth else lines, True


def _in_pixels(lines: Lines, chosen: Flags) -> list[Unreadable]:
    rows = np.flatnonzero(chosen)
    remedy = "Divide its coordinates by the image's width and height"
    return [
        Unreadable(row, f"{quote(text)} is in pixels, and YOLO's lines are in fractions", remedy)
        for row, text in zip(rows.tolist(), lines.written(rows), strict=True)
    ]


def _stray_list(file: Path, names: list[str], folder: Path, request: Request) -> list[InputWarning]:
    """Warn if a list that may belong to something else overrules the ground truth's order."""
    # A list lies above the folder by custom in a YOLO data set, and as Darknet's .names.
    is_own = file.parent == folder or "labels" in folder.parts[-2:] or file.suffix == ".names"
    truth = request.truth_classes
    if is_own or request.options.names is not None or truth is None or not truth.numbered:
        return []
    pairs = enumerate(zip(names, truth.names, strict=False))
    moved = [index for index, (name, other) in pairs if other and name != other]
    if not moved or request.options.contiguous_classes:
        return []
    message = (
        f"The classes of {folder} were named by {file}, in the folder above. It makes class "
        f"{moved[0]} {quote(names[moved[0]])}, where the ground truth's order has "
        f"{quote(truth.names[moved[0]])}. Confirm the list with --names, or follow the ground "
        "truth's order with --contiguous-classes."
    )
    return [InputWarning("names-from-parent", message, len(moved))]


def _index(head: str) -> int | None:
    """The class index that a head spells, be it as 3 or as 3.0e+00."""
    number = number_of(head)
    is_index = number is not None and number.is_integer() and 0 <= number < MAX_CLASSES
    return int(number or 0) if is_index else None


def _naming_the_limit(fault: Unreadable, heads: IdColumn) -> Unreadable:
    if not (number_of(head := str(heads.at(fault.row))) or 0) >= MAX_CLASSES:
        return fault
    cause = f"the class index {quote(head)} is not under the limit of {MAX_CLASSES:,}"
    return Unreadable(fault.row, cause, "Number the classes from 0")


def _is_number(word: str) -> bool:
    return number_of(word) is not None


def _each_row(heads: IdColumn, test: Callable[[str], bool]) -> Flags:
    passes: Flags = np.array([test(str(head)) for head in heads.values], np.bool_)
    return look_up(passes, heads.codes)


def _classes(
    heads: IdColumn, misshapen: Flags, in_fractions: bool, request: Request
) -> tuple[IdColumn, Literal["name", "position"], Flags]:
    """The classes, what they are, and the rows that lack an index where the others have one."""
    named = ~_each_row(heads, _is_number)[~misshapen]
    listed = set(request.class_names)
    # Classes may be called 30 and 50, as speed limits are.
    is_listed = bool(listed) and request.options.names is None and listed >= set(heads.values)
    if mostly(named) or (not in_fractions and (is_listed or named.any())):
        return heads, "name", misshapen
    indexes = heads.renamed(_index(str(head)) or 0 for head in heads.values)
    return indexes, "position", _each_row(heads, lambda head: _index(head) is None)


def _without_keypoints(lines: Lines, count: int) -> Lines:
    """Each pose's box, and what follows its keypoints. A line of another length is emptied."""
    width = max(lines.usual_width(), 4)
    kept = [0, 1, 2, 3, *range(4 + count, width)]
    whole = lines.numbers.lengths == width
    values = lines.columns(width)[whole][:, kept].ravel()
    return lines._replace(numbers=Numbers(values, offsets_of(len(kept) * whole)))


def _with_whole_names(lines: Lines, request: Request) -> Lines:
    """The lines without the numbers that are no part of a shape or a score."""
    if not request.is_truth:
        listed = set(request.class_names)
        numbered = any(name[-1:].isdigit() and " " in name for name in listed)
        return lines.with_numbered_heads(5, listed.__contains__) if numbered else lines
    # A fifth number is the difficult flag if it always can be. Else a name ends with a number.
    longer = lines.numbers.lengths == 5
    lasts = lines.columns(5)[:, 4]
    if np.isin(lasts[longer], (0, 1)).all():
        numbers = trimmed(lines.numbers, 0, longer)
        return lines._replace(numbers=numbers, difficult=lines.difficult | (longer & (lasts == 1)))
    layouts.check_side(lines, False, request)
    return lines.with_numbered_heads(4, _is_numbered_name)


def _is_numbered_name(head: str) -> bool:
    *words, last = head.split()
    return last.isdigit() and not any(map(_is_number, words[-1:]))


def _split_numbers(
    source: Path, lines: Lines, in_fractions: bool, request: Request
) -> tuple[dict[str, Floats], list[InputWarning], Numbers]:
    """Each line's flag or score, what is to be said about it, and the line's coordinates."""
    if request.is_truth:
        flags = {"difficult": lines.difficult.astype(np.float64)} if lines.difficult.any() else {}
        return flags, [], lines.numbers
    second, warnings = layouts.score_is_second(source, lines, in_fractions, request)
    (values, offsets), filled = lines.numbers, lines.numbers.lengths > 0
    if width := lines.numbers.width:
        scores = values[0 if second else width - 1 :: width].copy()
    else:
        scores = np.zeros(len(filled))
        scores[filled] = values[(offsets[:-1] if second else offsets[1:] - 1)[filled]]
    if in_fractions and request.options.score_column is None:
        layouts.check_are_not_track_ids(lines, scores)
    return {"score": scores}, warnings, trimmed(lines.numbers, int(second), int(not second))


def _with_placeholders(points: Numbers, misshapen: Flags) -> Numbers:
    """Zeros for each misshapen row, as many as a sound row has."""
    sound = points.lengths[~misshapen]
    width = int(sound[0]) if len(sound) else 4
    lengths = np.where(misshapen, width, points.lengths)
    starts = np.where(misshapen, len(points.values), points.offsets[:-1])
    values = np.concatenate([points.values, np.zeros(width)])
    return Numbers(values[expand_ranges(starts, lengths)], offsets_of(lengths))


def _shapes(
    points: Numbers, in_fractions: bool, request: Request
) -> tuple[Floats2D | None, Outlines | None, str]:
    """Four numbers are a box, and more are an outline. One set of labels may hold both."""
    own_format = "cxcywh" if in_fractions else "xyxy"
    is_box = points.lengths == 4
    if is_box.all():
        return points.values.reshape(-1, 4), None, own_format
    bounds, outlines = shape_columns(trimmed(points, 4 * is_box, 0), request.iou_type)
    if not is_box.any():
        return bounds, outlines, "xyxy"
    boxes = np.full((len(is_box), 4), np.nan) if bounds is None else bounds
    written = points.take(np.flatnonzero(is_box)).values.reshape(-1, 4)
    boxes[is_box] = Boxes.from_format(written, own_format).xyxy()
    return boxes, outlines, "xyxy"
