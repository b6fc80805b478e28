"""Polygons, keypoints and masks from Python values: parsed JSON, arrays or tensors."""

from __future__ import annotations

import array
import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Array, Flags, Ints, Ragged, as_numpy, offsets_of
from cocoeval_lite._base.errors import quote
from cocoeval_lite._data.records import Unreadable
from cocoeval_lite._geometry.outlines import ABSENT, COMPRESSED, FLAT, NESTED, RUNS, Outlines

_FORMS = "Give a list of numbers, a list of such lists, or run lengths with a size and counts"


class _Shape(NamedTuple):
    kind: int
    parts: Sequence[Any] = ()
    text: bytes = b""
    size: Sequence[int] = (0, 0)


class _Malformed(Exception):
    """Its arguments are the cause and the remedy."""


def outlines_of(values: Sequence[Any], *, masks: bool = False) -> tuple[Outlines, list[Unreadable]]:
    """With `masks`, an array that could be either a bitmap or points is a bitmap."""
    numbers = array.array("d")
    shapes, unreadable = [], []
    part_offsets = [0]
    for row, value in enumerate(values):
        parts_before = len(part_offsets)
        try:
            shape = _shape_of(value, masks)
            for part in shape.parts:
                _append(numbers, part)
                part_offsets.append(len(numbers))
        except (_Malformed, TypeError, ValueError, OverflowError) as error:
            fault = f"the shape {quote(value)} cannot be read", _FORMS
            unreadable.append(
                Unreadable(row, *(error.args if type(error) is _Malformed else fault))
            )
            shape = _Shape(ABSENT)
            del part_offsets[parts_before:], numbers[part_offsets[-1] :]
        shapes.append(shape)
    rle = np.frombuffer(b"".join([shape.text for shape in shapes]), np.uint8)
    outlines = Outlines(
        np.array([shape.kind for shape in shapes], np.uint8),
        Ragged(np.frombuffer(numbers, np.float64), np.array(part_offsets, np.int64)),
        offsets_of([len(shape.parts) for shape in shapes]),
        Ragged(rle, offsets_of([len(shape.text) for shape in shapes])),
        np.array([shape.size for shape in shapes], np.int64).reshape(-1, 2),
    )
    return outlines, unreadable


def _shape_of(value: Any, masks: bool) -> _Shape:
    if value is None:
        return _Shape(ABSENT)
    if isinstance(value, list | tuple):
        if not value:
            return _Shape(ABSENT)
        nested = isinstance(value[0], list | tuple) or getattr(value[0], "ndim", 0) > 0
        return _Shape(NESTED, value) if nested else _Shape(FLAT, [value])
    if isinstance(value, dict | Mapping):
        return _run_lengths(value)
    given = as_numpy(value)
    if given.size == 0 and given.ndim:
        return _Shape(ABSENT)
    if given.ndim == 3 and len(given) == 1:
        given = given[0]
    if given.ndim == 2 and _is_bitmap(given, masks):
        return _Shape(RUNS, [_runs(_binary(given))], size=given.shape)
    return _Shape(NESTED, list(given)) if given.ndim > 1 else _Shape(FLAT, [given])


def _run_lengths(value: Mapping[str, Any]) -> _Shape:
    if "size" not in value or "counts" not in value:
        raise _Malformed(
            f"the mask {quote(value)} lacks its size or its counts",
            "Write it as pycocotools.mask.encode does",
        )
    height, width = value["size"]
    size = int(height), int(width)
    if size != (height, width) or max(map(abs, size)) >= 2**63:
        raise _Malformed(
            f"the mask's size is {quote(value['size'])}", "Give its height and width in pixels"
        )
    counts = value["counts"]
    if isinstance(counts, str):
        counts = counts.encode()
    if isinstance(counts, bytes):
        return _Shape(COMPRESSED, (), counts, size)
    return _Shape(RUNS, [counts], b"", size)


def _append(numbers: array.array[float], part: Any) -> None:
    if isinstance(part, list):
        with contextlib.suppress(TypeError):  # Points in pairs, and quoted numbers, go below.
            return numbers.fromlist(part)
    values = as_numpy(part)
    if values.ndim == 0:
        raise TypeError
    numbers.frombytes(values.astype(np.float64).tobytes())


def _is_bitmap(given: Array, masks: bool) -> bool:
    """Points come in rows of two, keypoints in rows of three, and a polygon as one long row."""
    if given.dtype.kind == "b":
        return True
    width = given.shape[1]
    possible = width != 2 if masks else width > 3 and given.dtype.kind in "iu"
    return possible and (given.dtype == np.uint8 or bool(given.max() <= 1))


def _binary(bitmap: Array) -> Flags:
    if bitmap.dtype.kind == "b":
        return bitmap
    binary: Flags = bitmap != 0
    if bitmap.dtype.kind == "f" and (bitmap != binary).any():
        raise _Malformed(
            "a mask holds numbers other than 0 and 1", "Apply a threshold first, as in masks > 0.5"
        )
    return binary


def _runs(bitmap: Flags) -> Ints:
    """Run lengths down the columns, found without transposing the bitmap."""
    height, width = bitmap.shape
    y, x = np.divmod(np.flatnonzero(bitmap[1:] != bitmap[:-1]), width)
    at_top = np.flatnonzero(bitmap[0] != np.append(False, bitmap[-1, :-1]))
    changes = np.concatenate([x * height + y + 1, at_top * height, [0, height * width]])
    return np.diff(np.sort(changes))
