"""Make imports of faster_coco_eval yield the stand-in, whether or not that package is there."""

from __future__ import annotations

import importlib
import re
import sys
from collections.abc import Iterator
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE = "faster_coco_eval"
VERSION = "1.8.1+cocoeval.lite"  # The release whose behaviour is followed.

_CLASSES = {"coco": "COCO", "cocoeval": "COCOeval_faster"}
_EVALUATORS = {"cocoeval": "COCOeval COCOeval_faster Params"}
# For each of its modules, the modules in `_faster` that have the names.
MEMBERS = {
    "": _CLASSES | {"aliasing": "init_as_pycocotools"},
    ".core": _CLASSES,
    ".core.coco": {"coco": "COCO"},
    ".core.cocoeval": _EVALUATORS,
    ".core.faster_eval_api": _EVALUATORS,
    ".core.mask": {"mask": "area decode encode frPyObjects iou merge segmToRle toBbox"},
    ".utils": {},
    ".utils.pytorch": {"evaluator": "FasterCocoEvaluator", "dataset": "FasterCocoDetection"},
    ".utils.pytorch.coco_dataset": {"dataset": "FasterCocoDetection"},
    ".utils.pytorch.coco_eval": {
        "evaluator": "FasterCocoEvaluator all_gather convert_to_xywh merge"
    },
    ".version": {},
}
SHORTCUTS = {"coco": ".core.coco", "cocoeval": ".core.faster_eval_api", "mask": ".core.mask"}

_displaced: dict[str, ModuleType] = {}  # The real package's, if it was imported first.


def not_covered(name: str) -> str:
    return (
        f"cocoeval-lite stands in for faster-coco-eval here, and does not cover {name}. To use "
        "the real package, call cocoeval_lite.compat.install(faster_coco_eval=False) before "
        "importing it."
    )


class Finder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != PACKAGE:
            return None
        if name.removeprefix(PACKAGE) not in MEMBERS:
            raise ImportError(not_covered(name), name=name)
        # As packages, they bring `from module import unknown` to the message above.
        return ModuleSpec(name, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        names: dict[str, Any] = {}
        for home, listed in MEMBERS[module.__name__.removeprefix(PACKAGE)].items():
            ours = importlib.import_module(f"{__package__}._faster.{home}")
            names |= {name: getattr(ours, name) for name in listed.split()}
        if module.__name__ == PACKAGE:
            names |= {name: importlib.import_module(to, PACKAGE) for name, to in SHORTCUTS.items()}
        refuse = partial(_refuse, module.__name__)
        vars(module).update(names, __all__=list(names), __version__=VERSION, __getattr__=refuse)

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        """Ultralytics asks for the package's version first, and runs pip if there is none."""
        if re.sub("[-.]", "_", getattr(context, "name", None) or "").lower() == PACKAGE:
            from importlib.metadata import Distribution

            class StandIn(Distribution):
                def read_text(self, filename: str) -> str | None:
                    text = f"Metadata-Version: 2.1\nName: faster-coco-eval\nVersion: {VERSION}\n"
                    return text if filename == "METADATA" else None

                def locate_file(self, path: Any) -> Any:
                    return Path(__file__).parent / path

            yield StandIn()


FINDER = Finder()


def stand_in() -> None:
    if FINDER not in sys.meta_path:
        _displaced.update(_take_modules())
        sys.meta_path.insert(0, FINDER)


def stand_down() -> None:
    if FINDER in sys.meta_path:
        sys.meta_path.remove(FINDER)
        _take_modules()
        sys.modules.update(_displaced)
        _displaced.clear()


def _take_modules() -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] == PACKAGE]
    return {name: sys.modules.pop(name) for name in names}


def _refuse(module: str, name: str) -> None:
    raise AttributeError(not_covered(f"{module}.{name}"))
