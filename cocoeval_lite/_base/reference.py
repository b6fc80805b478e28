"""The real pycocotools, whether the drop-in or faster-coco-eval has taken over its names."""

from __future__ import annotations

import functools
import importlib
import sys
from types import ModuleType
from typing import Any, NamedTuple

MODULES = (
    "pycocotools",
    *(f"pycocotools.{name}" for name in ("coco", "cocoeval", "mask", "_mask")),
)


class Pycocotools(NamedTuple):
    COCO: Any
    COCOeval: Any
    mask: Any


@functools.cache
def real_modules() -> dict[str, ModuleType]:
    """By full name. Another library's aliases step aside for the import, and are then put back."""
    present = {name: sys.modules[name] for name in MODULES if name in sys.modules}
    aliases = {
        name: each for name, each in present.items() if getattr(each, "__name__", "") != name
    }
    for name in aliases:
        del sys.modules[name]
    try:
        found = {name: importlib.import_module(name) for name in MODULES}
    finally:
        sys.modules.update(aliases)
    # The drop-in's stand-in names the module that it hides.
    return {name: getattr(module, "__wrapped__", module) for name, module in found.items()}


def real_module(name: str) -> ModuleType:
    return real_modules()[f"pycocotools.{name}"]


def real_pycocotools() -> Pycocotools:
    return Pycocotools(
        real_module("coco").COCO, real_module("cocoeval").COCOeval, real_module("mask")
    )
