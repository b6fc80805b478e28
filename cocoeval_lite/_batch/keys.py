"""Name a result after everything that it depends on."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._batch.scoring import Job
from cocoeval_lite._batch.sources import files_of
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.options import PREDICTIONS
from cocoeval_lite._files.class_lists import classes_beside
from cocoeval_lite._files.paths import suffix_of
from cocoeval_lite._loading.pixels import with_sizes

# Raise this with any change that gives the same input another number or other draws.
RESULTS_VERSION = 1


def job_digest(job: Job, threads: int) -> str:
    rules, options = job.protocol, job.options.of(PREDICTIONS).portable().in_force()
    if "images" in options:  # Pictures matter only for the sizes that the ground truth lacks.
        options["images"] = _numbers(with_sizes(job.truth.images, None, job.options, threads).sizes)
    return digest(
        [
            RESULTS_VERSION,
            [rules.name, rules.iou_type, rules.iou_thresholds, rules.area_ranges, rules.max_dets],
            [rules.overlap.sigmas, rules.count_difficult],
            [job.metric, job.resamples, job.seed],
            options,
            _truth_facts(job.truth),
        ]
    )


def result_key(of_job: str, paths: Sequence[Path]) -> str:
    """A file of a whole set keeps its key under another name. A text file's name is data."""
    files = list(files_of(paths))
    texts = [file for _, file in files if suffix_of(file) == ".txt"]
    contents = [[name, _file_digest(file)] for name, file in files]
    if len(files) == 1 and not texts:
        contents[0][0] = suffix_of(files[0][1])
    folders = dict.fromkeys(file.parent for file in texts)
    return digest([of_job, contents, [_names_beside(folder) for folder in folders]])


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: Any) -> Any:
    return np.asarray(value).tolist()


def _truth_facts(truth: GroundTruth) -> list[Any]:
    """As it was read, which covers every file and option that had a say in it."""
    flags = truth.crowd, truth.difficult, truth.marked_ignore, truth.unscorable
    columns = truth.images.sizes, truth.image, truth.label, truth.area, *flags
    shapes = hashlib.sha256()
    for row in range(len(truth)) if truth.iou_type != "bbox" else ():
        shapes.update(digest(truth.shapes.coco_members(row)).encode())
    return [
        [truth.images.ids, truth.images.names, *truth.classes[:3]],
        [_numbers(column) for column in (*columns, truth.shapes.bounds.values)],
        [truth.shapes.bounds.corners, shapes.hexdigest()],
        [truth.format, truth.positional, truth.unsized is None, truth.misleading_ids],
        [list(listing.items()) for listing in truth.federation or ()],
        {name: _file_digest(path) for name, path in truth.image_sets.items()},
        [[warning.code, warning.count] for warning in truth.warnings],
        *([_numbers(truth.marked_difficult)] if truth.marked_difficult.any() else []),
    ]


def _numbers(column: Array) -> str:
    return hashlib.sha256(np.nan_to_num(column.astype("<f8"), nan=-1.0).tobytes()).hexdigest()


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _names_beside(folder: Path) -> list[str] | None:
    try:
        classes = classes_beside(folder)
    except InputError:
        return None
    return classes.names if classes else []
