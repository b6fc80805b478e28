"""Unpack a zip or tar file into a folder, within the limits on size, and never outside it."""

from __future__ import annotations

import contextlib
import lzma
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.inputs import note_input
from cocoeval_lite._files.opening import EXPANSION_ALLOWANCE, MAX_EXPANSION, MAX_FILE

MAX_MEMBERS, MAX_DEPTH = 1_000_000, 32
NAMES_IN_UTF8 = 0x800
DAMAGED = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, ValueError)
UNPACK = "If it is sound, unpack it and give the folder"


class Member(NamedTuple):
    name: str
    size: int
    open: Callable[[], Any] | None  # None for a folder.
    is_special: bool  # A link or a device.


def unpack(path: Path, folder: Path, is_wanted: Callable[[Path], bool]) -> None:
    """Files that are not wanted are left empty, so that the folder still shows what it holds."""
    note_input(path)
    try:
        room = min(EXPANSION_ALLOWANCE + MAX_EXPANSION * path.stat().st_size, MAX_FILE)
        with contextlib.closing(_members(path)) as members:
            for count, member in enumerate(members, 1):
                room -= member.size
                if room < 0 or count > MAX_MEMBERS:
                    raise InputError(
                        f"{path} expands past the limit of {MAX_EXPANSION} times its size, of "
                        f"{MAX_FILE >> 30} GiB, or of {MAX_MEMBERS:,} files. {UNPACK}."
                    )
                target = folder.joinpath(*_parts(path, member))
                if member.open:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with member.open() as packed, target.open("xb") as file:
                        if is_wanted(target):
                            shutil.copyfileobj(packed, file)
    except InputError:
        raise
    except FileExistsError:
        raise InputError(f"{path} holds {quote(member.name)} twice. Pack it again.") from None
    except (RuntimeError, NotImplementedError):
        raise InputError(f"{path} has a password, or a rare compression. {UNPACK}.") from None
    except (OSError, *DAMAGED) as error:
        if cause := getattr(error, "strerror", None):
            raise InputError(f"Cannot unpack {path}: {cause}. {UNPACK}.") from None
        raise InputError(f"{path} is damaged, cut off, or no archive. Copy it again.") from None


def _parts(path: Path, member: Member) -> tuple[str, ...]:
    """Windows' rules are the stricter: they know both slashes, and drives."""
    name = PureWindowsPath(member.name)
    leaves = bool(name.anchor) or any(
        not part.strip(". ") or PureWindowsPath(part).drive for part in name.parts
    )
    if leaves or member.is_special or len(name.parts) > MAX_DEPTH:
        raise InputError(
            f"{path} holds {quote(member.name)}, which is a link, leads out of the archive, or is "
            f"past the limit of {MAX_DEPTH} folders deep. {UNPACK}."
        )
    return name.parts


def _members(path: Path) -> Generator[Member, None, None]:
    if path.suffix.lower() != ".zip":
        with tarfile.open(path) as tar:
            for entry in tar:
                read = partial(tar.extractfile, entry) if entry.isfile() else None
                yield Member(entry.name, entry.size, read, not (entry.isfile() or entry.isdir()))
            tar.fileobj.read(EXPANSION_ALLOWANCE)  # The checksum comes after the last member.
        return
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            name = info.filename
            if not info.flag_bits & NAMES_IN_UTF8:  # macOS writes UTF-8 without saying so.
                with contextlib.suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            is_link = stat.S_ISLNK(info.external_attr >> 16)
            opener = None if info.is_dir() else partial(archive.open, info)
            yield Member(name, info.file_size, opener, is_link)
