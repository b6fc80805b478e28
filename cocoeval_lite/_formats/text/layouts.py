"""Tell from the numbers of per-image text files what their columns mean."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Ints, Ragged
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._formats.registry import SWAPPED, Request
from cocoeval_lite._formats.text.lines import Lines, trimmed
from cocoeval_lite._geometry.boxes import Boxes

# How far past the image, as a fraction of it, rounding and loose clipping take a box.
MARGIN = 0.02
# Fewer boxes than this can leave the image by chance.
MIN_IMPLAUSIBLE = 3
VISIBLE = 2  # The flag of a keypoint that is in view.
MAX_SCORE = 100
SAMPLE_ROWS = 20_000


def are_fractions(lines: Lines) -> bool:
    """Whether most lines stay within 0..1, apart from a score that may be a percentage."""
    rows = lines.numbers.take(_sample(len(lines.heads.codes)))
    owners = np.repeat(np.arange(len(rows.lengths)), rows.lengths)
    is_flag = (rows.values == VISIBLE) & (rows.lengths[owners] > 6)
    is_large = (np.abs(rows.values) > 1 + MARGIN) & ~is_flag
    large = np.bincount(owners[is_large], minlength=len(rows.lengths))
    return mostly(large <= rows.lengths % 2)


def are_named_centres(lines: Lines, request: Request) -> bool:
    """Whether boxes in fractions after a class's name are YOLO's centres and sizes, not corners."""
    if request.options.gt_box_format if request.is_truth else request.options.box_format:
        return False
    width = 4 if request.is_truth else 5
    table = _sample_table(lines, width)
    corners, sizes, centres = (
        min(_count_implausible(table[:, 0], table[:, at:][:, :4], form, False) for at in (0, -4))
        for form in ("xyxy", "xywh", "cxcywh")
    )
    if 4 * corners <= len(table) or corners <= centres:
        return False
    if centres < sizes:
        return True
    remedy = "--pred-format yolo for a centre and a size, or --normalized --box-format xywh"
    if request.is_truth:
        remedy = "--gt-format yolo for a centre and a size, or --gt-box-format xywh"
    raise InputError(
        f"{lines.first(lines.numbers.lengths == width)} holds fractions that are not two corners. "
        f"Add {remedy} for a corner and a size."
    )


def keypoint_values(lines: Lines, stated: int) -> int:
    """How many numbers of keypoints follow each box. None do in the lines of boxes or outlines."""
    width = lines.usual_width()
    lengths = lines.numbers.lengths
    if width < 6 or 10 * np.count_nonzero(lengths == width) < 9 * len(lengths):
        return 0
    if stated and 0 <= width - 4 - stated <= 2:  # A confidence and a track id may follow.
        return stated
    table = np.clip(np.nan_to_num(_sample_table(lines, width)), -1, 2)
    triples, pairs = (width - 4) // 3 * 3, (width - 4) // 2 * 2
    if width - 4 - triples < 2 and are_triples(table, table[:, 4 : 4 + triples]):
        return triples
    return pairs if _are_pairs(table, table[:, 4 : 4 + pairs]) else 0


def are_triples(table: Floats2D, points: Floats2D) -> bool:
    """Whether the numbers after each box are x, y and visibility."""
    if table.shape[1] % 3 == 1 and np.isin(points[:, 2::3], (0, 1, VISIBLE)).all():
        return True
    if points.shape[1] < 6:
        return False
    xy = points.reshape(len(points), -1, 3)[..., :2]
    near = (np.abs(xy - table[:, None, :2]) <= table[:, None, 2:4]) | (xy == 0)
    # Like numbers recur at every third place in a pose, and at every second in an outline.
    second, third = (np.abs(points[:, step:] - points[:, :-step]).mean() for step in (2, 3))
    return bool(near.mean() > 0.9 and third < second)


def _are_pairs(table: Floats2D, points: Floats2D) -> bool:
    """Whether they are x and y: points in the box and around its centre, and far from its size.

    In an outline those are the first two points. A quadrilateral's first is never amid the last
    two, and the second of many is close to the rest.
    """
    xy = points.reshape(len(points), -1, 2)
    shown = (xy > 0).any(axis=2, keepdims=True)
    low, high = np.where(shown, xy, 2).min(axis=1), np.where(shown, xy, -1).max(axis=1)
    centre, size = table[:, :2], table[:, 2:4]
    in_box = (low >= centre - 0.7 * size) & (high <= centre + 0.7 * size)
    around = (low < centre) & (centre < high)
    apart = np.abs(size - (low + high) / 2) > high - low
    is_pose = (in_box & around).all(axis=1) & apart.any(axis=1)
    return len(table) >= MIN_IMPLAUSIBLE and xy.shape[1] > 2 and mostly(is_pose)


def without_track_ids(lines: Lines) -> Lines:
    """Ultralytics' tracker ends `class cx cy w h confidence` with the id of the box's track."""
    longer = lines.numbers.lengths == 6
    if not mostly(longer):
        return lines
    table = lines.columns(6)[longer]
    if _are_counts(table[:, 5]) and mostly((np.abs(table[:, :5]) <= 1 + MARGIN).all(axis=1)):
        return lines._replace(numbers=trimmed(lines.numbers, 0, longer))
    return lines


def labels_without_track_ids(lines: Lines) -> Lines:
    """CVAT ends the label of a tracked shape with the track's id, which counts from 0."""
    lengths = lines.numbers.lengths
    longer = (lengths > 4) & is_odd(lengths)
    ids = _ends(lines, longer)[1]
    # A lone surplus number is a slip, and ones throughout are confidences.
    if len(ids) > 1 and _are_counts(ids + 1) and (ids != 1).any():
        return lines._replace(numbers=trimmed(lines.numbers, 0, longer))
    return lines


