"""The band of a mask: its pixels within a chessboard distance of the background or the edge.

A band is the mask less its core, which is the mask eroded by a square. All is done on runs, listed
as a start and an end in turn. Pixels are numbered along lines, which may be rows or columns.
"""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Floats2D, Indexes, Ints, Ints2D
from cocoeval_lite._geometry.rle import read_runs
from cocoeval_lite._native import inline, kernel


def band_widths(sizes: Array, dilation: float) -> Ints:
    """In pixels, for each height and width."""
    diagonals = np.sqrt((sizes.astype(np.float64) ** 2).sum(axis=-1))
    widths: Ints = np.maximum(np.rint(dilation * diagonals), 1).astype(np.int64)
    return widths


def room_for_core(lines: Array | int, length: Array | int, width: Array | int) -> int:
    """The most starts and ends that eroding can make, since its gaps are wider than two bands."""
    return int(np.max(2 * lines * ((length + 1) // (2 * width + 2)), initial=0)) + 2


@inline
def trim_runs(runs: Ints, length: int, width: int, trimmed: Ints) -> int:
    """Cut runs where lines end, and take `width` from both ends of each piece."""
    count = at = line_end = 0
    while at < len(runs):
        start, end = runs[at], runs[at + 1]
        at += 2
        while at < len(runs) and runs[at] == end:
            end = runs[at + 1]
            at += 2
        while end - start > 2 * width:
            line_end += length if line_end <= start else 0
            if line_end <= start:  # Seldom, which spares most runs a division.
                line_end = (start // length + 1) * length
            stop = min(end, line_end)
            trimmed[count], trimmed[count + 1] = start + width, stop - width
            count += 2 * (stop - start > 2 * width)
            start = stop
    return count


@inline
def keep_repeated(runs: Ints, step: int, shift: int, kept: Ints) -> int:
    """Keep the pixels that have another `step` further on, and move them by `shift`."""
    count = here = ahead = 0
    while ahead < len(runs):
        end, end_ahead = runs[here + 1], runs[ahead + 1] - step
        start, stop = max(runs[here], runs[ahead] - step), min(end, end_ahead)
        kept[count], kept[count + 1] = start + shift, stop + shift
        count += 2 * (start < stop)
        here += 2 * (end <= end_ahead)
        ahead += 2 * (end_ahead <= end)
    return count


@inline
def erode(runs: Ints, length: int, width: int, core: Ints, spare: Ints) -> int:
    """List the core's runs, and give the list's length.

    Each pass doubles the number of lines that a pixel must persist for, up to the square's side.
    """
    side, passes = 2 * width + 1, 0
    if length < side:
        return 0
    while 1 << passes < side:
        passes += 1
    source, target = (spare, core) if passes & 1 else (core, spare)
    count, lines = trim_runs(runs, length, width, source), 1
    while lines < side:
        more = min(lines, side - lines)
        lines += more
        to_middle = width * length if lines == side else 0
        count = keep_repeated(source[:count], more * length, to_middle, target)
        source, target = target, source
    return count


@inline
def area_of(runs: Ints) -> int:
    area = 0
    for at in range(0, len(runs), 2):
        area += runs[at + 1] - runs[at]
    return area


@inline
def shared_area(runs: Ints, others: Ints) -> int:
    area = at = other = 0
    while at < len(runs) and other < len(others):
        end, other_end = runs[at + 1], others[other + 1]
        area += max(min(end, other_end) - max(runs[at], others[other]), 0)
        at += 2 * (end <= other_end)
        other += 2 * (other_end <= end)
    return area


@inline
def shared_in_cores(mask: Ints, core: Ints, other_mask: Ints, other_core: Ints) -> int:
    """How many of the pixels that two masks share lie in either core, and so not in both bands."""
    either = shared_area(core, other_mask) + shared_area(mask, other_core)
    return either - shared_area(core, other_core)


@inline
def list_runs(rle: Bytes, at: int, stop: int, runs: Ints) -> int:
    pair = gap = run = position = 0
    while at < stop:
        at, gap, run = read_runs(rle, at, stop, pair, gap, run)
        runs[2 * pair] = position + gap
        position = runs[2 * pair + 1] = position + gap + run
        pair += 1
    return 2 * pair


@kernel
def measure_cores(
    rle: Bytes,
    spans: Ints2D,
    rows: Indexes,
    other_rle: Bytes,
    other_spans: Ints2D,
    other_rows: Indexes,
    heights: Ints,
    widths: Ints,
    scratch: Ints2D,
    areas: Floats2D,
) -> None:
    """For each pair, find the area of each core, and `shared_in_cores`.

    The other mask is eroded only when it changes.
    """
    mask, core, other_mask, other_core = scratch[0], scratch[1], scratch[2], scratch[3]
    other_runs = other_inner = other_area = 0
    for pair in range(len(rows)):
        row, other, height, width = rows[pair], other_rows[pair], heights[pair], widths[pair]
        if pair == 0 or other != other_rows[pair - 1]:
            start, stop = other_spans[other, 0], other_spans[other, 1]
            other_runs = list_runs(other_rle, start, stop, other_mask)
            other_inner = erode(other_mask[:other_runs], height, width, other_core, scratch[4])
            other_area = area_of(other_core[:other_inner])
        runs = list_runs(rle, spans[row, 0], spans[row, 1], mask)
        inner = erode(mask[:runs], height, width, core, scratch[4])
        areas[pair, 0], areas[pair, 1] = area_of(core[:inner]), other_area
        areas[pair, 2] = shared_in_cores(
            mask[:runs], core[:inner], other_mask[:other_runs], other_core[:other_inner]
        )
