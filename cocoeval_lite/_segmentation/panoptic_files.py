"""COCO's panoptic format: a JSON file that lists the segments, and a PNG for each image."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, counted, quote, some
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.option_kinds import FOLDER
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes
from cocoeval_lite._files.paths import stem_of
from cocoeval_lite._formats.coco.values import as_id
from cocoeval_lite._formats.registry import SWAPPED
from cocoeval_lite._segmentation.maps import each_image, read_segments
from cocoeval_lite._segmentation.panoptic import Category, Panoptic, PanopticRules, segments_of
from cocoeval_lite._segmentation.result import SegmentationResult


class PanopticFiles(NamedTuple):
    source: str
    folder: Path
    entries: dict[Id, Mapping[str, Any]]  # By image.
    categories: Any

    def image(self, id_: Id) -> Panoptic:
        entry, listing = self.entries[id_], f"{self.source}, image {quote(id_)}"
        segments = segments_of(entry, listing)
        return Panoptic(read_segments(self.folder / entry["file_name"]), segments, listing)


def read_panoptic(given: Any, folder: Any, side: str) -> PanopticFiles:
    """`side` is "gt" or "pred", as in the flags."""
    source, document = "the ground truth" if side == "gt" else "the predictions", given
    if isinstance(given, str | os.PathLike):
        source, path = str(given), Path(given)
        if path.is_dir():
            raise InputError(
                f"{path} is a folder. Give the JSON file that lists its segments. For maps of "
                "classes with no such file, use `cocoeval-lite semantic`."
            )
        document = parse_json(path, read_bytes(path), lines_allowed=False)
        folder = folder or path.with_name(stem_of(path))
    listed = document.get("annotations") if isinstance(document, Mapping) else document
    if not isinstance(listed, list | tuple) or not listed:
        raise InputError(f'{source} has no "annotations". List an entry there for each image.')
    entries: dict[Id, Mapping[str, Any]] = {}
    for number, entry in enumerate(listed, 1):
        if not isinstance(entry, Mapping) or "segments_info" not in entry:
            raise InputError(
                f'{source} is not a panoptic file: entry {number} has no "segments_info". For '
                "masks of instances, use `cocoeval-lite eval --iou-type segm`."
            )
        id_, name = as_id(entry.get("image_id")), entry.get("file_name")
        if id_ is None or not isinstance(name, str) or "\0" in name:
            raise InputError(f'{source}: entry {number} needs an "image_id" and a "file_name".')
        if entries.setdefault(id_, entry) != entry:
            raise InputError(f"{source} has two entries for the image {quote(id_)}. Keep one.")
    if folder is None or not Path(FOLDER.parse(f"{side}_folder", folder) or "").is_dir():
        where = f", as {folder} is no folder" if folder else ""
        raise InputError(f"The PNGs of {source} were not found{where}. Give --{side}-folder.")
    categories = document.get("categories") if isinstance(document, Mapping) else None
    return PanopticFiles(source, Path(folder), entries, categories)


def score_panoptic(
    truth: PanopticFiles,
    predictions: PanopticFiles,
    dilation: float | None,
    only_predicted: bool,
    threads: int,
) -> SegmentationResult:
    rules = PanopticRules(_categories(truth), dilation)
    images = [id_ for id_ in truth.entries if id_ in predictions.entries]
    if not images:
        raise InputError(
            f"{predictions.source} has the images {some([*predictions.entries])}, but "
            f"{truth.source} has {some([*truth.entries])}. Give both the same image ids."
        )
    if len(images) < len(truth.entries) and not only_predicted:
        missing = [id_ for id_ in truth.entries if id_ not in predictions.entries]
        raise InputError(
            f"{predictions.source} has no entry for {counted(len(missing), 'image')} of "
            f"{truth.source}: {some(missing)}. Predict every image, or add --only-predicted-images."
        )
    tallies = each_image(
        lambda id_: rules.tally(truth.image(id_), predictions.image(id_)), images, threads
    )
    return rules.result(list(tallies))


def _categories(truth: PanopticFiles) -> dict[Id, Category]:
    if not isinstance(truth.categories, list | tuple) or not truth.categories:
        raise InputError(f'{truth.source} has no "categories", as ground truth must. {SWAPPED}')
    categories = {}
    for entry in truth.categories:
        id_ = as_id(entry.get("id")) if isinstance(entry, Mapping) else None
        if id_ is None or entry.get("isthing") not in (0, 1):
            raise InputError(
                f'{truth.source}: a category is {quote(entry)}. Give each an "id", and '
                '"isthing": 1 for things or 0 for stuff.'
            )
        categories[id_] = Category(str(entry.get("name", id_)), bool(entry["isthing"]))
    return categories
