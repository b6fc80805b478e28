"""Fill polygons with the very pixels that pycocotools gives them.

Its rule: round the corners to a grid five times as fine, and step along each edge on its longer
axis. Wherever a step passes the middle of a pixel column, the fill of that column flips. Here each
such crossing is solved for, so an edge costs no more than the columns of the image that it spans.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Ints, Ints2D, Ragged, offsets_of
from cocoeval_lite._base.threads import run_all, shares
from cocoeval_lite._geometry.rings import Rings
from cocoeval_lite._geometry.rle import MAX_CHARACTERS, write_runs
from cocoeval_lite._native import inline, kernel

FINE = 5
PAST_MIDDLE = 3  # The middle of column k lies just before fine x = FINE * k + PAST_MIDDLE.
PART_SHIFT = 32  # A crossing is its part, shifted, and its y.
Y_BITS = 2**PART_SHIFT - 1
FIRST_COLUMN, COLUMNS, CROSSINGS = range(3)
FEW_CROSSINGS = 12
WORK_PER_ROW = 4  # About what `shares` takes a row for.


class FillPlan(NamedTuple):
    """Polygons, and how much room filling each record takes."""

    rings: Rings
    sizes: Ints2D  # Height and width.
    extents: Ints2D  # FIRST_COLUMN, COLUMNS and CROSSINGS of each record.

    @staticmethod
    def of(rings: Rings, sizes: Ints2D) -> FillPlan:
        extents = np.empty((len(sizes), 3), np.int64)
        measure_polygons(*rings.parts, rings.first_part, sizes, extents)
        return FillPlan(rings, sizes, extents)

    @property
    def work(self) -> Ints:
        """What each record costs to fill, in time and in memory."""
        return self.extents[:, COLUMNS] + self.extents[:, CROSSINGS]

    def fill(self, threads: int) -> Ragged:
        """Each record as compressed run lengths."""
        work = self.work

        def fill_share(share: slice) -> Ragged:
            extents = self.extents[share]
            rle = np.empty(MAX_CHARACTERS * int((extents[:, CROSSINGS] + 1).sum()), np.uint8)
            offsets = np.zeros(len(extents) + 1, np.int64)
            cursors, crossings, runs = np.empty((3, work[share].max() + 2), np.int64)
            fill_polygons(
                *self.rings.parts,
                self.rings.first_part[share.start : share.stop + 1],
                self.sizes[share],
                extents,
                cursors=cursors,
                crossings=crossings,
                runs=runs,
                rle=rle,
                ends=offsets[1:],
            )
            return Ragged(rle[: offsets[-1]].copy(), offsets)

        pieces = shares(offsets_of(work) // WORK_PER_ROW, threads)
        return Ragged.concatenate(run_all(fill_share, pieces, threads))


@inline
def on_fine_grid(value: float) -> int:
    return int(FINE * value + 0.5)


@inline
def column_from(x: int, width: int) -> int:
    """The first column whose middle lies to the right of a fine x."""
    return min(max(x + FINE - PAST_MIDDLE, 0) // FINE, width)


@kernel
def measure_polygons(
    values: Floats, offsets: Ints, first_part: Ints, sizes: Ints2D, extents: Ints2D
) -> None:
    """Find the columns of pixels that each record spans, and how often its edges cross them."""
    for row in range(len(sizes)):
        width = sizes[row, 1]
        low, high, crossings = width, 0, 0
        for part in range(first_part[row], first_part[row + 1]):
            before = column_from(on_fine_grid(values[offsets[part + 1] - 2]), width)
            for at in range(offsets[part], offsets[part + 1], 2):
                column = column_from(on_fine_grid(values[at]), width)
                low, high = min(low, column), max(high, column)
                crossings += abs(column - before)
                before = column
        extents[row, FIRST_COLUMN], extents[row, COLUMNS] = low, max(high - low, 0)
        extents[row, CROSSINGS] = crossings


@inline
def steep_crossing(x: int, slope: float, length: int, boundary: int) -> int:
    """The last step down an edge before its rounded x passes a boundary."""
    rising = slope > 0
    step = min(max(int((boundary - 0.5 - x) / slope), 0), length - 1)
    while step > 0 and (x + slope * step + 0.5 >= boundary) == rising:
        step -= 1
    while step < length - 1 and (x + slope * (step + 1) + 0.5 >= boundary) != rising:
        step += 1
    return step


@inline
def place_crossings(
    ring: Floats, part: int, height: int, width: int, low: int, cursors: Ints, crossings: Ints
) -> None:
    """Add one ring's crossings to their columns, of which `low` is the first."""
    next_x, next_y = on_fine_grid(ring[len(ring) - 2]), on_fine_grid(ring[len(ring) - 1])
    for at in range(0, len(ring), 2):
        x, y = next_x, next_y
        next_x, next_y = on_fine_grid(ring[at]), on_fine_grid(ring[at + 1])
        first, stop = column_from(min(x, next_x), width), column_from(max(x, next_x), width)
        across, down = next_x - x, next_y - y
        steep = abs(down) > abs(across)
        if (down if steep else across) < 0:
            x, y, across, down = next_x, next_y, -across, -down
        slope = across / down if steep else down / max(across, 1)
        places = cursors[first - low : stop - low]
        for column in range(len(places)):
            boundary = FINE * (first + column) + PAST_MIDDLE
            if steep:
                fine_y = y + steep_crossing(x, slope, down, boundary)
            else:  # The higher of the two steps on either side.
                fine_y = int(y + slope * (boundary - x - (down >= 0)) + 0.5)
            place = places[column]
            places[column] = place + 1
            crossings[place] = part << PART_SHIFT | column_from(fine_y, height)


