"""Find the label files and images of a YOLO split, and give each image its id."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.image_sets import read_image_set
from cocoeval_lite._files.paths import (
    DECODED_SUFFIXES,
    UNDECODED_SUFFIXES,
    image_stem,
    last_part,
    stem_of,
)

DOWNLOADS = ("datasets", "../datasets")  # Where Ultralytics puts data sets unless told otherwise.


class Split(NamedTuple):
    labels: list[Path]
    images: list[Path]  # Those that a list names need not exist.
    warnings: Sequence[InputWarning] = ()


class Entry(NamedTuple):
    """An image of a split, which has a label file or an image file, or both."""

    name: str  # Its path below the folder that holds the whole split.
    label: Path | None
    image: Path | None


def entries_of(split: Split) -> dict[str, Entry]:
    """By id, which is the stem. Where subfolders repeat a stem, it is the path without suffix."""
    folders = _subfolders({path.parent for path in (*split.labels, *split.images)})
    labels = {folders[path.parent] + stem_of(path): path for path in split.labels}
    # Of one image in two encodings, the one that can be measured comes last.
    ordered = sorted(split.images, key=lambda path: path.name.lower().endswith(DECODED_SUFFIXES))
    images = {folders[path.parent] + image_stem(path.name): path for path in ordered}
    if len(labels) < len(set(split.labels)):
        twin = min({*split.labels} - {*labels.values()})
        raise InputError(f"{twin} has the same stem as another label file. Remove one of them.")
    by_stem = all(len({*map(last_part, keys)}) == len(keys) for keys in (labels, images))
    for key in () if by_stem else sorted({*labels, *images}):
        if key not in labels and not images[key].name.lower().endswith(DECODED_SUFFIXES):
            continue  # A camera's raw file, kept beside the image that was made from it.
        # Predictions that have only the stem would all be taken for the upper image's.
        if "/" in key and (upper := images.get(last_part(key)) or labels.get(last_part(key))):
            raise InputError(
                f"{upper} has the same stem as {images.get(key) or labels[key]}. Rename it, or "
                "move it into a subfolder too."
            )
    entries: dict[str, Entry] = {}
    for key, path in labels.items():
        entries[last_part(key) if by_stem else key] = Entry(key, path, None)
    for key, path in images.items():
        id_ = last_part(key) if by_stem else key
        label = entries[id_].label if id_ in entries else None
        entries[id_] = Entry(folders[path.parent] + path.name, label, path)
    return entries


def _subfolders(folders: Iterable[Path]) -> dict[Path, str]:
    """What each folder adds to the path that all share, alike for labels and their images."""
    parts = {
        folder: ["images" if part == "labels" else part for part in _absolute(folder).parts]
        for folder in folders
    }
    differs = [len(set(level)) > 1 for level in zip(*parts.values(), strict=False)]
    shared = [*differs, True].index(True)
    return {folder: "".join(f"{part}/" for part in own[shared:]) for folder, own in parts.items()}


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def split_of_files(labels: Sequence[Path]) -> Split:
    """Label files of one folder, and that folder's images."""
    return Split(list(labels), _images([Folder.at(_image_folder(labels[0].parent))]))


def split_of_labels(labels: Path) -> Split:
    if not (files := _label_files(labels)):
        raise InputError(f"{labels} holds no label files. Choose another split with --image-set.")
    return Split(files, _images(Folder.at(_image_folder(labels)).walk()))


def split_of_description(
    description: Path, root: object, entries: Sequence[object], within: Path | None
) -> Split:
    """As in training, the images make the split, if they are at hand. None is outside `within`."""
    labels: list[Path] = []
    images: list[Path] = []
    orphans: list[Path] = []
    warnings: list[InputWarning] = []
    for part in (_split_of_entry(description, root, entry, within) for entry in entries):
        labelled = [entry for entry in entries_of(part).values() if entry.label]
        imaged = {entry.label for entry in labelled if entry.image}
        labels += [label for label in part.labels if label in imaged or not imaged]
        orphans += [label for label in part.labels if label not in imaged and imaged]
        images += part.images
        warnings = warnings or [*part.warnings]
    if orphans:
        message = (
            f"Left out {counted(len(orphans), 'label file')} with no image in the split that "
            f"{description} names, such as {min(orphans)}. To score every label file, restore the "
            "images, or give the folder of labels itself."
        )
        warnings.append(InputWarning("labels-without-images", message, len(orphans)))
    return Split(labels, images, warnings)


