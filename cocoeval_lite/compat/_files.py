"""A JSON file that is kept as bytes and columns until somebody asks for its dicts."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import re
import weakref
from abc import abstractmethod
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Ints
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.outlines import COMPRESSED, FLAT, Outlines
from cocoeval_lite._scanner.chunks import Chunk, Declined, Window
from cocoeval_lite._scanner.columns import Scan
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import BOX, FLAG, LABEL, NUMBER, SPAN
from cocoeval_lite.compat._inherited import ReferenceCOCO
from cocoeval_lite.compat._tables import Table, needs_boxes, number_keys
from cocoeval_lite.compat._unopened import Unopened

FIRST_RECORD_BYTES = 2**18
_LIST_OPENING = re.compile(r"\s*\[\s*")


class SavedFile(Unopened):
    def __init__(self, text: Bytes, listing: dict[str, Any]) -> None:
        super().__init__(listing, {image["id"]: image for image in listing["images"]})
        self.text = text
        self.tables: dict[str, Table] = {}

    def table(self, iou_type: str) -> Table | None:
        if iou_type not in self.tables:
            with contextlib.suppress(Declined):
                self.tables[iou_type] = self._read(iou_type)
        return self.tables.get(iou_type)

    def has_text_ids(self) -> bool:
        """Whether an image's id is text, in the listing or in an annotation that has been read."""
        columns = [self.images, *(table.image.values for table in self.tables.values())]
        return any(str in set(map(type, ids)) for ids in columns)

    def _parsed(self) -> Any:
        parsed = self._indexed(json.loads(bytes(self.text)))
        self.text, self.tables = np.empty(0, np.uint8), {}
        return parsed

    @abstractmethod
    def _indexed(self, document: Any) -> Any:
        """The COCO object that pycocotools makes of the parsed file."""

    @abstractmethod
    def _read(self, iou_type: str) -> Table:
        """Raises Declined."""


class SavedTruth(SavedFile):
    @staticmethod
    def load(path: Path) -> SavedTruth:
        """Raises Declined for a file that is best left to pycocotools."""
        text = _read_whole(path)
        scan = _scan_objects(text, "bbox")
        if scan.rest is None or not all(_has_ids(scan.rest, k) for k in ("images", "categories")):
            raise Declined
        file = SavedTruth(text, scan.rest)
        with contextlib.suppress(Declined):
            file.tables["bbox"] = _objects_table(scan, "bbox")
        _loaded.add(file)
        return file

    def _indexed(self, document: Any) -> Any:
        coco = ReferenceCOCO()
        coco.dataset = document | self.listing  # Results share these very image dicts.
        coco.createIndex()
        return coco

    def _read(self, iou_type: str) -> Table:
        return _objects_table(_scan_objects(self.text, iou_type), iou_type)


class SavedResults(SavedFile):
    sized_by: str  # The kind of shape that gives all areas, which the first record decides.

    @staticmethod
    def load(path: Path, truth: Any) -> SavedResults:
        """Raises Declined for a file that is best left to pycocotools."""
        text = _read_whole(path)
        first = _first_record(text)
        shapes = [kind for kind in ("segm", "keypoints") if GEOMETRIES[kind].coco_keys[0] in first]
        sized_by = ["bbox"] if first.get("bbox") else shapes
        if "caption" in first or not sized_by or not _has_ids(truth.dataset, "categories"):
            raise Declined
        file = SavedResults(text, results_listing(truth.dataset))
        file.sized_by = sized_by[0]
        likeliest = (shapes or sized_by)[0]
        table = file.tables[likeliest] = file._read(likeliest)
        if not all(id_ in truth.imgs and id_ in file.images for id_ in table.image.values):
            raise Declined
        if table.boxes is not None:
            file.tables["bbox"] = replace(table, outlines=None)
        return file

    def _indexed(self, document: Any) -> Any:
        return ReferenceCOCO.loadRes(self.without_annotations(), document)

    def _read(self, iou_type: str) -> Table:
        if self.sized_by not in ("bbox", iou_type):
            raise Declined
        boxed = self.sized_by == "bbox"
        scan = _scan(self.text, {"score": NUMBER, **({"bbox": BOX} if boxed else {})}, iou_type)
        ids = np.arange(1, len(scan.labels["image_id"].codes) + 1)
        table = _table(scan, ids, ["score"], boxed)
        if not boxed and table.outlines is not None:  # Nothing else has an area in `loadRes`.
            measurable = COMPRESSED if iou_type == "segm" else FLAT
            if (table.outlines.kinds != measurable).any():
                raise Declined
        return table


