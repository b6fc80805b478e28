"""Areas of convex quadrilaterals, and of what two of them share."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Flags, Floats, Floats2D, Floats3D, Indexes
from cocoeval_lite._native import inline, kernel

# A cut adds at most half as many corners again, even to what is not convex: 4, 6, 9, 13, 19.
MAX_CORNERS = 20


@kernel
def turn_boxes(centred: Floats2D, cosines: Floats, sines: Floats, corners: Floats2D) -> None:
    """From cx, cy, width and height to four points, each box turned about its centre."""
    for row in range(len(centred)):
        for corner in range(4):
            along = centred[row, 2] * (0.5 if 0 < corner < 3 else -0.5)
            across = centred[row, 3] * (0.5 if corner > 1 else -0.5)
            cosine, sine = cosines[row], sines[row]
            corners[row, 2 * corner] = centred[row, 0] + (along * cosine - across * sine)
            corners[row, 2 * corner + 1] = centred[row, 1] + (along * sine + across * cosine)


@inline
def turn(points: Floats2D, start: int, end: int, x: float, y: float) -> float:
    """Twice the area between an edge and a point, above 0 if the way there turns clockwise."""
    from_x, from_y = points[start, 0], points[start, 1]
    across, down = points[end, 0] - from_x, points[end, 1] - from_y
    return float(across * (y - from_y) - down * (x - from_x))


@inline
def signed_area(points: Floats2D, count: int) -> float:
    doubled = 0.0
    for at in range(2, count):
        doubled += turn(points, 0, at - 1, points[at, 0], points[at, 1])
    return doubled / 2


@kernel
def measure_quadrilaterals(
    corners: Floats3D, areas: Floats, convex: Flags, extents: Floats2D
) -> None:
    """Make each go clockwise, and find its bounds, whether it is convex, and if so its area."""
    for row in range(len(corners)):
        points = corners[row]
        backwards = signed_area(points, 4) < 0
        for axis in range(2):
            if backwards:
                points[1, axis], points[3, axis] = points[3, axis], points[1, axis]
            values = points[0, axis], points[1, axis], points[2, axis], points[3, axis]
            extents[row, axis], extents[row, axis + 2] = min(values), max(values)
        areas[row] = max(signed_area(points, 4), 0.0)
        convex[row] = True
        for at in range(4):
            for step in range(2, 4):  # Both, in case two corners coincide.
                other = points[(at + step) & 3]
                convex[row] &= turn(points, at, (at + 1) & 3, other[0], other[1]) >= 0


@inline
def cut(points: Floats2D, count: int, window: Floats2D, edge: int, kept: Floats2D) -> int:
    """Keep what lies on the inner side of one edge of the window, and count its corners."""
    x, y = points[count - 1, 0], points[count - 1, 1]
    side = turn(window, edge, (edge + 1) & 3, x, y)
    used = 0
    for at in range(count):
        last_x, last_y, last_side = x, y, side
        x, y = points[at, 0], points[at, 1]
        side = turn(window, edge, (edge + 1) & 3, x, y)
        if (side < 0 < last_side) or (last_side < 0 < side):
            # Dividing last keeps whole coordinates exact, and with them an IoU of just 0.5.
            kept[used, 0] = last_x + (x - last_x) * last_side / (last_side - side)
            kept[used, 1] = last_y + (y - last_y) * last_side / (last_side - side)
            used += 1
        if side >= 0:
            kept[used, 0], kept[used, 1] = x, y
            used += 1
    return used


@kernel
def clip_quadrilaterals(
    corners: Floats3D,
    rows: Indexes,
    windows: Floats3D,
    window_rows: Indexes,
    scratch: Floats3D,
    shared: Floats,
) -> None:
    """The area that each pair shares, by Sutherland and Hodgman's method."""
    for pair in range(len(rows)):
        points, count = corners[rows[pair]], 4
        for edge in range(4):
            if count:
                count = cut(points, count, windows[window_rows[pair]], edge, scratch[edge & 1])
                points = scratch[edge & 1]
        shared[pair] = max(signed_area(points, count), 0.0)
