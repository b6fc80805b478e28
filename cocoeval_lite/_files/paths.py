"""What a path or a file's name says: patterns, suffixes, stems, order and stamps."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

# Images that can be measured and shown. The other kinds are known only by their names.
DECODED_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"),
    *(".avif", ".gif", ".jp2", ".mpo", ".pgm", ".ppm"),
)
UNDECODED_SUFFIXES = (".heic", ".heif", ".dng", ".pfm")
# Scans, slides, arrays and cameras' raw files, from which the images of a data set are made.
SOURCE_SUFFIXES = (
    *(".dcm", ".dicom", ".nii", ".nii.gz", ".mha", ".nrrd", ".svs", ".ndpi", ".czi", ".fits"),
    *(".npy", ".npz", ".exr", ".hdr", ".jxl", ".j2k", ".jpe", ".tga", ".pbm", ".pnm", ".pdf"),
    *(".arw", ".cr2", ".cr3", ".nef"),
)
IMAGE_SUFFIXES = DECODED_SUFFIXES + UNDECODED_SUFFIXES + SOURCE_SUFFIXES


def paths_of(source: Any) -> list[Path]:
    """The paths of a path or of a list of them. Empty for a value in memory."""
    items = source if isinstance(source, list | tuple) else [source]
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [Path(item) for item in items]
    return []


def is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz"))


def is_pattern(path: Path) -> bool:
    return any(sign in str(path) for sign in "*?[") and not os.path.lexists(path)


def expanded(given: Iterable[Path]) -> list[Path]:
    """Each pattern gives way to its matches, in natural order. One that has none is kept."""
    paths: list[Path] = []
    for path in given:
        matches = []
        if is_pattern(path):
            from glob import glob

            matches = sorted(glob(str(path), recursive=True), key=natural_key)  # noqa: PTH207
        paths += [Path(match) for match in matches] or [path]
    return paths


def natural_key(name: str | Path) -> tuple[list[str | int], str]:
    """A sort key that puts epoch_9 before epoch_10."""
    pieces = re.split(r"([0-9]{1,100})", str(name))
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], str(name)


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """A value that changes when the file does: its inode, size and time. None if it is gone."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def suffix_of(path: Path) -> str:
    """The suffix that says what a file holds, compressed or not."""
    _, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot and dot + suffix


def stem_of(path: Path) -> str:
    name = path.name.removesuffix(".gz")
    return name.rpartition(".")[0] or name


def without_image_suffix(name: str) -> str:
    """Other dots belong to the name."""
    if not name.lower().endswith(IMAGE_SUFFIXES):
        return name
    return name.rsplit(".", 2 if name.lower().endswith(".gz") else 1)[0]


def tails_of(name: str) -> list[str]:
    """An image's path without its suffix, and then without one folder after another."""
    parts = without_image_suffix(name).replace("\\", "/").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def last_part(name: str) -> str:
    return name.replace("\\", "/").rpartition("/")[2]


def image_stem(name: str) -> str:
    return without_image_suffix(last_part(name))
