"""COCO ground truth and results, as JSON, JSON Lines or Python objects."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import IO, Any

import numpy as np

from cocoeval_lite._base import progress
from cocoeval_lite._base.arrays import Array, as_numpy
from cocoeval_lite._base.errors import InputError, InputWarning, NeedsOptions, quote
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.records import Places, Records
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import opened, whole
from cocoeval_lite._formats.coco import listings as coco_listings
from cocoeval_lite._formats.coco.images import members_with_images
from cocoeval_lite._formats.coco.members import attributes_in
from cocoeval_lite._formats.coco.values import (
    OBJECT_NUMBERS,
    Columns,
    columns_of_array,
    columns_of_dicts,
    taken_members,
)
from cocoeval_lite._formats.registry import SWAPPED, Request, Source, what_is_read
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.outlines import ABSENT, Outlines
from cocoeval_lite._scanner.chunks import Chunk, Declined, Window
from cocoeval_lite._scanner.documents import scan_document
from cocoeval_lite._scanner.records import BOX, FLAG, LABEL, NUMBER, OUTLINE, SPAN

_COMMON = {"image_id": LABEL, "category_id": LABEL, "bbox": BOX, "score": NUMBER}
_RESULT = {**_COMMON, "file_name": LABEL, "category_name": LABEL}
_OBJECT = {
    **_COMMON,
    "id": LABEL,
    "area": NUMBER,
    "iscrowd": FLAG,
    "ignore": FLAG,
    "difficult": FLAG,
}
# A result with no box is scored by the bounds of one of these.
_BOX_SUBSTITUTES = ("segmentation", "keypoints")


def claims(source: Source, request: Request) -> bool:
    return source.may_be_json if source.files else not hasattr(source.value, "columns")


def read(source: Source, request: Request) -> Records:
    if source.files:
        return _read_file(source.path, request)
    return _read_parsed(source.value, f"the {request.noun}", request)


def _read_file(path: Path, request: Request) -> Records:
    task = f"Reading {path.name}"
    with opened(path) as file:
        attributes = attributes_in(path, file)
        for lines in (False,) if request.is_truth else (False, True):
            with contextlib.suppress(Declined):
                records = _scanned(file, str(path), request, task, lines)
                return replace(records, attributes=attributes)
        progress.listener.working(task)
        document = parse_json(path, whole(path, file), lines_allowed=not request.is_truth)
    return replace(_read_parsed(document, str(path), request), attributes=attributes)


def _read_parsed(document: Any, source: str, request: Request) -> Records:
    if hasattr(document, "createIndex"):  # A COCO object of pycocotools.
        document = document.dataset
    rows, rest = document, None
    if isinstance(document, Mapping):
        rows, rest = document.get("annotations"), document
        if rows is None:
            raise InputError(
                f'{source} is not COCO JSON: it has no "annotations", only '
                f"{quote(list(document))}. {what_is_read(request)}"
            )
    elif hasattr(document, "shape") and not request.is_truth:
        return _records(source, request, columns_of_array(as_numpy(document), source), None)
    if not isinstance(rows, Sequence) or isinstance(rows, str | bytes):
        raise InputError(
            f"{source} holds {quote(rows)} where a list of records is due. {what_is_read(request)}"
        )
    if isinstance(first := next(iter(rows), None), Mapping) and "segments_info" in first:
        raise InputError(
            f"{source} is a panoptic file. Its segments have no scores, so there is no AP, curve "
            "or threshold. Score it with `cocoeval-lite panoptic`, or evaluate_panoptic()."
        )
    if rest is None and rows and not any(map(_may_be_a_result, rows)):
        raise InputError(
            f"{source} is a list that begins with {quote(rows[0])}, which is in no known format. "
            f"{what_is_read(request)}"
        )
    columns = columns_of_dicts(rows, _fields(request))
    if _lacks_boxes(columns, request):
        _check_are_upright(rows[0], source)
        columns = columns_of_dicts(rows, _fields(request, _BOX_SUBSTITUTES))
    if _sized_by_keypoints(columns, request) and rows and "segmentation" in rows[0]:
        columns = columns._replace(quirks=("masks but no boxes, and sizes results by the masks",))
    records = _records(source, request, columns, rest)
    return replace(records, attributes=Attributes.of_dicts(rows, taken_members()))


def _may_be_a_result(row: Any) -> bool:
    return not isinstance(row, Mapping) or any(key in row for key in _RESULT)


def _fields(request: Request, substitutes: Sequence[str] = ()) -> dict[str, int]:
    geometry, usual = GEOMETRIES[request.iou_type], _OBJECT if request.is_truth else _RESULT
    fields = {key: kind for key, kind in usual.items() if key not in geometry.coco_keys}
    if request.is_truth and geometry.is_points:
        fields["num_keypoints"] = NUMBER
    return fields | dict.fromkeys((*geometry.coco_keys, *substitutes), SPAN)


def _lacks_boxes(columns: Columns, request: Request) -> bool:
    if not GEOMETRIES[request.iou_type].is_box or not len(columns.labels["image_id"].codes):
        return False
    boxes = columns.numbers.get("bbox")
    return boxes is None or bool(np.isnan(boxes[0]).all())


def _check_are_upright(record: Any, source: str) -> None:
    members = record if isinstance(record, Mapping) else {}
    keys = [key for key in GEOMETRIES["obb"].coco_keys if key in members]
    if keys and keys != ["bbox"] and "segmentation" not in keys:
        raise NeedsOptions(
            f'{source} has oriented boxes, under "{keys[0]}", and no upright ones.',
            "Score them with --iou-type obb.",
            [{"iou_type": "obb"}],
        )


def _sized_by_keypoints(columns: Columns, request: Request) -> bool:
    results = GEOMETRIES[request.iou_type].is_points and not request.is_truth
    return results and "bbox" not in columns.numbers and not columns.unreadable


def _scanned(file: IO[bytes], source: str, request: Request, task: str, lines: bool) -> Records:
    def scan(fields: Mapping[str, int]) -> tuple[Columns, Mapping[str, Any] | None]:
        spans = {name: field for field, name in enumerate(fields) if fields[name] == SPAN}
        if len(spans) == 1:  # Of several, only the first that is present may be read.
            fields = {**fields, **dict.fromkeys(spans, OUTLINE)}
        found = scan_document(
            file,
            fields,
            task=task,
            lines=lines,
            serials=["id"],
            read_extra=partial(_outlines, spans) if spans else None,
            read_rest=members_with_images,
            threads=request.threads,
        )
        if "category_id" not in found.labels:
            raise Declined
        outlines = Outlines.of_columns(found.extras) if spans else None
        return Columns(found.labels, found.numbers, outlines, []), found.rest

    columns, rest = scan(_fields(request))
    if _lacks_boxes(columns, request):
        columns, rest = scan(_fields(request, _BOX_SUBSTITUTES))
        if columns.outlines is None or (columns.outlines.kinds == ABSENT).all():
            raise Declined  # The records' other keys may show why.
    if _sized_by_keypoints(columns, request) and b'"segmentation"' in Window(file).bytes(0, 2**16):
        raise Declined
    return _records(source, request, columns, rest)


def _outlines(fields: Mapping[str, int], chunk: Chunk) -> list[Array]:
    from cocoeval_lite._scanner.outlines import scan_outlines

    present = []
    for name, field in fields.items():
        if chunk.any_form >> field & 1:
            shapes = scan_outlines(chunk, field)
            present.append(shapes.as_keypoints() if name == "keypoints" else shapes)
            if (shapes.kinds != ABSENT).all():
                break
    return reduce(Outlines.filled_from, present or [Outlines.absent(len(chunk.forms))]).columns()


def _records(
    source: str, request: Request, columns: Columns, rest: Mapping[str, Any] | None
) -> Records:
    labels = columns.labels
    numbers = {OBJECT_NUMBERS.get(name, name): column for name, column in columns.numbers.items()}
    annotation_ids = numbers.pop("id", labels.get("id"))
    readable = len(labels["image_id"].codes) - len({fault.row for fault in columns.unreadable})
    _check_side(source, request, "score" in numbers, readable, rest)
    listings = coco_listings.read(source, rest or {}, request)
    quirks = list(columns.quirks)
    if request.is_truth and not listings.classes and readable:
        quirks.append('no "categories"')
    message = f"pycocotools would score {source} otherwise, as it has {' and '.join(quirks)}."
    return Records(
        source,
        "coco",
        Places([source], "record" if rest is None else "annotation"),
        labels["image_id"],
        labels["category_id"],
        boxes=numbers.pop("bbox", None),
        outlines=columns.outlines,
        numbers=numbers,
        annotation_ids=annotation_ids,
        file_name=labels.get("file_name"),
        other_label=labels.get("category_name"),
        images=listings.images,
        classes=listings.classes,
        federation=listings.federation,
        unreadable=columns.unreadable,
        warnings=[InputWarning("pycocotools-differs", message)] if quirks else [],
    )


def _check_side(
    source: str, request: Request, scored: bool, count: int, rest: Mapping[str, Any] | None
) -> None:
    if request.is_truth and rest is None:
        raise InputError(
            f"{source} is a bare list, which looks like a results file: COCO ground truth has "
            f'"images", "annotations" and "categories". {SWAPPED}'
        )
    if not request.is_truth and count and not scored:
        hint = "" if rest is None else f" It looks like ground truth. {SWAPPED}"
        raise InputError(
            f'{source}: no record has a "score". Save each prediction\'s confidence under that '
            f"key, since AP ranks by it.{hint}"
        )
