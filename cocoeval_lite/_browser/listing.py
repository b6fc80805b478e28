"""The cases that an address asks for, in order, and how many each other choice would give."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from cocoeval_lite._analysis.confusion import telling_classes
from cocoeval_lite._analysis.table import NONE, OUTCOMES
from cocoeval_lite._base.arrays import Array, Flags, Floats, Ints
from cocoeval_lite._browser.address import CONFIDENCES, LISTS, Address
from cocoeval_lite._browser.cases import ERRORS, SUSPICIONS
from cocoeval_lite._browser.marks import MARKS
from cocoeval_lite._browser.rivals import COMPARISONS
from cocoeval_lite._browser.session import LETTERS, Facet, Session

OUTCOME_NAMES = dict(zip(OUTCOMES, ("Found", "False positive", "Missed", "Ignored"), strict=True))
SORTS = {
    "-score": "Highest confidence",
    "score": "Lowest confidence",
    "-overlap": "Highest overlap",
    "overlap": "Lowest overlap",
    "errors": "Most errors in the image",
    "-size": "Largest",
    "size": "Smallest",
    "image": "Image",
}
RANGES = ("score", "overlap", "size")  # Columns of `Cases`.
BACKGROUND, OTHERS = "(background)", "(others)"  # Rows and columns of the confusion matrix.


class Choice(NamedTuple):
    key: str
    name: str
    total: int
    chosen: bool


class Listing:
    def __init__(self, session: Session, address: Address) -> None:
        self.session, self.address = session, address
        self.model = LETTERS.index(address.choice("model", list(LETTERS[: len(session.models)])))
        self.cases = session.models[self.model]
        self.confidences = tuple(
            address.number(name, cases.usual_confidence)
            for name, cases in zip(CONFIDENCES, session.models, strict=False)
        )
        self.confidence = self.confidences[self.model]
        self.by_image = address.text("view") == "images"
        self.facets = self._facets()
        self._standing = self.cases.standing(self.confidence)
        self.filters = dict(self._given_filters())
        self.rows = self._passing(with_marked="mark" in self.filters)

    def _facets(self) -> dict[str, Facet]:
        session, cases, confidence = self.session, self.cases, self.confidence

        def facet(codes: Array, names: Mapping[str, str]) -> Facet:
            return Facet(codes, list(names), list(names.values()))

        facets = {
            "outcome": facet(cases.outcome, OUTCOME_NAMES),
            "error": facet(cases.error, ERRORS),
            "suspect": facet(cases.suspicions(confidence), SUSPICIONS),
            "mark": facet(session.marks.codes(self.model, confidence), MARKS),
            "class": Facet(
                cases.label, list(map(str, session.truth.class_ids)), session.class_names
            ),
        }
        if session.rivalry:
            comparisons = session.rivalry.comparisons(self.model, self.confidences)
            facets["found"] = facet(comparisons, COMPARISONS)
        return facets | session.slices[self.model]

    def _given_filters(self) -> Iterator[tuple[str, Flags]]:
        address, cases = self.address, self.cases
        for name in dict(address.pairs):
            column, _, end = name.rpartition("_")
            if name in self.facets:
                yield name, self._having(name, self.facets[name])
            elif name in ("actual", "predicted"):
                yield name, self._in_matrix(name)
            elif column in RANGES and end in ("min", "max"):
                values, limit = getattr(cases, column), address.number(name, 0)
                yield name, values >= limit if end == "min" else values <= limit
            elif name == "name":
                wanted = address.text(name).strip().casefold()
                named = [wanted in image.casefold() for image in self.session.image_names]
                yield name, np.array(named)[cases.image]
            elif name == "found" or name.startswith("slice."):
                raise address.refusal(name, address.text(name))

    def _having(self, name: str, facet: Facet) -> Flags:
        given = self.address.all(name)
        for value in set(given).difference(facet.keys):
            raise self.address.refusal(name, value)
        wanted: Flags = np.array([*(key in given for key in facet.keys), False])[facet.codes]
        return wanted

    def _in_matrix(self, name: str) -> Flags:
        keys, codes = [*self.facets["class"].keys, BACKGROUND], self._cells[name == "predicted"]
        if self.address.text(name) == OTHERS:
            shown = telling_classes(self.cases.confusion(self.confidence))
            return ~np.isin(codes, [*shown, len(keys) - 1, NONE])
        return self._having(name, Facet(codes, keys, keys))

    @functools.cached_property
    def _cells(self) -> tuple[Array, Array]:
        return self.cases.cells(self.confidence)

    def _passing(self, *waived: str, with_marked: bool) -> Ints:
        """Marks are listed whatever the confidence has become since."""
        passing = self._standing.copy()
        if with_marked:
            passing = self.facets["mark"].codes != NONE
        for name, flags in self.filters.items():
            if name not in waived:
                passing &= flags
        return np.flatnonzero(passing)

    @functools.cached_property
    def _in_any_list(self) -> Ints:
        return self._passing(*LISTS, with_marked=False)

    def choices(self, name: str) -> list[Choice]:
        """Each value of a facet, with the length of the list that choosing it gives."""
        if name == "mark":
            rows = self._passing(*LISTS, with_marked=True)
        elif name in LISTS:
            rows = self._in_any_list
        elif name in self.filters:
            rows = self._passing(name, with_marked="mark" in self.filters)
        else:
            rows = self.rows
        codes, keys, names = self.facets[name]
        totals = np.bincount(codes[rows] + 1, minlength=len(keys) + 1)[1:].tolist()
        chosen = map(self.address.all(name).__contains__, keys)
        return list(map(Choice, keys, names, totals, chosen))

    @functools.cached_property
    def _keys(self) -> Floats:
        """By which the rows are sorted. Those without a value come last."""
        cases, sort = self.cases, self.address.choice("sort", SORTS)
        if sort == "errors":  # An image's cases stay together.
            errors = cases.errors_by_image(self.confidence)
            return (np.arange(len(errors)) - errors * len(errors))[cases.image[self.rows]] * 1.0
        keys = getattr(cases, sort.lstrip("-"))[self.rows] * (-1.0 if sort[0] == "-" else 1.0)
        return np.where(np.isnan(keys), np.inf, keys)

    @functools.cached_property
    def images(self) -> Ints:
        return np.flatnonzero(np.bincount(self.cases.image[self.rows]))

    def __len__(self) -> int:
        return len(self.images if self.by_image else self.rows)

    def in_order(self, start: int = 0, stop: int | None = None) -> Ints:
        """Only as much is sorted as is asked for."""
        keys, places = self._keys, np.arange(len(self.rows))
        if stop is not None and stop < len(keys):
            places = np.flatnonzero(keys <= np.partition(keys, stop)[stop])
        rows: Ints = self.rows[places[np.argsort(keys[places], kind="stable")][start:stop]]
        return rows

    def entries(self, start: int, stop: int) -> list[list[int]]:
        """The cases of some tiles of the grid: one each, or all those of an image."""
        if not self.by_image:
            return [[case] for case in self.in_order(start, stop).tolist()]
        image, first = self.cases.image[self.rows], np.full(len(self.session.image_names), np.inf)
        np.minimum.at(first, image, self._keys)
        shown = self.images[np.argsort(first[self.images], kind="stable")][start:stop]
        places = np.flatnonzero(np.isin(image, shown))
        places = places[np.argsort(self._keys[places], kind="stable")]
        return [self.rows[places[image[places] == each]].tolist() for each in shown]
