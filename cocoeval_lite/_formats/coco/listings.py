"""A COCO dataset's lists of images and categories."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, Federation, ImageList
from cocoeval_lite._formats.coco.values import as_id, as_number
from cocoeval_lite._formats.registry import Request

LVIS_KEYS = ("neg_category_ids", "not_exhaustive_category_ids")
TAKEN_OF_IMAGES = ("id", "file_name", "im_name", "width", "height", *LVIS_KEYS)


class Listings(NamedTuple):
    images: ImageList | None
    classes: ClassList | None
    federation: Federation | None


def read(source: str, dataset: Mapping[str, Any], request: Request) -> Listings:
    if request.is_truth and "images" not in dataset:
        raise InputError(
            f'{source} has no "images". List every image there, also those with no objects, '
            "since they decide what is scored."
        )
    images, checked = dataset.get("images"), None
    if not isinstance(images, ImageList):
        images, checked = _images(source, dataset)
    categories, class_ids, names = _entries(source, dataset, "categories", "name")
    frequency = {i: str(c.get("frequency")) for i, c in zip(class_ids, categories, strict=True)}
    of_classes = Attributes.of_dicts(categories, ("id", "name"))
    return Listings(
        images if images.ids or request.is_truth else None,
        ClassList(class_ids, names, attributes=of_classes) if categories else None,
        Federation(checked[0], checked[1], frequency) if checked else None,
    )


def _images(source: str, dataset: Mapping[str, Any]) -> tuple[ImageList, list[dict[Id, list[Id]]]]:
    """With each of LVIS's lists of classes by image, if it has those."""
    images, ids, files = _entries(source, dataset, "images", "file_name")
    if not all(files):  # CityPersons has another member, and LVIS only an address.
        files = [
            file or str(image.get("im_name") or str(image.get("coco_url") or "").rpartition("/")[2])
            for file, image in zip(files, images, strict=True)
        ]
    sizes = np.column_stack([_lengths(images, "width"), _lengths(images, "height")])
    keys = LVIS_KEYS if images and LVIS_KEYS[0] in images[0] else ()
    listed = ImageList(ids, files, sizes, Attributes.of_dicts(images, TAKEN_OF_IMAGES))
    return listed, [_class_lists(source, images, ids, key) for key in keys]


def _entries(
    source: str, dataset: Mapping[str, Any], member: str, name_key: str
) -> tuple[Sequence[Any], list[Id], list[str]]:
    """The entries with their ids and names. An entry that is merely repeated counts once."""
    entries = dataset.get(member)
    entries = [] if entries is None else entries
    try:
        ids = [entry["id"] for entry in entries]
        names = [entry.get(name_key) for entry in entries]
    except (TypeError, KeyError, IndexError):
        raise InputError(
            f'{source}: "{member}" must be a list of objects that each have an "id", but '
            f"{_first_without_id(entries)}. Fix that list."
        ) from None
    if set(map(type, ids)) - {int, str}:
        ids = [as_id(id_) for id_ in ids]
        if None in ids:
            raise InputError(
                f'{source}: entry {ids.index(None) + 1} of "{member}" has the id '
                f"{quote(entries[ids.index(None)]['id'])}. Use a whole number or a text."
            )
    if set(map(type, names)) != {str}:
        names = ["" if name is None else str(name) for name in names]
    if len(set(ids)) == len(ids):
        return entries, ids, names
    rows: dict[Id, int] = {}
    for row, id_ in enumerate(ids):
        if names[rows.get(id_, row)] != names[row]:
            raise InputError(
                f'{source}: "{member}" uses the id {quote(id_)} twice, for '
                f"{quote(names[rows[id_]])} and {quote(names[row])}. Give each a unique id, "
                "in the annotations too."
            )
        rows[id_] = row
    kept = rows.values()
    return [entries[row] for row in kept], list(rows), [names[row] for row in kept]


def _first_without_id(entries: Any) -> str:
    for number, entry in enumerate(entries if isinstance(entries, list | tuple) else (), 1):
        if not isinstance(entry, Mapping) or "id" not in entry:
            return f"entry {number} is {quote(entry)}"
    return f"it is {quote(entries)}"


def _lengths(images: Sequence[Any], key: str) -> Floats:
    values = [image.get(key) for image in images]
    try:
        lengths = np.array(values, float).reshape(len(values))
    except (TypeError, ValueError, OverflowError):
        lengths = np.array([_length(value) for value in values])
    return known_lengths(lengths)


def known_lengths(lengths: Floats) -> Floats:
    """Sizes are metadata until something needs them, so an odd one is only unknown."""
    return np.where((lengths > 0) & (lengths < np.inf), lengths, np.nan)


def _length(value: Any) -> float:
    try:
        return as_number(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _class_lists(
    source: str, images: Sequence[Any], ids: Sequence[Id], key: str
) -> dict[Id, list[Id]]:
    lists = {}
    for id_, image in zip(ids, images, strict=True):
        listed = image.get(key) or []
        if not isinstance(listed, list | tuple):
            raise InputError(f"{source}: {key} of image {quote(id_)} must be a list of ids.")
        lists[id_] = [class_id for class_id in map(as_id, listed) if class_id is not None]
    return lists
