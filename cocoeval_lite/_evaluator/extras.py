"""The other keys of a loop's samples, which become attributes of images or of rows."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.attributes import Columns, column_of, columns_of_members
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._formats.coco.listings import LVIS_KEYS
from cocoeval_lite._formats.coco.values import taken_members
from cocoeval_lite._geometry import GEOMETRIES

_LOOP_KEYS = (key for geometry in GEOMETRIES.values() for key in geometry.loop_keys)
_TAKEN = {"labels", "scores", "boxes", *_LOOP_KEYS, *LVIS_KEYS, *taken_members()}
_SCALARS = (str, int, float, np.number, np.bool_, type(None))


class Extras(NamedTuple):
    items: list[dict[str, Any]]  # For each image, single values and flat lists.
    counts: list[int]  # Each image's rows, as given.
    dropped: Flags | None


def copy_extras(samples: Samples, faults: Faults) -> Extras:
    items: list[dict[str, Any]] = [{} for _ in samples.items]
    for name in sorted(set().union(*samples.items) - _TAKEN, key=str):
        values = [item.get(name) for item in samples.items]
        if all(getattr(value, "ndim", 0) < 2 for value in values):  # An image stays where it is.
            values = samples.on_host(name)
        for copies, value in zip(items, values, strict=True):
            if getattr(value, "ndim", 2) < 2:
                with contextlib.suppress(AttributeError, RuntimeError):
                    copies[name] = value.tolist()  # type: ignore[union-attr]
            elif isinstance(value, list | tuple) and all(isinstance(v, _SCALARS) for v in value):
                copies[name] = list(value)
            elif value is not None and isinstance(value, _SCALARS):
                copies[name] = value
    return Extras(items, samples.counts, faults.dropped)


def row_attributes(parts: Sequence[Extras]) -> Columns:
    images = [pair for part in parts for pair in zip(part.items, part.counts, strict=True)]
    dropped = [np.zeros(sum(p.counts), bool) if p.dropped is None else p.dropped for p in parts]
    kept = ~np.concatenate(dropped)
    return {
        name: column_of([v for item, count in images for v in item.get(name, [None] * count)])[kept]
        for name in _row_keys(parts)
    }


def image_attributes(parts: Sequence[Extras]) -> Columns:
    """A list of one value stands for that value, as a tensor of one number often does."""
    items = [
        {name: v[0] if isinstance(v, list) and len(v) == 1 else v for name, v in item.items()}
        for part in parts
        for item in part.items
    ]
    return columns_of_members(items, {*_row_keys(parts), "width", "height"})


def _row_keys(parts: Sequence[Extras]) -> list[str]:
    """Those that have a value for each row, in every image that has them."""
    fits: dict[str, bool] = {}
    for part in parts:
        for item, count in zip(part.items, part.counts, strict=True):
            for name, value in item.items():
                fits[name] = (
                    fits.get(name, True) and isinstance(value, list) and len(value) == count
                )
    return [name for name in fits if fits[name]]