@inline
def shell_sort(values: Ints) -> None:
    """The few crossings of a usual column are sorted with no branch on their values."""
    if len(values) <= FEW_CROSSINGS:
        for at in range(1, len(values)):
            value = values[at]
            for place in range(at):
                values[place], value = min(values[place], value), max(values[place], value)
            values[at] = value
        return
    gap = 1
    while gap < len(values) // 9:
        gap = 3 * gap + 1
    while gap:
        for at in range(gap, len(values)):
            value, place = values[at], at
            while place >= gap and values[place - gap] > value:
                values[place] = values[place - gap]
                place -= gap
            values[place] = value
        gap //= 3


@inline
def add_flip(flips: Ints, count: int, position: int) -> int:
    """Two flips at one pixel undo each other."""
    if count and flips[count - 1] == position:
        return count - 1
    flips[count] = position
    return count + 1


@inline
def flip_column(crossings: Ints, top: int, flips: Ints, count: int) -> int:
    """Each part is filled between alternate crossings of its own, and the parts are united."""
    if len(crossings) == 2:
        one, other = crossings[0] & Y_BITS, crossings[1] & Y_BITS
        return add_flip(flips, add_flip(flips, count, top + min(one, other)), top + max(one, other))
    shell_sort(crossings)
    if len(crossings) and crossings[0] >> PART_SHIFT == crossings[len(crossings) - 1] >> PART_SHIFT:
        for at in range(len(crossings)):
            count = add_flip(flips, count, top + (crossings[at] & Y_BITS))
        return count
    for at in range(len(crossings)):
        crossings[at] = 2 * (crossings[at] & Y_BITS) + (at & 1)
    shell_sort(crossings)
    depth = 0
    for at in range(len(crossings)):
        leaves = crossings[at] & 1
        depth += 1 - 2 * leaves
        if depth + leaves == 1:
            count = add_flip(flips, count, top + (crossings[at] >> 1))
    return count


@kernel
def fill_polygons(
    values: Floats,
    offsets: Ints,
    first_part: Ints,
    sizes: Ints2D,
    extents: Ints2D,
    cursors: Ints,
    crossings: Ints,
    runs: Ints,
    rle: Bytes,
    ends: Ints,
) -> None:
    """Write each record's mask into `rle`, and note in `ends` where its text ends.

    The scratch space holds one record: `crossings` column by column, with `cursors` at each
    column's next free place, and `runs` first as the pixels at which the fill flips.
    """
    used = 0
    for row in range(len(sizes)):
        height, width = sizes[row, 0], sizes[row, 1]
        low, columns = extents[row, FIRST_COLUMN], extents[row, COLUMNS]
        # Count the edges that start and stop at each column, to see where its crossings go.
        for column in range(columns + 1):
            cursors[column] = 0
        for part in range(first_part[row], first_part[row + 1]):
            before = column_from(on_fine_grid(values[offsets[part + 1] - 2]), width)
            for at in range(offsets[part], offsets[part + 1], 2):
                column = column_from(on_fine_grid(values[at]), width)
                cursors[min(before, column) - low] += 1
                cursors[max(before, column) - low] -= 1
                before = column
        edges = total = 0
        for column in range(columns):
            edges += cursors[column]
            cursors[column] = total
            total += edges

        for part in range(first_part[row], first_part[row + 1]):
            ring = values[offsets[part] : offsets[part + 1]]
            place_crossings(ring, part, height, width, low, cursors, crossings)
        count = start = 0
        for column in range(columns):
            own = crossings[start : cursors[column]]
            count = flip_column(own, (low + column) * height, runs, count)
            start = cursors[column]

        if count == 0 or runs[count - 1] != height * width:
            runs[count] = height * width
            count += 1
        for at in range(count - 1, 0, -1):
            runs[at] -= runs[at - 1]
        used = ends[row] = write_runs(runs[:count], rle, used)
