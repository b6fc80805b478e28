"""Label Studio's JSON and JSON-MIN: a list of tasks, with coordinates in percent."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from cocoeval_lite._base.errors import InputWarning, counted, quote
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.paths import IMAGE_SUFFIXES, last_part
from cocoeval_lite._formats import drawn
from cocoeval_lite._formats.collecting import (
    Collector,
    Item,
    begins_with,
    document,
    laid_out_as,
)
from cocoeval_lite._formats.drawn import Malformed, Shape, finite
from cocoeval_lite._formats.registry import Request, Source

LABEL_KEYS = (
    *("rectanglelabels", "polygonlabels", "ellipselabels", "keypointlabels", "brushlabels"),
    "labels",
)
SIZE_KEYS = ("original_width", "original_height")
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def claims(source: Source, request: Request) -> bool:
    own = "|".join(("result", "completions", "annotation_id", *SIZE_KEYS, *LABEL_KEYS[:-1]))
    return begins_with(source, "[", own) or begins_with(source, "[", "data", "annotations")


def read(source: Source, request: Request) -> Records:
    path, found = source.path, Collector(source.path, "label-studio", request)
    several = []
    with laid_out_as("Label Studio JSON", path):
        for number, task in enumerate(document(path), 1):
            place = f"{path}, task {number}"
            if "data" not in task:  # JSON-MIN
                lists = (value for value in task.values() if isinstance(value, list))
                regions = [value for values in lists for value in values if isinstance(value, dict)]
            elif annotations := _candidates(task):
                several += [place] if len(annotations) > 1 else []
                regions = _regions(annotations[-1]["result"])
            else:
                continue  # Nobody has labelled it.
            data = task.get("data", task)
            sized = next((region for region in regions if SIZE_KEYS[0] in region), {})
            size = [sized.get(key) for key in SIZE_KEYS]
            attributes = {key: value for key, value in data.items() if not isinstance(value, list)}
            for region in regions:
                attributes |= {} if _is_drawn(region) else region.get("attributes", {})
            found.add(place, _file_name(data), regions, _item, size, attributes)
    records = _under_original_names(found.records(normalized=True))
    return replace(records, warnings=[*records.warnings, *_about_several(several)])


def _candidates(task: dict[str, Any]) -> list[dict[str, Any]]:
    """The annotations that could stand for a task, the latest last."""
    given = task.get("annotations") or task.get("completions") or []
    done = [one for one in given if not (one.get("was_cancelled") or one.get("skipped"))]
    starred = [one for one in done if one.get("ground_truth")]
    return sorted(starred or done, key=lambda one: str(one.get("created_at", "")))


def _regions(results: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A region's shape, class and attributes may be separate results with the same id."""
    regions: dict[Any, dict[str, Any]] = {}
    for number, result in enumerate(results):
        value, key = result.get("value", {}), result.get("id") or number
        if any(name in value and name in regions.get(key, {}) for name in LABEL_KEYS):
            key = key, number  # Imported regions may repeat an id.
        region = regions.setdefault(key, {"attributes": {}})
        region |= value | {name: result[name] for name in SIZE_KEYS if name in result}
        for name in value.keys() & {"choices", "text", "number", "rating"}:
            said = value[name]
            is_one = isinstance(said, list) and len(said) == 1
            region["attributes"][result["from_name"]] = said[0] if is_one else said
    return list(regions.values())


def _file_name(data: dict[str, Any]) -> str:
    """From an address such as /data/local-files/?d=val/a.jpg, or one that is signed."""
    addresses = [value for value in (data.get("image"), *data.values()) if isinstance(value, str)]
    names = [unquote(address.rpartition("?d=")[2].partition("?")[0]) for address in addresses]
    images = [name for name in names if name.lower().endswith(IMAGE_SUFFIXES)]
    return (images or [data["image"]])[0]


def _under_original_names(records: Records) -> Records:
    """An upload gets a prefix, which stays in its id, since exported images have it too."""
    assert records.images is not None
    names = [
        UPLOAD_PREFIX.sub("", last_part(name)) if "upload/" in name else name
        for name in records.images.names
    ]
    is_clear = len(set(names)) == len(names)
    return replace(records, images=records.images._replace(names=names)) if is_clear else records


def _is_drawn(region: dict[str, Any]) -> bool:
    """The other results are about the whole image."""
    return "x" in region or "points" in region


def _item(region: dict[str, Any]) -> Item | None:
    if "rle" in region:
        raise Malformed("brush masks are not read", "Export the project as Brush labels to COCO")
    if not _is_drawn(region):
        return None
    labels = next((region[key] for key in LABEL_KEYS if key in region), [0])
    if len(labels) != 1:
        raise Malformed(f"it has the labels {quote(labels)}", "Give each region one label")
    return Item(labels[0], _shape(region), region.get("attributes", {}))


def _shape(region: dict[str, Any]) -> Shape | None:
    """In fractions of the image."""
    if "points" in region:
        return drawn.polygon((x / 100, y / 100) for x, y in region["points"])
    keys = ("radiusX", "radiusY") if "radiusX" in region else ("width", "height")
    if keys[1] not in region:
        return None  # A keypoint.
    x, y, across, down = finite(region[key] for key in ("x", "y", *keys))
    angle = math.radians(float(region.get("rotation") or 0) % 360)
    if not angle and keys[0] == "width":
        return Shape([value / 100 for value in (x, y, x + across, y + down)])
    # Only pixels are square, so a shape is turned in those.
    width, height = (float(region[key]) if angle else 1 for key in SIZE_KEYS)
    x, y, across, down = x * width, y * height, across * width, down * height
    if keys[0] == "width":  # It turns about its first corner.
        shape = drawn.turned(x, y, [(0, 0), (across, 0), (across, down), (0, down)], angle)
    else:
        shape = drawn.ellipse(x, y, across, down, angle)
    assert isinstance(shape.outline, list)
    box, ring = (
        [value / 100 / (height if at % 2 else width) for at, value in enumerate(values)]
        for values in (shape.box, shape.outline[0])
    )
    return Shape(box, [ring])


def _about_several(places: Sequence[str]) -> list[InputWarning]:
    if not places:
        return []
    message = (
        f"The latest of several annotations was used for {counted(len(places), 'image')}, such as "
        f"{places[0]}. To choose another, mark it as the ground truth in Label Studio."
    )
    return [InputWarning("several-annotations", message, len(places))]
