"""The shapes that labelling tools draw, as bounds and outlines. Angles turn clockwise on screen."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array

ELLIPSE_POINTS = 64
MAX_PIXELS = 2**28


class Malformed(Exception):
    """Its arguments are the cause and the remedy."""


class Shape(NamedTuple):
    box: Sequence[Any]
    # As in COCO, or a function that gives it. An upright box has none.
    outline: list[list[float]] | Callable[[], Any] | None = None


def finite(values: Iterable[Any]) -> list[float]:
    numbers = list(map(float, values))
    if not math.isfinite(sum(numbers)):
        raise Malformed("a coordinate is not finite", "Fix the shape")
    return numbers


def polygon(points: Iterable[Sequence[Any]]) -> Shape:
    ring = finite(value for x, y in points for value in (x, y))
    if len(ring) < 6:
        raise Malformed("the polygon has fewer than three points", "Draw it again")
    return Shape(bounds(ring), [ring])


def bounds(ring: Sequence[float]) -> list[float]:
    return [min(ring[::2]), min(ring[1::2]), max(ring[::2]), max(ring[1::2])]


def turned(x: float, y: float, offsets: Iterable[Sequence[float]], angle: float) -> Shape:
    """The polygon with these offsets from a point, about which it is turned."""
    cos, sin = math.cos(angle), math.sin(angle)
    return polygon((x + dx * cos - dy * sin, y + dx * sin + dy * cos) for dx, dy in offsets)


def oriented_box(cx: float, cy: float, width: float, height: float, angle: float) -> Shape:
    if width < 0 or height < 0:
        raise Malformed("the box has a negative width or height", "Fix the box")
    dx, dy = width / 2, height / 2
    return turned(cx, cy, [(-dx, -dy), (dx, -dy), (dx, dy), (-dx, dy)], angle)


def ellipse(cx: float, cy: float, rx: float, ry: float, angle: float = 0) -> Shape:
    """Its bounds are exact, though its outline is a polygon."""
    cos, sin = math.cos(angle), math.sin(angle)
    dx, dy = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    steps = (math.tau * step / ELLIPSE_POINTS for step in range(ELLIPSE_POINTS))
    shape = turned(cx, cy, ((rx * math.cos(at), ry * math.sin(at)) for at in steps), angle)
    return shape._replace(box=[cx - dx, cy - dy, cx + dx, cy + dy])


def mask(box: Sequence[int], size: Sequence[Any], pixels: Callable[[], Array]) -> Shape:
    """`pixels` gives those within the box, and `size` is the image's width and height."""

    def run_lengths() -> dict[str, Any]:
        (left, top, right, bottom), (width, height) = box, map(int, size)
        if max(width * height, (right - left) * (bottom - top)) > MAX_PIXELS:
            raise Malformed(f"the mask is past the limit of {MAX_PIXELS:,} pixels", "Use polygons")
        rows, columns = np.nonzero(pixels())
        rows, columns = rows + top, columns + left
        inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
        # COCO's runs go down the columns. One changes at each end of a stretch of pixels.
        places = columns[inside] * height + rows[inside]
        changes = np.setxor1d(places, places + 1, assume_unique=True)
        counts = np.diff(np.r_[0, changes[changes < width * height], width * height])
        return {"size": [height, width], "counts": counts}

    return Shape(box, run_lengths)


def united(one: Shape, other: Shape) -> Shape:
    """Two polygons as the parts of one object."""
    assert isinstance(one.outline, list) and isinstance(other.outline, list)
    one.outline.extend(other.outline)
    return Shape(bounds([*one.box, *other.box]), one.outline)
