"""What the user has said of labels while stepping through, and the file that keeps it."""

from __future__ import annotations

import json
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.table import NONE
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.output import SCHEMA, write_atomically
from cocoeval_lite._browser.cases import SUSPICIONS, Cases
from cocoeval_lite._data.columns import GroundTruth, Predictions

MARKS = SUSPICIONS | {"extra": "Label of nothing", "fine": "Labels are right"}


class Subject(NamedTuple):
    """An object, which is the same for both models and at any confidence, or a prediction."""

    model: int  # NONE for an object.
    row: int


class Marks:
    """The file knows a subject by its image, class, box and score, so the inputs may change.

    It keeps the marks whose subjects are gone, such as those on another model's predictions.
    """

    def __init__(self, models: Sequence[Cases], path: Path | None) -> None:
        self.path, self._models = path and path.absolute(), models
        self._marks: dict[Subject, dict[str, Any]] = {}
        self._strays: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        if path and path.is_file():
            self._load(path)
        self._save(self._marks)  # A file that cannot be written is better known of now.

    def __len__(self) -> int:
        return len(self._marks)

    def of(self, model: int, case: int) -> str:
        return str(self._marks.get(self.subject(model, case), {}).get("mark", ""))

    def set(self, model: int, case: int, mark: str) -> None:
        """An empty mark clears it."""
        subject = self.subject(model, case)
        with self._lock:
            marks = {other: entry for other, entry in self._marks.items() if other != subject}
            if mark:
                marks[subject] = {"mark": mark, "row": subject.row, **self._identity(subject)}
            self._save(marks)
            self._marks = marks

    def rescue(self) -> Path | None:
        """Write marks that have no file to a temporary one."""
        if self.path or not self._marks:
            return None
        self.path = Path(tempfile.mkdtemp(prefix="cocoeval-lite-"), "marks.json")
        self._save(self._marks)
        return self.path

    def codes(self, model: int, confidence: float, with_objects: bool = True) -> Array:
        """For each of a model's cases, an index of MARKS, or NONE."""
        cases = self._models[model]
        codes = np.full(len(cases.outcome), NONE, np.int8)
        for (owner, row), entry in self._marks.items():
            if owner == model:
                codes[cases.first_prediction + row] = list(MARKS).index(entry["mark"])
            elif owner == NONE and with_objects:
                codes[cases.of_object(row, confidence)] = list(MARKS).index(entry["mark"])
        return codes

    def subject(self, model: int, case: int) -> Subject:
        cases = self._models[model]
        own = int(cases.own[case])
        return Subject(NONE, own) if own != NONE else Subject(model, int(cases.prediction[case]))

    def _side(self, model: int) -> GroundTruth | Predictions:
        outcomes = self._models[model].outcomes
        return outcomes.truth if model == NONE else outcomes.predictions

    def _identity(self, subject: Subject) -> dict[str, Any]:
        side, truth, row = self._side(subject.model), self._models[0].outcomes.truth, subject.row
        return {
            "image_id": truth.images.ids[side.image[row]],
            "class_id": truth.classes.ids[side.label[row]] if side.label[row] >= 0 else None,
            "bbox": side.shapes.bounds.take(np.array([row])).xywh()[0].tolist(),
            "score": float(side.score[row]) if isinstance(side, Predictions) else None,
        }

    def _load(self, path: Path) -> None:
        images = {id_: at for at, id_ in enumerate(self._models[0].outcomes.truth.images.ids)}
        try:
            for entry in json.loads(path.read_bytes())["marks"]:
                subject = self._find(entry, images.get(entry["image_id"], NONE))
                if subject and entry["mark"] in MARKS:
                    self._marks[subject] = entry | {"row": subject.row}
                else:
                    self._strays.append(entry)
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is not a file of marks, and would be replaced. Give --marks another name."
            ) from None

    def _find(self, entry: dict[str, Any], image: int) -> Subject | None:
        """The row that was written comes first, which tells exact copies apart."""
        for model in [NONE] if entry["score"] is None else range(len(self._models)):
            rows = np.flatnonzero(self._side(model).image == image)
            for row in rows[np.argsort(rows != entry["row"], kind="stable")].tolist():
                subject = Subject(model, row)
                if subject not in self._marks and self._identity(subject).items() <= entry.items():
                    return subject
        return None

    def _save(self, marks: dict[Subject, dict[str, Any]]) -> None:
        if self.path:
            document = {"schema": SCHEMA, "marks": [*self._strays, *marks.values()]}
            write_atomically(self.path, json.dumps(document) + "\n")
