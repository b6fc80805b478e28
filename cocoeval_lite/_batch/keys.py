"""Name a result after everything that it depends on."""

from __future__ import annotations

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._api import protocol_of
from cocoeval_lite._base.arrays import Array
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._batch.scoring import Job
from cocoeval_lite._batch.sources import files_of
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.options import OPTIONS, Options
from cocoeval_lite._files.class_lists import classes_beside
from cocoeval_lite._files.paths import suffix_of
from cocoeval_lite._formats.detection import is_named_for_its_image
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._loading.pixels import with_sizes

# What the first release's keys hold, each in its own place, or has no bearing on a result. These
# never grow. Whatever they do not name joins a key by itself, but only where it is set, so that
# the keys of existing stores hold.
_FIRST_PROTOCOLS = ("coco", "voc07", "voc12", "lvis", "dota")
_FIRST_RULES = "protocol iou_type iou max_dets area_ranges sigmas count_difficult"
_FIRST_TRUTH_OPTIONS = "gt_format gt_box_format image_set"
_FIRST_READING_OPTIONS = """names images drop_invalid pred_format box_format score_column normalized
    input_size resize class_shift contiguous_classes coco_classes join_by only_predicted_images"""
_FIRST_FIELDS = """source iou_type images classes image label shapes area crowd difficult
    marked_ignore unscorable format positional misleading_ids federation unsized image_sets
    image_set origin warnings ids names sizes numbered"""


def job_digest(job: Job, threads: int) -> str:
    rules, truth = job.protocol, job.truth
    options = _without(job.options.portable().in_force(), f"{_FIRST_RULES} {_FIRST_TRUTH_OPTIONS}")
    if "images" in options:  # They matter only for the sizes that the ground truth lacks.
        options["images"] = _numbers(with_sizes(truth.images, None, job.options, threads).sizes)
    for name, path in job.options.paths().items():
        if OPTIONS[name].kind.read is None and name in options and name != "images":
            options[name] = [[part, _file_digest(file)] for part, file in _files_under(path)]
    # Attributes are slow to read, and nothing that the first release had uses them.
    is_new = rules.name not in _FIRST_PROTOCOLS or bool(_without(options, _FIRST_READING_OPTIONS))
    further = _further_rules(job) | _further_columns(truth, with_attributes=is_new)
    return digest(
        [
            1,  # The layout of this list.
            [rules.name, rules.iou_type, rules.iou_thresholds, rules.area_ranges, rules.max_dets],
            [rules.overlap.sigmas, rules.count_difficult],
            [job.metric, job.resamples, job.seed],
            options,
            _truth_facts(truth),
            *([further] if further else []),
        ]
    )


def _further_rules(job: Job) -> dict[str, Any]:
    """The protocol's fields that are not what its name and the first release's options give."""
    first = {name: job.options.given.get(name) for name in _FIRST_RULES.split()}
    usual = protocol_of(Options.parse(first), job.truth)
    fields = {field.name: getattr(job.protocol, field.name) for field in dataclasses.fields(usual)}
    return {name: value for name, value in fields.items() if value != getattr(usual, name)}


def _further_columns(truth: GroundTruth, with_attributes: bool) -> dict[str, Any]:
    tables = {
        "objects": {field.name: field.default for field in dataclasses.fields(truth)},
        "images": dict.fromkeys(truth.images._fields) | truth.images._field_defaults,
        "classes": dict.fromkeys(truth.classes._fields) | truth.classes._field_defaults,
    }
    further = {}
    for table, defaults in tables.items():
        for name, default in _without(defaults, _FIRST_FIELDS).items():
            value = getattr(getattr(truth, table, truth), name)
            if isinstance(value, Attributes):
                is_set = with_attributes and bool(value)
            elif isinstance(value, np.ndarray):
                is_set = bool(value.any())
            else:
                is_set = value != default and value not in (None, {}, [])
            if is_set:
                further[f"{table}.{name}"] = value
    return further


def _without(values: Mapping[str, Any], names: str) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names.split()}


def _files_under(path: Path) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [(path.suffix, path)]
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return [(file.relative_to(path).as_posix(), file) for file in files]


def result_key(of_job: str, paths: Sequence[Path]) -> str:
    """A file of a whole set keeps its key under another name. That of one image does not."""
    files = list(files_of(paths))
    texts = [file for _, file in files if suffix_of(file) == ".txt"]
    contents = [[name, _file_digest(file)] for name, file in files]
    if len(files) == 1 and not texts and not is_named_for_its_image(files[0][1]):
        contents[0][0] = suffix_of(files[0][1])
    folders = dict.fromkeys(file.parent for file in texts)
    return digest([of_job, contents, [_names_beside(folder) for folder in folders]])


def digest(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()


def _plain(value: Any) -> Any:
    """What JSON cannot write by itself."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    if dataclasses.is_dataclass(value):
        return [type(value).__name__, vars(value)]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    return value.__qualname__ if callable(value) else np.asarray(value).tolist()


def _truth_facts(truth: GroundTruth) -> list[Any]:
    """As it was read, which covers every file and option that had a say in it."""
    flags = truth.crowd, truth.difficult, truth.marked_ignore, truth.unscorable
    columns = truth.images.sizes, truth.image, truth.label, truth.area, *flags
    shapes = hashlib.sha256()
    for row in () if GEOMETRIES[truth.iou_type].is_box else range(len(truth)):
        shapes.update(digest(truth.shapes.coco_members(row)).encode())
    return [
        [truth.images.ids, truth.images.names, *truth.classes[:3]],
        [_numbers(column) for column in (*columns, truth.shapes.bounds.values)],
        [truth.shapes.bounds.corners, shapes.hexdigest()],
        [truth.format, truth.positional, truth.unsized is None, truth.misleading_ids],
        [list(listing.items()) for listing in truth.federation or ()],
        {name: _file_digest(path) for name, path in truth.image_sets.items()},
        [[warning.code, warning.count] for warning in truth.warnings],
    ]


def _numbers(column: Array) -> str:
    return hashlib.sha256(np.nan_to_num(column.astype("<f8"), nan=-1.0).tobytes()).hexdigest()


def _file_digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            hashed.update(block)
    return hashed.hexdigest()


def _names_beside(folder: Path) -> list[str] | None:
    try:
        classes = classes_beside(folder)
    except InputError:
        return None
    return classes.names if classes else []
