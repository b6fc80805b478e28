"""List the ground truth's classes, and decide which of them each prediction names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, quote, some
from cocoeval_lite._base.faults import Faults
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, Records
from cocoeval_lite._loading.lookup import AMBIGUOUS, by_id, index_of, plain, sorted_rows, unquoted

# COCO's 80 classes keep their ids from a longer list.
COCO_IDS = sorted(set(range(1, 91)) - {12, 26, 29, 30, 45, 66, 68, 69, 71, 83})


class ClassJoin(NamedTuple):
    classes: Indexes  # The class of each distinct label.
    shown: Sequence[Id]  # What to call each label in a message.


def with_numbered_classes(records: Records) -> Records:
    """Names that are all plain numbers, as in <name>14</name>, are class indexes."""
    names = records.label.values
    if records.label_key != "name" or records.classes or not names:
        return records
    if not all(str(name).isdecimal() and str(unquoted(name)) == name for name in names):
        return records
    return replace(records, label=records.label.renamed(map(unquoted, names)), label_key="position")


def with_chosen_labels(records: Records, truth: ClassList, options: Options) -> Records:
    """Where predictions have both the id and the name of their class, go by one of them."""
    if (other := records.other_label) is None:
        return records
    renumbered = options.class_shift or options.contiguous_classes or options.coco_classes
    if records.label_key == "name":  # As in a table. They are the safer, if the truth uses them.
        named = [name in truth.names for name in records.label.values if name != ""]
        # One column of numbers stands for both. It holds names only if all of them are names.
        if list(map(unquoted, records.label.values)) == other.values:
            named = [all(named) and options.names is None]
        if renumbered or not any(named):
            return replace(records, label=other, label_key="id", other_label=None)
        return records
    if renumbered or options.names is not None or records.classes or records.unreadable:
        return records
    # Ids stand, as for pycocotools, unless the names show them to be the model's own, as in SAHI.
    ids, names = records.label, other
    name_of = {str(id_): name for id_, name in zip(truth.ids, truth.names, strict=True)}
    code_of = {name: code for code, name in enumerate(names.values)}
    meant = np.array([code_of.get(name_of.get(str(id_), ""), -1) for id_ in ids.values])
    known = np.array([name != "" and name in truth.names for name in names.values], bool)
    if not len(clashes := np.flatnonzero(known[names.codes] & (meant[ids.codes] != names.codes))):
        return records
    message = (
        f"Classes were joined by category_name, since the category_id of "
        f"{quote(names.at(clashes[0]))} is {quote(ids.at(clashes[0]))}, unlike the ground truth's. "
        "pycocotools would use the id."
    )
    has_ids = ids.values != names.values
    notes = [InputWarning("classes-by-name", message, len(clashes))] if has_ids else []
    warnings = [*records.warnings, *notes]
    return replace(records, label=names, label_key="name", other_label=None, warnings=warnings)


def truth_classes(records: Records, options: Options, faults: Faults) -> tuple[ClassList, Indexes]:
    labels = records.label
    classes = records.classes or _implied_classes(records, faults)
    if options.names is not None and not any(classes.names):
        names = _given_names(options)
        if records.label_key == "position":
            classes = ClassList(list(range(len(names))), names)
        else:
            classes = classes._replace(names=[_at(names, id_) or "" for id_ in classes.ids])
    classes = classes.take(sorted_rows(classes.ids))
    if records.label_key == "name":
        index = index_of(enumerate(map(plain, classes.names)))
        found = np.array([index.get(plain(name), UNKNOWN) for name in labels.values], np.int32)
    else:
        found = by_id(classes.ids, labels.values)
    label = found.take(labels.codes)
    if (found < 0).any():
        faults.add(
            label < 0,
            lambda row: (
                f"the class {quote(labels.at(row))} is not among the listed categories "
                f"({some(classes.ids)})"
            ),
            "Add it to the list, and check that both count from the same number",
        )
    return classes, np.maximum(label, 0)


def join_classes(records: Records, truth: GroundTruth, options: Options) -> ClassJoin:
    labels = records.label.values
    by_place = options.contiguous_classes or options.coco_classes
    if records.label_key == "name":
        if by_place or options.class_shift:
            raise InputError(f"{records.source} names its classes, so they cannot be renumbered.")
        return _by_name(labels, records, truth)
    coco_names = _coco_names(truth, options)
    if by_place and options.names is not None and not (truth.positional or coco_names):
        raise InputError("--names says which class each number is, so they cannot be renumbered.")
    if shift := options.class_shift:
        labels = [n + shift if isinstance(n := unquoted(id_), int) else id_ for id_ in labels]
    if coco_names:
        named = [coco_names.get(unquoted(id_), unquoted(id_)) for id_ in labels]
        return _by_own_names(named, labels, records, truth)
    if options.coco_classes:
        if len(truth.classes.ids) > len(COCO_IDS) or options.contiguous_classes:
            raise InputError("--coco-classes needs COCO's 80 classes, and no --contiguous-classes.")
        places = by_id(COCO_IDS, labels).tolist()
        known = truth.classes.ids if truth.positional else range(len(truth.classes.ids))
        return ClassJoin(by_id(known, places), labels)

    names = None if by_place else _own_names(labels, records, truth, options)
    if names is not None and any(truth.classes.names):
        return _by_own_names(names, labels, records, truth)
    if options.contiguous_classes or (records.label_key == "position" and not truth.positional):
        rows = range(len(truth.classes.ids))
        return ClassJoin(by_id(rows, labels), labels)
    classes = by_id(truth.classes.ids, labels)
    if any(isinstance(unquoted(label), str) for label in labels) and any(truth.classes.names):
        classes = np.where(classes < 0, _by_name(labels, records, truth).classes, classes)
    return ClassJoin(np.maximum(classes, UNKNOWN), labels)


def _implied_classes(records: Records, faults: Faults) -> ClassList:
    labels = records.label
    if faults.dropped is not None:
        labels = labels.take(~faults.dropped)
    used = labels.without_unused().values
    if records.label_key != "name":
        return ClassList(used, [""] * len(used))
    names = sorted(set(map(plain, used)))
    return ClassList(list(range(1, len(names) + 1)), names, numbered=False)


def _given_names(options: Options) -> list[str]:
    from cocoeval_lite._files.class_lists import read_names

    return read_names(options.names)


def _at(names: Sequence[str], position: Id) -> str | None:
    number = unquoted(position)
    return names[number] if isinstance(number, int) and 0 <= number < len(names) else None


def _own_names(
    labels: Sequence[Id], records: Records, truth: GroundTruth, options: Options
) -> list[Id] | None:
    """The name of each label, or its number if it has none. None if nothing names them."""
    listing = records.classes if records.classes and any(records.classes.names) else None
    if options.names is not None:
        names = _given_names(options)
        meant_for_truth = truth.positional and names == truth.classes.names
        if not (listing and meant_for_truth):
            listing = ClassList(list(range(len(names))), names)
    if listing is None:
        return None
    rows = by_id(listing.ids, labels).tolist()
    return [
        listing.names[row] if row >= 0 else unquoted(label)
        for row, label in zip(rows, labels, strict=True)
    ]


def _coco_names(truth: GroundTruth, options: Options) -> dict[Id, Id]:
    """Each COCO id's name, where a list of the 80 is given for labels that have other classes."""
    if not options.coco_classes or options.names is None or options.contiguous_classes:
        return {}
    names = _given_names(options)
    has_them_all = truth.positional and len(truth.classes.ids) == len(COCO_IDS)
    if has_them_all or len(names) != len(COCO_IDS):
        return {}
    return dict(zip(COCO_IDS, names, strict=True))


