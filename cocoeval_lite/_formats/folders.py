"""Where in a folder its records lie, by the customs of the tools that write them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cocoeval_lite._base.errors import InputError, InputWarning, counted
from cocoeval_lite._data.options import PREDICTIONS
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folders import Folder, is_record
from cocoeval_lite._files.image_sets import VALIDATION, chosen_split, splits_among
from cocoeval_lite._files.opening import FILES_PEEKED, first_lines, first_text
from cocoeval_lite._files.paths import (
    DECODED_SUFFIXES,
    IMAGE_SUFFIXES,
    natural_key,
    stem_of,
    suffix_of,
)
from cocoeval_lite._formats.registry import FILE, Request, suffixes_of

# YOLO's trainers write a line of numbers for each epoch, which looks like a record.
TRAINING_LOG = re.compile(r"(results?|log|metrics)\.txt", re.IGNORECASE)
ROW_OF_AN_IMAGE = re.compile(
    rf"(?:{'|'.join(map(re.escape, DECODED_SUFFIXES))})\"?[ \t,;](?:.*[ \t,;])?-?\d", re.IGNORECASE
)


def files_with(folder: Folder, suffixes: Sequence[str]) -> list[Path]:
    """In natural order, compressed or not."""
    return sorted(folder.files(*suffixes, *(f"{end}.gz" for end in suffixes)), key=natural_key)


def whole_files(folder: Folder, request: Request) -> list[Path]:
    """The files that each hold a whole set, or one rank's share of it."""
    suffixes = suffixes_of(request.side, FILE, name=request.stated_format)
    files = files_with(folder, suffixes)
    if not request.is_truth:  # MMDetection writes into a folder named preds.
        return files or files_with(folder.child("preds") or folder, suffixes)
    files = files or files_with(folder.child("annotations") or folder, suffixes)
    if not files:  # A table may be called train.txt or labels.txt, as lists of other things are.
        return [path for path in folder.files(".txt")[:FILES_PEEKED] if lists_images(path)]
    return [path for path in files if suffix_of(path) == ".json"] or files


def lists_images(path: Path) -> bool:
    """Whether a text file's first lines have an image's name, and then numbers."""
    return bool(ROW_OF_AN_IMAGE.search(first_text(path)))


def has_labels(folder: Folder, splits: Sequence[str]) -> bool:
    """Whether any of these subfolders holds more than images."""
    below = [Folder.at(folder.path / split) for split in splits]
    names = (name for split in below for name in (*split.file_names, *split.folder_names))
    return not all(name.lower().endswith(IMAGE_SUFFIXES) for name in names)


def text_files(folder: Folder, request: Request) -> list[Path]:
    """The text files, one for each image or class, that a folder stands for."""
    stated = request.stated_format
    if not request.is_truth:
        return (folder.data_files() if stated else []) or _prediction_texts(folder)
    if stated in (None, "dota"):
        folder = folder.child("labelTxt") or folder
    return folder.data_files() if stated else _plain_texts(folder)


def _plain_texts(folder: Folder) -> list[Path]:
    """The folder's text files, unless they are only notes beside something else."""
    texts = folder.data_files()
    is_log = all(TRAINING_LOG.fullmatch(path.name) for path in texts)
    if not is_log and any(map(is_record, first_lines(texts))):
        return texts
    has_more = folder.folder_names or folder.has(".xml", ".gz", *suffixes_of(PREDICTIONS, FILE))
    return [] if has_more else texts


def _prediction_texts(folder: Folder, depth: int = 4) -> list[Path]:
    """Those of the folder, of YOLO's labels or labels/val, or of VOC's results/VOC2007/Main."""
    if texts := _plain_texts(folder):
        return texts
    years = [name for name in folder.folder_names if re.fullmatch(r"VOC\d{4}", name)]
    below = folder.child("labels", "results", "Main", *(years if len(years) == 1 else []))
    if not below and folder.path.name == "labels":
        splits = splits_among(folder.folder_names, VALIDATION) or splits_among(folder.folder_names)
        below = folder.child(*splits) if len(splits) == 1 else None
    return _prediction_texts(below, depth - 1) if below and depth else []  # Links may loop.


def read_split(
    source: Path, offered: Sequence[str], request: Request, read: Callable[[str, Request], Records]
) -> Records:
    """Read one split. The image set names it, or else lists some images of the default split."""
    split, listing = chosen_split(source, offered, request.options.image_set)
    records = read(split, request._replace(options=request.options.replace(image_set=listing)))
    if listing:
        return records
    return replace(records, image_set=split, other_splits=[at for at in offered if at != split])


def texts_below(path: Path) -> list[Path]:
    """The data files of a folder's subfolders, as far as those can be read."""
    found: list[Path] = []
    with suppress(InputError):
        for below in islice(Folder.at(path).walk(), 1, None):
            texts = below.data_files()
            found += texts if any(map(is_record, first_lines(texts))) else []
    return found


def noting_skipped(records: Records, others: Sequence[Path], read: Path | None = None) -> Records:
    """Warn of files nearby that were not read, unless they repeat the names of those that were.

    `read` is the folder that predictions were read from.
    """
    names = {*records.image.values, *records.label.values} if others else set()
    if not (skipped := [path for path in others if stem_of(path) not in names]):
        return records
    remedy = (
        f"If they are predictions too, give the pattern '{read / '**' / '*.txt'}'"
        if read
        else "If they belong to the ground truth, move them in among the other labels"
    )
    message = (
        f"Passed over {counted(len(skipped), 'text file')} in other folders of {records.source}, "
        f"such as {skipped[0]}. {remedy}."
    )
    warning = InputWarning("files-skipped", message, len(skipped))
    return replace(records, warnings=[*records.warnings, warning])
