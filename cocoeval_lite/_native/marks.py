"""What the callers and the compiler of kernels agree on."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# What a bounds-checked kernel returns in place of raising IndexError.
OUT_OF_BOUNDS = -(2**62)
SCALARS = {"int": ctypes.c_int64, "bool": ctypes.c_int64, "float": ctypes.c_double}


def inline(function: Function) -> Function:
    """Mark a function that kernels may call."""
    vars(function)["inline"] = True
    return function


def parameters_of(function: Callable[..., Any]) -> dict[str, str]:
    """The name of each parameter's type: one of SCALARS, or an array type."""
    return {name: kind for name, kind in function.__annotations__.items() if name != "return"}
