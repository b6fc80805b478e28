"""Tell from the numbers of per-image text files what their columns mean."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from cocoeval_lite._arrays import Flags, Floats, Floats2D, Ints
from cocoeval_lite._errors import InputError, InputWarning
from cocoeval_lite._formats.lines import Lines
from cocoeval_lite._formats.request import Request
from cocoeval_lite._geometry.boxes import Boxes

# How far past the image, as a fraction of it, rounding and loose clipping take a box.
MARGIN = 0.02
# Fewer boxes than this can leave the image by chance.
FEWEST_WITNESSES = 3
VISIBLE = 2  # The flag of a keypoint that is in view.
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


def check_side(lines: Lines, kind: str, request: Request) -> None:
    """Refuse predictions without scores, and ground truth with them."""
    lengths = lines.numbers.lengths
    if request.is_truth:
        scored = (lengths > 4) & (lengths % 2 == 1)
        if not mostly(scored):
            return
        first, last = _ends(lines, scored)
        if kind == "yolo" or mostly(_is_fraction(first)) or mostly(_is_fraction(last)):
            raise InputError(
                f"{lines.first(scored)} has a score, as do most lines, so these are predictions. "
                "Are the arguments swapped? The ground truth comes first."
            )
    elif mostly(unscored := (lengths >= 4) & (lengths % 2 == 0)):
        remedy = (
            "Predict again with save_conf=True (--save-conf)"
            if kind == "yolo"
            else "Write each line as `class score x1 y1 x2 y2`"
        )
        raise InputError(
            f"{lines.first(unscored)} has no confidence score, or has a column too many, as do "
            f"most lines. AP ranks predictions by their scores. {remedy}. If these are labels, "
            "the arguments are swapped: the ground truth comes first."
        )


def score_is_second(
    source: Path, lines: Lines, kind: str, request: Request
) -> tuple[bool, list[InputWarning]]:
    """Whether the score follows the class, or ends the line."""
    if "score_column" in request.options:
        return request.options["score_column"] == "second", []
    lengths = lines.numbers.lengths
    if kind == "text":
        first, last = _ends(lines, lengths > 4)
        is_score = [mostly((column >= 0) & (column <= 1)) for column in (first, last)]
        return is_score != [False, True], []
    rows = np.flatnonzero(lengths == 5)
    table = lines.numbers.take(rows[_sample(len(rows))]).values.reshape(-1, 5)
    box_format = request.options.get("box_format", "cxcywh")
    if_last = int(_outside(table[:, :4], box_format).sum())
    if_second = int(_outside(table[:, 1:], box_format).sum())
    if if_last <= 2 * if_second or 10 * if_last < len(table):
        return False, []
    second = if_last >= FEWEST_WITNESSES
    taken, other = ("second", "last") if second else ("last", "second")
    message = (
        f"The confidence in {source} was taken from the {taken} column. With it last, "
        f"{if_last / len(table):.0%} of the boxes leave the image, and with it second, "
        f"{if_second / len(table):.0%}. Confirm that with --score-column {taken}, or give "
        f"--score-column {other}."
    )
    return second, [InputWarning("score-column", message, len(lengths))]


def _outside(boxes: Floats2D, box_format: str) -> Flags:
    with np.errstate(all="ignore"):
        corners = Boxes.from_format(boxes, box_format).xyxy()
    faults = np.hstack([corners[:, 2:] < corners[:, :2], np.abs(corners - 0.5) > 0.5 + MARGIN])
    return np.asarray(faults.any(axis=1))


def _ends(lines: Lines, chosen: Flags) -> tuple[Floats, Floats]:
    values, offsets = lines.numbers
    return values[offsets[:-1][chosen]], values[offsets[1:][chosen] - 1]


def _is_fraction(column: Floats) -> Flags:
    return (column > 0) & (column < 1)


def mostly(flags: Flags) -> bool:
    return 2 * int(np.count_nonzero(flags)) > len(flags)


def _sample(count: int) -> Ints:
    return np.arange(0, count, count // SAMPLE_ROWS + 1)
