"""Results with one file for each class, as the VOC and DOTA devkits take them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cocoeval_lite._base.errors import InputError, InputWarning, counted, some
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import Records
from cocoeval_lite._files.opening import first_lines
from cocoeval_lite._files.paths import image_stem, stem_of
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._formats.text.lines import quadrilaterals, shape_columns
from cocoeval_lite._formats.text.reading import read_lines

VOC_NAME = re.compile(r"(?P<run>(comp\d+[_-](.*?[_-])??)?det_)(?P<rest>.+_.+)")
DOTA_NAME = re.compile(r"(?P<run>Task[12]_)(?P<rest>.+)", re.IGNORECASE)
LAYOUTS = {5: "image score xmin ymin xmax ymax", 9: "image score x1 y1 x2 y2 x3 y3 x4 y4"}


def named_as_results(paths: Sequence[Path]) -> list[Path]:
    return [path for path in paths if _devkit_name(stem_of(path))]


def claims(source: Source, request: Request) -> bool:
    """Whether the files' names are those of classes, and not of images."""
    paths, classes = source.files if source.is_text else [], _class_names(request)
    stems = list(map(stem_of, paths))
    of_devkits = sum(1 for stem in stems if _devkit_name(stem))
    of_classes = max(sum(stem in classes for stem in stems), of_devkits)
    return of_classes > 0 and of_classes > sum(map(_image_names(request).__contains__, stems))


def read(source: Source, request: Request) -> Records:
    image_set, classes = _one_run(
        source.path, named_as_results(source.files) or source.files, request
    )
    lines = read_lines(list(classes), request.threads)
    is_dota = request.options.pred_format == "dota" or lines.usual_width() >= 8
    width = 9 if is_dota else 5
    if (lines.numbers.lengths > width).any():
        images = _image_names(request)
        lines = lines.with_numbered_heads(width, lambda head: image_stem(head) in images)
    misshapen = (lines.numbers.lengths != width) | lines.difficult
    if len(misshapen) and (lines.numbers.lengths == width - 1).all():
        raise InputError(
            f"{lines.first(misshapen)} has no score, and nor has any other line. AP ranks "
            f"predictions by their scores, so write each line as `{LAYOUTS[width]}`."
        )
    table = lines.columns(width)
    if request.options.score_column == "last":
        table = np.roll(table, 1, axis=1)
    corners = np.ascontiguousarray(table[:, 1:])
    boxes, outlines = (
        shape_columns(quadrilaterals(corners), request.iou_type) if is_dota else (corners, None)
    )
    return Records(
        str(source.path),
        "dota" if is_dota else "voc",
        lines.places,
        lines.heads,
        IdColumn.of(classes.values()).take(lines.places.files()),
        boxes,
        outlines,
        numbers={"score": table[:, 0].copy()},
        box_format="xyxy",
        image_key="name",
        label_key="name",
        image_set=image_set,
        unreadable=lines.unreadable(misshapen, LAYOUTS[width]),
        warnings=[] if is_dota else _absent(source.path, set(classes.values()), request),
    )


def _absent(source: Path, present: set[str], request: Request) -> list[InputWarning]:
    """VOC's writers leave a file even for a class of which nothing was found."""
    truth = request.truth_classes
    # Classes that are not numbered were gathered from the objects, so each has some.
    names = truth.names if truth and not truth.numbered else []
    if not (absent := [name for name in names if name not in present]):
        return []
    message = (
        f"{source} has no result file for {counted(len(absent), 'class')} of the ground truth: "
        f"{some(absent)}. Their objects count as missed. If nothing was found, add empty files."
    )
    return [InputWarning("files-missing", message, len(absent))]


def _devkit_name(stem: str) -> re.Match[str] | None:
    return VOC_NAME.fullmatch(stem) or DOTA_NAME.fullmatch(stem)


def _class_names(request: Request) -> dict[str, str]:
    """The ground truth's classes, by each way in which a file's name may spell them."""
    names = request.class_names
    spelt = {name.replace(" ", space): name for space in "-_" for name in names}
    return spelt | {name: name for name in names}


def _image_names(request: Request) -> set[Id]:
    if request.truth_images is None:
        return set()
    return {*map(str, request.truth_images.ids), *map(image_stem, request.truth_images.names)}


def _readings(path: Path) -> list[tuple[str, str, str]]:
    """Each way to split a file's name into a run, an image set and a class, shortest set first."""
    match = _devkit_name(stem_of(path))
    if match is None:
        return [("", "", stem_of(path))]
    run, rest = match["run"], match["rest"]
    if match.re is DOTA_NAME:
        return [(run, "", rest)]
    cuts = [at for at in range(1, len(rest) - 1) if rest[at] == "_"]
    return [(run, rest[:at], rest[at + 1 :]) for at in cuts]


def _one_run(
    source: Path, paths: Sequence[Path], request: Request
) -> tuple[str | None, dict[Path, str]]:
    """The image set that the files are named after, and the class of each."""
    known = _class_names(request)
    readings = {path: _readings(path) for path in paths}
    votes = Counter(
        image_set for ways in readings.values() for _, image_set, name in ways if name in known
    )
    runs: dict[tuple[str, str], dict[Path, str]] = {}
    for path, ways in readings.items():
        run, image_set, name = max(ways, key=lambda way: votes[way[1]])
        runs.setdefault((run, image_set), {})[path] = known.get(name, name)
    chosen = list(runs)
    if len(runs) > 1 and len({run for run, _ in runs}) == 1:  # One run, on several image sets.
        chosen = [key for key in runs if _fit_the_truth(list(runs[key]), request)] or chosen
    if len(chosen) > 1:
        patterns = [f"{run}{image_set}{'_' * bool(image_set)}*.txt" for run, image_set in chosen]
        raise InputError(
            f"{source} holds the results of several runs: {some(patterns)}. "
            "Give one of these patterns, in quotes, after the folder's name and a slash."
        )
    return chosen[0][1] or None, runs[chosen[0]]


def _fit_the_truth(paths: Sequence[Path], request: Request) -> bool:
    images = _image_names(request)
    return all(image_stem(line.split()[0]) in images for line in first_lines(paths))
