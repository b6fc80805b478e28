"""Decide from a path's layout which adapter reads it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path

from cocoeval_lite._base.errors import InputError, some
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folder_contents import (
    WHOLE_FILES,
    inventory,
    natural_key,
    plain_texts,
    prediction_texts,
    whole_files,
)
from cocoeval_lite._files.folders import Folder, suffix_of
from cocoeval_lite._files.names import YAML_SUFFIXES
from cocoeval_lite._files.shards import joined
from cocoeval_lite._files.splits import chosen_split, of_split, splits_among
from cocoeval_lite._files.text_files import (
    data_files,
    files_below,
    first_line,
    first_lines,
    noting_skipped,
    without_side_files,
)
from cocoeval_lite._formats import stated_format
from cocoeval_lite._formats.coco import records as coco
from cocoeval_lite._formats.request import Request
from cocoeval_lite._formats.voc import dataset as voc

NOT_READ = {
    (".zip", ".tar", ".tgz", ".7z", ".rar"): "an archive. Unpack it, and give the folder",
    (".pkl", ".pickle", ".pt", ".pth", ".npy", ".npz"): (
        "in a binary format that is not read. Load it in Python and pass the records to "
        "evaluate(), or save them as COCO JSON"
    ),
    (".xls", ".xlsx", ".ods"): "a workbook. Save the sheet as CSV",
    (".data",): "Darknet's description of a data set. Give the folder of labels that it stands for",
}
SWAPPED = "Are the arguments swapped? The ground truth comes first."


def is_one_set(folder: Path) -> bool:
    """Whether a folder is one set of text predictions, and not a folder of checkpoints."""
    listed = Folder.at(folder)
    # A log of numbers may lie among JSON checkpoints, and settings among text predictions.
    return len(prediction_texts(listed)) >= max(len(whole_files(listed)), 1)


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
    if kind == "csv" or (kind is None and suffix == ".txt" and _is_table(path)):
        from cocoeval_lite._formats.tables.delimited import read_csv

        return read_csv(path, request)
    if kind == "parquet":
        from cocoeval_lite._formats.tables.frames import read_parquet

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


def _is_table(path: Path) -> bool:
    """Excel saves a sheet as Unicode text, with tabs, under the suffix .txt."""
    from cocoeval_lite._formats.tables.headers import looks_like_header

    line = first_line(path) if path.is_file() else ""
    return line[:1] not in ("[", "{") and looks_like_header(re.split(r"[,;\t]", line))


def _read_xml(source: Path, paths: Sequence[Path], request: Request) -> Records:
    if not request.is_truth:
        raise InputError(
            f"{source} holds XML annotations, which have no scores, and no predictions. {SWAPPED}"
        )
    return voc.read_files(source, paths, request)


def _read_texts(source: Path, paths: Sequence[Path], request: Request) -> Records:
    from cocoeval_lite._formats import dota, yolo
    from cocoeval_lite._formats.text import per_class, per_image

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


def _read_truth_folder(folder: Folder, request: Request) -> Records:
    kind = stated_format(request)
    if kind in (None, "voc") and (annotations := voc.find_annotations(folder)):
        return voc.read_files(folder.path, annotations, request)
    if kind in (None, "dota") and (labels := folder.child("labelTxt")):
        folder = labels
    if kind not in ("coco", "voc"):
        from cocoeval_lite._formats.yolo import LOOSE_REMEDY, read_root

        if texts := data_files(folder) if kind else plain_texts(folder):
            records = _read_texts(folder.path, texts, request)
            return noting_skipped(records, files_below(folder), LOOSE_REMEDY)
        if kind != "dota" and (found := read_root(folder, request)) is not None:
            return found
    files = whole_files(folder, request) or whole_files(
        folder.child("annotations") or folder, request
    )
    if files := [path for path in files if suffix_of(path) == ".json"] or files:
        return _read_shards(folder.path, files, request)
    if splits := splits_among(folder.folder_names):
        split, request = chosen_split(folder.path, splits, request)
        return of_split(_read_truth_folder(Folder.at(folder.path / split), request), split, request)
    raise InputError(
        f"{folder.path} holds no {f'{kind} ' if kind else ''}ground truth: {inventory(folder)}. "
        "Give a COCO JSON file, a folder of VOC XML or of text labels, or a YOLO data.yaml."
    )


def _read_prediction_folder(folder: Folder, request: Request) -> Records:
    from cocoeval_lite._formats.text import per_image

    kind = stated_format(request)
    texts = (data_files(folder) if kind else []) or prediction_texts(folder)
    if texts and kind not in WHOLE_FILES.values():
        records, place = _read_texts(folder.path, texts, request), texts[0].parent
        remedy = f"If they are predictions too, give the pattern '{place / '**' / '*.txt'}'"
        return noting_skipped(records, files_below(Folder.at(place)), remedy)
    if files := whole_files(folder, request):
        return _read_shards(folder.path, files, request)
    if annotations := voc.find_annotations(folder):
        return _read_xml(folder.path, annotations, request)
    # A detector that finds nothing writes no files.
    labels = folder.child("labels") or folder
    if not labels.folder_names and not set(labels.file_names) - {"classes.txt"}:
        return per_image.read_files(folder.path, [], request, "text")
    raise InputError(
        f"{folder.path} holds no {f'{kind} ' if kind else ''}predictions: {inventory(folder)}. "
        "Give a JSON, CSV or Parquet file, or a folder with a text file for each image or class. "
        f"{SWAPPED}"
    )