def _by_own_names(
    names: Sequence[Id], ids: Sequence[Id], records: Records, truth: GroundTruth
) -> ClassJoin:
    join = _by_name(names, records, truth, ids)
    unnamed = np.array([not isinstance(name, str) for name in names], bool)
    return join._replace(classes=np.where(unnamed, np.int32(UNKNOWN), join.classes))


def _by_name(
    names: Sequence[Id], records: Records, truth: GroundTruth, ids: Sequence[Id] | None = None
) -> ClassJoin:
    index = index_of(enumerate(map(plain, truth.class_names)))
    classes = np.array([index.get(plain(name), UNKNOWN) for name in names], np.int32)
    if len(records) and not any(truth.classes.names) and (classes < 0).all():
        raise InputError(
            f"{records.source} names its classes ({some(names)}), but {truth.source} only numbers "
            "them. Give the list of names with --names."
        )
    for at in np.flatnonzero(classes == AMBIGUOUS).tolist():
        classes[at] = _namesake(names[at], None if ids is None else ids[at], records, truth)
    return ClassJoin(classes, names)


def _namesake(name: Id, id_: Id | None, records: Records, truth: GroundTruth) -> int:
    """Of several classes with one name: the only one with objects, or else the one with the id."""
    alike = [row for row, other in enumerate(truth.class_names) if plain(other) == plain(name)]
    labelled = [row for row in alike if (truth.label == row).any()]
    if len(labelled) < 2:
        return (labelled or alike)[0]
    for row in labelled:
        if truth.classes.ids[row] == id_:
            return row
    raise InputError(
        f"{records.source} names the class {quote(name)}, and {truth.source} has "
        f"{len(labelled)} classes of that name. Rename them apart, or predict classes by id."
    )
