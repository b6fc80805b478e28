"""Decide from a path's layout which adapter reads it."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from cocoeval_lite._errors import InputError, counted, some
from cocoeval_lite._formats import coco, stated_format, voc
from cocoeval_lite._formats.folders import Folder, suffix_of
from cocoeval_lite._formats.names import YAML_SUFFIXES
from cocoeval_lite._formats.request import Request
from cocoeval_lite._formats.shards import joined
from cocoeval_lite._formats.text_files import (
    data_files,
    first_line,
    first_lines,
    is_record,
    without_side_files,
)
from cocoeval_lite._records import Records

# Formats in which one file holds a whole set.
WHOLE_FILES = {
    ".json": "coco",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
}
NOT_READ = {
    (".zip", ".tar", ".tgz", ".7z", ".rar"): "an archive. Unpack it, and give the folder",
    (".pkl", ".pickle", ".pt", ".pth", ".npy", ".npz"): (
        "in a binary format that is not read. Load it in Python and pass the records to "
        "evaluate(), or save them as COCO JSON"
    ),
    (".xls", ".xlsx", ".ods"): "a workbook. Save the sheet as CSV",
}
SWAPPED = "Are the arguments swapped? The ground truth comes first."


def natural_key(text: str) -> tuple[list[str | int], str]:
    """A sort key that puts epoch_9 before epoch_10."""
    pieces = re.split(r"([0-9]{1,100})", text)
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], text


def is_one_set(folder: Path) -> bool:
    """Whether a folder is one set of text predictions, and not a folder of checkpoints."""
    return bool(_prediction_texts(Folder.at(folder)))


def read_paths(given: Sequence[Path], request: Request) -> Records:
    paths = [path for pattern in given for path in _expanded(pattern)]
    paths = sorted(set(paths), key=lambda path: natural_key(str(path)))
    source = given[0] if len(given) == 1 else Path(f"{given[0]} and {len(given) - 1:,} more")
    if len(paths) == 1:
        return _read_path(paths[0], request)
    if all(suffix_of(path) == ".xml" for path in paths):
        return _read_xml(source, sorted(paths), request)
    if all(suffix_of(path) == ".txt" and path.is_file() for path in paths):
        texts = without_side_files(paths)
        if texts and not first_line(texts[0]).startswith(("[", "{")):
            folders: dict[Path, list[Path]] = {}
            for path in texts:
                folders.setdefault(path.parent, []).append(path)
            _check_is_one(source, list(folders), request)
            parts = [_read_texts(source, sorted(files), request) for files in folders.values()]
            return joined(str(source), parts, [str(folder) for folder in folders])
    return _read_shards(source, paths, request)


def _expanded(pattern: Path) -> list[Path]:
    if os.path.lexists(pattern) or not any(sign in str(pattern) for sign in "*?["):
        return [pattern]
    if matches := glob.glob(str(pattern), recursive=True):  # noqa: PTH207
        return [Path(match) for match in matches]
    raise InputError(f"No file matches {pattern}. Check the path.")


def _check_is_one(source: Path, paths: Sequence[Path], request: Request) -> None:
    if request.is_truth and len(paths) > 1:
        raise InputError(
            f"{source} holds several files or folders that could be the ground truth: "
            f"{some([path.name for path in paths])}. Give the one to score against. (A file for "
            "each image is read if it is VOC XML or text; convert LabelMe JSON to COCO.)"
        )


def _read_shards(source: Path, paths: Sequence[Path], request: Request) -> Records:
    _check_is_one(source, paths, request)
    parts = [_read_path(path, request) for path in paths]
    return joined(str(source), parts, [str(path) for path in paths])


def _read_path(path: Path, request: Request) -> Records:
    if os.path.isdir(path):  # noqa: PTH112
        read = _read_truth_folder if request.is_truth else _read_prediction_folder
        return read(Folder.at(path), request)
    suffix = suffix_of(path)
    kind = stated_format(request) or WHOLE_FILES.get(suffix)
    if kind in ("coco", "jsonl") or not os.path.exists(path):  # noqa: PTH110
        return coco.read_file(path, request)
    if kind == "csv":
        from cocoeval_lite._formats.delimited import read_csv

        return read_csv(path, request)
    if kind == "parquet":
        from cocoeval_lite._formats.frames import read_parquet

        return read_parquet(path, request)
    if suffix == ".xml" or (kind == "voc" and request.is_truth):
        return _read_xml(path, [path], request)
    if suffix in YAML_SUFFIXES:
        if not request.is_truth:
            raise InputError(f"{path} describes a data set, and holds no predictions. {SWAPPED}")
        from cocoeval_lite._formats.yolo import read_description

        return read_description(path, request)
    if kind or (suffix == ".txt" and path.is_file() and first_line(path)[:1] not in ("[", "{")):
        return _read_texts(path, [path], request)
    for suffixes, account in NOT_READ.items():
        if suffix in suffixes:
            raise InputError(f"{path} is {account}.")
    return coco.read_file(path, request)


def _read_xml(source: Path, paths: Sequence[Path], request: Request) -> Records:
    if not request.is_truth:
        raise InputError(
            f"{source} holds XML annotations, which have no scores, and no predictions. {SWAPPED}"
        )
    return voc.read_files(source, paths, request)


def _read_texts(source: Path, paths: Sequence[Path], request: Request) -> Records:
    from cocoeval_lite._formats import dota, per_class, per_image, yolo

    kind = stated_format(request)
    if request.is_truth:
        if kind is None and (results := per_class.named_as_results(paths)):
            _check_are_not_results(source, results)
    elif kind == "voc" or (kind in (None, "dota") and per_class.are_of_classes(paths, request)):
        return per_class.read_files(source, paths, request)
    if kind in (None, "dota"):
        if any(map(dota.is_dota_line, first_lines(paths))) or (kind and request.is_truth):
            return dota.read_files(source, paths, request)
        if kind:
            return per_class.read_files(source, paths, request)
    if request.is_truth:
        return yolo.read_labels(source, paths, request, kind)
    return per_image.read_files(source, paths, request, kind)


def _check_are_not_results(source: Path, paths: Sequence[Path]) -> None:
    """Images may have such names too, so the lines must also be as long as results are."""
    lines = first_lines(paths)
    if lines and all(len(line.split()) in (6, 10) for line in lines):
        raise InputError(f"{source} holds result files such as {paths[0].name}. {SWAPPED}")


def _whole_files(folder: Folder, request: Request | None = None) -> list[Path]:
    kind = stated_format(request) if request else None
    kinds = ("coco", "jsonl") if kind in ("coco", "jsonl") else (kind,)
    names = [
        name
        for name in sorted(folder.file_names, key=natural_key)
        if (found := WHOLE_FILES.get(suffix_of(Path(name)))) and (kind is None or found in kinds)
    ]
    return [folder.path / name for name in names]


def _plain_texts(folder: Folder) -> list[Path]:
    """The folder's text files, unless they are only notes beside something else."""
    texts = data_files(folder)
    lines = first_lines(texts)
    if any(map(is_record, lines)):
        return texts
    has_more = folder.folder_names or folder.files(".xml", ".gz", *WHOLE_FILES)
    return [] if has_more else texts


