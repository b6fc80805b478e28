"""The decorators, and the checked call from Python into machine code."""

from __future__ import annotations

import ctypes
import functools
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from cocoeval_lite._base.arrays import LAYOUTS

Function = TypeVar("Function", bound=Callable[..., Any])

# What a bounds-checked kernel returns in place of raising IndexError.
OUT_OF_BOUNDS = -(2**62)
SCALARS = {"int": ctypes.c_int64, "bool": ctypes.c_int64, "float": ctypes.c_double}

every_kernel: list[Kernel] = []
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


def inline(function: Function) -> Function:
    """Mark a function that kernels may call."""
    vars(function)["inline"] = True
    return function


def kernel(function: Function) -> Function:
    """Run the function as machine code, without the GIL."""
    every_kernel.append(Kernel(function))
    return cast(Function, every_kernel[-1])


class Kernel:
    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.parameters: dict[str, str] = {
            name: kind for name, kind in function.__annotations__.items() if name != "return"
        }
        self._layouts = [
            None if kind in SCALARS else (np.dtype(LAYOUTS[kind][0]), LAYOUTS[kind][1])
            for kind in self.parameters.values()
        ]
        self._entry: Callable[..., int] | None = None

    def load(self) -> Callable[..., int]:
        with _loading:
            if self._entry is None:
                start = time.perf_counter()
                from cocoeval_lite._native.cache import entry_address

                types: list[Any] = []
                for kind in self.parameters.values():
                    if kind in SCALARS:
                        types.append(SCALARS[kind])
                    else:
                        types += [ctypes.c_void_p] + [ctypes.c_int64] * LAYOUTS[kind][1]
                address = entry_address(self.function, self.parameters)
                self._entry = ctypes.CFUNCTYPE(ctypes.c_int64, *types)(address)
                _load_times.append(time.perf_counter() - start)
            return self._entry

    def __call__(self, *arguments: Any) -> int:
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
