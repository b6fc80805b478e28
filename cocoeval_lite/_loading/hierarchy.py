"""A tree of classes, as Open Images has: what is a dog is an animal, and no animal is no dog."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cocoeval_lite._base.arrays import Ints, Ragged
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.records import ClassList, Federation
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes
from cocoeval_lite._loading.lookup import plain

if TYPE_CHECKING:
    from cocoeval_lite._loading.image_labels import ImageLabels


def read_hierarchy(given: Any) -> Mapping[str, Any]:
    """From a JSON file, or from what one holds."""
    source = "hierarchy"
    if isinstance(given, str | os.PathLike):
        source, path = str(given), Path(given)
        given = parse_json(path, read_bytes(path), lines_allowed=False)
    if not _ancestors(given, source):
        raise InputError(f'{source} has no classes. List them under "Subcategory" of its root.')
    tree: Mapping[str, Any] = given
    return tree


def _ancestors(tree: Any, source: str = "hierarchy") -> dict[str, set[str]]:
    """Each class with all that are above it, wherever it stands. The root is no class."""
    found: dict[str, set[str]] = {}
    waiting: list[tuple[Any, set[str] | None]] = [(tree, None)]
    while waiting:
        node, above = waiting.pop()
        children = node.get("Subcategory", []) if isinstance(node, Mapping) else None
        if not isinstance(children, list) or (above is not None and "LabelName" not in node):
            raise InputError(
                f"{source} is no class tree, as it holds {quote(node)}. Give each class as "
                '{"LabelName": ..., "Subcategory": [...]}, as bbox_labels_600_hierarchy.json does.'
            )
        line = set()
        if above is not None:
            line = above | {name := plain(node["LabelName"])}
            found.setdefault(name, set()).update(line)
        waiting += [(child, line) for child in children]
    return found


def with_class_knowledge(
    truth: GroundTruth, hierarchy: Any, verified: ImageLabels | None = None
) -> GroundTruth:
    """Copy objects and present classes up the tree, and absent classes down it."""
    ancestors = {} if hierarchy is None else _ancestors(read_hierarchy(hierarchy))
    truth = replace(truth, warnings=(*truth.warnings, *_about_strangers(truth, ancestors)))
    if not truth.classes.numbered:  # The boxes alone have not named every class.
        truth = _with_classes(truth, [*ancestors, *(verified.class_names if verified else ())])
    upwards, downwards = _relatives(truth.classes, ancestors)
    if ancestors:
        copies = upwards.take(truth.label)
        truth = truth.take(np.repeat(np.arange(len(truth)), copies.lengths))
        truth = replace(truth, label=copies.values)
    if verified is None and truth.federation is None:
        return truth

    known = truth.federation or Federation({}, {}, {})
    absent, present = _cells(truth, known.absent), _cells(truth, known.partly_labelled)
    if verified is not None:
        more_absent, more_present = verified.cells(truth)
        boxed = truth.image * np.int64(len(truth.classes.ids)) + truth.label
        absent = np.append(absent, more_absent)
        present = np.append(present, more_present[~np.isin(more_present, boxed)])
    lists = _listed(truth, absent, downwards), _listed(truth, present, upwards)
    return replace(truth, federation=Federation(*lists, known.frequency))


def _about_strangers(truth: GroundTruth, known: Mapping[str, object]) -> Iterator[InputWarning]:
    names = truth.class_names
    used = [names[label] for label in np.flatnonzero(np.bincount(truth.label)).tolist()]
    if not known or not (strangers := [name for name in used if plain(name) not in known]):
        return
    if len(strangers) == len(used):
        raise InputError(
            f"The hierarchy has none of the classes of {truth.source}: it has {some(sorted(known))}"
            f", and they are {some(used)}. Name the classes as its LabelName does."
        )
    message = (
        f"The hierarchy lacks {counted(len(strangers), 'labelled class')}, whose objects count "
        f"for no ancestor: {some(strangers)}. Check that it is the one for these boxes."
    )
    yield InputWarning("classes-outside-hierarchy", message, len(strangers))


def _with_classes(truth: GroundTruth, more: Sequence[str]) -> GroundTruth:
    names = sorted({*truth.classes.names, *more})
    index = {name: label for label, name in enumerate(names)}
    label = np.array([index[name] for name in truth.classes.names], np.int32)[truth.label]
    classes = ClassList(list(range(1, len(names) + 1)), names, numbered=False)
    return replace(truth, classes=classes, label=label)


def _relatives(classes: ClassList, ancestors: Mapping[str, set[str]]) -> tuple[Ragged, Ragged]:
    """For each class, itself and those above it, and itself and those below it."""
    names = list(map(plain, classes.names))
    index = {name: label for label, name in enumerate(names)}
    above = [
        [label, *sorted(index[one] for one in ancestors.get(name, set()) - {name} if one in index)]
        for label, name in enumerate(names)
    ]
    below: list[list[int]] = [[] for _ in names]
    for label, line in enumerate(above):
        for ancestor in line:
            below[ancestor].append(label)
    up, down = (Ragged.of_rows(list(map(np.array, rows)), np.int32) for rows in (above, below))
    return up, down


def _cells(truth: GroundTruth, classes_of: Mapping[Id, list[Id]]) -> Ints:
    """A class in an image is the cell: image times the number of classes, plus label."""
    index = {id_: label for label, id_ in enumerate(truth.classes.ids)}
    cells = [
        image * len(index) + index[id_]
        for image, image_id in enumerate(truth.images.ids if classes_of else ())
        for id_ in classes_of.get(image_id, ())
        if id_ in index
    ]
    return np.array(cells, np.int64)


def _listed(truth: GroundTruth, cells: Ints, relatives: Ragged) -> dict[Id, list[Id]]:
    """For each image, the ids of the cells' classes and of their relatives."""
    classes = max(len(truth.classes.ids), 1)
    image, label = np.divmod(cells, classes)
    related = relatives.take(label)
    cells = np.sort(np.repeat(image, related.lengths) * classes + related.values)
    image, label = np.divmod(cells[np.diff(cells, prepend=-1) > 0], classes)
    ids = np.array(truth.classes.ids, object)[label].tolist()
    ends = np.searchsorted(image, np.arange(len(truth.images.ids) + 1)).tolist()
    spans = zip(truth.images.ids, ends, ends[1:], strict=False)
    return {id_: ids[start:stop] for id_, start, stop in spans if start < stop}
