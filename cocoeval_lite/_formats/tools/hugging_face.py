"""Hugging Face's detection data sets: a row for each image, with a column of `objects`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cocoeval_lite._data.records import ClassList, Records
from cocoeval_lite._files.class_lists import by_position
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes
from cocoeval_lite._formats.collecting import (
    Collector,
    Item,
    begins_with,
    laid_out_as,
    members,
)
from cocoeval_lite._formats.drawn import Shape
from cocoeval_lite._formats.folders import read_split
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._formats.tables.frames import check_size, parquet_file
from cocoeval_lite._formats.tables.headers import has_box_columns

CLASS_KEYS = ("category", "categories", "category_id", "label", "labels", "class_id", "classes")
BOX_KEYS = ("bbox", "bboxes", "boxes")
TAKEN = (*CLASS_KEYS, *BOX_KEYS, "segmentation", "area")
OF_AN_IMAGE = ("objects", "image", "image_id", "file_name", "width", "height")
BATCH_ROWS = 256  # They may hold the images too.
TITLE = "a Hugging Face detection data set"


def claims(source: Source, request: Request) -> bool:
    if source.suffix == ".parquet" and source.files[0].is_file():
        with parquet_file(source.files[0]) as (table, _):
            return "objects" in table.schema_arrow.names
    if source.files or source.folder:
        return begins_with(source, "{", "file_name", "objects")
    libraries = {base.__module__.partition(".")[0] for base in type(source.value).__mro__}
    columns = getattr(source.value, "column_names", getattr(source.value, "columns", ()))
    return "datasets" in libraries or ("objects" in columns and not has_box_columns(columns))


def read(source: Source, request: Request) -> Records:
    name = source.path if source.files else Path(f"the {request.noun}")
    if isinstance(splits := source.value, Mapping):
        return read_split(
            name, list(splits), request, lambda split, rest: read(Source(value=splits[split]), rest)
        )
    found, classes, count = Collector(name, "huggingface", request), None, 0
    for path in source.files or [name]:
        with laid_out_as(TITLE, path):
            for schema, rows in _batches(path, source):
                classes = classes or _classes(schema)
                for row in rows:
                    _add(found, f"{name}, row {count + 1}", count, row)
                    count += 1
    return found.records("xywh", classes)


def _batches(path: Path, source: Source) -> Iterator[tuple[Any, list[dict[str, Any]]]]:
    """Rows with their Arrow schema, if they have one."""
    if source.suffix == ".parquet":
        with parquet_file(path) as (table, size):
            used = ["image.path" if name == "image" else name for name in table.schema_arrow.names]
            check_size(path, size, table.metadata, used)
            for batch in table.iter_batches(BATCH_ROWS, columns=used, use_threads=False):
                yield table.schema_arrow, batch.to_pylist()
    elif source.files:  # An image folder's metadata.jsonl.
        rows = parse_json(path, read_bytes(path), lines_allowed=True)
        yield None, rows if isinstance(rows, list) else [rows]
    elif hasattr(table := source.value, "to_batches"):
        yield from ((table.schema, batch.to_pylist()) for batch in table.to_batches(BATCH_ROWS))
    elif hasattr(table, "columns"):  # pandas or polars.
        rows = table.to_dicts() if hasattr(table, "to_dicts") else _plain(table.to_dict("records"))
        yield None, rows
    else:  # In this form no image is decoded, and no transform applied.
        schema = table.features and table.features.arrow_schema
        yield from (
            (schema, rows.to_pylist()) for rows in table.with_format("arrow").iter(BATCH_ROWS)
        )


def _classes(schema: Any) -> ClassList | None:
    """The names of the ClassLabel, however the features nest it in lists."""

    def names_in(feature: Any, is_class: bool) -> list[str] | None:
        if is_class and isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            return list(map(str, feature["names"]))
        if isinstance(feature, list):
            feature = dict(enumerate(feature))
        for key, value in feature.items() if isinstance(feature, dict) else ():
            if names := names_in(value, is_class or key in CLASS_KEYS):
                return names
        return None

    described = json.loads((getattr(schema, "metadata", None) or {}).get(b"huggingface", "{}"))
    names = names_in(described.get("info", {}).get("features", {}).get("objects"), False)
    return by_position(names) if names else None


def _add(found: Collector, place: str, number: int, row: dict[str, Any]) -> None:
    objects = row["objects"] or []
    if isinstance(objects, dict):  # A list for each member, or else a list of objects.
        columns = {key: values for key, values in objects.items() if values is not None}
        objects = [
            dict(zip(columns, values, strict=True))
            for values in zip(*columns.values(), strict=True)
        ]
    image = row.get("image")
    name = row.get("file_name") or (image.get("path") if isinstance(image, dict) else image) or ""
    id_ = row.get("image_id", None if name else number)
    size = row.get("width"), row.get("height")
    attributes = {
        k: v for k, v in members(row, OF_AN_IMAGE).items() if isinstance(v, str | int | float)
    }
    found.add(place, name, objects, _item, size, attributes, id_)


def _item(entry: dict[str, Any]) -> Item:
    label, box = (
        entry[next((key for key in keys if key in entry), keys[0])]
        for keys in (CLASS_KEYS, BOX_KEYS)
    )
    shape = Shape(box, lambda: entry.get("segmentation") or None)
    return Item(label, shape, members(entry, TAKEN), {"area": entry.get("area")})


def _plain(value: Any) -> Any:
    """pandas holds lists as arrays, and what is missing as NaN."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: _plain(member) for key, member in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and value != value else value
