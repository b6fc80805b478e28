"""Everything that one page is about: the models, the images, the fields and the marks."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.outcomes import Outcomes
from cocoeval_lite._analysis.slice_words import value_text
from cocoeval_lite._analysis.table import NONE
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputWarning, counted, some
from cocoeval_lite._browser.cases import Cases
from cocoeval_lite._browser.marks import Marks
from cocoeval_lite._browser.pictures import Pictures
from cocoeval_lite._browser.rivals import Rivalry
from cocoeval_lite._data.fields import IMAGE, Field, telling_fields
from cocoeval_lite._views.paths import without_roots

LETTERS = "AB"


class Facet(NamedTuple):
    """Something to filter by. Case i has the value keys[codes[i]], or none if its code is NONE."""

    codes: Array
    keys: Sequence[str]  # As in the address.
    names: Sequence[str]  # As on the page.


class Session:
    def __init__(
        self,
        models: Sequence[Outcomes],
        warnings: Sequence[InputWarning],
        confidence: float | None,
        images: str | os.PathLike[str] | None,
        marks: str | os.PathLike[str] | None,
        follow_links: bool,
    ) -> None:
        self.truth, self.image_names = models[0].truth, models[0].image_names
        self.class_names = models[0].class_names
        self.models = [
            Cases(outcomes, name, confidence)
            for outcomes, name in zip(models, _names(models), strict=True)
        ]
        self.rivalry = Rivalry(*self.models) if len(self.models) == 2 else None
        images = images or (self.truth.origin.options.images if self.truth.origin else None)
        folder = None if images is None else Path(images)
        self.pictures = Pictures(folder, self.truth, self.image_names, follow_links)
        self.fields = telling_fields(self.truth)
        self.slices = [
            {f"slice.{field.name}": _slices(field, cases) for field in self.fields}
            for cases in self.models
        ]
        self.marks = Marks(self.models, None if marks is None else Path(marks))
        self.own_warnings = self._about_pictures()
        self.warnings = [*warnings, *self.own_warnings]

    def _about_pictures(self) -> list[InputWarning]:
        pictures, names = self.pictures, self.image_names
        if not pictures.folder:
            return []
        absent = {at for at, path in enumerate(pictures.paths) if path is None} - pictures.outside
        faults = {
            "pictures-not-found": (absent, "does not hold", ""),
            "pictures-outside": (
                pictures.outside,
                "has only links, which lead out of it, for",
                " To show them, add --follow-links, or in Python follow_links=True.",
            ),
        }
        return [
            InputWarning(
                code,
                f"The folder {pictures.folder.resolve().name} {fault} "
                f"{counted(len(images), 'image')}, whose shapes are drawn on a blank: "
                f"{some([names[at] for at in sorted(images)])}.{remedy}",
                len(images),
            )
            for code, (images, fault, remedy) in faults.items()
            if images
        ]


def _slices(field: Field, cases: Cases) -> Facet:
    """A field of objects says nothing of a false positive."""
    codes = np.append(field.codes, NONE).astype(np.int8)
    names = list(map(value_text, field.values))
    return Facet(codes[cases.image if field.kind == IMAGE else cases.own], names, names)


def _names(models: Sequence[Outcomes]) -> list[str]:
    """As little of the files' paths as tells them apart."""
    sources = [model.predictions.origin and model.predictions.origin.source for model in models]
    paths = [
        str(Path(source).absolute()) if isinstance(source, str | os.PathLike) else "predictions"
        for source in sources
    ]
    short = without_roots(paths)
    return [short.get(path, path) for path in paths]
