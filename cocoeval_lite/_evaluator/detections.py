"""Ultralytics' `Results` and supervision's `Detections`, known by their attributes, as dicts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cocoeval_lite._geometry import GEOMETRIES


def is_detections(value: object) -> bool:
    return hasattr(value, "orig_shape") or (hasattr(value, "xyxy") and hasattr(value, "class_id"))


def as_dicts(given: Any, iou_type: str) -> list[dict[str, Any]] | None:
    """From one image's object or a list of them, and None from anything else. Boxes are xyxy."""
    items = given if isinstance(given, Sequence) else [given]
    if not (items and all(map(is_detections, items))):
        return None
    dicts = [
        _of_results(item) if hasattr(item, "orig_shape") else _of_supervision(item)
        for item in items
    ]
    # Where that key may hold another shape, upright corners would be misread.
    unwanted = "boxes" if "boxes" in GEOMETRIES[iou_type].loop_keys else None
    return [
        {key: value for key, value in item.items() if value is not None and key != unwanted}
        for item in dicts
    ]


def _of_supervision(found: Any) -> dict[str, Any]:
    return {
        **getattr(found, "metadata", {}),
        **found.data,
        "boxes": found.xyxy,
        "scores": found.confidence,
        "labels": found.class_id,
        "masks": found.mask,
        "obb": found.data.get("xyxyxyxy"),
    }


def _of_results(found: Any) -> dict[str, Any]:
    height, width = found.orig_shape
    item = {"width": width, "height": height}
    if (boxes := found.boxes if found.obb is None else found.obb) is not None:
        item |= {"boxes": boxes.xyxy, "scores": boxes.conf, "labels": boxes.cls}
    if found.obb is not None:
        item["obb"] = found.obb.xywhr
    if found.keypoints is not None:
        item["keypoints"] = found.keypoints.data
    if found.masks is not None:
        item["masks"] = _at_image_size(found.masks.data, height, width)
    return item


def _at_image_size(masks: Any, height: int, width: int) -> Any:
    """Without `retina_masks`, they cover the network's input, with the image at its centre."""
    from cocoeval_lite._evaluator.masks import Unpadded

    rows, columns = masks.shape[1:]
    if (rows, columns) == (height, width):
        return masks
    gain = min(rows / height, columns / width)
    wide, high = round(width * gain), round(height * gain)
    left, top = (columns - wide) // 2, (rows - high) // 2
    window = left / columns, top / rows, (left + wide) / columns, (top + high) / rows
    return Unpadded(masks, window, (height, width))
