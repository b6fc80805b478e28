"""Offer a source to each format in turn. Files and folders that none claims are taken apart."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, some
from cocoeval_lite._data.options import TRUTH, Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folders import Folder, is_data_file
from cocoeval_lite._files.image_sets import splits_among
from cocoeval_lite._files.paths import expanded, is_archive, is_pattern, natural_key, suffix_of
from cocoeval_lite._formats import folders
from cocoeval_lite._formats.registry import (
    FILE,
    FILES,
    FORMATS,
    SWAPPED,
    VALUE,
    Format,
    Request,
    Source,
    claims_all,
    what_is_read,
)
from cocoeval_lite._formats.shards import joined

NOT_READ = {
    (".7z", ".rar"): "an archive, but no zip or tar file. Unpack it, and give the folder",
    (".pkl", ".pickle", ".pt", ".pth", ".npy", ".npz"): (
        "in a binary format. Load it in Python and pass the records to evaluate()"
    ),
    (".xls", ".xlsx", ".ods"): "a workbook. Save the sheet as CSV",
    (".data",): "Darknet's description of a data set. Give the folder of labels that it stands for",
}


def read_value(value: Any, request: Request) -> Records:
    source = Source(value=value)
    unstated = request.options.replace(gt_format=None, pred_format=None)
    if (records := _offer(source, request._replace(options=unstated))) is None:
        raise _refusal(f"The {request.noun} is of the type {type(value).__name__}", source, request)
    return records


def read_paths(given: Sequence[Path], request: Request) -> Records:
    paths = sorted(set(expanded(given)), key=natural_key)
    if unmatched := next(filter(is_pattern, paths), None):
        raise InputError(f"No file matches {unmatched}. Check the path.")
    name = given[0] if len(given) == 1 else Path(f"{given[0]} and {len(given) - 1:,} more")
    if len(paths) > 1 and all(suffix_of(path) == ".txt" and path.is_file() for path in paths):
        texts = list(filter(is_data_file, paths))
        if Source(name, texts).is_text:  # Those of each folder are one part.
            parts: dict[Path, list[Path]] = {}
            for path in texts:
                parts.setdefault(path.parent, []).append(path)
            sources = {folder: Source.of(name, sorted(files)) for folder, files in parts.items()}
            return _read_parts(name, sources, request)
    return _read(Source.of(name, paths), request)


def is_one_set(path: Path) -> bool:
    """Whether a folder is one set of predictions, and not a folder of checkpoints."""
    folder, request = Folder.at(path), Request(False, "bbox", Options(), 1)
    whole = Source(path, folders.whole_files(folder, request))
    # A log of numbers may lie among JSON checkpoints, and settings among text predictions.
    if len(folders.text_files(folder, request)) >= max(len(whole.files), 1):
        return True
    return _is_a_file_for_each(whole if whole.files else Source(path, folder=folder))


def is_named_for_its_image(path: Path) -> bool:
    return suffix_of(path) == ".json" and _is_a_file_for_each(Source(path, [path]))


def _is_a_file_for_each(source: Source) -> bool:
    request = Request(False, "bbox", Options(), 1)
    entries = [entry for entry in FORMATS if request.side in entry.sides and FILES in entry.takes]
    return any(_claims(entry, source, request) for entry in entries)


def _read(source: Source, request: Request) -> Records:
    if len(source.files) == 1 and os.path.isdir(source.files[0]):  # noqa: PTH112
        return _read_folder(Folder.at(source.files[0]), request)
    if len(source.files) == 1 and is_archive(source.path):
        from cocoeval_lite._formats import archives

        return archives.read(source.path, request, _read_folder)
    try:
        if (records := _offer(source, request)) is not None:
            return records
    except InputError:  # COCO's reader takes on any JSON.
        if source.suffix != ".json" or not _of_the_other_side(source, request):
            raise
        raise _refusal(f"{source.path} is not read as {request.noun}", source, request) from None
    if len(source.files) > 1:
        parts = {path: Source(path, [path]) for path in source.files}
        return _read_parts(source.path, parts, request)
    known = (account for suffixes, account in NOT_READ.items() if source.suffix in suffixes)
    finding = next(known, f"not read as {request.noun}")
    raise _refusal(f"{source.path} is {finding}", source, request)


def _read_parts(name: Path, parts: dict[Path, Source], request: Request) -> Records:
    if request.is_truth and len(parts) > 1:
        raise InputError(
            f"{name} holds several files or folders that could be the ground truth: "
            f"{some([path.name for path in parts])}. Give the one to score against. "
            f"{what_is_read(request)}"
        )
    records = [_read(source, request) for source in parts.values()]
    return joined(str(name), records, [str(path) for path in parts])


def _read_folder(folder: Folder, request: Request) -> Records:
    source = Source(folder.path, folders.text_files(folder, request), folder)
    if (records := _offer(source, request)) is not None:
        return records
    splits = splits_among(folder.folder_names) if request.is_truth else []
    files = folders.whole_files(folder, request)
    # A table beside the splits is a log or a summary, unless the splits hold only images.
    if files and (suffix_of(files[0]) == ".json" or not folders.has_labels(folder, splits)):
        return _read(Source.of(folder.path, files), request)
    if splits:

        def read(split: str, rest: Request) -> Records:
            return _read_folder(Folder.at(folder.path / split), rest)

        return folders.read_split(folder.path, splits, request, read)
    labels = folder.child("labels") or folder
    if not (request.is_truth or labels.folder_names or set(labels.file_names) - {"classes.txt"}):
        from cocoeval_lite._formats.text import per_image

        # A detector that finds nothing writes no files.
        return per_image.read_files(folder.path, [], request._replace(options=Options()))
    wanted = f"{request.stated_format or ''} {request.noun}".strip()
    finding = f"{folder.path} holds no {wanted}: {folder.inventory()}"
    if request.is_truth and any(below.files(".png") for below in folder.walk()):
        finding += ". Label maps have no scores to rank: for those, use `cocoeval-lite semantic`"
    raise _refusal(finding, source, request)


def _offer(source: Source, request: Request) -> Records | None:
    """What the first format to claim the source reads. A stated one reads any files it is given."""
    stated = request.stated_format
    for entry in FORMATS:
        if request.side in entry.sides and stated in (None, entry.name) and _takes(entry, source):
            shown = _shown_to(entry, request)
            is_forced = stated is not None and (
                source.suffix in entry.suffixes or (len(source.files) == 1 and not source.folder)
            )
            if is_forced or _claims(entry, source, shown):
                records = entry.read(source, shown)
                if not stated and ".txt" in entry.suffixes:
                    records = _doubting_the_format(records, request)
                if source.folder and source.files and ".txt" in entry.suffixes:
                    place = source.files[0].parent
                    others, read = folders.texts_below(place), None if request.is_truth else place
                    records = folders.noting_skipped(records, others, read)
                return replace(records, consulted=records.consulted.union(entry.consults))
    return None


def _doubting_the_format(records: Records, request: Request) -> Records:
    """Any text is tried as labels. If most lines are none, no single line is to blame."""
    if 2 * len(records.unreadable) <= max(len(records), 2):
        return records
    first = min(records.unreadable)
    remedy = first.remedy[0].lower() + first.remedy[1:]
    remedy = f"{what_is_read(request)} If that layout is meant, {remedy}"
    return replace(records, unreadable=[first._replace(remedy=remedy), *records.unreadable])


def _takes(entry: Format, source: Source) -> bool:
    if source.folder and FILE in entry.takes:  # It is asked about the folder's files.
        return False
    if source.folder or len(source.files) > 1:
        return FILES in entry.takes
    return entry.takes != (VALUE,) if source.files else VALUE in entry.takes


def _claims(entry: Format, source: Source, request: Request) -> bool:
    has_suffix = not entry.suffixes or source.suffix in entry.suffixes
    return bool(has_suffix or source.folder or not source.files) and entry.claims(source, request)


def _shown_to(entry: Format, request: Request) -> Request:
    """A format cannot depend on what it has not declared, so loaded objects never go stale."""
    shown = {*entry.consults, "gt_format", "pred_format"}
    options = Options({key: value for key, value in request.options.given.items() if key in shown})
    if TRUTH in shown:
        return request._replace(options=options)
    return request._replace(options=options, truth_images=None, truth_classes=None)


def _of_the_other_side(source: Source, request: Request) -> Format | None:
    other = Request(not request.is_truth, request.iou_type, Options(), request.threads)
    own = [
        entry
        for entry in FORMATS
        if entry.sides == (other.side,) and entry.claims is not claims_all
    ]
    for entry in () if request.stated_format else own:
        if (
            _takes(entry, source)
            and _claims(entry, source, other)
            and entry.recognises(source, other)
        ):
            return entry
    return None


def _refusal(finding: str, source: Source, request: Request) -> InputError:
    if entry := _of_the_other_side(source, request):
        noun = request._replace(is_truth=not request.is_truth).noun
        finding += f". Its format, {entry.title}, is read only as {noun}"
        return InputError(f"{finding}. {SWAPPED} {what_is_read(request)}")
    return InputError(f"{finding}. {what_is_read(request)}")
