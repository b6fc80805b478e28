"""Kernels: plain Python over arrays, compiled by numba once and then loaded as machine code.

A kernel allocates nothing, raises nothing, and returns an int or None. It may call functions
marked `@inline`. Its arguments are ints, floats, bools and the array types of `_base.arrays`,
and its module must use `from __future__ import annotations`.
"""

from cocoeval_lite._native.kernels import inline, kernel

__all__ = ["inline", "kernel"]