def results_listing(truth: dict[str, Any]) -> dict[str, Any]:
    """What results take over from their ground truth."""
    return {
        "info": copy.deepcopy(truth.get("info", {})),
        "images": list(truth["images"]),
        "categories": copy.deepcopy(truth.get("categories", [])),
    }


def _read_whole(path: Path) -> Bytes:
    with path.open("rb") as file:
        return Window(file).whole(thread_count(None))


def _scan(text: Bytes, fields: dict[str, int], iou_type: str) -> Scan:
    fields = {"image_id": LABEL, "category_id": LABEL, **fields}
    read_shapes = None
    for key in GEOMETRIES[iou_type].coco_keys:
        read_shapes = partial(_outline_columns, field=len(fields))
        fields[key] = SPAN
    scan = scan_document(
        np.frombuffer(text, np.uint8),
        fields,
        serials=["id"],
        read_extra=read_shapes,
        threads=thread_count(None),
    )
    if not scan.labels.keys() >= {"image_id", "category_id"}:
        raise Declined
    return scan


def _outline_columns(chunk: Chunk, field: int) -> list[Array]:
    from cocoeval_lite._scanner.outlines import scan_outlines

    return scan_outlines(chunk, field).columns()


def _scan_objects(text: Bytes, iou_type: str) -> Scan:
    fields = {"id": LABEL, **dict.fromkeys(number_keys(iou_type, True), NUMBER), "iscrowd": FLAG}
    return _scan(text, fields | ({"bbox": BOX} if needs_boxes(iou_type, True) else {}), iou_type)


def _objects_table(scan: Scan, iou_type: str) -> Table:
    if (ids := scan.numbers.get("id")) is None:  # They are missing, or text.
        raise Declined
    keys = [key for key in number_keys(iou_type, True) if key != "iscrowd"]
    table = _table(scan, ids, keys, needs_boxes(iou_type, True))
    table.numbers["iscrowd"] = scan.numbers.get("iscrowd", np.full(len(ids), np.nan))
    return table


def _table(scan: Scan, ids: Ints, keys: list[str], boxed: bool) -> Table:
    for key in [*keys, "bbox"] if boxed else keys:
        if key not in scan.numbers or np.isnan(scan.numbers[key].min()):
            raise Declined
    return Table(
        scan.labels["image_id"],
        scan.labels["category_id"],
        ids,
        {key: scan.numbers[key] for key in keys},
        scan.numbers.get("bbox"),
        Outlines.of_columns(scan.extras) if scan.extras else None,
    )


def _has_ids(dataset: dict[str, Any], member: str) -> bool:
    entries = dataset.get(member)
    return isinstance(entries, list) and all(
        isinstance(entry, dict) and type(entry.get("id")) in (int, str) for entry in entries
    )


def _first_record(text: Bytes) -> dict[str, Any]:
    head = bytes(text[:FIRST_RECORD_BYTES]).decode(errors="replace")
    if opening := _LIST_OPENING.match(head):
        with contextlib.suppress(ValueError, RecursionError):
            record = json.JSONDecoder().raw_decode(head, opening.end())[0]
            if isinstance(record, dict):
                return record
    raise Declined


def _open_all() -> None:
    """Forked data loaders share what their parent has parsed, where each would parse it anew."""
    for file in list(_loaded):
        file.open()


_loaded: weakref.WeakSet[SavedTruth] = weakref.WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_open_all)
