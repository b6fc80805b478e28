"""The option table. Flags, keywords, the reference page and stored results' keys follow from it.

To add an option, add an entry to `Options`, and read it by attribute where it applies.
"""

from __future__ import annotations

import importlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic

from cocoeval_lite._data import option_kinds as kinds
from cocoeval_lite._data.option_kinds import SWITCH, Kind, Value, file_or, one_of
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import BOX_FORMATS

# What an option concerns: reading either side, the rules of scoring, or the `Evaluator`'s input.
TRUTH, PREDICTIONS, RULES, LOOP = "truth", "predictions", "rules", "loop"
RESIZES = ("stretch", "letterbox", "letterbox-corner", "letterbox-rect", "keep-ratio")


@dataclass(eq=False)
class Option(Generic[Value]):
    """An entry of the table. On an instance of `Options`, it reads as the option's value."""

    group: str  # Its heading in --help and in the reference.
    sides: tuple[str, ...]
    kind: Kind[Value]
    help: str
    name: str = field(init=False)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name
        OPTIONS[name] = self

    def __get__(self, options: Options, owner: type) -> Value:
        if options is None:
            return self  # type: ignore[unreachable, unused-ignore]
        value: Value = options.given.get(self.name, self.kind.default)
        return value


OPTIONS: dict[str, Option[Any]] = {}


def _later(module: str) -> Any:
    """A registry or reader of a layer that itself imports this table."""
    return importlib.import_module(f"cocoeval_lite.{module}")


