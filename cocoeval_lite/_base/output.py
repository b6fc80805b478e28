"""Writing files and showing users' text safely."""

from __future__ import annotations

import errno
import io
import math
import os
import stat
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputWarning

SCHEMA = 1


def write_atomically(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace the file whole or not at all. A device or pipe is written to directly."""
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    try:
        if is_stream(path):
            Path(path).write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:  # It names the draft, or nothing.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is a device or a pipe. A path that no file can have raises OSError."""
    try:
        mode = Path(path).stat().st_mode
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(mode):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), os.fspath(path))
    return stat.S_ISCHR(mode) or stat.S_ISFIFO(mode)


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def printable(text: object) -> str:
    """Text with terminal control characters and line breaks spelled out."""
    return "".join(
        char if char.isprintable() else char.encode("unicode_escape").decode() for char in str(text)
    )


def fraction(value: float | None) -> str:
    """A metric for a table, with a dash where it is undefined."""
    return "-" if value is None or math.isnan(value) else f"{value:.3f}"


def jsonable(value: Any) -> Any:
    """Nested dicts and lists with every undefined number replaced by None."""
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {key: jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    return value


def document(
    protocol: str, iou_type: str, warnings: Sequence[InputWarning], **fields: Any
) -> dict[str, Any]:
    """A JSON document with the members that every command prints."""
    return {
        "schema": SCHEMA,
        "protocol": protocol,
        "iou_type": iou_type,
        **jsonable(fields),
        "warnings": [warning.to_dict() for warning in warnings],
    }


def csv_text(columns: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> str:
    """A table for a spreadsheet. The byte order mark makes Excel read it as UTF-8."""
    import csv

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(_inert, columns))
    writer.writerows([_inert(jsonable(row[column])) for column in columns] for row in rows)
    return "\ufeff" + text.getvalue()


def _inert(cell: object) -> object:
    """Keep a spreadsheet from running a name as a formula."""
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{cell}"
    return cell
