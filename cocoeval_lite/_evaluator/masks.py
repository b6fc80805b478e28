"""Stacks of masks as run lengths, found on the masks' own device and a few masks at a time."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Ints, Ragged, offsets_of
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._evaluator.tensors import Fetched, is_tensor
from cocoeval_lite._geometry.outlines import COMPRESSED, Outlines
from cocoeval_lite._geometry.rle import MAX_CHARACTERS, compress_runs

MASK_THRESHOLD = 0.5
# Pixels that are worked on at once. A processor wants them in its cache, and a GPU wants few calls.
HOST_PIXELS, DEVICE_PIXELS = 2**19, 2**25


class Unpadded:
    """A network's masks, which are cut to the image and resized to it only as they are sliced.

    `window` is the image's left, top, right and bottom, in fractions of the masks' sides.
    """

    def __init__(self, masks: Any, window: tuple[float, ...], size: tuple[int, int]) -> None:
        self._masks, self._window = sys.modules["torch"].as_tensor(masks), window
        self.shape, self.is_cpu = (len(masks), *size), self._masks.is_cpu

    def __getitem__(self, rows: slice) -> Any:
        torch, masks = sys.modules["torch"], self._masks[rows].float()
        left, top, right, bottom = self._window

        def centres(start: float, end: float, count: int) -> Any:
            steps = (torch.arange(count, device=masks.device) + 0.5) / count
            return 2 * (start + (end - start) * steps) - 1

        x, y = centres(left, right, self.shape[2]), centres(top, bottom, self.shape[1])
        grid = torch.stack(torch.meshgrid(x, y, indexing="xy"), -1)[None]
        sample = torch.nn.functional.grid_sample
        return sample(masks[None], grid, padding_mode="border", align_corners=False)[0]


def encode_stacks(stacks: Mapping[int, Any], place: Callable[[int], str]) -> dict[int, Outlines]:
    """By image, from [N, H, W] or [N, 1, H, W]. Only the runs' ends leave a device, all at once."""
    found = {image: _changes(masks, place(image)) for image, masks in stacks.items()}
    on_device = [part for parts in found.values() for part in parts if is_tensor(part)]
    fetched = iter(Fetched(on_device).parts)
    encoded = {}
    for image, parts in found.items():
        arrays = [next(fetched) if is_tensor(part) else part for part in parts]
        if any(arrays[1::2]):
            raise InputError(f"{place(image)}: A mask holds NaN. Check whether training diverged.")
        shape = stacks[image].shape
        encoded[image] = (
            _compressed(np.concatenate(arrays[::2]), shape[0], shape[-2], shape[-1])
            if parts
            else Outlines.absent(0)
        )
    return encoded


def _changes(masks: Any, place: str) -> list[Any]:
    """By turns, for a few masks each: the pixels that start a run, and a count of NaNs."""
    shape = tuple(masks.shape)
    if shape[:1] == (0,):
        return []
    misshapen = f"{place}: Masks must be numbers of shape [N, H, W], not {list(shape)}."
    if len(shape) < 3 or shape[1:-2] not in ((), (1,)) or 0 in shape:
        raise InputError(misshapen)
    pixels = shape[-2] * shape[-1]
    step = max((HOST_PIXELS if getattr(masks, "is_cpu", True) else DEVICE_PIXELS) // pixels, 1)
    parts = []
    for first in range(0, shape[0], step):
        some = _workable(masks[first : first + step]).reshape(-1, *shape[-2:])
        if not is_tensor(some) and some.dtype.kind not in "buif":
            raise InputError(misshapen)
        starts, faults = _run_starts(some)
        parts += [starts + first * pixels, faults]
    return parts


def _workable(masks: Any) -> Any:
    """On the host numpy is the quicker, but it has no bfloat16."""
    if not is_tensor(masks):
        return np.asarray(masks)
    masks = masks.detach()
    return masks.numpy() if masks.is_cpu and "bfloat" not in str(masks.dtype) else masks


def _run_starts(masks: Any) -> tuple[Any, Any]:
    """Runs go down the columns. Their starts are counted along the rows, as the pixels lie."""
    library, kind = sys.modules["torch"] if is_tensor(masks) else np, str(masks.dtype)
    inside = masks if "bool" in kind else masks > (MASK_THRESHOLD if "float" in kind else 0)
    starts = library.empty_like(inside)
    starts[:, 1:] = inside[:, 1:] != inside[:, :-1]
    starts[:, 0, 1:] = inside[:, 0, 1:] != inside[:, -1, :-1]
    starts[:, 0, 0] = inside[:, 0, 0]
    faults = library.isnan(masks.max()).sum() if "float" in kind else 0
    return library.where(starts.reshape(-1))[0], faults


def _compressed(starts: Ints, count: int, height: int, width: int) -> Outlines:
    pixels = height * width
    mask, y, x = np.unravel_index(starts, (count, height, width))
    ends = np.sort(np.append(mask * pixels + x * height + y, np.arange(1, count + 1) * pixels))
    runs = np.diff(ends, prepend=0)
    text, offsets = np.empty(MAX_CHARACTERS * len(runs), np.uint8), np.zeros(count + 1, np.int64)
    compress_runs(runs, offsets_of(np.bincount(mask, minlength=count) + 1), text, offsets[1:])
    return Outlines(
        np.full(count, COMPRESSED, np.uint8),
        Ragged(np.empty(0), np.zeros(1, np.int64)),
        np.zeros(count + 1, np.int64),
        Ragged(text[: offsets[-1]].copy(), offsets),
        np.tile(np.array([height, width], np.int64), (count, 1)),
    )