def _prediction_texts(folder: Folder) -> list[Path]:
    """Those of the folder, of a YOLO run's labels, or of a devkit's results/VOC2007/Main."""
    if texts := _plain_texts(folder):
        return texts
    years = [name for name in folder.folder_names if re.fullmatch(r"VOC\d{4}", name)]
    below = folder.child("labels", "results", "Main", *(years if len(years) == 1 else []))
    return _prediction_texts(below) if below and not below.path.is_symlink() else []


def _read_truth_folder(folder: Folder, request: Request) -> Records:
    kind = stated_format(request)
    if kind in (None, "voc") and (annotations := voc.find_annotations(folder)):
        return voc.read_files(folder.path, annotations.files(".xml"), request)
    if kind in (None, "dota") and (labels := folder.child("labelTxt")):
        folder = labels
    if kind not in ("coco", "voc"):
        if texts := data_files(folder) if kind else _plain_texts(folder):
            return _read_texts(folder.path, texts, request)
        from cocoeval_lite._formats.yolo import read_root

        if kind != "dota" and (records := read_root(folder, request)) is not None:
            return records
    files = _whole_files(folder, request) or _whole_files(
        folder.child("annotations") or folder, request
    )
    if files := [path for path in files if suffix_of(path) == ".json"] or files:
        return _read_shards(folder.path, files, request)
    raise InputError(
        f"{folder.path} holds no {f'{kind} ' if kind else ''}ground truth: {_inventory(folder)}. "
        "Give a COCO JSON file, a folder of VOC XML or of text labels, or a YOLO data.yaml."
    )


def _read_prediction_folder(folder: Folder, request: Request) -> Records:
    from cocoeval_lite._formats import per_image

    kind = stated_format(request)
    texts = (data_files(folder) if kind else []) or _prediction_texts(folder)
    if texts and kind not in WHOLE_FILES.values():
        return _read_texts(folder.path, texts, request)
    if files := _whole_files(folder, request):
        return _read_shards(folder.path, files, request)
    if annotations := voc.find_annotations(folder):
        return _read_xml(folder.path, annotations.files(".xml"), request)
    # A detector that finds nothing writes no files.
    labels = folder.child("labels") or folder
    if not labels.folder_names and not set(labels.file_names) - {"classes.txt"}:
        return per_image.read_files(folder.path, [], request, "text")
    raise InputError(
        f"{folder.path} holds no {f'{kind} ' if kind else ''}predictions: {_inventory(folder)}. "
        "Give a JSON, CSV or Parquet file, or a folder with a text file for each image or class. "
        f"{SWAPPED}"
    )


def _inventory(folder: Folder) -> str:
    suffixes = Counter(suffix_of(Path(name)) or "other" for name in folder.file_names)
    found = [counted(count, f"{suffix} file") for suffix, count in suffixes.most_common(3)]
    if folder.folder_names:
        found.append(f"{counted(len(folder.folder_names), 'folder')} ({some(folder.folder_names)})")
    return f"it has {', '.join(found)}" if found else "it is empty"
