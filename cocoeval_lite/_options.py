"""What files don't say about themselves. Each is a Python keyword and a command-line option."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypedDict

from cocoeval_lite._errors import InputError, quote
from cocoeval_lite._geometry.boxes import BOX_FORMATS

PathLike: TypeAlias = str | os.PathLike[str]

CHOICES = {
    "gt_format": ("coco", "voc", "yolo", "text", "dota"),
    "pred_format": ("coco", "jsonl", "csv", "parquet", "voc", "yolo", "text", "dota"),
    "box_format": BOX_FORMATS,
    "gt_box_format": BOX_FORMATS,
    "score_column": ("second", "last"),
    "resize": ("stretch", "letterbox", "letterbox-corner"),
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
    join_by: str | None
    only_predicted_images: bool


class InputOptions(TruthOptions, PredictionOptions, total=False):
    pass


def checked(options: Mapping[str, Any], kind: Any) -> dict[str, Any]:
    """The options that are set. An unknown one is a TypeError, as for any keyword."""
    for name, value in options.items():
        if name not in kind.__annotations__:
            raise TypeError(f"unexpected keyword argument {name!r}")
        if name in CHOICES and value is not None:
            check_choice(name, value, CHOICES[name])
    return {
        name: value
        for name, value in options.items()
        if value is not None and not (isinstance(value, int) and value == 0)
    }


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
