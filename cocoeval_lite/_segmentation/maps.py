"""Maps of labels from image files and from arrays."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Array, as_numpy
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.threads import Item, Value, in_order
from cocoeval_lite._files.images import UNREADABLE, open_header
from cocoeval_lite._files.opening import opened
from cocoeval_lite._segmentation.runs import LabelMap

LOSSLESS = ("PNG", "TIFF", "BMP")
SUFFIXES = (".png", ".tif", ".tiff", ".bmp")
COLOUR_BITS, GREY = 0xFFFFFF, 0x010101
MAX_PIXELS = 2**29
IMAGES_AT_A_TIME = 16  # For one thread.


def read_segments(path: Path) -> LabelMap:
    """A colour's id is R + 256 G + 65536 B. A grey level is an id as it stands."""
    return _read(path, ("RGB", "RGBA", "P"))[0]


def read_classes(path: Path) -> LabelMap:
    """A grey level or an index into a palette is a class. A colour is none."""
    found, is_colour = _read(path, ("RGB", "RGBA"))
    if is_colour and (found.labels % GREY).any():
        raise InputError(
            f"{path} is in colour, and does not say which colour is which class. Save each "
            "pixel's class number, as a grey or a palette PNG."
        )
    return found._replace(labels=found.labels // GREY) if is_colour else found


def _read(path: Path, colour_modes: Sequence[str]) -> tuple[LabelMap, bool]:
    with opened(path) as file:
        try:
            image = open_header(file)
            _check_header(image, path)
            is_colour = image.mode in colour_modes
            pixels = _colours(image) if is_colour else np.asarray(image)
        except InputError:
            raise
        except UNREADABLE:
            raise InputError(f"{path} is damaged, or not an image. Write it again.") from None
    found = of_array(pixels, str(path))
    return found._replace(labels=found.labels & COLOUR_BITS) if is_colour else found, is_colour


def _check_header(image: Any, path: Path) -> None:
    if image.format not in LOSSLESS:
        raise InputError(f"{path} is a {image.format} file, which may blur labels. Save it as PNG.")
    if image.width * image.height > MAX_PIXELS:
        raise InputError(f"{path} is past the limit of {MAX_PIXELS:,} pixels. Cut it into tiles.")
    # Pillow would drop the low byte of each channel.
    if len(image.getbands()) > 1 and any(";16" in str(tile[3]) for tile in image.tile):
        raise InputError(f"{path} has several channels of 16 bits. Save it with one, or with 8.")


def _colours(image: Any) -> Array:
    """Four bytes to a pixel, as Pillow holds them."""
    image = image.convert("RGBA") if image.mode == "P" else image
    packed = image.tobytes("raw", "RGBX" if image.mode == "RGB" else "RGBA")
    return np.frombuffer(packed, "<u4").reshape(image.height, image.width)


def of_array(value: Any, source: str) -> LabelMap:
    try:
        pixels = as_numpy(value)
    except ValueError:
        pixels = np.array(None)
    if pixels.dtype.kind not in "biuf" or pixels.itemsize > 8:
        raise InputError(f"{source} must be an array of labels, not {quote(value)}.")
    if pixels.ndim == 3 and len(pixels) == 1:
        pixels = pixels[0]
    if pixels.ndim != 2 or not pixels.size:
        raise InputError(
            f"{source} has the shape {list(pixels.shape)}. Give one label for each pixel, as "
            "[height, width]. For scores by class, take the argmax."
        )
    return LabelMap.of(pixels, source)


def each_image(
    work: Callable[[Item], Value], items: Sequence[Item], threads: int
) -> Iterator[Value]:
    def some(start: int) -> list[Value]:
        return [work(item) for item in items[start : start + IMAGES_AT_A_TIME]]

    starts = range(0, len(items), IMAGES_AT_A_TIME)
    for number, values in enumerate(in_order(some, starts, threads), 1):
        progress.listener.working("Comparing images", number, len(starts))
        yield from values
