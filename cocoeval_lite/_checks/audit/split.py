"""Read a ground truth to its end, and remember where each object stands in its file."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite import _formats
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import counted
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.options import TRUTH, Options
from cocoeval_lite._data.records import Records
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._formats.registry import Request
from cocoeval_lite._loading.class_map import mapped_truth
from cocoeval_lite._loading.truth import build_truth


class Finding(NamedTuple):
    code: str
    message: str
    total: int
    places: list[str]


def finding(code: str, noun: str, message: str, places: Iterable[str]) -> list[Finding]:
    """None, if there are no places. `message` goes on from their count."""
    if not (listed := list(places)):
        return []
    return [Finding(code, f"{counted(len(listed), noun)} {message}.", len(listed), listed)]


class Split:
    """`truth` has the records that could be read, and `unread` says what became of the others."""

    def __init__(self, source: Path, protocol: Protocol, options: Options, threads: int) -> None:
        self.path, self.options = source, options.of(TRUTH).replace(drop_invalid=True)
        records = _formats.read(source, Request(True, protocol.iou_type, self.options, threads))
        self.records: Records = records
        faults = _EveryFault(records)
        # As an attribute, the number follows its row wherever rows are left out or moved.
        numbered = replace(records, attributes=Attributes({"row": np.arange(len(records))}))
        truth = build_truth(numbered, protocol.iou_type, self.options, threads, faults)
        if records.other_splits and records.image_set:
            truth = replace(truth, source=f"{truth.source} ({records.image_set})")
        self.truth = mapped_truth(truth, protocol.class_map)
        message = "that cannot be scored. Fix such records, or leave them out with --drop-invalid"
        places = (place for _, place in sorted(faults.places.items()))
        self.unread = finding("invalid-records", "record", message, places)
        self.unread += [
            Finding(warning.code, warning.message, warning.count, [])
            for warning in truth.warnings
            if warning.code not in ("records-dropped", "pycocotools-differs")
        ]

    def place(self, row: int) -> str:
        return self.records.locate(int(self.truth.attributes["row"][row]))

    def places(self, rows: Array) -> list[str]:
        """Each with its image, unless the file is named after that."""
        places = []
        for row in rows.tolist():
            place, image = self.place(row), int(self.truth.image[row])
            says_image = self.truth.ids_are_names and str(self.truth.images.ids[image]) in place
            places.append(place if says_image else f"{place} (image {self.image_name(image)})")
        return places

    def image_name(self, image: int) -> str:
        return self.truth.images.names[image] or str(self.truth.images.ids[image])

    def image_places(self, images: Iterable[int]) -> list[str]:
        return [f"{self.truth.source}, image {self.image_name(image)}" for image in images]

    def empty_images(self) -> list[int]:
        counts = np.bincount(self.truth.image, minlength=len(self.truth.images.ids))
        empty: list[int] = np.flatnonzero(counts == 0).tolist()
        return empty


class _EveryFault(Faults):
    """Drops each corrupt record, and keeps its place and cause."""

    def __init__(self, records: Records) -> None:
        super().__init__(len(records), records.locate, drop=True)
        self.places: dict[int, str] = {}
        for row, cause, remedy in records.unreadable:
            self.add(np.array([row]), cause, remedy)

    def add(self, bad: Array, cause: str | Callable[[int], str], remedy: str) -> None:
        for row in (np.flatnonzero(bad) if bad.dtype == bool else bad).tolist():
            if self.dropped is None:
                self.dropped = np.zeros(self.count, bool)
            if not self.dropped[row]:
                self.dropped[row] = True
                what = cause if isinstance(cause, str) else cause(row)
                self.places[row] = f"{self.locate(row)}: {what}. {remedy}"
