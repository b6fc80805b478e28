"""The real pycocotools, whether or not the drop-in stands in for it."""

from __future__ import annotations

import importlib
from types import ModuleType
from typing import Any, NamedTuple


class Pycocotools(NamedTuple):
    COCO: Any
    COCOeval: Any
    mask: Any


def real_module(name: str) -> ModuleType:
    """A module of pycocotools. A stand-in names the one that it hides in `__wrapped__`."""
    module = importlib.import_module(f"pycocotools.{name}")
    return getattr(module, "__wrapped__", module)


def real_pycocotools() -> Pycocotools:
    return Pycocotools(
        real_module("coco").COCO, real_module("cocoeval").COCOeval, real_module("mask")
    )
