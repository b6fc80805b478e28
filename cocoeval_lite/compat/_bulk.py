"""Make many small containers at once."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def in_bulk() -> Iterator[None]:
    """They form no cycles, and searching them for some would take longer than making them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def copy_coordinates(annotations: Any, memo: dict[int, Any]) -> None:
    """Put whole polygons in the memo of `deepcopy`, which would take them number by number."""
    for annotation in annotations.values() if type(annotations) is dict else ():
        polygon = annotation.get("segmentation") if type(annotation) is dict else None
        for part in polygon if type(polygon) is list else ():
            if type(part) is list and set(map(type, part)) <= {int, float}:
                memo.setdefault(id(part), part.copy())
