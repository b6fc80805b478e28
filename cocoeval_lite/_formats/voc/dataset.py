"""Pascal VOC ground truth: a folder of XML files, and the image sets beside it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cocoeval_lite._base.errors import InputError, counted, quote, some
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folders import Folder, contents, distinct_stems
from cocoeval_lite._files.images import image_stem
from cocoeval_lite._files.source import read_text
from cocoeval_lite._files.splits import splits_among
from cocoeval_lite._files.text_files import data_files
from cocoeval_lite._formats.request import Request

# The lists of the classification task say after each image whether it shows the class.
PRESENCE = r"[ \t]+(-1|0|1)[ \t]*$"


def find_annotations(folder: Folder) -> list[Path]:
    """The XML files of a folder, of a data set's folder, or of a devkit that holds one year."""
    annotations = folder.child("Annotations")
    for place in (annotations, folder):
        if place and (files := place.files(".xml")):
            return files
    if folder.path.name.lower() == "annotations":
        annotations = folder
    # CVAT keeps the folders that the images were in. Splits, though, are not to be merged.
    if annotations and not (splits_among(annotations.folder_names) or annotations.files(".json")):
        files = [path for below in annotations.walk() for path in below.files(".xml")]
        if files:
            return files
    labels = folder.child("labels")  # FiftyOne's name for the folder.
    if labels and (files := labels.files(".xml")) and not data_files(labels):
        return files
    devkit = folder.child("VOCdevkit") or folder
    years = [
        name
        for name in devkit.folder_names
        if name.upper().startswith("VOC") and (devkit.path / name / "Annotations").is_dir()
    ]
    if len(years) > 1:
        raise InputError(
            f"{devkit.path} holds several data sets: {some(years)}. Give the folder of one."
        )
    return find_annotations(Folder.at(devkit.path / years[0])) if years else []


def read_files(source: Path, paths: Sequence[Path], request: Request) -> Records:
    from cocoeval_lite._formats.voc.objects import read_annotations

    files = distinct_stems(paths)
    offered = _image_sets(source, paths[0].parent) if source.is_dir() else {}
    if (chosen := request.options.image_set) is None:
        return replace(read_annotations(str(source), files), image_sets=offered)
    listing = offered.get(os.fspath(chosen), Path(chosen))
    if not listing.exists():
        choices = f"one of {some(list(offered), 8)}, or " if offered else ""
        raise InputError(
            f"There is no image set {quote(os.fspath(chosen))} for {source}. "
            f"Give --image-set {choices}the path of a file that lists one image a line."
        )
    stems = [name if name in files else image_stem(name) for name in read_image_set(listing)]
    if absent := [stem for stem in stems if stem not in files]:
        raise InputError(
            f"{listing} lists {counted(len(absent), 'image')} with no XML file in "
            f"{paths[0].parent}: {some(absent)}. Add the files, or take the images off the list."
        )
    records = read_annotations(str(source), {stem: files[stem] for stem in stems})
    return replace(records, image_set=str(chosen))


def read_image_set(path: Path) -> list[str]:
    """The images that a file lists, one a line, each once."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if not lines:
        raise InputError(f"{path} lists no images. Give an image set with one image a line.")
    flags = [re.search(PRESENCE, line) for line in lines]
    if all(flags) and any(line.endswith("-1") for line in lines):
        lines = [re.sub(PRESENCE, "", line) for line in lines]
    return list(dict.fromkeys(lines))


def _image_sets(source: Path, annotations: Path) -> dict[str, Path]:
    while annotations.name.lower() != "annotations" and source in annotations.parents:
        annotations = annotations.parent
    if annotations.absolute().name.lower() != "annotations":
        return {}
    year = annotations.parent if annotations.name else annotations.absolute().parent
    if not (main := year / "ImageSets" / "Main").is_dir():
        return {}
    return {path.stem: path for path in Folder.at(main).files(".txt") if not _is_of_a_class(path)}


def _is_of_a_class(path: Path) -> bool:
    first = contents(path).splitlines()[:1] if "_" in path.stem else []
    return any(re.search(PRESENCE.encode(), line) for line in first)
