"""List and read the many small files of a folder."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import note_input
from cocoeval_lite._files.source import GZIP_MAGIC, read_bytes

SMALL_FILE = 2**16
# What archivers and editors leave behind, besides names that start with a dot.
LITTER = ("__MACOSX", "__pycache__")


class Folder(NamedTuple):
    """The names in a folder, sorted, hidden ones aside."""

    path: Path
    file_names: list[str]
    folder_names: list[str]

    @staticmethod
    def at(path: Path) -> Folder:
        files: list[str] = []
        folders: list[str] = []
        try:
            with os.scandir(path) as entries:
                for entry in entries:
                    if entry.name.startswith(".") or entry.name in LITTER:
                        continue
                    if entry.is_dir():
                        folders.append(entry.name)
                    elif entry.is_file() or not Path(entry).exists():
                        files.append(entry.name)  # A broken link is reported when it is read.
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
        return Folder(path, sorted(files), sorted(folders))

    def files(self, *suffixes: str) -> list[Path]:
        return [self.path / name for name in self.file_names if name.lower().endswith(suffixes)]

    def child(self, *names: str) -> Folder | None:
        """The first subfolder there is of these, whatever its case."""
        by_lower_case = {name.lower(): name for name in self.folder_names}
        for name in names:
            if found := name if name in self.folder_names else by_lower_case.get(name.lower()):
                return Folder.at(self.path / found)
        return None

    def walk(self) -> Iterator[Folder]:
        """This folder and all below it, nearest first. Links to folders are not followed."""
        pending = [self]
        for folder in pending:
            yield folder
            below = (folder.path / name for name in folder.folder_names)
            pending += [Folder.at(path) for path in below if not path.is_symlink()]


def contents(path: Path) -> bytes:
    """What `read_bytes` gives for a regular file, in fewer system calls if it is small."""
    note_input(path)
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_BINARY", 0))
        try:
            data = os.read(descriptor, SMALL_FILE)
            if not os.read(descriptor, 1) and not data.startswith(GZIP_MAGIC):
                return data
        finally:
            os.close(descriptor)
    except OSError:
        pass  # The slower way words the error.
    return read_bytes(path)


def suffix_of(path: Path) -> str:
    """The suffix that says what a file holds, compressed or not."""
    _, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot and dot + suffix


def stem_of(path: Path) -> str:
    name = path.name.removesuffix(".gz")
    return name.rpartition(".")[0] or name


def distinct_stems(paths: Sequence[Path]) -> dict[str, Path]:
    """Files by the name of the image that each stands for."""
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(stem_of(path), path)) is not path and other != path:
            raise InputError(
                f"{other} and {path} have the same stem, which is all that identifies an image. "
                "Rename or remove one of them."
            )
    return found
