"""Find image files, and take their sizes from their headers."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import IO, Any

import numpy as np

from cocoeval_lite._base.arrays import Floats2D
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import note_input
from cocoeval_lite._base.threads import even_shares, run_all
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.paths import DECODED_SUFFIXES, image_stem

DECODERS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF", "JPEG2000", "PPM")
ORIENTATION, QUARTER_TURNS = 0x0112, (5, 6, 7, 8)
UNREADABLE = (OSError, SyntaxError, ValueError, TypeError, IndexError, EOFError, struct.error)


def find_images(folder: Path, names: Sequence[str]) -> list[Path | None]:
    """Each image by its relative path, else its file name, else its stem. None if in doubt."""
    by_path: dict[str, Path] = {}
    by_name: dict[str, list[Path]] = {}
    by_stem: dict[str, list[Path]] = {}
    for below in Folder.at(folder).walk():
        prefix = "".join(f"{part}/" for part in below.path.relative_to(folder).parts)
        for path in below.files(*DECODED_SUFFIXES):
            note_input(path)
            by_path[prefix + path.name] = path
            by_name.setdefault(path.name, []).append(path)
            by_stem.setdefault(path.stem, []).append(path)

    def find(name: str) -> Path | None:
        written = PurePosixPath(name.replace("\\", "/"))
        for start in range(len(written.parts)):
            if path := by_path.get("/".join(written.parts[start:])):
                return path
        found = by_name.get(written.name) or by_stem.get(image_stem(name), [])
        nearest = [path for path in found if len(path.parts) == len(found[0].parts)]
        return found[0] if len({path.parent for path in nearest}) == 1 else None

    return [find(name) for name in names]


def measure_images(paths: Sequence[Path | None], threads: int) -> Floats2D:
    """The width and height of each image as it is displayed, or NaN where there is none."""
    sizes = np.full((len(paths), 2), np.nan)

    def measure(share: slice) -> None:
        for row, path in enumerate(paths[share], share.start):
            if path is not None:
                sizes[row] = _size(path)

    run_all(measure, even_shares(len(paths), threads, smallest=16), threads)
    return sizes


def _size(path: Path) -> tuple[int, int]:
    note_input(path)
    try:
        with path.open("rb") as file:
            image = open_header(file)
            width, height = image.size
            return (height, width) if _is_turned(image) else (width, height)
    except UNREADABLE as error:
        cause = getattr(error, "strerror", None) or "it is damaged, or not an image"
        raise InputError(f"Cannot read the size of {path}: {cause}. Replace the file.") from None


def open_header(file: IO[bytes]) -> Any:
    """Like `Image.open`, without the limit on pixels that aerial scenes exceed."""
    from PIL import Image

    start = file.read(16)
    for load_decoders in (Image.preinit, Image.init):
        load_decoders()
        for name in DECODERS:
            factory, accepts = Image.OPEN.get(name, (None, None))
            if factory and accepts and accepts(start) is True:
                file.seek(0)
                return factory(file, "")
    raise ValueError


def _is_turned(image: Any) -> bool:
    """Pillow turns a TIFF's size itself, and would decode a PNG to look for EXIF at its end."""
    if image.format != "TIFF" and "exif" in image.info:
        with contextlib.suppress(*UNREADABLE):
            return image.getexif().get(ORIENTATION) in QUARTER_TURNS
    return False
