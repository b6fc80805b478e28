"""Read back the thresholds that `Thresholds.save` wrote, in this release or an earlier one."""

from __future__ import annotations

import csv
import io
import json
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, InputWarning, counted, some
from cocoeval_lite._data.ids import Id
from cocoeval_lite._files.opening import read_text

ALL_CLASSES = "(all classes)"


class Saved(NamedTuple):
    source: str
    iou: float
    overall: float
    classes: list[tuple[str, str, float]]  # Id, name and threshold.

    def of_classes(
        self, ids: Sequence[Id], names: Sequence[str]
    ) -> tuple[list[float], list[InputWarning]]:
        """Classes go by name, since other labels may number them otherwise. Ids part namesakes."""
        own: dict[object, float] = {name: value for _, name, value in self.classes}
        own |= {(id_, name): value for id_, name, value in self.classes}
        found = [
            own.get((str(id_), name), own.get(name, self.overall))
            for id_, name in zip(ids, names, strict=True)
        ]
        absent = [name for name in names if name not in own]
        message = (
            f"{self.source} has no threshold for {counted(len(absent), 'class')}, so the one for "
            f"all classes was used: {some(absent)}. It names "
            f"{some([name for _, name, _ in self.classes]) or 'none'}. If those are the same "
            "classes, rename them with --class-map."
        )
        return found, [InputWarning("thresholds-missing", message, len(absent))] if absent else []


def read_saved(source: str | os.PathLike[str]) -> Saved:
    path = Path(source)
    if not os.path.lexists(path):
        raise InputError(
            f"There is no file {path}. Give a confidence as a number, such as 0.25, or a file of "
            "exported thresholds."
        )
    text = read_text(path)
    try:
        iou, overall, rows = _from_json(text) if text.lstrip()[:1] == "{" else _from_table(text)
        classes = [(str(row["id"]), str(row["name"]), _threshold(row)) for row in rows]
        return Saved(str(path), float(iou), _threshold(overall), classes)
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError, csv.Error):
        raise InputError(
            f"{path} is not a whole file of thresholds, with an iou, and a threshold for all "
            "classes and for each. Write one with `cocoeval-lite thresholds GT PRED --export FILE`."
        ) from None


def _from_json(text: str) -> tuple[Any, Any, Any]:
    content = json.loads(text)
    return content["iou"], content["overall"], content["per_class"]


def _from_table(text: str) -> tuple[Any, Any, Any]:
    """A spreadsheet may have sorted it, or saved it with semicolons and decimal commas."""
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = list(csv.DictReader(io.StringIO(text, newline=""), delimiter=delimiter, restval="?"))
    for row in rows:
        row |= {name: row[name].replace(",", ".") for name in ("threshold", "iou")}
        if row["name"][:1] == "'" and row["name"][1:].lstrip().startswith(("=", "+", "-", "@")):
            row["name"] = row["name"][1:]  # That kept it from being run as a formula.
    (overall,) = (row for row in rows if (row["id"], row["name"]) == ("", ALL_CLASSES))
    return overall["iou"], overall, [row for row in rows if row is not overall]


def _threshold(row: Any) -> float:
    return math.nan if row["threshold"] in (None, "") else float(row["threshold"])
