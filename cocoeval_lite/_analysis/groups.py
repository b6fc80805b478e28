"""Images that belong together, such as the frames of a video, and so count as one in statistics."""

from __future__ import annotations

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, counted, quote, some
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._engine.matching import Matches


def image_groups(matches: Matches, group_by: str | None = None) -> Indexes | None:
    """Each image's group, by this field or else by the evaluation's. None if there is neither."""
    field = matches.protocol.group_by if group_by is None else group_by
    return None if field is None else groups_by(matches.truth, field)


def groups_by(truth: GroundTruth, field: str) -> Indexes:
    """Groups are numbered in the order of their first images."""
    fields = truth.images.attributes
    if not isinstance(field, str) or field not in fields:
        known = f"They have {some(list(fields), 20)}." if fields else "They have none."
        raise InputError(f"The images have no field {quote(field)} to group by. {known}")
    values = fields[field].tolist()
    pairs = zip(truth.images.ids, values, strict=True)
    if blank := [id_ for id_, value in pairs if value is None or value != value]:
        raise InputError(
            f"{quote(field)} is missing for {counted(len(blank), 'image')} of {len(values):,}: "
            f"{some(blank)}. Give every image one, with a value of its own if it stands alone."
        )
    numbers: dict[str, int] = {}
    groups = [numbers.setdefault(str(value), len(numbers)) for value in values]
    if len(numbers) == 1:
        raise InputError(
            f"Every image has the same {quote(field)}, and one group shows nothing of how groups "
            "differ. Group by a field with more values."
        )
    return np.array(groups, np.int32)
