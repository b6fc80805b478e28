"""Faults of single objects and of classes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Ints
from cocoeval_lite._base.errors import counted, quote
from cocoeval_lite._checks.audit.split import Finding, Split, finding
from cocoeval_lite._checks.contents import about_corners
from cocoeval_lite._checks.labels import MIN_IMAGE_SIDE, in_fractions, spelt_twice
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.neighbours import NeighbourSearch
from cocoeval_lite._geometry.shapes import ROUNDING, OverlapRule

NEARLY = 0.95  # As an IoU. Real neighbours, such as two people in a crowd, come close to 0.9.
MAX_NEIGHBOURS = 1000  # Compared with each object, so that time stays linear in any scene.
LEEWAY_PIXELS, LEEWAY_SHARE = 2, 0.01  # Tools round, and count pixels from 0 or from 1.
MAX_FRACTION = 2  # Beyond this, a number that should be a fraction of the image is in pixels.
RARE_COUNT, RARE_FACTOR = 10, 20  # Under this many objects, where the median class has far more.


def about_objects(split: Split) -> Iterator[Finding]:
    truth = split.truth
    copies, originals, overlaps = repeats(truth)
    exact = overlaps >= 1 - ROUNDING
    for code, chosen, message in (
        ("objects-repeated", exact, "repeated exactly. A copy counts as missed, so remove it"),
        (
            "objects-nearly-repeated",
            ~exact,
            f"on another of the same class, at an IoU of {NEARLY} or more. If the two are one "
            "object, remove one",
        ),
    ):
        pairs = zip(split.places(copies[chosen]), originals[chosen].tolist(), strict=True)
        places = (f"{place}, like {split.place(row).rpartition(', ')[2]}" for place, row in pairs)
        yield from finding(code, "object", message, places)

    if not GEOMETRIES[truth.iou_type].is_points:
        empty = np.flatnonzero(truth.shapes.areas() == 0)
        message = "of zero size, which nothing can match. Remove such objects"
        yield from finding("zero-size-objects", "object", message, split.places(empty))
    message = "in fractions of the image, where pixels are due. Multiply by its width and height"
    yield from finding("truth-normalized", "object", message, split.places(in_fractions(truth)))

    outside, far = _outside(truth)
    far &= split.records.normalized
    message = "in pixels, where fractions of the image are due. Divide by its width and height"
    yield from finding("truth-in-pixels", "object", message, split.places(np.flatnonzero(far)))
    places_outside = split.places(np.flatnonzero(outside & ~far))
    if corners := next(about_corners(truth), None):
        yield Finding(corners.code, corners.message, len(places_outside), places_outside)
    else:
        message = "partly or wholly outside the image. Check the image's size, or clip the shape"
        yield from finding("objects-outside-image", "object", message, places_outside)


def about_classes(split: Split) -> Iterator[Finding]:
    truth, names = split.truth, split.truth.class_names
    used, first, counts = np.unique(truth.label, return_index=True, return_counts=True)

    def shown(at: int) -> str:
        name, count = quote(names[used[at]]), counted(counts[at], "object")
        return f"{name} ({count}, from {split.place(first[at])})"

    groups = spelt_twice([names[label] for label in used.tolist()])
    message = "spelt in more than one way. Give each one name, or merge them with --class-map"
    places = (" and ".join(map(shown, group)) for group in groups)
    yield from finding("class-spelt-twice", "class", message, places)

    usual = int(np.sort(counts)[len(counts) // 2]) if len(counts) else 0
    rare = (counts < RARE_COUNT) & (RARE_FACTOR * counts <= usual)
    rare[[at for group in groups for at in group]] = False
    message = (
        f"with very few objects, where the median class has {usual:,}. Such a class may be a slip, "
        "and weighs as much in AP as any other. Label more, or drop it with --class-map"
    )
    yield from finding("rare-classes", "class", message, map(shown, np.flatnonzero(rare).tolist()))


def repeats(truth: GroundTruth) -> tuple[Ints, Ints, Floats]:
    """The objects that lie on an earlier one of their class, the closest such, and their IoU."""
    shapes = truth.shapes if truth.shapes.confined else truth.shapes.bounds
    left, _, width, _ = shapes.bounds.xywh().T
    group = (truth.image.astype(np.int64) * len(truth.classes.ids) + truth.label) * 2 + truth.crowd
    # Complex numbers sort by one part and then the other. Boxes so alike start close together.
    keys = group + 1j * left
    order = np.argsort(keys, kind="stable").astype(np.int32)
    start = np.arange(1, len(order) + 1)
    reach = keys[order] + 1j * (1 - NEARLY + ROUNDING) * width[order]
    stop = np.minimum(np.searchsorted(keys[order], reach, side="right"), start + MAX_NEIGHBOURS)
    ranges = np.column_stack([start, np.maximum(start, stop)]).astype(np.int32)

    search = NeighbourSearch(shapes, order, np.zeros(len(order), bool), OverlapRule())
    best, original = np.zeros(len(order)), np.zeros(len(order), np.int64)
    for block in search.find(shapes, order, ranges, NEARLY):
        pair = order[block.predictions], order[block.objects]
        earlier, later = np.minimum(*pair), np.maximum(*pair)
        np.maximum.at(best, later, block.overlaps)
        closest = block.overlaps == best[later]
        original[later[closest]] = earlier[closest]
    rows = np.flatnonzero(best)
    return rows, original[rows], best[rows]


def _outside(truth: GroundTruth) -> tuple[Flags, Flags]:
    """Which objects pass an edge of their image, and which are many times its size away."""
    sizes = truth.images.sizes[truth.image]
    sizes = np.where(sizes > MIN_IMAGE_SIDE, sizes, np.nan)
    if not truth.in_pixels:
        sizes = np.ones_like(sizes)
    leeway = np.fmax(LEEWAY_SHARE * sizes, LEEWAY_PIXELS * truth.in_pixels)
    start, end = np.hsplit(truth.shapes.bounds.xyxy(), 2)
    if truth.iou_type == "obb":  # A turned box around an object at the edge must stick out.
        start = end = (start + end) / 2
    outside = ((start < -leeway) | (end > sizes + leeway)).any(axis=1)
    return np.asarray(outside), np.asarray((end > MAX_FRACTION * sizes).any(axis=1))
