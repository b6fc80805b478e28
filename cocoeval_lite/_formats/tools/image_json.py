"""Predictions as a JSON file for each image: MMDetection's, or Ultralytics' `Results.to_json`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from cocoeval_lite._data.records import Records
from cocoeval_lite._files.opening import first_text
from cocoeval_lite._files.paths import stem_of
from cocoeval_lite._formats import drawn
from cocoeval_lite._formats.collecting import (
    Collector,
    Item,
    are_fractions,
    begins_with,
    document,
    laid_out_as,
)
from cocoeval_lite._formats.drawn import Shape
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._geometry import GEOMETRIES


def claims(source: Source, request: Request) -> bool:
    if source.folder or not all(path.is_file() for path in source.files[:1]):
        return False
    # An image in which nothing was found says nothing of the format.
    first = next(
        (path for path in source.files if not re.match(r"\[\s*\]", first_text(path))), None
    )
    one = Source.of(source.path, [first] if first else [])
    if begins_with(one, "", "image_id|file_name|filename|image|annotations"):
        return False
    return begins_with(one, "{", "labels|scores|bboxes") or begins_with(
        one, "[", "confidence", "box"
    )


def read(source: Source, request: Request) -> Records:
    found = Collector(source.path, "image-json", request)
    of_ultralytics = partial(_of_ultralytics, GEOMETRIES[request.iou_type].is_points)
    for path in source.files:
        with laid_out_as("MMDetection's or Ultralytics' JSON", path):
            if isinstance(results := document(path), list):
                found.add(path, stem_of(path), results, of_ultralytics)
                continue
            masks = results.get("masks") or [None] * len(results["labels"])
            rows = zip(results["labels"], results["scores"], results["bboxes"], masks, strict=True)
            found.add(path, stem_of(path), rows, _of_mmdetection)
    records = found.records()
    assert records.boxes is not None
    return replace(records, normalized=are_fractions(records.boxes))


def _of_mmdetection(row: Sequence[Any]) -> Item:
    label, score, box, mask = row
    label = int(label) if isinstance(label, str) and label.isdecimal() else label
    return Item(label, Shape(box, lambda: mask), numbers={"score": score})


def _of_ultralytics(wants_keypoints: bool, entry: dict[str, Any]) -> Item:
    box = entry["box"]
    corners = [(box[f"x{at}"], box[f"y{at}"]) for at in range(1, 5 if "x3" in box else 3)]
    shape = drawn.polygon(corners) if "x3" in box else Shape([*corners[0], *corners[1]])
    if (points := entry.get("keypoints" if wants_keypoints else "segments")) and points["x"]:
        flags = [points.get("visible") or [1] * len(points["x"])] if wants_keypoints else []
        columns = zip(points["x"], points["y"], *flags, strict=True)
        shape = shape._replace(outline=lambda: [[value for point in columns for value in point]])
    numbers = {"score": entry["confidence"]}
    return Item(entry["name"], shape, numbers=numbers, class_id=entry.get("class"))
