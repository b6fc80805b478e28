"""What `diagnose` gathers: mistakes in the input, and then the model's errors."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.errors import Errors
from cocoeval_lite._base.output import fraction
from cocoeval_lite._base.text import text_table, wrapped
from cocoeval_lite._checks.repairs import find_repairs
from cocoeval_lite._data.options import as_flags
from cocoeval_lite._views.summary import heading

if TYPE_CHECKING:
    from cocoeval_lite._result import Result


class Diagnosis:
    """Why AP is low. Make one with `Result.diagnose`, and print it.

    `repairs` are other readings of the files that score better, best first. Each is a dict of
    `code`, `message`, `AP` and the `keywords` to add to the call of `evaluate`. `errors` and the
    lists are those of `Result.errors` and `Result.confusion`, for the files as given.
    """

    def __init__(
        self, result: Result, confidence: float | None, top: int, word: Callable[[str], str] = str
    ) -> None:
        self._result, self._asked_confidence = result, confidence
        self.errors: Errors = result.errors(confidence=confidence)
        confusion = result.confusion(confidence=self.errors.confidence)
        self.most_confused: list[dict[str, Any]] = confusion.most_confused(top)
        self.worst_images: list[dict[str, Any]] = self.errors.worst_images(top)
        self.label_errors: list[dict[str, Any]] = self.errors.label_errors(top)
        self._repairs = find_repairs(result._evaluation)
        self.repairs: list[dict[str, Any]] = [
            repair._asdict() | {"message": word(repair.message)} for repair in self._repairs
        ]
        maps = (found.keywords.get("class_map") for found in self._repairs)
        self._class_map: dict[str, str | None] | None = next(filter(None, maps), None)
        self._class_map_file = "FILE"

    def to_dict(self) -> dict[str, Any]:
        """The document that `diagnose --json` prints, with None for NaN."""
        return self._result._document(
            metrics=self._result.metrics,
            repairs=[
                {"code": code, "message": message, "option": self._flags(keywords), "AP": after}
                for code, message, keywords, after in self._repairs
            ],
            class_map=self._class_map,
            iou=self.errors.iou,
            errors=self.errors.types,
            confidence=self.errors.confidence,
            most_confused=self.most_confused,
            worst_images=self.worst_images,
            label_errors=self.label_errors,
        )

    def _flags(self, keywords: dict[str, Any]) -> str:
        file = {"class_map": shlex.quote(self._class_map_file)} if "class_map" in keywords else {}
        return as_flags(keywords | file)

    def __repr__(self) -> str:
        return f"<Diagnosis: repairs {[repair.code for repair in self._repairs]}>"

    def __str__(self) -> str:
        return "\n\n".join(self._paragraphs())

    def _paragraphs(self) -> Iterator[str]:
        result, confidence = self._result, self._asked_confidence
        name, outcomes = result._evaluation.headline, result._outcomes()
        yield f"{heading(result._evaluation)}\n{name} is {fraction(result.metrics[name])}"
        if self.repairs:
            yield "Fix the input first. The errors below are for the files as given."
            yield "\n".join(wrapped(repair["message"], "- ", "  ") for repair in self.repairs)
        else:
            yield "No other reading of the files scores better."
        yield str(self.errors)

        best = format_threshold(self.errors.confidence, curve_of(outcomes))
        setting = (
            f"at confidence {best if confidence is None else confidence}, {outcomes.criterion}"
        )
        if self.most_confused:
            rows = [[r["actual"], r["predicted"], f"{r['count']:,}"] for r in self.most_confused]
            yield f"Most confused classes {setting}"
            yield text_table(["Object", "Taken for", "Count"], rows, left=2)
        if self.worst_images:
            rows = [[r["image"], r["tp"], r["fp"], r["fn"]] for r in self.worst_images]
            yield f"Worst images {setting}"
            yield text_table(["Image", "TP", "FP", "FN"], rows)
        if self.label_errors:
            rows = [
                [r["image"], r["class_name"], fraction(r["score"]), _box(r["bbox"])]
                for r in self.label_errors
            ]
            yield "Likely label errors: confident predictions where nothing is labelled"
            yield text_table(["Image", "Class", "Score", "x, y, width, height"], rows, left=2)


def _box(values: Sequence[float]) -> str:
    digits = 0 if max(values) > 2 else 2  # Fractions of an image need their decimals.
    return ", ".join(f"{value:.{digits}f}" for value in values)