@dataclass(frozen=True, eq=False)
class Options:
    """Checked values. One that was not given reads as its default, mostly None or False."""

    given: Mapping[str, Any] = field(default_factory=dict)

    protocol = Option(
        "Protocol",
        (RULES,),
        one_of(lambda: _later("_protocols").PROTOCOLS, "coco"),
        "Rules of scoring. Default: coco.",
    )
    iou_type = Option(
        "Protocol",
        (RULES,),
        one_of(lambda: GEOMETRIES, None),
        "Kind of shape. Default: bbox, or the protocol's own.",
    )
    iou = Option("Protocol", (RULES,), kinds.THRESHOLDS, "IoU thresholds.")
    max_dets = Option(
        "Protocol", (RULES,), kinds.LIMITS, "Limits for each image and class. AP uses the largest."
    )
    area_ranges = Option(
        "Protocol",
        (RULES,),
        kinds.RANGES,
        "Size bands in square pixels, in place of small, medium and large.",
    )
    sigmas = Option("Protocol", (RULES,), kinds.SIGMAS, "OKS spread of each keypoint.")
    dilation = Option(
        "Protocol",
        (RULES,),
        kinds.RATIO,
        "Width of the boundary, as a share of the image's diagonal. Default: 0.02.",
    )
    count_difficult = Option(
        "Protocol", (RULES,), SWITCH, "Score difficult objects like any other."
    )
    lrp = Option("Protocol", (RULES,), SWITCH, "Add the optimal LRP error, oLRP, and its parts.")

    gt_format = Option(
        "Files",
        (TRUTH,),
        one_of(lambda: _later("_formats.registry").format_names(TRUTH), None),
        "Format of the ground truth, if its layout does not say.",
    )
    pred_format = Option(
        "Files",
        (PREDICTIONS,),
        one_of(lambda: _later("_formats.registry").format_names(PREDICTIONS), None),
        "Format of the predictions, if their layout does not say.",
    )
    score_column = Option(
        "Files",
        (PREDICTIONS,),
        one_of(lambda: ("second", "last"), None),
        "Where text predictions have their confidence.",
    )
    drop_invalid = Option(
        "Files",
        (TRUTH, PREDICTIONS, LOOP),
        SWITCH,
        "Drop and count corrupt records, rather than stop.",
    )

    box_format = Option(
        "Boxes",
        (PREDICTIONS,),
        one_of(lambda: BOX_FORMATS, None),
        "What a predicted box's numbers are.",
    )
    gt_box_format = Option(
        "Boxes", (TRUTH,), one_of(lambda: BOX_FORMATS, None), "What a labelled box's numbers are."
    )
    normalized = Option(
        "Boxes", (PREDICTIONS,), SWITCH, "Predicted boxes are fractions of the image."
    )
    input_size = Option(
        "Boxes", (PREDICTIONS,), kinds.SIZE, "Predicted boxes are in a network input of this size."
    )
    resize = Option(
        "Boxes",
        (PREDICTIONS,),
        one_of(lambda: RESIZES, None),
        "How images were fitted to the network input. Default: stretch.",
    )

    names = Option(
        "Classes",
        (TRUTH, PREDICTIONS),
        file_or(
            "Sequence[str] | Mapping[int, str]",
            lambda given: _later("_files.class_lists").read_names(given),
        ),
        "Class names for classes numbered from 0.",
    )
    class_shift = Option(
        "Classes", (PREDICTIONS,), kinds.WHOLE_NUMBER, "Add this to every predicted class id."
    )
    contiguous_classes = Option(
        "Classes", (PREDICTIONS,), SWITCH, "Predicted class k, from 0, is the ground truth's k-th."
    )
    coco_classes = Option(
        "Classes",
        (PREDICTIONS,),
        SWITCH,
        "Predicted classes have COCO's ids, and the labels or the names list its 80 in order.",
    )
    class_map = Option(
        "Classes",
        (RULES,),
        file_or(
            "Mapping[Any, str | int | None]",
            lambda given: _later("_loading.class_map").read_class_map(given),
        ),
        "JSON or YAML from a class's name to its new name, or to null to drop it, on both sides.",
    )
    classes = Option("Classes", (RULES,), kinds.CLASSES, "Score only these classes.")
    class_agnostic = Option("Classes", (RULES,), SWITCH, "Score all classes as one.")
    hierarchy = Option(
        "Classes",
        (TRUTH, LOOP),
        file_or(
            "Mapping[str, Any]", lambda given: _later("_loading.hierarchy").read_hierarchy(given)
        ),
        "Open Images' class tree. Each object also counts for the ancestors of its class.",
    )
    image_labels = Option(
        "Classes",
        (TRUTH,),
        kinds.FILE,
        "Open Images' table of the classes verified as present or absent in each image.",
    )

    images = Option("Images", (TRUTH, PREDICTIONS), kinds.FOLDER, "Folder of the image files.")
    image_set = Option(
        "Images", (TRUTH,), kinds.FILE, "List of the images to score, or a split's name."
    )
    metadata = Option(
        "Images",
        (TRUTH,),
        kinds.table(lambda given: _later("_loading.metadata").read_metadata(given)),
        "Table of the images' fields, such as weather. Its first column is an id or a file name.",
    )
    join_by = Option(
        "Images",
        (PREDICTIONS,),
        one_of(lambda: ("id", "name"), None),
        "Whether predictions name images by id or by file name.",
    )
    only_predicted_images = Option(
        "Images", (PREDICTIONS,), SWITCH, "Leave out images that the predictions do not mention."
    )
    group_by = Option(
        "Images",
        (RULES,),
        kinds.FIELD,
        "Field of the images, such as a video, whose images count as one in intervals and tests.",
    )

    @classmethod
    def parse(cls, keywords: Mapping[str, Any], *sides: str) -> Options:
        """Check a caller's keywords, which must concern one of the `sides`, if any are named."""
        known = options_of(*sides)
        for name in keywords:
            if name not in known:
                import difflib

                hint = "".join(
                    f". Did you mean {close!r}?"
                    for close in difflib.get_close_matches(name, known, 1)
                )
                raise TypeError(f"unexpected keyword argument {name!r}{hint}")
        return cls().replace(**keywords)

    def replace(self, **changes: Any) -> Options:
        """With these changes, checked. None takes an option back."""
        given = {name: value for name, value in self.given.items() if name not in changes}
        for name, value in changes.items():
            if value is not None:
                given[name] = OPTIONS[name].kind.parse(name, value)
        return Options(given)

    def of(self, *sides: str) -> Options:
        wanted = options_of(*sides)
        return Options({name: value for name, value in self.given.items() if name in wanted})

    def in_force(self) -> dict[str, Any]:
        """The values that differ from their defaults."""
        given = self.given.items()
        return {name: value for name, value in given if value != OPTIONS[name].kind.default}

    def paths(self) -> dict[str, Path]:
        """The inputs that options name. An image set may be a split's name, and not exist."""
        return {
            name: Path(value)
            for name, value in self.given.items()
            if OPTIONS[name].kind.is_path and isinstance(value, str | os.PathLike)
        }

    def portable(self) -> Options:
        """For another process: files give way to their content, or else to absolute paths."""
        given = dict(self.given)
        for name, path in self.paths().items():
            given[name] = os.fspath(path.absolute()) if path.exists() else given[name]
        for name, value in self.given.items():
            if read := OPTIONS[name].kind.read:
                given[name] = read(value)
        return Options(given)

    def __or__(self, overriding: Options) -> Options:
        return Options({**self.given, **overriding.given})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Options) and self.in_force() == other.in_force()


def options_of(*sides: str) -> dict[str, Option[Any]]:
    """The entries that concern any of these sides. With none named, all."""
    return {
        name: option
        for name, option in OPTIONS.items()
        if not sides or not set(sides).isdisjoint(option.sides)
    }


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(values: Mapping[str, Any]) -> str:
    """Options as they are typed on the command line."""
    words = []
    for name, value in values.items():
        words.append(flag_of(name))
        if value is not True:
            words.append("x".join(map(str, value)) if isinstance(value, tuple) else str(value))
    return " ".join(words)
