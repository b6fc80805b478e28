"""Fixes that change a number or a warning for the same input, and the stored results they outdate.

An entry of the store says how many of `CORRECTIONS` had been made when it was written. It is
reused unless a later one may concern it. So a fix adds a function at the end of the list, which
says as narrowly as it can, from the job and the checkpoint's files, what may have been wrong.
A fix that changes the ground truth's columns or warnings needs none, since it changes the key.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from cocoeval_lite._batch.scoring import Job
from cocoeval_lite._batch.sources import files_of


def _lvis_with_several_limits(job: Job, _: Sequence[Path]) -> bool:
    """The smaller limits were applied to each class, and not to each image."""
    return job.protocol.name == "lvis" and len(set(job.protocol.max_dets)) > 1


def _area_ranges_without_pixels(job: Job, _: Sequence[Path]) -> bool:
    """Fractions of the image were compared with square pixels."""
    return not job.truth.in_pixels and job.options.area_ranges is not None


def _thresholds_off_by_rounding(job: Job, _: Sequence[Path]) -> bool:
    """AP50 and AP75 were undefined unless a threshold was exactly theirs."""
    thresholds = job.protocol.iou_thresholds
    return any(0 < min(abs(one - named) for one in thresholds) <= 1e-6 for named in (0.5, 0.75))


def _rare_image_suffixes(job: Job, files: Sequence[Path]) -> bool:
    """These were taken for part of an image's name, in joins or in image sets."""
    suffixes = b".mpo", b".heic", b".heif", b".dng", b".pfm"

    def has_one(text: bytes) -> bool:
        return any(map(text.lower().__contains__, suffixes))

    names = "\n".join(map(str, [*job.truth.images.names, *job.truth.images.ids, *files]))
    return has_one(names.encode(errors="replace")) or any(
        has_one(file.read_bytes()) for file in (*files, *job.truth.image_sets.values())
    )


CORRECTIONS: list[Callable[[Job, Sequence[Path]], bool]] = [  # Never reordered or shortened.
    _lvis_with_several_limits,
    _area_ranges_without_pixels,
    _thresholds_off_by_rounding,
    _rare_image_suffixes,
]


def still_holds(job: Job, paths: Sequence[Path], corrections_made: int) -> bool:
    later = CORRECTIONS[corrections_made:]
    files = [file for _, file in files_of(paths)] if later else []
    return not any(concerns(job, files) for concerns in later)
