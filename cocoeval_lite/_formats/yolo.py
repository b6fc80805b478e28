"""Ground truth as a text file for each image, laid out as YOLO's data sets are.

This module finds the label files and images of a split. `text.per_image` reads their lines.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._files.class_lists import (
    YAML_SUFFIXES,
    by_position,
    dataset_yamls,
    listed_names,
    read_yaml,
)
from cocoeval_lite._files.folders import Folder, add_image
from cocoeval_lite._files.image_sets import SPLITS, listed_stems, read_image_set, splits_among
from cocoeval_lite._files.images import measure_images
from cocoeval_lite._files.paths import DECODED_SUFFIXES, UNDECODED_SUFFIXES, image_stem, stem_of
from cocoeval_lite._formats.folders import noting_skipped, read_split, texts_below
from cocoeval_lite._formats.registry import SWAPPED, Request, Source
from cocoeval_lite._formats.text import per_class, per_image


class Split(NamedTuple):
    labels: list[Path]
    images: dict[str, Path | None]  # By stem. None stands for one that cannot be measured.


def claims(source: Source, request: Request) -> bool:
    if source.is_text or (root := source.folder) is None:
        return source.is_text or (len(source.files) == 1 and source.suffix in YAML_SUFFIXES)
    return bool(_unsplit_labels(root) or _label_folders(root) or _description(root))


def read(source: Source, request: Request) -> Records:
    if len(source.files) == 1 and source.suffix in YAML_SUFFIXES:
        return _read_description(source.path, request)
    if source.files:
        if not request.stated_format:
            _check_are_not_results(source)
        return _read_labels(source, request)
    assert source.folder is not None
    return _read_root(source.folder, request)


def _check_are_not_results(source: Source) -> None:
    """Images may be named as result files are, so the lines must also be as long as results."""
    results = Source(source.path, per_class.named_as_results(source.files))
    if results.lines and all(len(line.split()) in (6, 10) for line in results.lines):
        name = results.files[0].name
        raise InputError(f"{source.path} holds result files such as {name}. {SWAPPED}")


def _description(root: Folder) -> Path | None:
    found = dataset_yamls(root)
    has_splits = len(found) == 1 and not set(SPLITS).isdisjoint(read_yaml(found[0]))
    return found[0] if has_splits else None


def _unsplit_labels(root: Folder) -> Folder | None:
    labels = root.child("labels")
    is_unsplit = labels and labels.has_data_files() and not splits_among(labels.folder_names)
    return labels if is_unsplit else None


def _label_folders(root: Folder) -> dict[str, Path]:
    """That of each split: <split>/labels, obj_<split>_data or labels/<split>."""
    splits = {name: root.path / name / "labels" for name in root.folder_names}
    splits = {name: path for name, path in splits.items() if path.is_dir()}
    for name in root.folder_names:
        if name.startswith("obj_") and name.endswith("_data"):
            splits[name[4:-5].lower()] = root.path / name
    if labels := root if root.path.resolve().name == "labels" else root.child("labels"):
        splits |= {name: labels.path / name for name in labels.folder_names}
    return splits


def _read_root(root: Folder, request: Request) -> Records:
    if description := _description(root):
        return _read_description(description, request)
    if labels := _unsplit_labels(root):
        records = _read_labels(Source(root.path, labels.data_files(), root), request)
        return noting_skipped(records, texts_below(labels.path))
    splits, labels = _label_folders(root), root.child("labels")

    def read(name: str, rest: Request) -> Records:
        return _read(root.path, _split_of_labels(splits[name]), rest)

    records = read_split(root.path, list(splits), request, read)
    return noting_skipped(records, labels.data_files() if labels else [])


def _read_labels(source: Source, request: Request) -> Records:
    """Label files of one folder, and the images that go with them."""
    images = _images([Folder.at(_image_folder(source.files[0].parent))])
    if source.folder is None:  # Files picked one by one stand for their own images alone.
        images = {stem: images[stem] for stem in map(stem_of, source.files) if stem in images}
    return _read(source.path, Split(list(source.files), images), request)


def _read_description(path: Path, request: Request) -> Records:
    settings = read_yaml(path)
    if not isinstance(settings, dict):
        settings = {}
    wanted = str(request.options.image_set or "")
    offered = [name for name in dict.fromkeys((*SPLITS, wanted)) if settings.get(name)]
    if not offered:
        raise InputError(
            f"{path} names no val, test or train images, so it describes no YOLO data set. "
            "Give the folder of labels, and this file with --names."
        )
    return read_split(path, offered, request, partial(_read_described, path, settings))


def _read_described(path: Path, settings: dict[str, Any], name: str, request: Request) -> Records:
    entries = settings[name] if isinstance(settings[name], list) else [settings[name]]
    split = Split([], {})
    orphans: list[Path] = []
    for entry in entries:
        part = _split_of_entry(path, settings.get("path", ""), entry)
        # As in training, the images make the split, if they are at hand.
        imaged = [label for label in part.labels if stem_of(label) in part.images]
        orphans += sorted({*part.labels} - {*imaged}) if imaged else []
        split.labels.extend(imaged or part.labels)
        for stem, image in part.images.items():
            add_image(split.images, stem, image)
    if not split.labels:
        raise InputError(
            f"{path}: there are no label files for {name}: {quote(settings[name])}. YOLO keeps "
            "them in a folder named labels beside the one named images."
        )
    # The file settles the format and the names, so no other list of them is looked for.
    names = listed_names(settings["names"], str(path)) if "names" in settings else None
    options = request.options.replace(gt_format="yolo", names=names or request.options.names)
    records = _read(path, split, request._replace(options=options), "kpt_shape" in settings)
    classes = by_position(names) if names else records.classes
    return replace(
        records, classes=classes, warnings=[*records.warnings, *_left_out(path, orphans)]
    )


def _left_out(description: Path, orphans: Sequence[Path]) -> list[InputWarning]:
    if not orphans:
        return []
    message = (
        f"Left out {counted(len(orphans), 'label file')} with no image in the split that "
        f"{description} names, such as {orphans[0]}. To score every label file, restore the "
        "images, or give the folder of labels itself."
    )
    return [InputWarning("labels-without-images", message, len(orphans))]


def _places(beside: Path, root: str, entry: str) -> list[Path]:
    """Where an entry may be. Its path was often written for another machine or folder."""
    own = PurePosixPath(entry.replace("\\", "/"))
    whole = PurePosixPath(root.replace("\\", "/")) / own
    shortest = 2 if own.is_absolute() else min(sum(part != ".." for part in own.parts), 2)
    tails = [whole.parts[start:] for start in range(len(whole.parts) - shortest + 1)]
    if own.parts[:1] == ("..",):  # Roboflow writes ../valid/images for valid/images.
        tails.insert(0, own.parts[1:])
    return [*(beside.joinpath(*tail) for tail in tails), Path(whole)]


def _exists(path: Path) -> bool:
    """False too for a path that the system refuses, such as one that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def _twin(path: Path, old: str, new: str) -> Path:
    """The path with its last folder named `old` renamed."""
    parts = list(path.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _image_folder(labels: Path) -> Path:
    twin = _twin(labels.absolute(), "labels", "images")
    return twin if twin.is_dir() else labels


def _images(folders: Iterable[Folder]) -> dict[str, Path | None]:
    found: dict[str, Path | None] = {}
    unmeasured: list[Path] = []
    for folder in folders:
        for stem, path in {path.stem: path for path in folder.files(*DECODED_SUFFIXES)}.items():
            add_image(found, stem, path)
        unmeasured += folder.files(*UNDECODED_SUFFIXES)
    return {path.stem: None for path in unmeasured} | found


def _split_of_labels(labels: Path) -> Split:
    if not (files := _label_files(labels)):
        raise InputError(f"{labels} holds no label files. Choose another split with --image-set.")
    return Split(files, _images(Folder.at(_image_folder(labels)).walk()))


def _split_of_entry(description: Path, root: object, entry: object) -> Split:
    """An entry names a folder of images, or a list of them. The images need not be there."""
    if isinstance(root, str) and isinstance(entry, str):
        for place in _places(description.parent, root, entry):
            if _exists(place) and place.is_file():
                return _split_of_list(place)
            images = _images(Folder.at(place).walk()) if _exists(place) else {}
            for labels in (_twin(place.absolute(), "images", "labels"), place):
                if _exists(labels):
                    return Split(_label_files(labels), images)
    raise InputError(
        f"{description}: cannot find {quote(entry)}. Fix `path:` and that entry, "
        "or give the folder of labels itself."
    )


def _split_of_list(listing: Path) -> Split:
    split = Split([], {})
    for line in read_image_set(listing):
        stem, image, label = image_stem(line), None, None
        for place in _places(listing.parent, "", line):
            image = place if _exists(place) else None
            folders = _twin(place.parent.absolute(), "images", "labels"), place.parent
            label = next(filter(_exists, (folder / f"{stem}.txt" for folder in folders)), None)
            if image or label:
                break
        add_image(split.images, stem, None if line.lower().endswith(UNDECODED_SUFFIXES) else image)
        split.labels.extend([label] if label else [])
    return split


def _label_files(labels: Path) -> list[Path]:
    return [path for folder in Folder.at(labels).walk() for path in folder.data_files()]


def _read(source: Path, split: Split, request: Request, has_keypoints: bool = False) -> Records:
    if listing := request.options.image_set:
        # Where the images are not at hand, one with no objects has left no trace.
        known = {*map(stem_of, split.labels), *split.images}
        stems = listed_stems(source, listing, known, all_known=bool(split.images))
        listed = {stem: split.images.get(stem) for stem in stems}
        split = Split([path for path in split.labels if stem_of(path) in listed], listed)
    labels = list(dict.fromkeys(split.labels))
    records = per_image.read_files(source, labels, request, has_keypoints=has_keypoints)
    labelled = [str(stem) for stem in records.image.values]
    stems = sorted({*labelled, *split.images})
    paths = [split.images.get(stem) for stem in stems]
    names = [path.name if path else stem for stem, path in zip(stems, paths, strict=True)]
    # Pixel boxes need no sizes, and --images overrides the ones beside the labels.
    measured = records.normalized and request.options.images is None
    sizes = measure_images(paths if measured else [None] * len(paths), request.threads)
    images = ImageList(list(stems), names, sizes)
    return replace(records, images=images, image_set=str(listing) if listing else None)
