"""Make imports of pycocotools and faster-coco-eval yield the drop-in."""

from __future__ import annotations

import copyreg
import importlib
import sys
from types import ModuleType
from typing import Any

from cocoeval_lite._base.reference import real_module, real_modules
from cocoeval_lite.compat._faster_names import stand_down, stand_in

CLASSES = {"coco": "COCO", "cocoeval": "COCOeval"}
_displaced: dict[str, ModuleType] = {}  # What stood under pycocotools' names before install().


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


def install(*, faster_coco_eval: bool = True) -> None:
    """From now on, `pycocotools.coco.COCO` and `pycocotools.cocoeval.COCOeval` are ours.

    So is the package `faster_coco_eval`, unless that argument is False. Code that has imported
    them already keeps what it got.
    """
    modules = dict(real_modules())
    (stand_in if faster_coco_eval else stand_down)()
    if _installed():
        return
    _displaced.update({name: sys.modules.get(name, real) for name, real in modules.items()})
    for name, class_name in CLASSES.items():
        module = modules[f"pycocotools.{name}"] = _StandIn(real_module(name), class_name)
        setattr(modules["pycocotools"], name, module)
    sys.modules.update(modules)
    keep_picklable()


def uninstall() -> None:
    """Undo `install()`. Names that another library has taken over since are left to it."""
    stand_down()
    for name in (*CLASSES, "mask"):
        setattr(real_modules()["pycocotools"], name, real_module(name))
    if _installed():
        sys.modules.update(_displaced)


def keep_picklable() -> None:
    """pickle finds a class by its name, which may come to lead to ours or another library's."""
    for module, name in (*CLASSES.items(), ("cocoeval", "Params")):
        copyreg.pickle(getattr(real_module(module), name), _reduce)


def _installed() -> bool:
    return isinstance(sys.modules.get("pycocotools.coco"), _StandIn)


def _reduce(instance: Any) -> Any:
    kind = type(instance)
    if getattr(sys.modules.get(kind.__module__), kind.__name__, None) is kind:
        return instance.__reduce_ex__(2)
    return _blank_hidden, (kind.__module__.rpartition(".")[2], kind.__name__), vars(instance)


def _blank_hidden(module: str, name: str | None = None) -> Any:
    return object.__new__(getattr(real_module(module), name or CLASSES[module]))
