"""The input and protocol options that every command takes."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cocoeval_lite._api import quiet_evaluate
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._cli.console import progress
from cocoeval_lite._data.options import CHOICES
from cocoeval_lite._engine.protocol import PROTOCOLS
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._result import Result

Command = TypeVar("Command", bound=Callable[..., Any])


def _numbers(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(item) for item in text.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not a list of numbers with commas between.") from None


def _size(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width + height).isdecimal():
        raise ValueError(f"{text!r} is not a size such as 640 or 640x384.")
    return int(width), int(height or width)


def _area_ranges(text: str) -> dict[str, tuple[float, ...]]:
    ranges = {}
    for item in text.split(","):
        name, equals, ends = item.partition("=")
        if not equals:
            raise ValueError(f"{item!r} is not a range such as tiny=0:256.")
        ranges[name.strip()] = _numbers(ends.replace(":", ","))
    return ranges


def _option(flag: str, help_: str, **settings: Any) -> Callable[[Command], Command]:
    name = flag.removeprefix("--").replace("-", "_")
    if name in CHOICES:
        settings["type"] = click.Choice(CHOICES[name])
    return click.option(flag, help=help_, **(settings or {"is_flag": True}))


_SHARED: list[Any] = [
    _option("--protocol", "Rules of scoring. Default: coco.", type=click.Choice(list(PROTOCOLS))),
    _option(
        "--iou-type",
        "Kind of shape. Default: bbox, or obb under dota.",
        type=click.Choice(list(GEOMETRIES)),
    ),
    _option("--iou", "IoU thresholds.", type=_numbers, metavar="0.5,0.75"),
    _option(
        "--max-dets",
        "Limits for each image and class. AP uses the largest.",
        type=_numbers,
        metavar="1,10,300",
    ),
    _option(
        "--area-ranges",
        "Size bands in square pixels, in place of small, medium and large.",
        type=_area_ranges,
        metavar="tiny=0:256,...",
    ),
    _option("--sigmas", "OKS spread of each keypoint.", type=_numbers, metavar="0.026,..."),
    _option("--count-difficult", "Score difficult objects like any other."),
    _option("--gt-format", "Format of GT, if its layout does not say."),
    _option("--pred-format", "Format of PRED, if its layout does not say."),
    _option("--box-format", "What a predicted box's numbers are."),
    _option("--gt-box-format", "What a labelled box's numbers are."),
    _option("--score-column", "Where text predictions have their confidence."),
    _option("--names", "Class names for classes numbered from 0.", metavar="FILE"),
    _option(
        "--images",
        "Folder of the pictures.",
        type=click.Path(exists=True, file_okay=False),
        metavar="DIR",
    ),
    _option("--image-set", "List of the images to score, or a split's name.", metavar="FILE"),
    _option("--join-by", "Whether predictions name images by id or by file name."),
    _option("--normalized", "Predicted boxes are fractions of the image."),
    _option(
        "--input-size",
        "Predicted boxes are in a network input of this size.",
        type=_size,
        metavar="WxH",
    ),
    _option("--resize", "How images were fitted to --input-size. Default: stretch."),
    _option("--class-shift", "Add this to every predicted class id.", type=int, metavar="N"),
    _option("--contiguous-classes", "Predicted class k, from 0, is GT's k-th."),
    _option("--coco-classes", "Predicted classes have COCO's ids, and GT its 80 in order."),
    _option("--only-predicted-images", "Leave out images that PRED does not mention."),
    _option("--drop-invalid", "Drop and count corrupt records, rather than stop."),
    _option(
        "--threads",
        "Default: the cores this process may use.",
        type=click.IntRange(min=1),
        metavar="N",
    ),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
]


def scoring_options(command: Command) -> Command:
    """The arguments GT and PRED..., and the shared options. Put it below a command's own."""
    for decorate in reversed(_SHARED):
        command = decorate(command)
    command = click.argument("pred", nargs=-1, required=True)(command)
    return click.argument("gt")(command)


def library_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], int]:
    """The keywords that were given, and the number of threads."""
    given = {name: value for name, value in options.items() if value is not None}
    return given, thread_count(given.pop("threads", None))


def check_not_input(output: str, inputs: Sequence[str]) -> None:
    target = Path(output)
    if target.is_file() and any(Path(path).exists() and target.samefile(path) for path in inputs):
        raise InputError(f"{output} is one of the inputs. Write to another file.")


def scored(gt: str, pred: Sequence[str], options: Mapping[str, Any]) -> Result:
    """Several PRED are the parts of one set of predictions."""
    given, threads = library_options(options)
    source = Path(pred[0]) if len(pred) == 1 else [Path(part) for part in pred]
    with progress():
        return quiet_evaluate(Path(gt), source, threads, given)
