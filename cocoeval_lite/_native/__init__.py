"""Kernels: plain Python over arrays, compiled by numba once and then loaded as machine code.

A kernel allocates nothing, raises nothing, and returns an int or None. It may call functions
marked `@inline`. Its arguments are ints, floats, bools and the array types of `_base.arrays`,
given by position or by keyword, with no defaults. It stands at the top level of its module, which
must use `from __future__ import annotations`.
"""

from cocoeval_lite._native.kernels import kernel
from cocoeval_lite._native.marks import inline

__all__ = ["inline", "kernel"]
