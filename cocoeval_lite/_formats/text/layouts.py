"""Tell from the numbers of per-image text files what their columns mean."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Ints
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


def are_poses(lines: Lines) -> bool:
    """Whether lines have a box and then x, y, visibility triples, where others have an outline."""
    width = lines.usual_width()
    count, scores = divmod(width - 4, 3)
    rows = np.flatnonzero(lines.numbers.lengths == width)
    if count < 1 or scores > 1 or 10 * len(rows) < 9 * len(lines.heads.codes):
        return False
    table = lines.numbers.take(rows[_sample(len(rows))]).values.reshape(-1, width)
    table = np.clip(np.nan_to_num(table), -1, 2)
    points = table[:, 4 : width - scores]
    if not scores and np.isin(points[:, 2::3], (0, 1, VISIBLE)).all():
        return True
    if count < 2:
        return False
    xy = points.reshape(-1, count, 3)[..., :2]
    near = (np.abs(xy - table[:, None, :2]) <= table[:, None, 2:4]) | (xy == 0)
    # Like numbers recur at every third place in a pose, and at every second in an outline.
    second, third = (np.abs(points[:, step:] - points[:, :-step]).mean() for step in (2, 3))
    return bool(near.mean() > 0.9 and third < second)


def without_track_ids(lines: Lines) -> Lines:
    """Ultralytics' tracker ends `class cx cy w h confidence` with the id of the box's track."""
    longer = lines.numbers.lengths == 6
    if not mostly(longer):
        return lines
    table = lines.columns(6)[longer]
    if _are_counts(table[:, 5]) and mostly((np.abs(table[:, :5]) <= 1 + MARGIN).all(axis=1)):
        return lines._replace(numbers=trimmed(lines.numbers, 0, longer))
    return lines


def check_are_not_track_ids(lines: Lines, scores: Floats) -> None:
    scored = lines.numbers.lengths > 4
    if _are_counts(scores[scored]) and (high := scored & (scores > 1)).any():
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
        scored = (lengths > 4) & (lengths % 2 == 1)
        if not mostly(scored):
            return
        first, last = _ends(lines, scored)
        if in_fractions or mostly(_is_fraction(first)) or mostly(_is_fraction(last)):
            raise InputError(
                f"{lines.first(scored)} has a score, as do most lines, so these are predictions. "
                f"{SWAPPED}"
            )
    elif mostly(unscored := (lengths >= 4) & (lengths % 2 == 0)):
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
    rows = np.flatnonzero(lengths == width)
    table = lines.numbers.take(rows[_sample(len(rows))]).values.reshape(-1, width)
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


def mostly(flags: Flags) -> bool:
    return 2 * int(np.count_nonzero(flags)) > len(flags)


def _sample(count: int) -> Ints:
    return np.arange(0, count, count // SAMPLE_ROWS + 1)
