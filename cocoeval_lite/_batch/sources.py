"""Find the checkpoints among files, folders and globs, and name them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._base.inputs import file_identity
from cocoeval_lite._data.options import PREDICTIONS, Options
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.paths import (
    expanded,
    file_stamp,
    natural_key,
    paths_of,
    stem_of,
    suffix_of,
)
from cocoeval_lite._formats.detection import is_one_set
from cocoeval_lite._formats.folders import files_with
from cocoeval_lite._formats.registry import FILE, FILES, suffixes_of

Stamp: TypeAlias = dict[Path, Any]


def named_checkpoints(given: Any, others: Iterable[Any] = ()) -> dict[str, Any]:
    """The source of each checkpoint by name, in order. `others` are known not to be any."""
    if isinstance(given, Mapping):
        found = {str(name): source for name, source in given.items()}
        if len(found) < len(given):
            raise InputError(f"Two checkpoints have the same name: {some(list(given))}.")
    else:
        if isinstance(given, str | os.PathLike):
            given = [given]
        if not isinstance(given, Iterable):
            raise InputError(
                f"Give checkpoints as paths, or in a dict by name, not {quote(given)}."
            )
        given = list(given)
        if paths := paths_of(given):
            found = by_name(find_checkpoints(paths, others, keep_named=len(paths) > 1))
        else:
            found = {str(number): source for number, source in enumerate(given, 1)}
    if not found:
        place = f" in {some([str(path) for path in given])}" if given else ""
        has_maps = any(any(path.glob("*.png")) for path in paths_of(given))
        maps = " Label maps have no scores to rank: for those, use `cocoeval-lite semantic`."
        raise InputError(
            f"There are no checkpoints{place}. Give a file of predictions, or a folder of text "
            "predictions, for each one. For files further down, give a glob such as "
            f"'runs/**/predictions.json'.{maps if has_maps else ''}"
        )
    return found


def side_files(options: Options) -> list[Path]:
    """The files that options name, which may lie among the checkpoints."""
    return [path for path in options.paths().values() if file_identity(path)]


def find_checkpoints(
    given: Sequence[Path], others: Iterable[Any], *, keep_named: bool = False
) -> list[Path]:
    """In natural order, each once. A path that is not there is kept, to fail by name.

    With `keep_named`, so is a folder that was given by name and shows no checkpoint.
    """
    skipped = {os.path.realpath(path) for other in others for path in paths_of(other)}
    found: dict[Path, Path] = {}
    for path in expanded(given):
        if os.path.realpath(path) in skipped:
            continue
        for checkpoint in _checkpoints_at(path) or ([path] if keep_named and path in given else []):
            if os.path.realpath(checkpoint) not in skipped:
                found.setdefault(_absolute(checkpoint), checkpoint)
    return [found[path] for path in sorted(found, key=natural_key)]


def by_name(paths: Sequence[Path]) -> dict[str, Path]:
    """Name them by as few of their paths' last parts as tell them apart, without suffixes."""
    whole = [_absolute(path) for path in paths]
    bare = [p.with_name(stem_of(p)) if suffix_of(p) in _data_suffixes() else p for p in whole]
    split = [path.parts for path in (bare if len(set(bare)) == len(bare) else whole)]
    depth = 1
    while len({parts[-depth:] for parts in split}) < len(set(split)):
        depth += 1
    names = [Path(*parts[-depth:]).as_posix() for parts in split]
    return dict(zip(names, paths, strict=True))


def files_of(paths: Sequence[Path]) -> Iterator[tuple[str, Path]]:
    """The files that a checkpoint may be read from, each with its name within the checkpoint."""
    for path in expanded(paths):
        if not path.is_dir():
            yield path.name, path
            continue
        for folder in Folder.at(path).walk():
            for file in folder.files(*_data_suffixes(), ".gz"):
                yield file.relative_to(path).as_posix(), file


def stamp_of(paths: Sequence[Path]) -> Stamp | None:
    """A value that changes when the files do. None if they are not there, or are pipes."""
    with contextlib.suppress(OSError, InputError):
        if all(path.is_file() or path.is_dir() for path in expanded(paths)):
            stamps: Stamp = {file: file_stamp(file) for _, file in files_of(paths)}
            return stamps if all(stamps.values()) else None
    return None


def _absolute(path: Path) -> Path:
    """Links keep their own names, as `best.json` should."""
    return Path(os.path.normpath(path.absolute()))


def _checkpoints_at(path: Path) -> list[Path]:
    """A folder is one checkpoint if it holds text predictions, and otherwise holds checkpoints."""
    try:
        if not os.path.isdir(path) or is_one_set(path):  # noqa: PTH112
            return [path]
        folder = Folder.at(path)
    except InputError:
        return [path]
    below = [path / name for name in folder.folder_names]
    return _whole_files(folder) + [child for child in below if _may_be_checkpoint(child)]


def _may_be_checkpoint(path: Path) -> bool:
    try:
        return is_one_set(path) or bool(_whole_files(Folder.at(path)))
    except InputError:  # Scoring it will say why it cannot be read.
        return True


def _whole_files(folder: Folder) -> list[Path]:
    return files_with(folder, suffixes_of(PREDICTIONS, FILE))


def _data_suffixes() -> tuple[str, ...]:
    """Whatever else lies in a checkpoint's folder, such as weights and images, is never read."""
    return suffixes_of(PREDICTIONS, FILE, FILES)