def _split_of_entry(description: Path, root: object, entry: object, within: Path | None) -> Split:
    """An entry names a folder of images, or a list of them. The images need not be there."""
    if isinstance(root, str) and isinstance(entry, str):
        whole = Path(_posix(root) / _posix(entry))
        beside = _places(description.parent, root, entry)
        # Ultralytics takes a relative `path:` from the working directory.
        first = [whole] if root and not whole.is_absolute() else []
        places = [*first, *beside, whole, *(Path(top, whole) for top in DOWNLOADS)]
        if found := list(filter(_holds_a_split, _inside(places, within))):
            other = next((place for place in beside if place in found), found[0])
            doubts = _two_places(description, found[0], other)
            return _split_at(found[0], within)._replace(warnings=doubts)
    raise InputError(
        f"{description}: cannot find {quote(entry)}. Fix `path:` and that entry, "
        "or give the folder of labels itself."
    )


def _two_places(description: Path, taken: Path, other: Path) -> list[InputWarning]:
    if taken.resolve() == other.resolve():
        return []
    message = (
        f"The `path:` of {description} was taken from the working directory, as Ultralytics takes "
        f"it, which gives {taken.absolute()}. There is also {other}. Write an absolute path there "
        "to say which is meant."
    )
    return [InputWarning("data-set-ambiguous", message)]


def _holds_a_split(place: Path) -> bool:
    return _exists(place) or _exists(twin_of(place.absolute(), "images", "labels"))


def _split_at(place: Path, within: Path | None) -> Split:
    if _exists(place) and place.is_file():
        return _split_of_list(place, within)
    labels = twin_of(place.absolute(), "images", "labels")
    images = _images(Folder.at(place).walk()) if _exists(place) else []
    return Split(_label_files(labels if _exists(labels) else place), images)


def _split_of_list(listing: Path, within: Path | None) -> Split:
    split = Split([], [])
    for line in read_image_set(listing):
        places = _inside([*_places(listing.parent, "", line), Path(_posix(line))], within)
        image = places[0] if places else listing.parent / last_part(line)
        for place in places:
            folders = twin_of(place.parent.absolute(), "images", "labels"), place.parent
            labels = [folder / f"{image_stem(line)}.txt" for folder in folders]
            if (label := next(filter(_exists, labels), None)) or _exists(place):
                split.labels.extend([label] if label else [])
                image = place
                break
        split.images.append(image)
    return split


def _inside(places: list[Path], folder: Path | None) -> list[Path]:
    return [at for at in places if _absolute(at).is_relative_to(folder)] if folder else places


def _posix(path: str) -> PurePosixPath:
    return PurePosixPath(path.replace("\\", "/"))


def _places(beside: Path, root: str, entry: str) -> list[Path]:
    """Where an entry may be. Its path was often written for another machine or folder."""
    own = _posix(entry)
    whole = _posix(root) / own
    shortest = 2 if own.is_absolute() else min(sum(part != ".." for part in own.parts), 2)
    tails = [whole.parts[start:] for start in range(len(whole.parts) - shortest + 1)]
    if own.parts[:1] == ("..",):  # Roboflow writes ../valid/images for valid/images.
        tails.insert(0, own.parts[1:])
    return [beside.joinpath(*tail) for tail in tails]


def _exists(path: Path) -> bool:
    """False too for a path that the system refuses, such as one that is too long."""
    return os.path.exists(path)  # noqa: PTH110


def twin_of(path: Path, old: str, new: str) -> Path:
    """The path with its last folder named `old` renamed."""
    parts = list(path.parts)
    if old in parts:
        parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def _image_folder(labels: Path) -> Path:
    twin = twin_of(labels.absolute(), "labels", "images")
    return twin if twin.is_dir() else labels


def _images(folders: Iterable[Folder]) -> list[Path]:
    suffixes = *DECODED_SUFFIXES, *UNDECODED_SUFFIXES
    return [path for folder in folders for path in folder.files(*suffixes)]


def _label_files(labels: Path) -> list[Path]:
    return [path for folder in Folder.at(labels).walk() for path in folder.data_files()]


def is_measurable(image: Path | None) -> bool:
    return bool(image and not image.name.lower().endswith(UNDECODED_SUFFIXES) and _exists(image))
