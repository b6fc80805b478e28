"""Fixes that change a number or a warning for the same input, and the stored results they outdate.

An entry of the store says how many of `CORRECTIONS` had been made when it was written. It is
reused unless a later one may concern it. So a fix adds a function at the end of the list, which
says as narrowly as it can, from the job, the files and their score, what may have been wrong.
A fix that changes the ground truth's columns or warnings needs none, since it changes the key.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cocoeval_lite._batch.scoring import Job, Score
from cocoeval_lite._batch.sources import files_of
from cocoeval_lite._checks import labels
from cocoeval_lite._data.repeats import repeated_rows
from cocoeval_lite._files.opening import contents, first_lines, read_bytes
from cocoeval_lite._files.paths import suffix_of
from cocoeval_lite._formats.kitti import is_kitti_line


class Stored(NamedTuple):
    files: Sequence[Path]  # Of the checkpoint.
    score: Score


def _lvis_with_several_limits(job: Job, _: Stored) -> bool:
    """The smaller limits were applied to each class, and not to each image."""
    return job.protocol.name == "lvis" and len(set(job.protocol.max_dets)) > 1


def _area_ranges_without_pixels(job: Job, _: Stored) -> bool:
    """Fractions of the image were compared with square pixels."""
    return not job.truth.in_pixels and job.options.area_ranges is not None


def _thresholds_off_by_rounding(job: Job, _: Stored) -> bool:
    """AP50 and AP75 were undefined unless a threshold was exactly theirs."""
    thresholds = job.protocol.iou_thresholds
    return any(0 < min(abs(one - named) for one in thresholds) <= 1e-6 for named in (0.5, 0.75))


def _rare_image_suffixes(job: Job, stored: Stored) -> bool:
    """These were taken for part of an image's name, in joins or in image sets."""
    files = stored.files
    suffixes = b".mpo", b".heic", b".heif", b".dng", b".pfm"

    def has_one(text: bytes) -> bool:
        return any(map(text.lower().__contains__, suffixes))

    names = "\n".join(map(str, [*job.truth.images.names, *job.truth.images.ids, *files]))
    return has_one(names.encode(errors="replace")) or any(
        has_one(file.read_bytes()) for file in (*files, *job.truth.image_sets.values())
    )


def _faulty_labels(job: Job, _: Stored) -> bool:
    """Single copies, misplaced objects and second spellings drew no warning."""
    truth = job.truth
    faults = repeated_rows(truth), labels.in_fractions(truth)
    is_outside = labels.outside_image(truth).any()
    return bool(is_outside or any(map(len, faults)) or labels.spelt_twice(truth.classes.names))


def _names_not_joined(job: Job, stored: Stored) -> bool:
    """More spellings of images and classes are joined, and a confused class is no misnumbering."""
    said = {warning.code: warning.message for warning in stored.score.warnings}
    return (
        any(name.isdecimal() for name in job.truth.classes.names)
        or not {"classes-mismatched", "files-missing"}.isdisjoint(said)
        or "'" in said.get("unknown-classes", "")  # Names, and not numbers.
        or ("records-dropped" in said and "not in the image set" not in said["records-dropped"])
    )


def _misread_text(_: Job, stored: Stored) -> bool:
    """Two-value keypoints, lines in pixels among fractions, and a trainer's log."""
    texts = [file for file in stored.files if suffix_of(file) == ".txt"]
    if any(file.stem.lower() in ("result", "results", "log", "metrics") for file in texts):
        return True
    lines = [line.split() for file in texts for line in contents(file).splitlines()]
    in_fractions = [words[2].startswith(b"0.") for words in lines if len(words) > 2]
    is_mixed = len(in_fractions) / 2 < sum(in_fractions) < len(in_fractions)
    return is_mixed or (len(widths := set(map(len, lines)) - {0}) == 1 and min(widths) > 7)


def _one_class(_: Job, stored: Stored) -> bool:
    """Predictions that all have one class drew no warning, or the wrong one."""
    ap = stored.score.class_ap[~np.isnan(stored.score.class_ap)]
    if len(ap) < 2 or np.count_nonzero(ap) != 1:
        return False
    texts = map(contents, stored.files)
    return len({id_ for text in texts for id_ in re.findall(rb'category_id":\s*(\w+)', text)}) < 2


def _copied_labels(_: Job, stored: Stored) -> bool:
    """Labels among the predictions, which have scores of 1, drew no warning."""
    if not (stored.score.class_ap > 0.4).any():
        return False
    ones = 0
    for file in stored.files:
        is_json = suffix_of(file) in (".json", ".jsonl", ".ndjson")
        one = rb'"score"\s*:\s*1' if is_json else rb"[ \t,;]1(?:\.0*)?(?![\d.])"
        ones += len(re.findall(one, contents(file)))
    return ones >= labels.MIN_COPIES or any(suffix_of(file) == ".parquet" for file in stored.files)


def _coco_ids_with_names(job: Job, stored: Stored) -> bool:
    """A list of names went unused with COCO's ids, and such ids were taken to be off by one."""
    is_misadvised = any(warning.code == "class-shift" for warning in stored.score.warnings)
    return job.options.names is not None and (job.options.coco_classes or is_misadvised)


def _kitti_or_open_images(_: Job, stored: Stored) -> bool:
    """KITTI's lines were taken for outlines, and Open Images' fractions for pixels."""
    texts = [file for file in stored.files if suffix_of(file) == ".txt"]
    tables = [file for file in stored.files if suffix_of(file) not in (".txt", ".json", ".jsonl")]
    return any(map(is_kitti_line, first_lines(texts))) or any(
        b"labelname" in re.sub(rb"[\W_]", b"", read_bytes(file, peek=True).lower())
        for file in tables
    )


def _other_columns_of_a_box(_: Job, stored: Stored) -> bool:
    """A table's outlines and turned boxes were misread, and so were two widths."""
    tables = [file for file in stored.files if suffix_of(file) not in (".txt", ".json", ".jsonl")]
    names = re.compile(rb"x\W?_?3|angle|theta|box\W?_?w", re.IGNORECASE)
    return any(names.search(read_bytes(file, peek=True)) for file in tables)


CORRECTIONS: list[Callable[[Job, Stored], bool]] = [  # Never reordered or shortened.
    _lvis_with_several_limits,
    _area_ranges_without_pixels,
    _thresholds_off_by_rounding,
    _rare_image_suffixes,
    _faulty_labels,
    _names_not_joined,
    _misread_text,
    _one_class,
    _copied_labels,
    _coco_ids_with_names,
    _kitti_or_open_images,
    _other_columns_of_a_box,
]


def still_holds(job: Job, paths: Sequence[Path], corrections_made: int, score: Score) -> bool:
    later = CORRECTIONS[corrections_made:]
    files = [file for _, file in files_of(paths)] if later else []
    return not any(concerns(job, Stored(files, score)) for concerns in later)
