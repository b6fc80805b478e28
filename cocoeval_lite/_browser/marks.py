"""What the user has said of labels while stepping through, and the file that keeps it."""

from __future__ import annotations

import contextlib
import json
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._analysis.table import NONE
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.output import write_atomically
from cocoeval_lite._browser.cases import SUSPICIONS, Cases
from cocoeval_lite._data.columns import GroundTruth, Predictions

MARKS = SUSPICIONS | {"extra": "Label of nothing", "fine": "Labels are right"}
VERSION = 1  # Of the file. Every later release must open it.


class Subject(NamedTuple):
    """An object, which is the same for both models and at any confidence, or a prediction."""

    model: int  # NONE for an object.
    row: int


class Marks:
    """The file knows a subject by its image, class, box and score, so the inputs may change.

    It keeps the marks whose subjects are gone, such as those on another model's predictions.
    Without a path, the first mark makes a temporary file.
    """

    def __init__(self, models: Sequence[Cases], path: Path | None) -> None:
        self.path, self._models = path and path.absolute(), models
        self.is_temporary = path is None
        self.strays: list[Any] = []
        self._marks: dict[Subject, dict[str, Any]] = {}
        self._document: dict[str, Any] = {"schema": VERSION}
        self._text = b""  # Of the file, when it was last read or written here.
        self._lock = threading.Lock()
        if path:
            self._catch_up(path)
            self._save(path, self._marks)  # A file that cannot be written is better known of now.

    def __len__(self) -> int:
        return len(self._marks)

    def of(self, model: int, case: int) -> str:
        return str(self._marks.get(self.subject(model, case), {}).get("mark", ""))

    def set(self, model: int, case: int, mark: str) -> None:
        """An empty mark clears it."""
        subject = self.subject(model, case)
        with self._lock:
            self.path = self.path or Path(tempfile.mkdtemp(prefix="cocoeval-lite-"), "marks.json")
            self._catch_up(self.path)
            marks = {other: entry for other, entry in self._marks.items() if other != subject}
            if mark:
                marks[subject] = {"mark": mark, **self._entry(subject)}
            self._save(self.path, marks)
            self._marks = marks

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

    def _entry(self, subject: Subject) -> dict[str, Any]:
        side, outcomes, row = self._side(subject.model), self._models[0].outcomes, subject.row
        image, label = side.image[row], side.label[row]
        return {
            "image_id": outcomes.truth.images.ids[image],
            "image": outcomes.image_names[image],
            "class_id": outcomes.truth.classes.ids[label] if label >= 0 else None,
            "class": outcomes.class_names[label] if label >= 0 else None,
            "bbox": side.shapes.bounds.take(np.array([row])).xywh()[0].tolist(),
            "score": float(side.score[row]) if isinstance(side, Predictions) else None,
            "model": None if subject.model == NONE else self._models[subject.model].name,
            "row": row,
        }

    def _catch_up(self, path: Path) -> None:
        """Take in what the file has now. A notebook often has several pages on one file."""
        text = path.read_bytes() if path.is_file() else b""
        if text == self._text or not text.strip():
            return
        document, outcomes = _parsed(text, path), self._models[0].outcomes
        by_id = {id_: at for at, id_ in enumerate(outcomes.truth.images.ids)}
        by_name: dict[str, list[int]] = {}
        for at, name in enumerate(outcomes.image_names):
            by_name.setdefault(name, []).append(at)
        marks: dict[Subject, dict[str, Any]] = {}
        strays = []
        for entry in document["marks"]:
            subject = None
            with contextlib.suppress(KeyError, TypeError):  # A damaged entry is kept as it is.
                # Labelling tools number the images afresh, and keep their names.
                named = by_name.get(entry["image"], [])
                image = named[0] if len(named) == 1 else by_id[entry["image_id"]]
                if entry["mark"] in MARKS:
                    subject = next((s for s in self._like(entry, image) if s not in marks), None)
            if subject:
                marks[subject] = entry | self._entry(subject)
            else:
                strays.append(entry)
        self._document, self._marks, self.strays, self._text = document, marks, strays, text

    def _like(self, entry: dict[str, Any], image: int) -> Iterator[Subject]:
        """The model and the row that were written come first, which tells exact copies apart."""
        models = sorted(
            range(len(self._models)), key=lambda at: self._models[at].name != entry["model"]
        )
        for model in [NONE] if entry["score"] is None else models:
            rows = np.flatnonzero(self._side(model).image == image)
            for row in sorted(rows.tolist(), key=lambda row: row != entry["row"]):
                own = self._entry(Subject(model, row))
                same = {key for key, value in own.items() if entry.get(key) == value}
                if {"bbox", "score"} <= same and {"class", "class_id"} & same:
                    yield Subject(model, row)

    def _save(self, path: Path, marks: dict[Subject, dict[str, Any]]) -> None:
        document = self._document | {"marks": [*self.strays, *marks.values()]}
        text = json.dumps(document).encode() + b"\n"
        write_atomically(path, text)
        self._text = text


def _parsed(text: bytes, path: Path) -> dict[str, Any]:
    try:
        document: dict[str, Any] = json.loads(text)
        if document["schema"] > VERSION:
            fault = "was written by a later release. Upgrade cocoeval-lite"
        elif isinstance(document["marks"], list):
            return document
        else:
            fault = "has no list of marks. Repair it"
    except ValueError as error:
        fault = f"is damaged, or not JSON ({error}). Repair it"
    except (KeyError, TypeError):
        fault = "is not a file of marks. Move it"
    raise InputError(f"{path} {fault}, or give --marks another name. It was left as it is.")
