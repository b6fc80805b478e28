"""The classes that the drop-in inherits from, and whether a client has changed them."""

from __future__ import annotations

import functools
import inspect
import warnings
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.reference import real_module, real_pycocotools

ReferenceCOCO: Any = real_pycocotools().COCO
ReferenceCOCOeval: Any = real_pycocotools().COCOeval
# The very class, so that a pickled `eval` can be loaded where only pycocotools is installed.
Params: Any = real_module("cocoeval").Params

LIBRARIES = ("pycocotools.", "cocoeval_lite.compat.")
Method = TypeVar("Method", bound=Callable[..., Any])


def is_stock(function: Any) -> bool:
    """Whether pycocotools or the drop-in defined it. `functools.wraps` cannot fake that."""
    home: str = getattr(function, "__globals__", {}).get("__name__", "")
    return home.startswith(LIBRARIES)


def overridden(instance: Any, methods: Iterable[str]) -> list[str]:
    """Those that a subclass, a patch or the instance itself replaces."""
    holders = [getattr(instance, "__dict__", {}), *map(vars, type(instance).__mro__)]
    found = {name: [holder[name] for holder in holders if name in holder] for name in methods}
    return [name for name, each in found.items() if not (each and all(map(is_stock, each)))]


def overlaps_are_patched() -> bool:
    return real_module("cocoeval").maskUtils.iou is not real_module("_mask").iou


def unless_patched(method: Method) -> Method:
    """For a method that replaces pycocotools' own, and would hide a patch applied to that."""

    @functools.wraps(method)
    def choose(self: Any, *args: Any, **kwargs: Any) -> Any:
        inherited = getattr(ReferenceCOCOeval, method.__name__)
        return (method if is_stock(inherited) else inherited)(self, *args, **kwargs)

    return cast(Method, choose)


def warn(code: str, message: str, count: int = 1) -> None:
    """Warn at the client's line, however deep in the two libraries this is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(LIBRARIES):
        frame, level = frame.f_back, level + 1
    warnings.warn(InputWarning(code, message, count), stacklevel=level)
