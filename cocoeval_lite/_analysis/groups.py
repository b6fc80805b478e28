"""Images that belong together, such as the frames of a video, and so count as one in statistics."""

from __future__ import annotations

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._engine.matching import Matches


def image_groups(matches: Matches, group_by: str | None = None) -> Indexes | None:
    """Each image's group, by this field or else by the evaluation's. None if there is neither."""
    field = matches.protocol.group_by if group_by is None else group_by
    return None if field is None else groups_by(matches.truth, field)


def groups_by(truth: GroundTruth, field: str) -> Indexes:
    from cocoeval_lite._data import fields

    groups = fields.image_groups(truth, field)
    if len(groups) > 1 and not groups.any():
        raise InputError(
            f"Every image has the same {quote(field)}, and one group shows nothing of how groups "
            "differ. Group by a field with more values."
        )
    return groups
