"""Find images and classes by id or by name, however each side spells them."""

from __future__ import annotations

import re
import struct
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress, count
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Indexes, Ints
from cocoeval_lite._data.columns import UNKNOWN
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ImageList
from cocoeval_lite._files.paths import image_stem, last_part, tails_of, without_image_suffix

AMBIGUOUS = -2
_WHOLE_NUMBER = re.compile(r"(-?[0-9]{1,40})(?:\.0+)?")
# Converters number VOC's 2007_000027 as Python's int() reads it.
_NUMERIC_STEM = re.compile(r"[0-9]{1,40}(?:_[0-9]{1,40}){0,3}")
_PLAIN_PATH = re.compile(r"[!-\[\]-~]*")  # ASCII, without white space or a backslash.


def unquoted(id_: Id) -> Id:
    """The id as a number, if it is one in quotes."""
    number = _WHOLE_NUMBER.fullmatch(id_) if isinstance(id_, str) else None
    return int(number[1]) if number else id_


def plain(name: object) -> str:
    """macOS spells accents in file names differently, and editors add marks and white space."""
    return " ".join(unicodedata.normalize("NFC", str(name)).lstrip("\ufeff").split())


def sorted_rows(ids: Sequence[Id]) -> list[int]:
    """The order that pycocotools gives ids: numbers by value, texts by their characters."""
    if (numbers := _as_integers(ids)) is not None:
        return list(np.argsort(numbers, kind="stable").tolist())
    keys: Sequence[Any] = ids
    if len(set(map(type, ids))) > 1:
        keys = [(isinstance(id_, str), id_) for id_ in ids]
    return sorted(range(len(ids)), key=keys.__getitem__)


def _as_integers(ids: Sequence[Id]) -> Ints | None:
    """The usual ids, which numpy sorts and finds several times as fast as Python."""
    try:
        return np.frombuffer(struct.pack(f"{len(ids)}q", *ids), np.int64) if len(ids) else None
    except struct.error:
        return None


def index_of(keys: Iterable[tuple[int, Id]]) -> dict[Id, int]:
    """The row of each key, or AMBIGUOUS for a key that several rows have."""
    index: dict[Id, int] = {}
    for row, key in keys:
        index[key] = row if index.get(key, row) == row else AMBIGUOUS
    return index


def by_id(ids: Sequence[Id], wanted: Sequence[Id]) -> Indexes:
    known, sought = _as_integers(ids), _as_integers(wanted)
    if known is not None and sought is not None and (known[1:] > known[:-1]).all():
        order, places = np.argsort(sought), np.empty(len(sought), np.int32)
        places[order] = np.searchsorted(known, sought[order])  # Far quicker in order.
        places[known.take(places, mode="clip") != sought] = UNKNOWN
        return places
    index = dict(compress(zip(ids, count()), map(set(wanted).__contains__, ids)))
    rows = [index.get(id_, UNKNOWN) for id_ in wanted]
    if UNKNOWN in rows:
        index = index_of(enumerate(map(unquoted, ids)))
        rows = [
            index.get(unquoted(id_), UNKNOWN) if row == UNKNOWN else row
            for row, id_ in zip(rows, wanted, strict=True)
        ]
    return np.array(rows, np.int32)


def by_file_name(images: ImageList, wanted: Sequence[Id]) -> Indexes:
    """Compare whole names first, and what is left of them only where that finds nothing."""
    rows = np.full(len(wanted), UNKNOWN, np.int32)
    known, sought = _plain_paths(images.names), _plain_paths(wanted)
    for shorten, shorten_sought in (
        (str, str),
        (without_image_suffix, str),  # A stem may itself end like an image's name.
        (without_image_suffix, without_image_suffix),
        (last_part, last_part),
        (image_stem, last_part),
        (image_stem, image_stem),
        (_stem_as_number, unquoted),
    ):
        missing = np.flatnonzero(rows == UNKNOWN).tolist()
        if not missing:
            break
        if shorten is _stem_as_number:  # Only a number has lost its leading zeros.
            missing = [row for row in missing if sought[row] == str(unquoted(wanted[row]))]
        keys = list(map(shorten, known))
        index = dict(zip(keys, count()))
        if len(index) < len(keys) or not all(known):
            index = index_of(compress(enumerate(keys), known))
        rows[missing] = [index.get(shorten_sought(sought[row]), UNKNOWN) for row in missing]
    if (missing := np.flatnonzero(rows < 0).tolist()) and any("/" in name for name in known):
        rows[missing] = _by_subfolders(known, [sought[row] for row in missing], rows[missing])
    return rows


def _plain_paths(names: Sequence[Id]) -> list[str]:
    texts = list(map(str, names))
    if _PLAIN_PATH.fullmatch("".join(texts)):
        return texts
    return [plain(text).replace("\\", "/") for text in texts]


def _by_subfolders(known: Sequence[str], sought: Sequence[str], otherwise: Indexes) -> list[int]:
    """By the longest end of the path that is known. Ultralytics writes day/1.jpg as day_1."""

    def flattened(name: str) -> list[str]:
        return [tail.replace("/", "_") for tail in tails_of(name)]

    index = index_of((row, tail) for row, name in enumerate(known) for tail in flattened(name))
    return [
        next((index[tail] for tail in flattened(name) if tail in index), row)
        for name, row in zip(sought, otherwise.tolist(), strict=True)
    ]


def _stem_as_number(name: str) -> Id:
    stem = image_stem(name)
    return int(stem) if _NUMERIC_STEM.fullmatch(stem) else stem
