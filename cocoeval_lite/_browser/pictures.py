"""The images, known only by their index in the data set, and sent only as JPEGs made here."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._files.images import UNREADABLE, find_images, measure_images
from cocoeval_lite._views.pages.crops import upright

MAX_SIDE = 2048  # Of what is sent. A zoomed view asks for its own part.
JPEG_QUALITY = 88
JPEG_SUFFIXES = (".jpg", ".jpeg")
DECODED_AT_ONCE = 2  # An aerial scene takes hundreds of megabytes.


class Window(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def area(self) -> float:
        return self.width * self.height


class Pictures:
    def __init__(
        self, folder: Path | None, truth: GroundTruth, names: Sequence[str], follow_links: bool
    ) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Give the folder that holds the images.")
        self.folder, self._truth = folder, truth
        self.paths = find_images(folder.absolute(), names) if folder else [None] * len(names)
        self.outside = _outside(folder, self.paths) if folder and not follow_links else set()
        for image in self.outside:
            self.paths[image] = None
        self._decoders = threading.Semaphore(DECODED_AT_ONCE)
        self._decoded = functools.lru_cache(DECODED_AT_ONCE)(upright)

    def size(self, image: int) -> Floats:
        """As the ground truth states it, or else as the file has it. NaN if neither does."""
        size: Floats = self._truth.images.sizes[image]
        if not (size > 0).all():
            size = np.full(2, np.nan)
            with contextlib.suppress(InputError):
                size = measure_images([self.paths[image]], 1)[0]
        return size

    def jpeg(self, image: int, part: Window, side: int) -> bytes | None:
        """A part, given in fractions of the image. None if the file is missing or broken."""
        if (path := self.paths[image]) is None:
            return None
        side, encoded = min(side, MAX_SIDE), io.BytesIO()
        try:
            with self._decoders:
                whole = self._decoded(path, _detail(path, side / max(part.width, part.height)))
                corners = np.array([part.x, part.y, part.x + part.width, part.y + part.height])
                box = corners.clip(0, 1) * np.tile(whole.size, 2)
                extent = box[2:] - box[:2]
                # A small part is enlarged, or rounding its sides would shift it under its shapes.
                longest = side if part.area < 1 else min(side, extent.max())
                width, height = np.ceil(extent * longest / extent.max() - 0.01).astype(int).tolist()
                shown = whole.resize((width, height), box=tuple(box.tolist()))
            shown.save(encoded, "JPEG", quality=JPEG_QUALITY, comment="")
        except UNREADABLE:
            return None
        return encoded.getvalue()


def _outside(folder: Path, paths: Sequence[Path | None]) -> set[int]:
    """The images that a link leads to, out of the folder."""
    root = folder.resolve()

    @functools.cache
    def is_inside(path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(root)

    return {
        image
        for image, path in enumerate(paths)
        if path and not is_inside(path if path.is_symlink() else path.parent)
    }


def _detail(path: Path, pixels: float) -> int | None:
    """Only a JPEG decodes at a lower resolution. Round numbers let crops share one decoding."""
    return 1 << math.ceil(pixels).bit_length() if path.suffix.lower() in JPEG_SUFFIXES else None
