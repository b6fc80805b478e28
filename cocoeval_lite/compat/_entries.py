"""`evalImgs`, as dicts that are filled in when they are first looked at.

Training loops move these entries about, pickle them and assign them back, but seldom look inside.
While nobody has, each still tells which inputs it is from, and the engine can score the lot.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, repeat
from operator import is_not
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Ints
from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.records import ImageList
from cocoeval_lite._data.rows import joined_columns
from cocoeval_lite.compat._cells import Cells
from cocoeval_lite.compat._scene import Inputs

_FILLING = threading.Lock()
_DICT_METHODS = """
    __contains__ __delitem__ __eq__ __getitem__ __ior__ __iter__ __len__ __ne__ __or__ __repr__
    __reversed__ __ror__ __setitem__ clear copy get items keys pop popitem setdefault update values
"""
_NOT_OURS = "The client's code has made, read or rearranged the entries of evalImgs."


class Entry(dict[str, Any]):
    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return dict, (dict(self),)


class UnreadEntry(Entry):
    """It holds just its `maker` and its `index`. Any method turns it into a full Entry."""

    __slots__ = ()

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        maker, index = dict.values(self)
        return maker, (index,)


class _Maker(Cells):
    """Called with an index, it makes that entry. So a pickle holds little more than indexes."""

    def __call__(self, index: int) -> UnreadEntry:
        return UnreadEntry(maker=self, index=index)


def _fill(entry: Any) -> None:
    with _FILLING:
        if type(entry) is UnreadEntry:
            maker, index = dict.values(entry)
            members = maker.entry(index)
            dict.clear(entry)
            dict.update(entry, members)
            entry.__class__ = Entry  # type: ignore[assignment]


def _filling_first(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        for entry in arguments[:2]:  # The second may be another entry to compare with.
            _fill(entry)
        return method(*arguments, **keywords)

    return call


for _name in _DICT_METHODS.split():
    setattr(UnreadEntry, _name, _filling_first(getattr(dict, _name)))


def maker_of(inputs: Inputs) -> _Maker:
    return _Maker(inputs)


def image_of(entries: Any) -> Any:
    """The id that some entries of one image have, or None if all are None. They stay unread."""
    entry = next((each for each in entries if each is not None), None)
    if type(entry) is UnreadEntry:
        maker, index = dict.values(entry)
        ids = maker.inputs.truth.images.ids
        return ids[index % len(ids)]
    return None if entry is None else entry["image_id"]


def entries_of(inputs: Inputs) -> list[Any]:
    maker = maker_of(inputs)
    occupied = np.broadcast_to(maker.occupied()[:, None], inputs.shape)
    entries: list[Any] = [None] * occupied.size
    for index in np.flatnonzero(occupied).tolist():
        entries[index] = maker(index)
    return entries


def merged_inputs(entries: Any, image_ids: Sequence[Any], shape: tuple[int, int, int]) -> Inputs:
    """The inputs that these entries describe together.

    Raises InputError unless they are unread, and each image has all its entries in their places.
    """
    classes, ranges, images = shape
    if not isinstance(entries, list | tuple | np.ndarray) or len(entries) != np.prod(shape):
        raise InputError(_NOT_OURS)
    present = np.fromiter(map(is_not, entries, repeat(None)), bool, len(entries))
    found = list(compress(entries, present.tobytes()))
    if set(map(type, found)) != {UnreadEntry}:
        raise InputError(_NOT_OURS)
    owners: list[Any] = list(map(dict.get, found, repeat("maker")))
    numbers = {cells: number for number, cells in enumerate(dict.fromkeys(owners))}
    parts = [cells.inputs for cells in numbers]
    rules = parts[0].protocol
    if any(part.protocol != rules or part.shape[:2] != (classes, ranges) for part in parts):
        raise InputError(_NOT_OURS)

    # The images of all the parts are numbered in one run, and called sources.
    widths = np.array([part.shape[2] for part in parts])
    firsts = np.cumsum(widths) - widths
    owner = np.fromiter(map(numbers.__getitem__, owners), np.int64, len(found))
    index = np.fromiter(map(dict.get, found, repeat("index")), np.int64, len(found))
    old_lane, source = np.divmod(index, widths[owner])
    source += firsts[owner]
    lane, image = np.divmod(np.flatnonzero(present), images)
    destination, origin = np.full(widths.sum(), -1), np.full(images, -1)
    destination[source], origin[image] = image, source
    due = ranges * np.concatenate([cells.occupied().sum(axis=0) for cells in numbers])
    one_to_one = (destination[source] == image).all() and (origin[image] == source).all()
    complete = (np.bincount(source, minlength=len(due)) == due)[destination >= 0].all()
    if not (one_to_one and complete and (lane == old_lane).all()):
        raise InputError(_NOT_OURS)
    sources = [id_ for part in parts for id_ in part.truth.images.ids]
    own = {place: sources[at] for place, at in enumerate(origin.tolist()) if at >= 0}
    destinations = np.split(destination.astype(np.int32), firsts[1:])
    return _joined(parts, destinations, _ids_by_place(own, image_ids))


def _ids_by_place(own: dict[int, Any], listed: Sequence[Any]) -> list[Any]:
    """Entries know their image best: D-FINE sorts the ids, and leaves entries in the ranks' order.

    Places without entries take the ids that are left.
    """
    taken = set(own.values())
    left = (id_ for id_ in listed if id_ not in taken)
    return [own[place] if place in own else next(left, id_) for place, id_ in enumerate(listed)]


def _joined(parts: list[Inputs], destinations: list[Array], image_ids: Sequence[Any]) -> Inputs:
    """`destinations` has the new place of each part's images, or -1 for those left out."""

    def join(sides: list[Any], ids: list[Ints]) -> tuple[Any, Ints]:
        image = np.concatenate(
            [places[side.image] for side, places in zip(sides, destinations, strict=True)]
        )
        whole = replace(sides[0], **joined_columns(sides) | {"image": image})
        kept = np.flatnonzero(image >= 0)
        return whole if len(kept) == len(image) else whole.take(kept), np.concatenate(ids)[kept]

    truth, object_ids = join([part.truth for part in parts], [part.object_ids for part in parts])
    predictions, prediction_ids = join(
        [part.predictions for part in parts], [part.prediction_ids for part in parts]
    )
    predictions = replace(predictions, truth=replace(truth, images=ImageList.unnamed(image_ids)))
    return Inputs(predictions, parts[0].protocol, object_ids, prediction_ids)
