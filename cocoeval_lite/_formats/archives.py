"""Read an archive as the folder that it holds. That folder is gone once the records are read."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from cocoeval_lite._base.errors import InputError, InputWarning, some
from cocoeval_lite._data.attributes import Attributes, Columns
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.archives import unpack
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.paths import DECODED_SUFFIXES, file_stamp, suffix_of
from cocoeval_lite._formats.registry import FILE, FILES, Request, suffixes_of

Reader = Callable[[Folder, Request], Records]
CLASS_LISTS = (".names", ".yaml", ".yml")


def read(path: Path, request: Request, read_folder: Reader) -> Records:
    again = partial(_attributes_again, path.absolute(), file_stamp(path), request, read_folder)
    return _read(path, request, read_folder, lambda records: Attributes(again))


def _attributes_again(path: Path, stamp: object, request: Request, read_folder: Reader) -> Columns:
    """A reader may leave them in its files until they are asked for."""
    if file_stamp(path) != stamp:
        raise InputError(
            f"{path} must be read again for its attributes, but has changed or gone since it was "
            "loaded. Load it again."
        )
    return _read(path, request, read_folder, lambda at: Attributes(dict(at.attributes))).attributes


def _read(
    path: Path, request: Request, read_folder: Reader, attributes: Callable[[Records], Attributes]
) -> Records:
    wanted = {*suffixes_of(request.side, FILE, FILES), *CLASS_LISTS}
    wanted.update(DECODED_SUFFIXES if request.is_truth else ())
    with tempfile.TemporaryDirectory(prefix="cocoeval-lite-") as temporary:
        # Readers look for lists of classes in the folder above, which is thus ours too.
        root = Path(temporary).resolve() / "unpacked"
        root.mkdir()
        unpack(path, root, lambda file: suffix_of(file) in wanted)
        folder, renamed = Folder.at(root), partial(_renamed, str(root), str(path))
        while len(folder.folder_names) == 1 and not folder.file_names:
            folder = Folder.at(folder.path / folder.folder_names[0])
        try:
            records = _on_one_image_set(path, folder, request._replace(within=root), read_folder)
            return replace(
                records,
                source=str(path),
                locate=partial(_located, renamed, records.locate),
                warnings=[
                    InputWarning(w.code, renamed(w.message), w.count) for w in records.warnings
                ],
                attributes=attributes(records),
            )
        except InputError as error:
            error.args = (renamed(str(error)),)
            raise


def _on_one_image_set(path: Path, folder: Folder, request: Request, read_folder: Reader) -> Records:
    """VOC's lists will be gone by the time that predictions could choose among them."""
    records = read_folder(folder, request)
    if len(sets := sorted(records.image_sets)) > 1:
        raise InputError(
            f"{path} has several image sets ({some(sets, 6)}). Say which one the predictions are "
            "for with --image-set."
        )
    if not sets:
        return records
    return read_folder(folder, request._replace(options=request.options.replace(image_set=sets[0])))


def _renamed(root: str, archive: str, text: str) -> str:
    return text.replace(root, archive)


def _located(renamed: Callable[[str], str], locate: Callable[[int], str], row: int) -> str:
    return renamed(locate(row))
