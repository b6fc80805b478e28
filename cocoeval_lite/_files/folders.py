"""List a folder, and tell its labels or predictions from the notes and lists among them."""

from __future__ import annotations

import os
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, counted, some
from cocoeval_lite._files.opening import first_lines
from cocoeval_lite._files.paths import stem_of, suffix_of

# What archivers and editors leave behind, besides names that start with a dot.
LITTER = ("__MACOSX", "__pycache__")
TEXT_SUFFIXES = (".txt", ".txt.gz")
SIDE_FILE = re.compile(
    r"_?(classes|predefined_classes|labels?|names|train|val|valid|test|trainval)"
    r"|(readme|licen[cs]e|notes|requirements)\b.*",
    re.IGNORECASE,
)
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
DOTA_HEADERS = ("imagesource:", "gsd:")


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
        return list(self._files(suffixes))

    def has(self, *suffixes: str) -> bool:
        return any(name.lower().endswith(suffixes) for name in self.file_names)

    def data_files(self) -> list[Path]:
        return list(filter(is_data_file, self._files(TEXT_SUFFIXES)))

    def has_data_files(self) -> bool:
        return any(map(is_data_file, self._files(TEXT_SUFFIXES)))

    def _files(self, suffixes: tuple[str, ...]) -> Iterator[Path]:
        return (self.path / name for name in self.file_names if name.lower().endswith(suffixes))

    def child(self, *names: str) -> Folder | None:
        """The first subfolder there is of these, whatever its case."""
        by_lower_case = {name.lower(): name for name in self.folder_names}
        for name in names:
            if found := name if name in self.folder_names else by_lower_case.get(name.lower()):
                return Folder.at(self.path / found)
        return None

    def walk(self) -> Iterator[Folder]:
        """This folder and all below it, each once: nearest first, and linked ones last."""
        root = self.path.resolve()
        seen = {root, *root.parents}  # A link up the tree would take in this folder's siblings.
        pending, linked = deque([self]), deque[Path]()
        while pending or linked:
            if pending:
                yield (folder := pending.popleft())
                below = [folder.path / name for name in folder.folder_names]
                linked += filter(Path.is_symlink, below)
                below = [path for path in below if not path.is_symlink()]
            else:
                below = [linked.popleft()]
            for path in below:
                if (place := path.resolve()) not in seen:
                    seen.add(place)
                    pending.append(Folder.at(path))

    def inventory(self) -> str:
        suffixes = Counter(suffix_of(Path(name)) or "other" for name in self.file_names)
        found = [counted(count, f"{suffix} file") for suffix, count in suffixes.most_common(3)]
        if self.folder_names:
            found.append(f"{counted(len(self.folder_names), 'folder')} ({some(self.folder_names)})")
        return f"it has {', '.join(found)}" if found else "it is empty"


def is_data_file(path: Path) -> bool:
    """An image or a class may be called `train` too, so the contents have the last word."""
    return not SIDE_FILE.fullmatch(stem_of(path)) or any(map(is_record, first_lines([path])))


def is_record(line: str) -> bool:
    """Whether a line has the numbers of a box, or is the header of a DOTA file."""
    numbers = sum(bool(NUMBER.fullmatch(word)) for word in line.split())
    return (numbers >= 4 and line[0] not in "[{") or line.lower().startswith(DOTA_HEADERS)


def distinct_stems(paths: Sequence[Path]) -> dict[str, Path]:
    """Files by the name of the image that each stands for."""
    found: dict[str, Path] = {}
    for path in paths:
        if (other := found.setdefault(stem_of(path), path)) is not path and other != path:
            raise InputError(
                f"{other} and {path} have the same stem, which is all that identifies an image. "
                "Rename one of them, or score each folder by itself."
            )
    return found
