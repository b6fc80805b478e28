"""Ground truth as a text file for each image, laid out as YOLO's data sets are.

This module chooses the split, `yolo_splits` finds its files and `text.per_image` reads them.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.option_kinds import SIGMAS
from cocoeval_lite._data.options import TRUTH
from cocoeval_lite._data.records import ImageList, Records
from cocoeval_lite._files.class_lists import (
    YAML_SUFFIXES,
    by_position,
    dataset_yamls,
    has_names,
    read_names,
    read_yaml,
)
from cocoeval_lite._files.folders import Folder
from cocoeval_lite._files.image_sets import SPLITS, listed_stems, splits_among
from cocoeval_lite._files.images import measure_images
from cocoeval_lite._files.paths import DECODED_SUFFIXES, image_stem, stem_of
from cocoeval_lite._formats.folders import noting_skipped, read_split, texts_below
from cocoeval_lite._formats.registry import (
    FILE,
    SWAPPED,
    Request,
    Source,
    suffixes_of,
    what_is_read,
)
from cocoeval_lite._formats.text import per_class, per_image
from cocoeval_lite._formats.yolo_splits import (
    Entry,
    Split,
    entries_of,
    is_measurable,
    split_of_description,
    split_of_files,
    split_of_labels,
    twin_of,
)
from cocoeval_lite._geometry import GEOMETRIES


def claims(source: Source, request: Request) -> bool:
    if source.is_text or (root := source.folder) is None:
        return source.is_text or (len(source.files) == 1 and source.suffix in YAML_SUFFIXES)
    layouts = _unsplit_labels, _label_folders, _description, _labels_beside
    return any(layout(root) for layout in layouts)


def recognises(source: Source, request: Request) -> bool:
    if source.suffix not in YAML_SUFFIXES:
        return True
    try:
        return source.path.is_file() and bool(_splits_named(read_yaml(source.path)))
    except InputError:
        return False


def _splits_named(settings: Any, wanted: str = "") -> list[str]:
    """The settings of a training run have such keys too, for flags and sections."""
    if not isinstance(settings, dict):
        return []
    entries = {name: settings.get(name) for name in (*SPLITS, "minival", wanted)}
    return [
        name
        for name, entry in entries.items()
        if entry and not isinstance(entry, dict) and str(entry).lower() not in ("true", "false")
    ]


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


def _labels_beside(images: Folder) -> Path | None:
    """Ultralytics names a split by its images, so people do too."""
    labels = twin_of(images.path.absolute(), "images", "labels")
    # A folder of images may have labels of its own, as Roboflow's COCO exports do.
    only_images = images.has(*DECODED_SUFFIXES) and not images.has(*suffixes_of(TRUTH, FILE))
    is_split = labels != images.path.absolute() and only_images
    return labels if is_split and labels.is_dir() and Folder.at(labels).has_data_files() else None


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
    if not splits and (beside := _labels_beside(root)):
        return _read(root.path, split_of_labels(beside), request)

    def read(name: str, rest: Request) -> Records:
        return _read(root.path, split_of_labels(splits[name]), rest)

    records = read_split(root.path, list(splits), request, read)
    return noting_skipped(records, labels.data_files() if labels else [])


def _read_labels(source: Source, request: Request) -> Records:
    """Label files of one folder, and the images that go with them."""
    split = split_of_files(source.files)
    if source.folder is None:  # Files picked one by one stand for their own images alone.
        stems = set(map(stem_of, source.files))
        split = Split(split.labels, [at for at in split.images if image_stem(at.name) in stems])
    return _read(source.path, split, request)


def _read_description(path: Path, request: Request) -> Records:
    settings = read_yaml(path)
    if not (offered := _splits_named(settings, str(request.options.image_set or ""))):
        raise InputError(
            f"{path} names no val, test or train images, so it describes no YOLO data set. "
            f"If it lists classes, give the folder of labels, and this file with --names. "
            f"{what_is_read(request)}"
        )
    return read_split(path, offered, request, partial(_read_described, path, settings))


def _read_described(path: Path, settings: dict[str, Any], name: str, request: Request) -> Records:
    entries = settings[name] if isinstance(settings[name], list) else [settings[name]]
    split = split_of_description(path, settings.get("path", ""), entries, request.within)
    if not split.labels:
        raise InputError(
            f"{path}: there are no label files for {name}: {quote(settings[name])}. YOLO keeps "
            "them in a folder named labels beside the one named images."
        )
    # The file settles the format and the names, so no other list of them is looked for.
    names = read_names(path) if has_names(settings) else None
    options = request.options.replace(gt_format="yolo", names=names or request.options.names)
    request = request._replace(options=options, keypoint_values=_keypoint_values(settings))
    records = _read(path, split, request)
    classes = by_position(names) if names else records.classes
    sigmas = _sigmas(path, settings) if GEOMETRIES[request.iou_type].is_points else ()
    return replace(records, classes=classes, keypoint_values=request.keypoint_values, sigmas=sigmas)


def _sigmas(path: Path, settings: dict[str, Any]) -> tuple[float, ...]:
    """Ultralytics takes 17 points for COCO's skeleton only if they have visibilities."""
    if given := settings.get("kpt_oks_sigmas"):
        try:
            return SIGMAS.parse("sigmas", given) or ()
        except InputError as error:
            raise InputError(f"{path}, kpt_oks_sigmas: {error}") from None
    return (1 / 17,) * 17 if settings.get("kpt_shape") == ["17", "2"] else ()


def _keypoint_values(settings: dict[str, Any]) -> int:
    shape = settings.get("kpt_shape")
    if not isinstance(shape, list) or len(shape) != 2:
        return 0
    return math.prod(int(n) if str(n).isdecimal() and len(n) < 7 else 0 for n in shape)


def _read(source: Path, split: Split, request: Request) -> Records:
    entries = entries_of(split)
    if listing := request.options.image_set:
        # Where the images are not at hand, one with no objects has left no trace.
        listed = listed_stems(source, listing, entries, all_known=bool(split.images))
        absent = {id_: Entry(id_, None, None) for id_ in listed}
        entries = absent | {id_: entry for id_, entry in entries.items() if id_ in absent}
    id_of = {entry.label: id_ for id_, entry in entries.items()}
    labels = {id_of[path]: path for path in split.labels if path in id_of}
    records = per_image.read_files(source, list(labels.values()), request, ids=list(labels))
    ids = sorted(entries)
    # Pixel boxes need no sizes, and --images overrides the ones beside the labels.
    measured = records.normalized and request.options.images is None
    paths = [entries[id_].image for id_ in ids]
    paths = [path if measured and is_measurable(path) else None for path in paths]
    names = [entries[id_].name for id_ in ids]
    return replace(
        records,
        images=ImageList(list(ids), names, measure_images(paths, request.threads)),
        image_set=str(listing) if listing else None,
        warnings=[*records.warnings, *split.warnings],
    )
