"""Cut the part of an image around some shapes, and trace the shapes for drawing over it."""

from __future__ import annotations

import base64
import io
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Floats2D
from cocoeval_lite._files.images import DECODERS

if TYPE_CHECKING:
    from PIL.Image import Image

FRAME = np.array([400, 300])
MARGIN = 1.5  # The view is this many times as large as the shapes.
MAX_ZOOM = 2.5
JPEG_QUALITY = 80
MAX_RINGS = 300  # A speckled mask has thousands, of which the longest are drawn.


class Crop(NamedTuple):
    jpeg: str  # In base 64.
    width: int
    height: int
    predicted: str  # SVG path data, in the crop's pixels.
    labelled: str


def crop_around(
    path: Path, stated_size: Floats, predicted: list[Floats2D], labelled: list[Floats2D]
) -> Crop:
    """The shapes are in an image of `stated_size`, of which the file may be a resized copy."""
    image = upright(path)
    size = np.array(image.size, float)
    to_pixels = np.where(stated_size > 0, size / np.maximum(stated_size, 1), 1)
    points = np.concatenate([*predicted, *labelled] or [np.zeros((1, 2))]) * to_pixels
    low, high = points.min(axis=0).clip(0, size), points.max(axis=0).clip(0, size)

    view = np.minimum(FRAME * max(((high - low) * MARGIN / FRAME).max(), 1 / MAX_ZOOM), size)
    corner = ((low + high - view) / 2).clip(0, size - view)
    zoom = (FRAME / view).min()
    width, height = np.maximum(view * zoom, 1).round().astype(int).tolist()
    encoded = io.BytesIO()
    box = (*corner.tolist(), *np.minimum(corner + view, size).tolist())
    image.resize((width, height), box=box).save(encoded, "JPEG", quality=JPEG_QUALITY, comment="")

    def traced(paths: list[Floats2D]) -> str:
        longest = sorted(paths, key=len)[-MAX_RINGS:]
        rings = (((ring * to_pixels - corner) * zoom).round().astype(int) for ring in longest)
        return "".join(f"M{' '.join(map(str, ring.ravel()))}Z" for ring in rings if len(ring))

    jpeg = base64.b64encode(encoded.getvalue()).decode()
    return Crop(jpeg, width, height, traced(predicted), traced(labelled))


def upright(path: Path, detail: int | None = None) -> Image:
    """In RGB. It may be reduced, which is quicker, but keeps `detail` pixels each way."""
    from PIL import Image, ImageOps

    known = Image.registered_extensions().values()
    try:
        with Image.open(path, formats=[name for name in DECODERS if name in known]) as file:
            file.draft(None, (detail, detail) if detail else None)
            image = ImageOps.exif_transpose(file)
    except Image.DecompressionBombError as error:
        raise ValueError(error) from None
    if image.mode.startswith(("I", "F")):  # Deeper than 8 bits, so stretch it to fit.
        values = np.nan_to_num(np.asarray(image, np.float32))
        image = Image.fromarray((values - values.min()) * (255 / (np.ptp(values) or 1)))
    return image.convert("RGB")
