"""Choose among a data set's train, val and test splits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cocoeval_lite._base.errors import InputError, quote, some
from cocoeval_lite._data.records import Records
from cocoeval_lite._formats.request import Request

VALIDATION = ("val", "valid", "validation")
SPLITS = (*VALIDATION, "test", "train")


def splits_among(names: Sequence[str], kinds: Sequence[str] = SPLITS) -> list[str]:
    """A split's name may end with a year, as val2017 does."""
    return [name for name in names if name.lower().rstrip("0123456789") in kinds]


def chosen_split(source: Path, offered: Sequence[str], request: Request) -> tuple[str, Request]:
    """The split to score, and what is left to do. A list of images picks from the default split."""
    options = request.options.replace(image_set=None)
    wanted = str(request.options.image_set or "val")
    if wanted in offered:
        return wanted, request._replace(options=options)
    usual = splits_among(offered, VALIDATION)
    if len(usual) == 1 and wanted in VALIDATION:
        return usual[0], request._replace(options=options)
    is_open = request.options.image_set is None or Path(wanted).is_file()
    if is_open and len(usual or offered) == 1:
        return (usual or offered)[0], request
    raise InputError(
        f"{source} has the splits {some(offered, 8)}, and none is plainly {quote(wanted)}. "
        "Choose one with --image-set."
    )


def of_split(records: Records, split: str, left_to_do: Request) -> Records:
    """Tell the loader where choosing the split has answered the request for an image set."""
    return (
        records if left_to_do.options.image_set is not None else replace(records, image_set=split)
    )
