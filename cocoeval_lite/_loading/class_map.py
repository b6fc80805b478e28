"""Rename, merge, drop or pool classes. This comes after the join, and changes no loaded object."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cocoeval_lite._base.arrays import Indexes
from cocoeval_lite._base.errors import InputError, InputWarning, quote, some
from cocoeval_lite._data.class_map import ClassMap
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, Federation
from cocoeval_lite._files.class_lists import read_yaml
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import read_bytes
from cocoeval_lite._files.paths import suffix_of
from cocoeval_lite._loading.classes import join_classes
from cocoeval_lite._loading.lookup import plain

Side = TypeVar("Side", GroundTruth, Predictions)
DROPPED = -2
ONE_CLASS = ClassList([1], ["object"])
YAML_NULLS = ("", "~", "null", "Null", "NULL")
RAREST_FIRST = "rcf"


def class_map_of(options: Options) -> ClassMap:
    renames = {} if options.class_map is None else read_class_map(options.class_map)
    only = options.classes and tuple(sorted(set(map(plain, options.classes))))
    return ClassMap(tuple(sorted(renames.items())), only, options.class_agnostic)


def read_class_map(given: Any) -> dict[str, str | None]:
    """From a JSON or YAML file, or from a mapping."""
    source, is_yaml = "class_map", False
    if isinstance(given, str | os.PathLike):
        source, path = str(given), Path(given)
        if suffix_of(path) == ".json":
            given = parse_json(path, read_bytes(path), lines_allowed=False)
        else:
            given, is_yaml = read_yaml(path), True
    remedy = (
        "Give each class's name with its new name, or with null to drop it, as in "
        '{"couch": "sofa", "kite": null}.'
    )
    if not isinstance(given, Mapping):
        raise InputError(f"{source} holds no class map, but {quote(given)}. {remedy}")
    renames: dict[str, str | None] = {}
    for old, new in given.items():
        drops = new is None or (is_yaml and new in YAML_NULLS)
        if not _is_name(old) or not (drops or _is_name(new)):
            raise InputError(f"{source} maps {quote(old)} to {quote(new)}. {remedy}")
        renames[plain(old)] = None if drops else plain(new)
    return renames


def mapped_truth(truth: GroundTruth, rule: ClassMap | None) -> GroundTruth:
    """Its classes do not depend on the predictions, so checkpoints share them."""
    if rule is None:
        return truth
    truth = _regrouped(truth, rule)[0]
    return _pooled_truth(truth) if rule.agnostic else truth


def mapped(given: Predictions, rule: ClassMap | None) -> Predictions:
    if rule is None:
        return given
    truth, new_class = _regrouped(given.truth, rule)
    renames, known = dict(rule.renames), len(new_class)
    index = {plain(name): row for row, name in enumerate(truth.class_names)}
    names, lacking = predicted_classes(given), {}
    for name in names.values[known:]:
        new = renames.get(plain(name), plain(name))
        if new is None or (rule.only is not None and new not in index):
            new_class.append(DROPPED)
            continue
        new_class.append(index.get(new, UNKNOWN))
        if new not in index:
            lacking[new] = name if new == plain(name) else new
    predictions = replace(
        _relabelled(given, np.array(new_class, np.int32)[names.codes]),
        truth=truth,
        unknown_classes=list(lacking.values()),
        unmapped=given,
        given_truth=None,  # The files no longer say what is scored.
        warnings=(*given.warnings, *_about_unused(renames, names.values)),
    )
    if not rule.agnostic:
        return predictions
    return replace(_pooled(predictions), truth=_pooled_truth(truth), unknown_classes=())


def predicted_classes(predictions: Predictions) -> IdColumn:
    """The values are the ground truth's class names, and then the classes that it lacks."""
    names: list[Id] = [*predictions.truth.class_names]
    if not predictions.unknown_classes:
        return IdColumn(predictions.label, names)
    records, origin = predictions.records, predictions.origin
    assert records is not None
    join = join_classes(records, predictions.truth, origin.options if origin else Options())
    lacking = np.flatnonzero(join.classes == UNKNOWN)
    used = lacking[np.bincount(records.label.codes, minlength=len(join.classes))[lacking] > 0]
    codes = join.classes.copy()
    codes[used] = len(names) + np.arange(len(used))
    return IdColumn(codes[records.label.codes], names + [join.shown[at] for at in used.tolist()])


def _is_name(value: object) -> bool:
    is_text_or_id = isinstance(value, str | int | np.integer) and not isinstance(value, bool)
    return is_text_or_id and plain(value) != ""


