"""The fields by which images and objects can be told apart: the user's own, and built-in ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data import built_in_fields
from cocoeval_lite._data.binning import Coded, Value, binned, distinct
from cocoeval_lite._data.columns import GroundTruth

IMAGE, OBJECT = "image", "object"
MAX_SEARCHED_VALUES = 50  # With more, a field is taken for a name, a date or an address.
LISTED_FIELDS = 40


class Field(NamedTuple):
    """Image or object i has the value values[codes[i]]. A missing one is None, and comes last."""

    name: str
    kind: str  # IMAGE or OBJECT.
    codes: Indexes
    values: list[Value]

    def object_codes(self, truth: GroundTruth) -> Indexes:
        """By object, whatever the kind."""
        return self.codes[truth.image] if self.kind == IMAGE else self.codes


class _Offer(NamedTuple):
    name: str
    kind: str
    coded: Callable[[], Coded]

    def field(self) -> Field:
        return Field(self.name, self.kind, *self.coded())


def field_named(truth: GroundTruth, name: str) -> Field:
    """With numbers binned. The message for an unknown name lists the fields that there are."""
    return _find(truth, name, _offers(truth, binned)).field()


def telling_fields(truth: GroundTruth) -> list[Field]:
    """Every field that has several values, but for names, addresses, lists and their like."""

    def tells(field: Field) -> bool:
        most = min(MAX_SEARCHED_VALUES, max(len(field.codes) - 1, 2))
        has_lists = any(str(value).startswith("[") for value in field.values[:most])
        return 1 < len(field.values) <= most and not has_lists

    return list(filter(tells, (offer.field() for offer in _offers(truth, binned))))


def image_groups(truth: GroundTruth, name: str) -> Indexes:
    """The group of each image, from 0. Nothing is binned, and one with no value stands alone."""
    offer = _find(truth, name, _offers(truth, distinct))
    if offer.kind != IMAGE:
        raise InputError(
            f"{quote(name)} is a field of objects, and --group-by needs one of images, such as "
            f"a video or a patient. {_listing(truth)}"
        )
    codes, values = offer.coded()
    if values[-1] is None:
        alone = codes == len(values) - 1
        codes[alone] += np.arange(np.count_nonzero(alone), dtype=np.int32)
    return codes


def _offers(truth: GroundTruth, code: Callable[..., Coded]) -> Iterator[_Offer]:
    """Images come first, since the objects' attributes may take a second reading of the file.

    The user's names win over built-in ones. A name that is taken gets its kind in front.
    """
    taken: set[str] = set()
    for kind, columns, built_in in (
        (IMAGE, truth.images.attributes, built_in_fields.of_images),
        (OBJECT, truth.attributes, built_in_fields.of_objects),
    ):
        own: dict[str, Callable[[], Coded]]
        own = {name: partial(code, column) for name, column in columns.items()}
        for name, coded in [*own.items(), *built_in(truth).items()]:
            while name in taken:
                name = f"{kind}.{name}"
            taken.add(name)
            yield _Offer(name, kind, coded)


def _find(truth: GroundTruth, name: str, offers: Iterator[_Offer]) -> _Offer:
    for offer in offers:
        if offer.name == name:
            return offer
    raise InputError(f"There is no field {quote(name)}. {_listing(truth)}")


def _listing(truth: GroundTruth) -> str:
    offers = list(_offers(truth, distinct))
    images, objects = (
        some([offer.name for offer in offers if offer.kind == kind], LISTED_FIELDS)
        for kind in (IMAGE, OBJECT)
    )
    return f"Images have {images}. Objects have {objects}. Add fields of images with --metadata."
