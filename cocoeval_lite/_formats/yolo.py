"""YOLO data sets: which label files and images make up a split."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._files.folders import Folder, stem_of
from cocoeval_lite._files.images import IMAGE_SUFFIXES, image_stem, measure_images
from cocoeval_lite._files.names import by_position, dataset_yamls, listed_names, read_yaml
from cocoeval_lite._files.splits import SPLITS, chosen_split, of_split, splits_among
from cocoeval_lite._files.text_files import data_files, files_below, noting_skipped
from cocoeval_lite._formats import stated_format
from cocoeval_lite._formats.request import Request
from cocoeval_lite._formats.text import per_image
from cocoeval_lite._formats.voc.dataset import read_image_set

LOOSE_REMEDY = "If they belong to the ground truth, move them in among the other labels"


class Split(NamedTuple):
    labels: list[Path]
    images: dict[str, Path | None]  # By stem. None stands for one that is listed but not there.


def read_root(root: Folder, request: Request) -> Records | None:
    """The data set in a folder, or None if the folder is not laid out as one."""
    descriptions = dataset_yamls(root)
    if len(descriptions) == 1 and any(split in read_yaml(descriptions[0]) for split in SPLITS):
        return read_description(descriptions[0], request)
    labels = root.child("labels")
    loose = data_files(labels) if labels else []
    if labels and loose and not splits_among(labels.folder_names):
        records = read_labels(root.path, loose, request, stated_format(request))
        return noting_skipped(records, files_below(labels), LOOSE_REMEDY)
    splits = {
        name: root.path / name / "labels"
        for name in root.folder_names
        if (root.path / name / "labels").is_dir()
    }
    for name in root.folder_names:
        if name.startswith("obj_") and name.endswith("_data"):
            splits[name[4:-5].lower()] = root.path / name
    if labels := root if root.path.resolve().name == "labels" else labels:
        splits |= {name: labels.path / name for name in labels.folder_names}
    if not splits:
        return None
    name, request = chosen_split(root.path, list(splits), request)
    records = _read(root.path, _split_of_labels(splits[name]), request, stated_format(request))
    return noting_skipped(of_split(records, name, request), loose, LOOSE_REMEDY)


def read_labels(source: Path, files: Sequence[Path], request: Request, kind: str | None) -> Records:
    """Label files of one folder, and the images that go with them."""
    images = _images([Folder.at(_image_folder(files[0].parent))])
    if not source.is_dir():  # Files picked one by one stand for their own images alone.
        images = {stem: images[stem] for stem in map(stem_of, files) if stem in images}
    return _read(source, Split(list(files), images), request, kind)


def read_description(path: Path, request: Request) -> Records:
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
    name, request = chosen_split(path, offered, request)
    entries = settings[name] if isinstance(settings[name], list) else [settings[name]]
    split = Split([], {})
    orphans: list[Path] = []
    for entry in entries:
        part = _split_of_entry(path, settings.get("path", ""), entry)
        # As in training, the images make the split, if they are at hand.
        pictured = [label for label in part.labels if stem_of(label) in part.images]
        orphans += sorted({*part.labels} - {*pictured}) if pictured else []
        split.labels.extend(pictured or part.labels)
        _add_images(split.images, part.images)
    if not split.labels:
        raise InputError(
            f"{path}: there are no label files for {name}: {quote(settings[name])}. YOLO keeps "
            "them in a folder named labels beside the one named images."
        )
    kind = "pose" if "kpt_shape" in settings else "yolo"
    if "names" in settings:
        names = listed_names(settings["names"], str(path))
        named = request._replace(options=request.options.replace(names=names))
        records = replace(_read(path, split, named, kind), classes=by_position(names))
    else:
        records = _read(path, split, request, kind)
    records = replace(records, warnings=[*records.warnings, *_left_out(path, orphans)])
    return of_split(records, name, request)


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
    for folder in folders:
        _add_images(found, {path.stem: path for path in folder.files(*IMAGE_SUFFIXES)})
    return found


def _add_images(found: dict[str, Path | None], more: dict[str, Path | None]) -> None:
    for stem, path in more.items():
        if (other := found.setdefault(stem, path)) != path:
            raise InputError(
                f"{other or stem} and {path or stem} have the same stem, which is all that "
                "identifies an image. Rename one of them, or score each folder by itself."
            )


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
        f"{description}: cannot find {quote(entry)}. Mend `path:` and that entry, "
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
        _add_images(split.images, {stem: image})
        split.labels.extend([label] if label else [])
    return split


def _label_files(labels: Path) -> list[Path]:
    return [path for folder in Folder.at(labels).walk() for path in data_files(folder)]


def _listed(source: Path, split: Split, listing: Path) -> Split:
    if not _exists(listing):
        raise InputError(
            f"There is no image set {quote(str(listing))} for {source}. "
            "Give --image-set the path of a file that lists one image a line."
        )
    known = {*map(stem_of, split.labels), *split.images}
    stems = [name if name in known else image_stem(name) for name in read_image_set(listing)]
    absent = [stem for stem in stems if stem not in known]
    # Where the images are not at hand, one with no objects has left no trace.
    if absent and (split.images or len(absent) == len(stems)):
        raise InputError(
            f"{listing} lists {counted(len(absent), 'image')} that {source} lacks: "
            f"{some(absent)}. Give the list that belongs to these labels."
        )
    images = {stem: split.images.get(stem) for stem in stems}
    return Split([path for path in split.labels if stem_of(path) in images], images)


def _read(source: Path, split: Split, request: Request, kind: str | None) -> Records:
    if listing := request.options.image_set:
        split = _listed(source, split, Path(listing))
    records = per_image.read_files(source, list(dict.fromkeys(split.labels)), request, kind)
    labelled = [str(stem) for stem in records.image.values]
    stems = sorted({*labelled, *split.images})
    paths = [split.images.get(stem) for stem in stems]
    names = [path.name if path else stem for stem, path in zip(stems, paths, strict=True)]
    # Pixel boxes need no sizes, and --images overrides the ones beside the labels.
    measured = records.normalized and request.options.images is None
    sizes = measure_images(paths if measured else [None] * len(paths), request.threads)
    images = ImageList(list(stems), names, sizes)
    return replace(records, images=images, image_set=str(listing) if listing else None)