def _regrouped(truth: GroundTruth, rule: ClassMap) -> tuple[GroundTruth, list[int]]:
    """Also the new index of each class."""
    renames, old = dict(rule.renames), list(map(plain, truth.class_names))
    new = [renames.get(name, name) for name in old]
    # A merged class has the id of the member that had its name already, or else of the first.
    heads: dict[str | None, int] = {}
    for row in sorted(range(len(old)), key=lambda row: new[row] != old[row]):
        heads.setdefault(new[row], row)
    targets = set(renames.values())  # Other namesakes stay apart.
    head = [heads[name] if name in targets else row for row, name in enumerate(new)]
    rows = sorted({row for row in head if new[row] is not None})
    classes = truth.classes.take(rows)
    names = [truth.classes.names[row] if new[row] == old[row] else str(new[row]) for row in rows]
    classes = classes._replace(names=names)
    if rule.only is not None:
        chosen = _chosen(replace(truth, classes=classes), rule.only)
        classes, rows = classes.take(chosen), [rows[at] for at in chosen]
    if not rows and truth.origin and old:
        raise InputError(f"The class map drops every class of {truth.source}. Keep at least one.")

    place = {row: at for at, row in enumerate(rows)}
    new_class = [place.get(row, DROPPED) for row in head]
    truth = _relabelled(truth, np.array(new_class, np.int32)[truth.label])
    return _with_classes(truth, classes, new_class), new_class


def _chosen(truth: GroundTruth, wanted: Sequence[str]) -> list[int]:
    """The classes with these names, or failing that, with these ids."""
    names, ids = list(map(plain, truth.class_names)), list(map(str, truth.classes.ids))
    by_name = set(wanted) & set(names)
    by_id = set(wanted) - by_name
    # A training loop may be yet to meet a class.
    if (missing := sorted(by_id.difference(ids))) and truth.origin:
        close = difflib.get_close_matches(missing[0], names, 1)
        raise InputError(
            f"--classes names {quote(missing[0])}, and {truth.source} has no such class. "
            + (f"Did you mean {quote(close[0])}?" if close else f"It has {some(names, 8)}.")
        )
    return [row for row, name in enumerate(names) if name in by_name or ids[row] in by_id]


def _relabelled(side: Side, label: Indexes) -> Side:
    side = replace(side, label=label)
    return side.take(np.flatnonzero(label != DROPPED)) if DROPPED in label else side


def _pooled(side: Side) -> Side:
    """Ties go by class first, as they do in pycocotools with useCats=0. Unknown ones come last."""
    side = side.take(np.argsort(side.label.astype(np.uint32), kind="stable"))
    return replace(side, label=np.zeros_like(side.label))


def _pooled_truth(truth: GroundTruth) -> GroundTruth:
    return _with_classes(_pooled(truth), ONE_CLASS, [0] * len(truth.classes.ids))


def _with_classes(truth: GroundTruth, classes: ClassList, new_class: Sequence[int]) -> GroundTruth:
    """What LVIS says of any member holds for a merged class, as if its id had been rewritten."""
    if (federation := truth.federation) is None:
        return replace(truth, classes=classes)
    pairs = zip(truth.classes.ids, new_class, strict=True)
    new_id = {id_: classes.ids[at] for id_, at in pairs if at != DROPPED}

    def rewritten(listing: dict[Id, list[Id]]) -> dict[Id, list[Id]]:
        return {
            image: list({new_id[id_]: None for id_ in ids if id_ in new_id})
            for image, ids in listing.items()
        }

    bands = sorted(federation.frequency.items(), key=lambda item: RAREST_FIRST.find(item[1]))
    frequency = {new_id[id_]: band for id_, band in bands if id_ in new_id}
    lists = rewritten(federation.absent), rewritten(federation.partly_labelled)
    return replace(truth, classes=classes, federation=Federation(*lists, frequency))


def _about_unused(renames: Mapping[str, str | None], known: Sequence[Id]) -> Iterator[InputWarning]:
    """A map may well name classes that these files lack, but not only those, nor near misses."""
    names = set(map(plain, known))
    unused = [name for name in renames if name not in names]
    others = {name.casefold(): name for name in sorted(names - {*renames, *renames.values()})}
    for name in unused[:100]:
        if close := difflib.get_close_matches(name.casefold(), others, 1, cutoff=0.86):
            hint = f"names {quote(name)}, which neither side has. Did you mean "
            hint += f"{quote(others[close[0]])}?"
            break
    else:
        if not unused or len(unused) < len(renames):
            return
        hint = f"changes nothing, as neither side has {some(unused)}. Put the old names first."
    yield InputWarning("class-map-unused", f"The class map {hint}", len(unused))
