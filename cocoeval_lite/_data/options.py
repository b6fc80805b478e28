"""What files don't say about themselves. Each is a Python keyword and a command-line option."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

import numpy as np

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._geometry.boxes import BOX_FORMATS

PathLike: TypeAlias = str | os.PathLike[str]

CHOICES = {
    "gt_format": ("coco", "voc", "yolo", "text", "dota"),
    "pred_format": ("coco", "jsonl", "csv", "parquet", "voc", "yolo", "text", "dota"),
    "box_format": BOX_FORMATS,
    "gt_box_format": BOX_FORMATS,
    "score_column": ("second", "last"),
    "resize": ("stretch", "letterbox", "letterbox-corner", "letterbox-rect", "keep-ratio"),
    "join_by": ("id", "name"),
}


class SharedOptions(TypedDict, total=False):
    names: PathLike | Sequence[str] | None
    images: PathLike | None
    drop_invalid: bool


class TruthOptions(SharedOptions, total=False):
    gt_format: str | None
    gt_box_format: str | None
    image_set: PathLike | None


class PredictionOptions(SharedOptions, total=False):
    pred_format: str | None
    box_format: str | None
    score_column: str | None
    normalized: bool
    input_size: int | tuple[int, int] | None
    resize: str | None
    class_shift: int
    contiguous_classes: bool
    coco_classes: bool
    join_by: str | None
    only_predicted_images: bool


class InputOptions(TruthOptions, PredictionOptions, total=False):
    pass


def checked(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The options that are given, in plain form. An unknown one is a TypeError, as usual."""
    for name in options:
        if name not in kind.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
    return {name: _plain(name, value) for name, value in options.items() if value is not None}


def switched_on(options: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that are False or 0, so that being present means being in force."""
    return {name: value for name, value in options.items() if value != 0}


def _plain(name: str, value: Any) -> Any:
    is_path = isinstance(value, str | os.PathLike)
    if name in CHOICES:
        check_choice(name, value, CHOICES[name])
    elif name in ("images", "image_set"):
        if not is_path:
            raise InputError(f"{name} must be a path, not {quote(value)}.")
    elif name == "names":
        return value.tolist() if isinstance(value, np.ndarray) else value
    elif name == "input_size":
        return _sides(value)
    elif name == "class_shift":
        if not isinstance(value, int | np.integer):
            raise InputError(f"class_shift must be a whole number, not {quote(value)}.")
        return int(value)
    else:
        return bool(value)
    return value


def _sides(given: Any) -> tuple[int, int]:
    sides = np.asarray(given).ravel()
    if sides.dtype.kind not in "iu" or len(sides) not in (1, 2) or (sides < 1).any():
        raise InputError(f"input_size is a side, or a width and a height, not {quote(given)}.")
    return int(sides[0]), int(sides[-1])


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {quote(value)}. Choose from {', '.join(choices)}.")


def only(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in kind.__annotations__}


def as_flags(options: Mapping[str, Any]) -> str:
    """Options as they are typed on the command line."""
    words = []
    for name, value in options.items():
        words.append("--" + name.replace("_", "-"))
        if value is not True:
            words.append("x".join(map(str, value)) if isinstance(value, tuple) else str(value))
    return " ".join(words)
