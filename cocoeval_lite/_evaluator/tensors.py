"""Bring a batch's tensors to the host, in one transfer for each field."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, as_numpy


def is_tensor(value: object) -> bool:
    """Whoever has a tensor has imported torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def tensors_among(values: list[Any]) -> list[Any]:
    kinds = set(map(type, values))
    if len(kinds) == 1:
        return values if is_tensor(values[0]) else []
    return list(filter(is_tensor, values))


class Fetched:
    """The numbers of several tensors, end to end."""

    def __init__(self, tensors: Sequence[Any]) -> None:
        self.shapes = [tensor.shape for tensor in tensors]
        # An empty tensor often has another type, or lies on another device.
        filled = [tensor for tensor, size in zip(tensors, self.shapes, strict=True) if all(size)]
        self.values: Array = _joined(filled).reshape(-1) if filled else np.empty(0, np.int64)

    @cached_property
    def parts(self) -> list[Array]:
        """Each in its own shape."""
        ends = list(accumulate(map(math.prod, self.shapes)))
        spans = zip([0, *ends], ends, self.shapes, strict=False)
        return [self.values[start:end].reshape(shape) for start, end, shape in spans]


def _on_host(tensor: Any) -> Array:
    """Columns are widened as they are copied, so the usual float32 is not widened twice."""
    if tensor.dtype is not sys.modules["torch"].float32:
        return as_numpy(tensor)
    array: Array = tensor.detach().cpu().numpy()
    return array


def _joined(tensors: Sequence[Any]) -> Array:
    torch = sys.modules["torch"]
    if len({tensor.dtype for tensor in tensors}) == 1:  # Or torch would round one to the other.
        try:
            return _on_host((torch.cat if tensors[0].ndim else torch.stack)(tensors))
        except RuntimeError:
            if len({tensor.device for tensor in tensors}) == 1:
                return as_numpy(torch.cat([tensor.reshape(-1) for tensor in tensors]))
    return np.concatenate([as_numpy(tensor).reshape(-1) for tensor in tensors])
