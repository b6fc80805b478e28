"""Make imports of pycocotools yield the drop-in."""

from __future__ import annotations

import copyreg
import importlib
import sys
from functools import partial
from types import ModuleType
from typing import Any

from cocoeval_lite._base.reference import real_module

CLASSES = {"coco": "COCO", "cocoeval": "COCOeval"}


class _StandIn(ModuleType):
    """A module of pycocotools with our class in place of its own.

    Every other name is read from the real module and written to it, since the inherited code
    looks there.
    """

    def __init__(self, real: ModuleType, class_name: str) -> None:
        super().__init__(real.__name__, real.__doc__)
        vars(self).update(
            __wrapped__=real,
            __spec__=real.__spec__,
            __package__="pycocotools",
            __all__=[name for name in vars(real) if not name.startswith("_")],
            _class_name=class_name,
        )

    def __getattr__(self, name: str) -> Any:
        if name == self._class_name:  # Fetched late, as it may be in the middle of its import.
            return getattr(importlib.import_module("cocoeval_lite.compat"), name)
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self if name == self._class_name else self.__wrapped__)[name] = value

    def __delattr__(self, name: str) -> None:
        del vars(self if name == self._class_name else self.__wrapped__)[name]

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)


def install() -> None:
    """From now on, `pycocotools.coco.COCO` and `pycocotools.cocoeval.COCOeval` are ours.

    Code that has imported them already keeps what it got.
    """
    for name, class_name in CLASSES.items():
        real = real_module(name)
        if sys.modules[real.__name__] is real:
            _offer(name, _StandIn(real, class_name))
            copyreg.pickle(getattr(real, class_name), partial(_reduce_hidden, name))


def uninstall() -> None:
    """Undo `install()`."""
    for name, class_name in CLASSES.items():
        real = real_module(name)
        _offer(name, real)
        copyreg.dispatch_table.pop(getattr(real, class_name), None)


def _offer(name: str, module: ModuleType) -> None:
    sys.modules[module.__name__] = module
    setattr(sys.modules["pycocotools"], name, module)


def _reduce_hidden(name: str, instance: Any) -> tuple[Any, ...]:
    """pickle finds a class by its name, which now leads to ours."""
    return _blank_hidden, (name,), vars(instance)


def _blank_hidden(name: str) -> Any:
    return object.__new__(getattr(real_module(name), CLASSES[name]))
