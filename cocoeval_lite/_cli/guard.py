"""What is checked before any command starts its work: above all, that it replaces no input.

An option that names a path has the type `InputPath`, `OutputFile` or `OutputFolder`. Arguments
are inputs. A command does nothing else to be guarded.
"""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.inputs import file_identity, guarding
from cocoeval_lite._base.output import is_stream
from cocoeval_lite._files.paths import IMAGE_SUFFIXES, expanded, paths_of, suffix_of


class InputPath(click.Path):
    """A file or folder that is read."""


class OutputFile(click.types.StringParamType):
    """`is_own` knows the command's earlier output, if the command skips that among its inputs."""

    name = "file"

    def __init__(self, is_own: Callable[[Path], bool] = lambda _: False) -> None:
        self.is_own = is_own


class OutputFolder(click.types.StringParamType):
    """A folder that the command makes if need be. It replaces the files with these `names`."""

    name = "dir"

    def __init__(self, *names: str) -> None:
        self.names = names


@functools.cache
def guarded(command: click.Command) -> click.Command:
    work = command.callback
    assert work is not None

    def checked_work(**values: Any) -> Any:
        given = [(p, value) for p in command.params for value in _each(values.get(p.name or ""))]
        for parameter, value in given:
            if isinstance(value, float) and math.isnan(value):
                raise InputError(f"{parameter.opts[-1]} needs a number, and nan is none.")
        if not (replaced := _replaced_files(given)):
            return work(**values)
        named = [v for p, v in given if isinstance(p, click.Argument) or type(p.type) is InputPath]
        inputs = expanded(path for value in named for path in paths_of(value))
        with guarding(replaced, [*inputs, *_images_within(inputs, replaced)]):
            return work(**values)

    command.callback = checked_work
    return command


def _each(value: Any) -> Sequence[Any]:
    return value if isinstance(value, tuple) else [] if value is None else [value]


def _replaced_files(given: Sequence[tuple[click.Parameter, Any]]) -> list[str]:
    """Check that each output can be written. Give those that exist, and might be inputs."""
    folders = [_real(value) for p, value in given if isinstance(p.type, OutputFolder)]
    flags: dict[Path, str] = {}
    replaced = []
    for parameter, value in given:
        kind, flag = parameter.type, parameter.opts[-1]
        if isinstance(kind, OutputFile):
            if not value:
                raise InputError(f"Cannot write '': {flag} needs a file's name.")
            files = [value]
        elif isinstance(kind, OutputFolder):
            files = [str(Path(value, name)) for name in kind.names]
        else:
            continue
        for file in files:
            _check_writable(file, folders)
            if is_stream(file):
                continue
            if _real(file) in flags:
                raise InputError(
                    f"{flags[_real(file)]} and {flag} would both write {file}. Give each its own."
                )
            flags[_real(file)] = flag
            if file_identity(file) and not (type(kind) is OutputFile and kind.is_own(Path(file))):
                replaced.append(file)
    return replaced


def _check_writable(file: str, folders: Sequence[Path]) -> None:
    """`folders` are still to be made."""
    target, to_be_made = _real(file), {made for path in folders for made in (path, *path.parents)}
    if target in to_be_made or os.path.isdir(target):  # noqa: PTH112
        raise InputError(f"Cannot write {file}: it is a folder. Give a file's name.")
    try:
        has_place = is_stream(file) or target.parent in to_be_made or target.parent.is_dir()
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}. Give another path.") from None
    if not has_place:
        raise InputError(f"Cannot write {file}: its folder does not exist. Make it first.")


def _images_within(inputs: Sequence[Path], outputs: Sequence[str]) -> Iterator[Path]:
    """An image in a folder of inputs belongs to the data, even if this run does not open it."""
    for output in map(Path, outputs):
        if suffix_of(output) in IMAGE_SUFFIXES or suffix_of(_real(output)) in IMAGE_SUFFIXES:
            above = {*_real(output).parents, *map(_real, output.absolute().parents)}
            if not above.isdisjoint(map(_real, inputs)):
                yield output


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))
