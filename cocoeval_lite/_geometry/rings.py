"""Read outlines as polygons, for every geometry that takes them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Floats, Ints, Ragged, expand_ranges, offsets_of
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._geometry.boxes import checked_areas
from cocoeval_lite._geometry.outlines import ABSENT, COMPRESSED, NESTED, RUNS, Outlines
from cocoeval_lite._geometry.shapes import MAX_COORDINATE, RawShapes

MIN_NUMBERS = 6


class Rings(NamedTuple):
    """Each part is x, y, x, y, ... of three points or more, all within MAX_COORDINATE."""

    parts: Ragged
    first_part: Ints  # Record i has the parts from first_part[i] up to first_part[i + 1].

    @property
    def numbers(self) -> Ragged:
        return Ragged(self.parts.values, self.parts.offsets[self.first_part])

    def take(self, rows: Array) -> Rings:
        counts = np.diff(self.first_part)[rows]
        parts = self.parts.take(expand_ranges(self.first_part[:-1][rows], counts))
        return Rings(parts, offsets_of(counts))


def is_raster(outlines: Outlines) -> Flags:
    raster: Flags = (outlines.kinds == RUNS) | (outlines.kinds == COMPRESSED)
    return raster


def with_rectangles(raw: RawShapes, noun: str) -> tuple[Outlines, list[InputWarning]]:
    """The outlines, with its box for each prediction that has none."""
    outlines = raw.outlines or Outlines.absent(len(raw.image))
    absent = outlines.kinds == ABSENT
    boxed = np.zeros_like(absent)
    if absent.any() and raw.boxes is not None and not raw.is_truth:
        boxed = absent & ~np.isnan(checked_areas(raw.boxes, raw.faults, required=False))
    remedy = "Give each record one, or score boxes with --iou-type bbox"
    raw.faults.add(absent & ~boxed, f"there is no {noun}", remedy)
    if raw.boxes is None or not boxed.any():
        return outlines, []
    rectangles = Ragged(raw.boxes.take(boxed).rectangles().values, offsets_of(8 * boxed))
    message = (
        f"The upright box stands in for the missing {noun} of "
        f"{counted(int(boxed.sum()), 'prediction')}, such as "
        f"{raw.faults.locate(int(boxed.argmax()))}. To score boxes, use --iou-type bbox."
    )
    warning = InputWarning("boxes-as-shapes", message, int(boxed.sum()))
    return outlines.filled_from(Outlines.flat(rectangles)), [warning]


def result_areas(raw: RawShapes, own: Floats) -> Floats:
    """COCO sizes all predictions by their boxes if the first has one, and else by their shapes."""
    if raw.is_truth or raw.boxes is None or np.isnan(raw.boxes.values[:1]).all():
        return own
    areas = checked_areas(raw.boxes, raw.faults, required=False)
    return np.where(np.isnan(areas), own, areas)


def rows_out_of_range(numbers: Ragged) -> Ints:
    """The rows that hold a number that is no coordinate."""
    values = numbers.values
    if -MAX_COORDINATE < values.min(initial=0) <= values.max(initial=0) < MAX_COORDINATE:
        return np.empty(0, np.int64)
    wild = np.flatnonzero(~(np.abs(values) < MAX_COORDINATE))
    return np.unique(np.searchsorted(numbers.offsets, wild, side="right") - 1)


def report_out_of_range(faults: Faults, rows: Ints) -> None:
    cause = f"a coordinate is not finite, or lies beyond {MAX_COORDINATE:g}"
    faults.add(rows, cause, "Check whether training diverged")


def checked_rings(outlines: Outlines, faults: Faults) -> tuple[Rings, list[InputWarning]]:
    """The polygons among the outlines. Run lengths and corrupt records get no rings."""
    count = len(outlines.kinds)
    listed = (outlines.kinds != ABSENT) & ~is_raster(outlines)
    parts, owners = _points_joined(outlines)
    lengths = parts.lengths
    wild = np.unique(owners[rows_out_of_range(parts)])
    report_out_of_range(faults, wild[listed[wild]])
    listed[wild] = False

    kept = listed[owners] & (lengths >= MIN_NUMBERS)
    part_counts = np.bincount(owners[kept], minlength=count)
    faults.add(
        listed & (part_counts == 0),
        "the polygon has fewer than three points",
        "Give its corners as [[x1, y1, x2, y2, x3, y3, ...]]",
    )
    odd = lengths % 2 == 1
    malformed = np.unique(owners[(part_counts > 0)[owners] & (odd | ~kept)])
    if not kept.all() or odd.any():
        whole = np.repeat(kept, lengths)
        whole[parts.offsets[1:][odd] - 1] = False
        parts = Ragged(parts.values[whole], offsets_of((lengths - odd)[kept]))
    rings = Rings(parts, offsets_of(part_counts))
    if len(malformed) == 0:
        return rings, []
    message = (
        f"In {counted(len(malformed), 'polygon')}, such as {faults.locate(int(malformed[0]))}, a "
        "part has fewer than three points or an x without its y. Those points are left out."
    )
    return rings, [InputWarning("malformed-polygons", message, len(malformed))]


def _points_joined(outlines: Outlines) -> tuple[Ragged, Ints]:
    """The parts and their records, where a list of [x, y] pairs has become one part."""
    parts, owners = outlines.parts, outlines.part_owners
    pair = parts.lengths == 2
    if not pair.any():
        return parts, owners
    others = np.bincount(owners[~pair], minlength=len(outlines.kinds))
    opens = ~((others == 0) & (outlines.kinds == NESTED))[owners]
    opens |= np.diff(owners, prepend=-1) > 0
    return Ragged(parts.values, parts.offsets[np.append(opens, True)]), owners[opens]
