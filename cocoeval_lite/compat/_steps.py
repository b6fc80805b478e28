"""`computeIoU` and `evaluateImg` from the engine, for loops such as DETR's that call them by hand.

A step is answered only if `evaluate()` would have taken it just so, and is otherwise DECLINED.
They are taken millions of times, so all that can be is looked up beforehand.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite.compat import _ids, _settings
from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._cells import Cells
from cocoeval_lite.compat._entries import maker_of

DECLINED: Any = object()
Cell = tuple[Any, Any]  # The ids of an image and a class.


class Prepared:
    """A call of `_prepare`, whose `_gts` and `_dts` the client has not seen."""

    def __init__(self, run: Any, groups: dict[str, Any]) -> None:
        self.groups, self._sides = groups, (run.cocoGt, run.cocoDt)
        self._params = _settings.snapshot(run.params)
        self._is_read = False
        self._ious: dict[Cell, Any] = {}
        # Where each cell's first entry stands in `evalImgs`, or None if the cell is empty.
        self._places: dict[Cell, int | None] = {}

    def overlaps(self, run: Any, cell: Cell) -> Any:
        if not self._is_read:
            self._read(run)
        own, now, then = self._ious.get(cell), run.params, self._params
        if own is None or not self._has_same_groups(run):
            return DECLINED
        if now.iouType != then.iouType or now.maxDets[-1] != then.maxDets[-1]:
            return DECLINED
        if now.iouType == "keypoints" and np.asarray(now.kpt_oks_sigmas).tobytes() != self._sigmas:
            return DECLINED
        return own.copy()

    def entry(self, run: Any, cell: Cell, ends: Any, limit: Any) -> Any:
        place = self._places.get(cell, DECLINED)
        if place is DECLINED or not self._has_same_groups(run):
            return DECLINED
        if place is None:
            return None
        offset, own, given = self._offsets.get(tuple(ends)), self._ious[cell], run.ious.get(cell)
        if offset is None or limit != self._params.maxDets[-1] or type(given) is not type(own):
            return DECLINED
        if len(given) != len(own) or (len(own) and given.tobytes() != own.tobytes()):
            return DECLINED
        if np.asarray(run.params.iouThrs).tobytes() != self._thresholds:
            return DECLINED
        return self._make(place + offset)

    def _has_same_groups(self, run: Any) -> bool:
        now, then, assigned = run.params, self._params, run.__dict__
        if "_gts" in assigned or "_dts" in assigned or now.useCats != then.useCats:
            return False
        return bool(now.useCats) or list(now.catIds) == list(then.catIds)

    def _read(self, run: Any) -> None:
        """Where the engine would differ, no cell becomes known."""
        self._is_read, params = True, self._params
        is_plain = len(set(params.imgIds)) == len(params.imgIds)
        is_plain &= list(params.maxDets) == sorted(params.maxDets)
        if not is_plain or self._sides != (run.cocoGt, run.cocoDt):
            return
        try:
            run._check_steps()
            inputs = run._inputs(params)
        except InputError:
            return
        truth, (_, ranges, images) = inputs.truth, inputs.shape
        self._make = maker_of(inputs)
        self._thresholds = np.array(params.iouThrs, float).tobytes()
        self._sigmas = np.array(inputs.protocol.overlap.sigmas).tobytes()
        self._offsets = {tuple(ends): at * images for at, ends in enumerate(params.areaRng)}
        with in_bulk():
            ious = Cells(inputs).overlaps()
            places: dict[Cell, int | None] = dict.fromkeys(ious)
            for label, image in np.argwhere(self._make.occupied()).tolist():
                cell = truth.images.ids[image], truth.classes.ids[label]
                places[cell] = label * ranges * images + image
        self._ious, self._places = ious, places
        if inputs.has_match_that_ids_would_hide(thread_count(None)):
            _ids.warn_of_zero()
