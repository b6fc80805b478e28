"""The decorator, and the checked call from Python into machine code."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, cast

import numpy as np

from cocoeval_lite._base.arrays import LAYOUTS
from cocoeval_lite._native.marks import OUT_OF_BOUNDS, SCALARS, Function, parameters_of

_loading = threading.RLock()
_load_times: list[float] = []


def seconds_loading() -> float:
    """The time that this process has spent on compiling and loading kernels."""
    return sum(_load_times)


def _renew_lock() -> None:
    global _loading
    _loading = threading.RLock()


if hasattr(os, "register_at_fork"):
    # A child must not inherit LLVM half way through another thread's work.
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_renew_lock,
    )


def kernel(function: Function) -> Function:
    """Run the function as machine code, without the GIL."""
    return cast(Function, Kernel(function))


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.parameters = parameters_of(function)
        self._names = tuple(self.parameters)
        self._layouts = [
            None if kind in SCALARS else (np.dtype(LAYOUTS[kind][0]), LAYOUTS[kind][1])
            for kind in self.parameters.values()
        ]
        self._entry: Callable[..., int] | None = None

    def load(self) -> Callable[..., int]:
        with _loading:
            if self._entry is None:
                start = time.perf_counter()
                from cocoeval_lite._native.loading import entry_address

                types: list[Any] = []
                for kind in self.parameters.values():
                    if kind in SCALARS:
                        types.append(SCALARS[kind])
                    else:
                        types += [ctypes.c_void_p] + [ctypes.c_int64] * LAYOUTS[kind][1]
                address = entry_address(self.function)
                self._entry = ctypes.CFUNCTYPE(ctypes.c_int64, *types)(address)
                _load_times.append(time.perf_counter() - start)
            return self._entry

    def __call__(self, /, *arguments: Any, **keywords: Any) -> int:
        if keywords or len(arguments) != len(self._names):
            arguments = self._in_order(arguments, keywords)
        flat = []
        for name, layout, value in zip(self.parameters, self._layouts, arguments, strict=True):
            if layout is None:
                flat.append(value.item() if isinstance(value, np.generic) else value)
            elif (value.dtype, value.ndim) == layout and value.flags.c_contiguous:
                flat += (value.ctypes.data, *value.shape)
            else:
                raise TypeError(
                    f"{self.function.__name__}: {name} must be contiguous {self.parameters[name]}, "
                    f"not {value.dtype} of shape {value.shape} and strides {value.strides}"
                )
        result = (self._entry or self.load())(*flat)
        if result == OUT_OF_BOUNDS:
            raise IndexError(f"{self.function.__name__} indexed an array out of bounds")
        return result

    def _in_order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
        if len(arguments) + len(keywords) == len(self._names):
            with contextlib.suppress(KeyError):
                return (*arguments, *[keywords[name] for name in self._names[len(arguments) :]])
        expected = ", ".join(self._names)
        raise TypeError(
            f"{self.function.__name__} takes {expected}, "
            f"not {len(arguments)} by position and then {list(keywords)}"
        )
