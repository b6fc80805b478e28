"""Check masks, however they are written, and bring them to compressed run lengths."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import (
    Array,
    Bytes,
    Flags,
    Floats,
    Floats2D,
    Ints,
    Ints2D,
    Ragged,
    blocks_of,
    offsets_of,
)
from cocoeval_lite._base.errors import InputError, InputWarning, counted
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._base.threads import run_all, shares
from cocoeval_lite._geometry.flips import measure_masks, room_for_flips
from cocoeval_lite._geometry.outlines import COMPRESSED, RUNS, Outlines
from cocoeval_lite._geometry.raster import FillPlan
from cocoeval_lite._geometry.rings import Rings, is_raster
from cocoeval_lite._geometry.rle import MAX_CHARACTERS, MAX_PIXELS, compress_runs
from cocoeval_lite._geometry.shapes import RawShapes

# A few numbers can describe a vast polygon, so the columns and crossings to fill are limited:
# for one record, and for a file beyond an allowance for each coordinate that it really holds.
MAX_WORK = 2**22
MAX_WORK_IN_ALL = 2**26
WORK_PER_COORDINATE = 2**11
CHARACTERS_PER_ROW = 32  # Measuring so many is about the work that `shares` takes a row for.
_EXACT_INSTEAD = "Use --iou-type polygon, which needs no pixels"


class Encoded(NamedTuple):
    """A row that is corrupt, or has no mask, is empty."""

    rle: Bytes
    spans: Ints2D
    sizes: Ints2D
    pixels: Floats
    corners: Floats2D


def encode(outlines: Outlines, raw: RawShapes, rings: Rings | None = None) -> Encoded:
    """The run lengths among the outlines, and any rings filled at the size of their image."""
    faults = raw.faults
    sized = is_raster(outlines) & _possible(outlines.sizes)
    faults.add(
        is_raster(outlines) & ~sized,
        lambda row: f"the mask's size is {outlines.sizes[row].tolist()}",
        f"Give its height and width, which may come to {MAX_PIXELS:,} pixels",
    )
    rle, offsets = outlines.texts
    sizes = np.ascontiguousarray(outlines.sizes)
    spans = np.column_stack([offsets[:-1], offsets[1:]])
    if len(unsized := np.flatnonzero(~sized)):  # As are all polygons, which get their sizes below.
        sizes = sizes.copy()
        sizes[unsized], spans[unsized] = 1, 0

    made = []
    if len(rows := np.flatnonzero(sized & (outlines.kinds == RUNS))):
        made.append((rows, _compressed(outlines.parts.take(outlines.first_part[rows]))))
    if rings is not None and len(rings.parts.values):
        plan = _checked_plan(rings, raw)
        rows = np.flatnonzero(np.diff(plan.rings.first_part))
        if len(rows):
            sizes[rows] = plan.sizes[rows]
            first_part = plan.rings.first_part[np.append(rows, -1)]
            chosen = FillPlan(Rings(plan.rings.parts, first_part), sizes[rows], plan.extents[rows])
            made.append((rows, chosen.fill(raw.threads)))
    for rows, texts in made:
        spans[rows] = len(rle) + np.column_stack([texts.offsets[:-1], texts.offsets[1:]])
        rle = np.concatenate([rle, texts.values]) if len(rle) else texts.values

    pixels, corners = np.empty(len(spans)), np.empty((len(spans), 4))

    def measure(share: slice) -> None:
        flips = room_for_flips(spans[share])
        measure_masks(rle, spans[share], sizes[share], flips, pixels[share], corners[share])

    pieces = shares(offsets_of(spans[:, 1] - spans[:, 0]) // CHARACTERS_PER_ROW, raw.threads)
    run_all(measure, pieces, raw.threads)
    empty = np.flatnonzero(pixels < 0)
    _report_corrupt(outlines, empty[sized[empty]], faults)
    spans[empty] = pixels[empty] = corners[empty] = 0
    return Encoded(rle, spans, sizes, pixels, corners)


def wrong_sizes(outlines: Outlines, raw: RawShapes) -> tuple[Flags, list[InputWarning]]:
    """Which run lengths have another size than their image."""
    wrong_size = np.zeros(len(raw.image), bool)
    for block in blocks_of(len(wrong_size)):
        for side in range(2):
            expected = raw.image_sizes[:, 1 - side].take(raw.image[block])
            wrong_size[block] |= np.abs(outlines.sizes[block, side] - expected) >= 1
    wrong_size &= is_raster(outlines)
    if raw.faults.dropped is not None:
        wrong_size &= ~raw.faults.dropped
    if not wrong_size.any():
        return wrong_size, []
    row, count = int(wrong_size.argmax()), int(wrong_size.sum())
    width, height = raw.image_sizes[raw.image[row]]
    message = (
        f"The image is of another size than the mask in {counted(count, 'record')}. In "
        f"{raw.faults.locate(row)}, the mask's height and width are "
        f"{outlines.sizes[row].tolist()} and the image's [{height:.0f}, "
        f"{width:.0f}]. Masks of unlike sizes never match: resize them to the image."
    )
    return wrong_size, [InputWarning("mask-size-mismatch", message, count)]


def _possible(sizes: Array) -> Flags:
    height, width = sizes.T
    with np.errstate(over="ignore", invalid="ignore"):
        small = np.multiply(height, width, dtype=np.float64) <= MAX_PIXELS
    possible: Flags = (height >= 1) & (width >= 1) & small
    return possible


def _compressed(runs: Ragged) -> Ragged:
    """What is no run length is written as -1, for measuring to find."""
    values = runs.values
    sound = (values >= 0) & (values <= MAX_PIXELS) & (values == np.floor(values))
    rle = np.empty(MAX_CHARACTERS * len(values), np.uint8)
    offsets = np.zeros_like(runs.offsets)
    compress_runs(np.where(sound, values, -1).astype(np.int64), runs.offsets, rle, offsets[1:])
    return Ragged(rle[: offsets[-1]], offsets)


def _checked_plan(rings: Rings, raw: RawShapes) -> FillPlan:
    """The records that cannot be filled are reported, and lose their rings."""
    faults, drawn = raw.faults, np.diff(rings.first_part) > 0
    claimed = np.floor(raw.image_sizes[:, ::-1]).take(raw.image, 0)
    sized = _possible(claimed)
    faults.add(
        drawn & np.isnan(claimed[:, 0] + claimed[:, 1]),
        "its polygon cannot become a mask, because the size of the image is unknown",
        "Give each image a width and a height, name their folder with --images, or use "
        "--iou-type polygon, which needs no sizes",
    )
    faults.add(
        drawn & ~sized,
        lambda row: (
            f"the image is {claimed[row, 1]:.0f} by {claimed[row, 0]:.0f}, and a mask has from 1 "
            f"to {MAX_PIXELS:,} pixels"
        ),
        _EXACT_INSTEAD,
    )
    plan = FillPlan.of(rings, np.where(sized[:, None], claimed, 1).astype(np.int64, order="C"))
    vast = plan.work > MAX_WORK
    cause = f"the polygon's edges cross more than {MAX_WORK:,} columns of pixels"
    faults.add(vast, cause, _EXACT_INSTEAD)
    allowed = MAX_WORK_IN_ALL + WORK_PER_COORDINATE * len(rings.parts.values)
    if plan.work[~vast].sum() > allowed:
        raise InputError(
            f"{faults.locate(int((plan.work * ~vast).argmax()))}: with polygons as wide as "
            f"this, the edges cross more than {allowed:,} columns of pixels. {_EXACT_INSTEAD}."
        )
    fillable = sized & ~vast
    if fillable[drawn].all():
        return plan
    first_part = offsets_of(np.diff(rings.first_part) * fillable)
    return plan._replace(rings=Rings(rings.take(np.flatnonzero(fillable)).parts, first_part))


def _report_corrupt(outlines: Outlines, rows: Ints, faults: Faults) -> None:
    def cause(row: int) -> str:
        height, width = outlines.sizes[row]
        if outlines.kinds[row] == COMPRESSED and outlines.texts.row(row)[:2].tobytes() == b"b'":
            return "the mask's counts begin with b', as when str() is used for bytes.decode()"
        return f"the mask's counts are not run lengths that add up to its {height} x {width} pixels"

    faults.add(rows, cause, "Write it as pycocotools.mask.encode does")
