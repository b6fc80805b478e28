"""Find every kernel of the package."""

from __future__ import annotations

import functools
import importlib
from pathlib import Path

from cocoeval_lite._native.kernels import Kernel

PACKAGE = Path(__file__).parents[1]


@functools.cache
def every_kernel() -> list[Kernel]:
    """Only modules with kernels are imported, since others may need optional libraries."""
    kernels = []
    for path in sorted(PACKAGE.rglob("*.py")):
        if b"\n@kernel" in path.read_bytes():
            name = ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            module = importlib.import_module(name.removesuffix(".__init__"))
            kernels += [
                value
                for value in vars(module).values()
                if isinstance(value, Kernel) and value.__module__ == module.__name__
            ]
    return kernels
