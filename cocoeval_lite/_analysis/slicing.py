"""Choose the slices, and evaluate one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags, Indexes
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.binning import Value
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.fields import IMAGE, field_named, telling_fields
from cocoeval_lite._engine.matching import match
from cocoeval_lite._engine.summary import Evaluation

MAX_VALUES = 1000


class Slice(NamedTuple):
    """The images, or the objects, that have one value of a field."""

    field: str
    value: Value
    kind: str
    codes: Indexes
    code: int

    @property
    def members(self) -> Flags:
        """By image or by object, as its kind is."""
        members: Flags = self.codes == self.code
        return members

    def objects(self, truth: GroundTruth) -> Flags:
        return self.members[truth.image] if self.kind == IMAGE else self.members

    def described(self, truth: GroundTruth, countable: Flags) -> dict[str, Any]:
        """The first members of its row."""
        images = truth.image[self.objects(truth) & countable]
        holders = self.members if self.kind == IMAGE else np.bincount(images)
        names = {"field": self.field, "value": self.value, "kind": self.kind}
        return names | {"images": int(np.count_nonzero(holders)), "objects": len(images)}


def slices_of(truth: GroundTruth, countable: Flags, by: str | Sequence[str] | None) -> list[Slice]:
    """Of the fields named, or else of all that tell apart the images or the objects that count."""
    names = list(dict.fromkeys(by)) if isinstance(by, list | tuple) else [] if by is None else [by]
    found = []
    for field in [field_named(truth, str(name)) for name in names] or telling_fields(truth):
        used = np.unique(field.codes if field.kind == IMAGE else field.codes[countable]).tolist()
        if len(used) > MAX_VALUES:
            raise InputError(
                f"{quote(field.name)} has {len(used):,} values, past the limit of {MAX_VALUES:,} "
                "slices. Give coarser ones with --metadata."
            )
        if names or len(used) > 1:
            found += [
                Slice(field.name, field.values[code], field.kind, field.codes, code)
                for code in used
            ]
    return found


def evaluated(whole: Evaluation, part: Slice) -> Evaluation:
    """Matched afresh, since limits and ties may reach across images, and ignoring moves matches."""
    predictions, protocol = whole.matches.predictions, whole.protocol
    if part.kind == IMAGE:
        predictions = _on_images(predictions, part.members)
    else:
        truth = replace(predictions.truth, outside_slice=~part.members)
        predictions = replace(predictions, truth=truth)
        if protocol.subsets == protocol.area_ranges:  # The slice takes the place of the sizes.
            protocol = replace(protocol, subsets=protocol.subsets[:1])
    matches = match(predictions, protocol, whole.threads, like=whole.matches)
    return Evaluation(predictions, protocol, whole.threads, matches)


def groups_within(groups: Indexes | None, part: Slice) -> Indexes | None:
    """The groups of a slice's images, numbered from 0 again."""
    if groups is None:
        return None
    return np.unique(groups[part.members], return_inverse=True)[1].astype(np.int32)


def _on_images(whole: Predictions, keep: Flags) -> Predictions:
    # Only the classes that the ground truth lacks need the records, to be told apart.
    lean = whole if whole.unknown_classes else replace(whole, records=None)
    some = lean.take(np.flatnonzero(keep[whole.image]))
    unknown = whole.unknown_classes
    if whole.records is not None and some.records is not None:
        before = np.unique(whole.records.label.codes[whole.label == UNKNOWN])
        left = np.isin(before, some.records.label.codes[some.label == UNKNOWN])
        unknown = [name for name, is_left in zip(unknown, left, strict=False) if is_left]
    tie_order = whole.tie_order
    if tie_order is not None:
        tie_order = tie_order[keep].argsort().argsort().astype(np.int32)
    return replace(
        some,
        truth=whole.truth.on_images(keep),
        image=(np.cumsum(keep, dtype=np.int32) - 1)[some.image],
        unknown_classes=unknown,
        tie_order=tie_order,
        mentioned=None if whole.mentioned is None else whole.mentioned[keep],
        unmapped=None,
    )
