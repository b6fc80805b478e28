"""A kernel so small that tests can compile it often."""

from __future__ import annotations

from unittest import mock

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Ints
from cocoeval_lite._native import kernel

STEP = 1


def pick(values: Ints, *, at: int) -> int:
    return values[at] + STEP


def compiles():
    """Run it as a new process would, check its answer, and say whether that took a compile."""
    from cocoeval_lite._native import compiler

    forgotten = mock.patch.dict(compiler._jitted, clear=True)
    with forgotten, mock.patch.object(progress, "listener") as listener:
        assert kernel(pick)(np.array([5, 7], np.int64), at=1) == 7 + STEP
    return listener.compiling.called
