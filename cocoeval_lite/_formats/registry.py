"""The formats that are read. To add one, write its module and give it a line in `FORMATS`."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cocoeval_lite._data.options import PREDICTIONS, TRUTH, Options
from cocoeval_lite._data.records import ClassList, ImageList, Records
from cocoeval_lite._files.opening import first_lines, first_text
from cocoeval_lite._files.paths import suffix_of

if TYPE_CHECKING:
    from cocoeval_lite._files.folders import Folder

# What a format takes: one file for a whole set, one for each image or class, or a Python value.
FILE, FILES, VALUE = "file", "files", "value"
SWAPPED = "Are the arguments swapped? The ground truth comes first."


@dataclass(frozen=True, eq=False, repr=False)
class Source:
    """What a format is asked about: some files, a folder, or else a value in memory."""

    path: Path = Path()  # What messages call it.
    files: Sequence[Path] = ()  # For a folder, the text files that it stands for, if any.
    folder: Folder | None = None
    value: Any = None

    @staticmethod
    def of(name: Path, files: Sequence[Path]) -> Source:
        return Source(files[0] if len(files) == 1 else name, files)

    @cached_property
    def suffix(self) -> str:
        """That of the files, if they all have the same."""
        suffixes = set(map(suffix_of, self.files))
        return suffixes.pop() if len(suffixes) == 1 else ""

    @cached_property
    def start(self) -> str | None:
        """How the first file begins. None for a pipe, which can be read only once."""
        return first_text(self.files[0]) if os.path.isfile(self.files[0]) else None  # noqa: PTH113

    @cached_property
    def lines(self) -> list[str]:
        """The first line of each of the first few files."""
        return first_lines(self.files)

    @property
    def may_be_json(self) -> bool:
        return self.start is None or self.start.startswith(("[", "{"))

    @property
    def is_text(self) -> bool:
        """Whether the files are text with a record on each line."""
        return bool(self.files) if self.folder else self.suffix == ".txt" and not self.may_be_json


class Request(NamedTuple):
    """How a source is to be read. A format is shown only what it `consults`."""

    is_truth: bool
    iou_type: str
    options: Options
    threads: int
    truth_images: ImageList | None = None
    truth_classes: ClassList | None = None
    keypoint_values: int = 0  # As in the ground truth's `Records`.
    within: Path | None = None  # An unpacked archive, which paths in its files must not leave.

    @property
    def side(self) -> str:
        return TRUTH if self.is_truth else PREDICTIONS

    @property
    def noun(self) -> str:
        return "ground truth" if self.is_truth else "predictions"

    @property
    def stated_format(self) -> str | None:
        return self.options.gt_format if self.is_truth else self.options.pred_format

    @property
    def class_names(self) -> list[str]:
        return self.truth_classes.names if self.truth_classes else []


def claims_all(source: Source, request: Request) -> bool:
    """For a format that its suffix identifies."""
    return True


class Format(NamedTuple):
    name: str  # For --gt-format and --pred-format.
    title: str  # For messages.
    sides: tuple[str, ...]
    takes: tuple[str, ...]
    suffixes: tuple[str, ...]  # It is asked about files with these, or with any if there are none.
    read: Callable[[Source, Request], Records]
    claims: Callable[[Source, Request], bool] = claims_all
    # The options that it looks at, and TRUTH if it looks at the ground truth's images or classes.
    # A loaded object is read again when one of these changes.
    consults: tuple[str, ...] = ()
    # Whether what it claims truly is in this format, where it claims more to say what is wrong.
    recognises: Callable[[Source, Request], bool] = claims_all


def _lazy(name: str) -> Callable[[Source, Request], Any]:
    """A function of this package, whose module is imported on use."""
    module, _, function = f"{__package__}.{name}".rpartition(".")
    return lambda *arguments: getattr(importlib.import_module(module), function)(*arguments)


def _module(name: str) -> tuple[Callable[[Source, Request], Any], Callable[[Source, Request], Any]]:
    return _lazy(f"{name}.read"), _lazy(f"{name}.claims")


_GT, _PRED, _BOTH = (TRUTH,), (PREDICTIONS,), (TRUTH, PREDICTIONS)
_JSON, _TXT, _YOLO = (".json", ".jsonl", ".ndjson"), (".txt",), (".txt", ".yaml", ".yml")
_ANY = (FILE, FILES)
_OF_TABLES = ("box_format", "gt_box_format")
_OF_LABELS = ("image_set", "images", "names", "gt_box_format")
_OF_RESULTS = (TRUTH, "score_column")
_OF_LINES = (*_OF_RESULTS, "box_format", "names", "contiguous_classes")

# They are asked in this order, so a format stands before the more general ones with its suffix.
# fmt: off
FORMATS = [
    Format("huggingface", "Hugging Face data set", _GT, (*_ANY, VALUE), (".parquet", ".jsonl"),
           *_module("tools.hugging_face"), ("image_set",)),
    Format("csv", "CSV", _BOTH, (FILE,), (".csv", ".tsv"),
           _lazy("tables.delimited.read"), consults=_OF_TABLES),
    Format("openimages", "Open Images CSV", _BOTH, (FILE,), (".csv",),
           _lazy("tables.delimited.read"), consults=_OF_TABLES),
    Format("parquet", "Parquet", _BOTH, (FILE,), (".parquet", ".pq"),
           _lazy("tables.frames.read_parquet"), consults=_OF_TABLES),
    Format("table", "data frame", _BOTH, (VALUE,), (), *_module("tables.frames"), _OF_TABLES),
    Format("keras-yolo", "keras-yolo3 list", _GT, (FILES,), _TXT,
           *_module("tools.keras_yolo"), ("names",)),
    Format("csv", "CSV", _BOTH, (FILES,), (), *_module("tables.delimited"), _OF_TABLES),
    Format("crowdhuman", "CrowdHuman .odgt", _BOTH, (FILE,), (".odgt", *_JSON), *_module("odgt")),
    Format("cvat", "CVAT XML", _GT, (FILES,), (".xml",), *_module("tools.cvat"), ("image_set",)),
    Format("voc", "VOC XML", _GT, (FILES,), (".xml",), *_module("voc.dataset"), ("image_set",),
           _lazy("voc.dataset.recognises")),
    Format("kitti", "KITTI", _BOTH, (FILES,), _TXT, *_module("kitti"), (TRUTH, "image_set")),
    Format("visdrone", "VisDrone", _BOTH, (FILES,), _TXT, *_module("visdrone")),
    Format("voc", "VOC results", _PRED, (FILES,), _TXT, *_module("text.per_class"), _OF_RESULTS),
    Format("dota", "DOTA text", _BOTH, (FILES,), _TXT, *_module("dota"), _OF_RESULTS),
    # Fractions and pixels are told apart by the numbers, once all the lines are read.
    Format("yolo", "YOLO data set", _GT, (FILES,), _YOLO, *_module("yolo"), _OF_LABELS,
           _lazy("yolo.recognises")),
    Format("text", "text in pixels", _GT, (FILES,), _YOLO, *_module("yolo"), _OF_LABELS,
           _lazy("yolo.recognises")),
    Format("yolo", "YOLO text", _PRED, (FILES,), _TXT, *_module("text.per_image"), _OF_LINES),
    Format("text", "text in pixels", _PRED, (FILES,), _TXT, *_module("text.per_image"), _OF_LINES),
    Format("labelme", "LabelMe", _GT, _ANY, (".json",), *_module("tools.labelme")),
    Format("via", "VIA", _GT, (FILE,), (".json",), *_module("tools.via")),
    Format("label-studio", "Label Studio", _GT, (FILE,), (".json",),
           *_module("tools.label_studio")),
    Format("createml", "CreateML", _GT, _ANY, (".json",), *_module("tools.createml")),
    Format("darknet", "Darknet's result.json", _PRED, (FILE,), (".json",),
           *_module("tools.darknet")),
    Format("image-json", "JSON for each image", _PRED, _ANY, (".json",),
           *_module("tools.image_json")),
    Format("coco", "COCO JSON", _BOTH, (FILE,), _JSON, _lazy("coco.records.read")),
    Format("jsonl", "JSON Lines", _PRED, (FILE,), _JSON, _lazy("coco.records.read")),
    Format("coco", "COCO JSON", _BOTH, (FILE, VALUE), (), *_module("coco.records")),
]
# fmt: on


def format_names(side: str) -> list[str]:
    """The choices of --gt-format or --pred-format."""
    of_files = [entry for entry in FORMATS if side in entry.sides and entry.takes != (VALUE,)]
    return sorted({entry.name for entry in of_files})


def what_is_read(request: Request) -> str:
    titles = {entry.title for entry in FORMATS if request.side in entry.sides}
    listed = ", ".join(sorted(titles, key=str.lower))
    return f"The formats for {request.noun} are: {listed}. Files may be in a zip or tar archive."


def suffixes_of(side: str, *takes: str, name: str | None = None) -> tuple[str, ...]:
    """Those of a side's formats that take any of these, such as FILE."""
    entries = [entry for entry in FORMATS if side in entry.sides and name in (None, entry.name)]
    found = [entry.suffixes for entry in entries if set(takes) & set(entry.takes)]
    return tuple(dict.fromkeys(suffix for suffixes in found for suffix in suffixes))
