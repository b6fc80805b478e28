"""Which images are scored: a data set's train, val or test split, or those that a file lists."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from cocoeval_lite._base.errors import InputError, counted, quote, some
from cocoeval_lite._files.opening import read_text
from cocoeval_lite._files.paths import image_stem, tails_of

VALIDATION = ("val", "valid", "validation")
SPLITS = (*VALIDATION, "test", "train")
# The lists of VOC's classification task say after each image whether it shows the class.
PRESENCE = r"[ \t]+(-1|0|1)[ \t]*$"


def splits_among(names: Sequence[str], splits: Sequence[str] = SPLITS) -> list[str]:
    """A split's name may end with a year, as val2017 does."""
    return [name for name in names if name.lower().rstrip("0123456789") in splits]


def chosen_split(source: Path, offered: Sequence[str], image_set: object) -> tuple[str, str | None]:
    """The split to score, and the list of images that is still to be applied to it."""
    wanted = str(image_set or "val")
    usual = splits_among(offered, VALIDATION)
    if wanted in offered or (len(usual) == 1 and wanted in VALIDATION):
        return wanted if wanted in offered else usual[0], None
    if len(usual or offered) == 1 and (not image_set or Path(wanted).is_file()):
        return (usual or offered)[0], wanted if image_set else None
    raise InputError(
        f"{source} has the splits {some(offered, 8)}, and none is plainly {quote(wanted)}. "
        "Choose one with --image-set."
    )


def read_image_set(path: Path) -> list[str]:
    """The images that a file lists, one a line, each once."""
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    if not lines:
        raise InputError(f"{path} lists no images. Give an image set with one image a line.")
    flags = [re.search(PRESENCE, line) for line in lines]
    if all(flags) and any(line.endswith("-1") for line in lines):
        lines = [re.sub(PRESENCE, "", line) for line in lines]
    return list(dict.fromkeys(lines))


def listed_stems(
    source: Path,
    image_set: object,
    known: Collection[str],
    *,
    offered: Mapping[str, Path] = {},
    all_known: bool = True,
) -> list[str]:
    """The images to read, for a format with a file for each. `offered` has the sets with names."""
    listing = offered.get(str(image_set), Path(str(image_set)))
    if not os.path.exists(listing):  # noqa: PTH110
        choices = f"one of {some(list(offered), 8)}, or " if offered else ""
        raise InputError(
            f"There is no image set {quote(str(image_set))} for {source}. "
            f"Give --image-set {choices}the path of a file that lists one image a line."
        )
    stems = [
        next(filter(known.__contains__, [name, *tails_of(name)]), image_stem(name))
        for name in read_image_set(listing)
    ]
    absent = [stem for stem in stems if stem not in known]
    check_none_absent(listing, source, absent if all_known or absent == stems else [])
    return stems


def check_none_absent(listing: Path, source: object, absent: Sequence[object]) -> None:
    if absent:
        raise InputError(
            f"{listing} lists {counted(len(absent), 'image')} that {source} lacks: "
            f"{some(absent)}. Give the list that belongs to these annotations."
        )
