"""Predictions that are split over several files, as each rank of a distributed run writes one."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Records


def joined(source: str, parts: Sequence[Records], names: Sequence[str]) -> Records:
    """`names` says where each part came from."""
    if len(parts) == 1:
        return parts[0]
    if any(part.other_label for part in parts):  # It is blank in the parts that lack it.
        parts = [replace(part, other_label=part.other_label or _blank(part)) for part in parts]
    whole = Records.concatenate(source, parts)
    return replace(
        whole,
        annotation_ids=None,
        consulted=frozenset().union(*(part.consulted for part in parts)),
        images=_all_images(parts, names),
        classes=_all_classes(parts, names),
        warnings=[*whole.warnings, *_repeats(parts, names), *_gaps(source, parts, names)],
    )


def _blank(part: Records) -> IdColumn:
    return IdColumn(np.zeros(len(part), np.int32), [""])


def _gaps(source: str, parts: Sequence[Records], names: Sequence[str]) -> list[InputWarning]:
    """Warn if the names count through the ranks, and skip some."""
    if all(len(part.image.values) < 2 for part in parts):  # The numbers may be those of images.
        return []
    columns = zip(*(re.findall(r"[0-9]{1,18}", name) for name in names), strict=False)
    counters = [numbers for column in columns if len(numbers := set(map(int, column))) > 1]
    if len(counters) != 1:
        return []
    (numbers,) = counters
    span = range(min(numbers), max(numbers) + 1)
    # With more skipped than present, they are offsets or dates.
    if not len(numbers) < len(span) < 2 * len(numbers):
        return []
    missing = [number for number in span if number not in numbers]
    message = (
        f"The files of {source} are numbered from {span[0]} to {span[-1]}, but without "
        f"{some(missing)}. Objects in the images of a missing file count as missed. "
        "Check that every rank wrote its file."
    )
    return [InputWarning("files-missing", message, len(missing))]


def _repeats(parts: Sequence[Records], names: Sequence[str]) -> list[InputWarning]:
    first_seen: dict[Id, str] = {}
    repeated: dict[Id, str] = {}
    for part, name in zip(parts, names, strict=True):
        readable = np.delete(np.arange(len(part)), [fault.row for fault in part.unreadable])
        for image in part.image.take(readable).without_unused().values:
            if first_seen.setdefault(image, name) != name:
                repeated.setdefault(image, name)
    if not repeated:
        return []
    image, name = next(iter(repeated.items()))
    message = (
        f"Several files have predictions for {counted(len(repeated), 'image')}, such as "
        f"{quote(image)} in {first_seen[image]} and {name}. All were scored, so repeats count as "
        "false positives. A distributed sampler repeats images to fill its last batch: drop those. "
        "If the files are checkpoints, compare them with the batch command."
    )
    return [InputWarning("images-repeated", message, len(repeated))]


def _all_images(parts: Sequence[Records], names: Sequence[str]) -> ImageList | None:
    lists = [part.images for part in parts]
    if not (rows := _merged(lists, names, "image")):
        return None
    sizes = np.concatenate([images.sizes for images in lists if images])
    return ImageList(
        list(rows), [name for name, _ in rows.values()], sizes[[row for _, row in rows.values()]]
    )


def _all_classes(parts: Sequence[Records], names: Sequence[str]) -> ClassList | None:
    rows = _merged([part.classes for part in parts], names, "class")
    return ClassList(list(rows), [name for name, _ in rows.values()]) if rows else None


def _merged(
    lists: Sequence[ImageList | ClassList | None], sources: Sequence[str], noun: str
) -> dict[Id, tuple[str, int]]:
    """Each id's name, and its first row in all the lists. The parts must agree on the names."""
    entries = [
        (key, name, source)
        for listed, source in zip(lists, sources, strict=True)
        if listed is not None
        for key, name in zip(listed.ids, listed.names, strict=True)
    ]
    merged: dict[Id, tuple[str, int]] = {}
    for row, (key, name, source) in enumerate(entries):
        first_name, first_row = merged.setdefault(key, (name, row))
        if name != first_name:
            raise InputError(
                f"The {noun} {quote(key)} is {quote(first_name)} in {entries[first_row][2]} but "
                f"{quote(name)} in {source}. Files of one set of predictions must share their ids."
            )
    return merged
