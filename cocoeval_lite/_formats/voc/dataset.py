"""Pascal VOC ground truth: a folder of XML files, and the image sets beside it."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from cocoeval_lite._base.errors import InputError, some
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.folders import Folder, distinct_stems
from cocoeval_lite._files.image_sets import PRESENCE, listed_stems, splits_among
from cocoeval_lite._files.opening import FILES_PEEKED, contents, first_text
from cocoeval_lite._formats.registry import Request, Source


def claims(source: Source, request: Request) -> bool:
    return source.folder is None or bool(_annotation_folders(source.folder))


def recognises(source: Source, request: Request) -> bool:
    paths = _annotation_folders(source.folder)[0].files(".xml") if source.folder else source.files
    starts = (first_text(path) for path in paths[:FILES_PEEKED] if path.is_file())
    return any(re.search(r"<annotation[\s/>]", start, re.IGNORECASE) for start in starts)


def read(source: Source, request: Request) -> Records:
    from cocoeval_lite._formats.voc.objects import read_annotations

    paths, offered = sorted(source.files), {}
    if source.folder:
        paths = [path for at in _annotation_folders(source.folder) for path in at.files(".xml")]
        offered = _image_sets(source.path, paths[0].parent)
    files = distinct_stems(paths)
    if (chosen := request.options.image_set) is None:
        return replace(read_annotations(str(source.path), files, request), image_sets=offered)
    files = {
        stem: files[stem] for stem in listed_stems(source.path, chosen, files, offered=offered)
    }
    return replace(read_annotations(str(source.path), files, request), image_set=str(chosen))


def _annotation_folders(folder: Folder) -> list[Folder]:
    """Where the XML files are, in a folder, a data set's folder, or a devkit with one year."""
    annotations = folder.child("Annotations")
    for place in (annotations, folder):
        if place and place.has(".xml"):
            return [place]
    if folder.path.name.lower() == "annotations":
        annotations = folder
    # CVAT keeps the folders that the images were in. Splits, though, are not to be merged.
    if annotations and not (splits_among(annotations.folder_names) or annotations.has(".json")):
        found = [below for below in annotations.walk() if below.has(".xml")]
        if found:
            return found
    labels = folder.child("labels")  # FiftyOne's name for the folder.
    if labels and labels.has(".xml") and not labels.has_data_files():
        return [labels]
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
    return _annotation_folders(Folder.at(devkit.path / years[0])) if years else []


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
