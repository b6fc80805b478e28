"""Images that are missing, unlabelled, listed twice, or in two splits."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from cocoeval_lite._checks.audit.split import Finding, Split, finding
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.images import find_images
from cocoeval_lite._files.paths import DECODED_SUFFIXES, UNDECODED_SUFFIXES, image_stem
from cocoeval_lite._loading.lookup import plain

# A few images of background are good practice. Many are more likely labels that were lost.
MANY_EMPTY, MANY_EMPTY_SHARE = 5, 0.25
MIN_SAME_OBJECTS = 3  # Two images may well share a box or two, as from a fixed camera.
LABEL_FILE_FORMATS = ("yolo", "text", "dota")  # Their readers list the images beside the labels.
_ROBOFLOW_COPY = re.compile(r"_(jpe?g|png|bmp|webp)\.rf\.\w+$", re.IGNORECASE)


def about_images(split: Split, splits: Sequence[Split]) -> Iterator[Finding]:
    truth, images = split.truth, split.truth.images
    missing: list[int] = []
    unlabelled: list[int] = []
    if truth.format in LABEL_FILE_FORMATS:
        with_file = set(split.records.image.values)
        unlabelled = [row for row, id_ in enumerate(images.ids) if id_ not in with_file]
        # An image that was found goes by its file's name.
        has_file = [name.lower().endswith(DECODED_SUFFIXES) for name in images.names]
        if any(has_file):
            missing = [row for row, exists in enumerate(has_file) if not exists]
    places = split.image_places(unlabelled)
    if folder := _image_folder(split):
        files = _files_of(split, folder)
        missing = [
            row
            for row, file in enumerate(files)
            if file is None and not images.names[row].lower().endswith(UNDECODED_SUFFIXES)
        ]
        if split is splits[0] and not split.options.image_set:
            known = {file for other in splits for file in _files_of(other, folder)}
            # Other folders may hold other splits.
            for parent in sorted({file.parent for file in files if file}):
                found = Folder.at(parent).files(*DECODED_SUFFIXES)
                places += [str(file) for file in found if file not in known]
    where = f" in {folder}" if folder else ""
    message = f"with labels but no file{where}. Restore the file, or remove the labels"
    yield from finding("images-missing", "image", message, split.image_places(missing))
    message = "that the labels do not mention. Label each, or list it with no objects"
    yield from finding("images-unlabelled", "image", message, dict.fromkeys(places))

    empty = sorted(set(split.empty_images()).difference(unlabelled))
    if len(empty) >= max(MANY_EMPTY, MANY_EMPTY_SHARE * len(images.ids)):
        message = f"of {len(images.ids):,} with no objects. Check that they are all background"
        yield from finding("images-empty", "image", message, split.image_places(empty))
    counts = Counter(filter(None, images.names))
    twice = {name: row for row, name in enumerate(images.names) if counts[name] > 1}
    message = "listed under several ids. Keep one entry, with all its objects"
    yield from finding("images-listed-twice", "image", message, split.image_places(twice.values()))


def in_both(first: Split, second: Split) -> list[Finding]:
    """An image is known by its name and shape, or under another name by its boxes."""
    shapes = [
        split.truth.images.sizes[:, 0] / split.truth.images.sizes[:, 1] for split in (first, second)
    ]
    twins: dict[int, int] = {}
    for keys_of in (_boxes, _names):
        rows = {key: row for row, key in keys_of(second)}
        for row, key in keys_of(first):
            if key in rows and not abs(shapes[0][row] / shapes[1][rows[key]] - 1) > 0.02:
                twins[row] = rows[key]
    places = (
        f"{first.image_places([row])[0]} and {second.image_places([twins[row]])[0]}"
        for row in sorted(twins)
    )
    message = (
        "in both splits, to judge by names or boxes. A model that is trained on one split scores "
        "too well on the other, so keep each image in one"
    )
    return finding("images-in-both", "image", message, places)


def _names(split: Split) -> Iterator[tuple[int, Hashable]]:
    """The stem, unless images in several folders share it, as frames of videos do."""
    names = [plain(name).replace("\\", "/") for name in split.truth.images.names]
    stems = list(map(image_stem, names))
    counts = Counter(stems)
    for row, (name, stem) in enumerate(zip(names, stems, strict=True)):
        if name:
            yield row, name if counts[stem] > 1 else _ROBOFLOW_COPY.sub("", stem)


def _boxes(split: Split) -> Iterator[tuple[int, Hashable]]:
    truth = split.truth
    boxes = truth.shapes.bounds.xywh().round(2 if truth.in_pixels else 5)
    boxes = boxes[np.lexsort((*boxes.T, truth.image))]
    ends = np.cumsum(np.bincount(truth.image, minlength=len(truth.images.ids)))
    for row, own in enumerate(np.split(boxes, ends[:-1])):
        if len(own) >= MIN_SAME_OBJECTS:
            yield row, own.tobytes()


def _image_folder(split: Split) -> Path | None:
    if split.options.images is not None:
        return Path(split.options.images)
    beside = (place / "JPEGImages" for place in (split.path, split.path.absolute().parent))
    return next(filter(Path.is_dir, beside), None) if split.truth.format == "voc" else None


def _files_of(split: Split, folder: Path) -> list[Path | None]:
    return find_images(folder, list(map(split.image_name, range(len(split.truth.images.ids)))))