def are_pixels(points: Ragged) -> Flags:
    """The rows that are in pixels, among those of a format that has fractions."""
    rows = np.searchsorted(points.offsets, np.flatnonzero(points.values > 2), side="right") - 1
    lengths, (rows, large) = points.lengths, np.unique(rows, return_counts=True)
    in_pixels = np.zeros(len(lengths), np.bool_)
    in_pixels[rows] = 2 * large > lengths[rows]
    return in_pixels


def check_are_not_track_ids(lines: Lines, scores: Floats) -> None:
    scored = lines.numbers.lengths > 4
    if (high := scored & (scores > 1)).any() and _are_counts(scores[scored]):
        raise InputError(
            f"{lines.first(high)} has a whole number for its confidence, as have all lines. These "
            "look like track ids, and AP ranks predictions by their scores. Track again with "
            "save_conf=True (--save-conf). If they are scores, say where with --score-column."
        )


def _are_counts(column: Floats) -> bool:
    return bool(((column >= 1) & (column == np.floor(column))).all())


def check_side(lines: Lines, in_fractions: bool, request: Request) -> None:
    """Refuse predictions without scores, and ground truth with them."""
    lengths = lines.numbers.lengths
    if request.is_truth:
        scored = (lengths > 4) & is_odd(lengths)
        if not mostly(scored):
            return
        first, last = _ends(lines, scored)
        if in_fractions or mostly(_is_fraction(first)) or mostly(_is_fraction(last)):
            raise InputError(
                f"{lines.first(scored)} has a score, as do most lines, so these are predictions. "
                f"{SWAPPED}"
            )
    elif mostly(unscored := (lengths >= 4) & ~is_odd(lengths)):
        remedy = (
            "Predict again with save_conf=True (--save-conf)"
            if in_fractions
            else "Write each line as `class score x1 y1 x2 y2`"
        )
        raise InputError(
            f"{lines.first(unscored)} has no confidence score, or has a column too many, as do "
            f"most lines. AP ranks predictions by their scores. {remedy}. {SWAPPED}"
        )


def score_is_second(
    source: Path, lines: Lines, in_fractions: bool, request: Request
) -> tuple[bool, list[InputWarning]]:
    """Whether the score follows the class, or ends the line."""
    if request.options.score_column is not None:
        return request.options.score_column == "second", []
    lengths = lines.numbers.lengths
    in_pixels = not in_fractions and not are_fractions(lines)
    if in_pixels:
        first, last = (mostly((end >= 0) & (end <= 1)) for end in _ends(lines, lengths > 4))
        if first != last:
            return first, []
    width = 5 if in_fractions else max(lines.usual_width(), 5)
    table = _sample_table(lines, width)
    box_format = request.options.box_format or ("cxcywh" if in_fractions else "xyxy")
    faults = {
        "second": _count_implausible(table[:, 0], table[:, 1:], box_format, in_pixels),
        "last": _count_implausible(table[:, -1], table[:, :-1], box_format, in_pixels),
    }

    def is_worse(one: str, another: str) -> bool:
        return faults[one] > 2 * faults[another] and 10 * faults[one] >= len(table)

    taken, other = ("last", "second") if in_fractions else ("second", "last")
    # YOLO has one convention, which stands until it is contradicted. Other text has two.
    if not is_worse(taken, other):
        if in_fractions or not len(table) or is_worse(other, taken):
            return taken == "second", []
    elif faults[taken] >= MIN_IMPLAUSIBLE:
        taken, other = other, taken
    message = (
        f"The confidence in {source} was taken from the {taken} column. With it last, "
        f"{faults['last'] / len(table):.0%} of the lines have an impossible box or score, and "
        f"with it second, {faults['second'] / len(table):.0%}. Confirm that with "
        f"--score-column {taken}, or give --score-column {other}."
    )
    return taken == "second", [InputWarning("score-column", message, len(lengths))]


def _count_implausible(scores: Floats, points: Floats2D, box_format: str, in_pixels: bool) -> int:
    faults = (np.abs(scores) > MAX_SCORE) & in_pixels
    if points.shape[1] == 4:
        with np.errstate(all="ignore"):
            points = Boxes.from_format(points, box_format).xyxy()
        faults |= (points[:, 2:] < points[:, :2]).any(axis=1)
    if not in_pixels:
        faults |= (np.abs(points - 0.5) > 0.5 + MARGIN).any(axis=1)
    return int(faults.sum())


def _ends(lines: Lines, chosen: Flags) -> tuple[Floats, Floats]:
    values, offsets = lines.numbers
    return values[offsets[:-1][chosen]], values[offsets[1:][chosen] - 1]


def _is_fraction(column: Floats) -> Flags:
    return (column > 0) & (column < 1)


def is_odd(lengths: Ints) -> Flags:
    odd: Flags = (lengths.astype(np.uint8) & 1).view(np.bool_)
    return odd


def mostly(flags: Flags) -> bool:
    return 2 * int(np.count_nonzero(flags)) > len(flags)


def _sample_table(lines: Lines, width: int) -> Floats2D:
    """Some of the lines that have so many numbers."""
    if lines.numbers.width == width:
        rows = _sample(len(lines.heads.codes))
    else:
        rows = np.flatnonzero(lines.numbers.lengths == width)
        rows = rows[_sample(len(rows))]
    return lines.numbers.take(rows).values.reshape(-1, width)


def _sample(count: int) -> Ints:
    return np.arange(0, count, count // SAMPLE_ROWS + 1)
