"""The drop-in's COCOeval class.

The engine takes a step only where it gives just what pycocotools gives. Whatever stands in its
way raises InputError, and the inherited code takes the step instead.
"""

from __future__ import annotations

import contextlib
import copy
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite.compat import _ids, _log, _settings
from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._cells import Cells
from cocoeval_lite.compat._entries import entries_of, merged_inputs
from cocoeval_lite.compat._inherited import (
    ReferenceCOCOeval,
    is_stock,
    overlaps_are_patched,
    overridden,
    unless_patched,
)
from cocoeval_lite.compat._scene import Inputs, inputs_of
from cocoeval_lite.compat._steps import DECLINED, Prepared
from cocoeval_lite.compat._summary import Curves, print_summary

if TYPE_CHECKING:
    from cocoeval_lite._result import Result

STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
GROUPS = ("_gts", "_dts")
ON_DEMAND = ("evalImgs", "ious", *GROUPS)


@dataclass(eq=False)
class _Run:
    """The last `evaluate()` that the engine did."""

    inputs: Inputs
    arguments: tuple[Any, Any, Any]  # cocoGt, cocoDt and params, as they were then.
    made: dict[str, Any] = field(default_factory=dict)  # The attributes asked for since.
    _matches: Matches | None = None

    def matches(self) -> Matches:
        """Made on first use, since batches whose entries are joined are matched together."""
        if self._matches is None:
            self._matches = match(self.inputs.predictions, self.inputs.protocol, thread_count(None))
        return self._matches

    def attribute(self, name: str) -> Any:
        if name not in self.made:
            if name == "evalImgs":
                self.made[name] = entries_of(self.inputs)
            elif name == "ious":
                self.made[name] = Cells(self.inputs).overlaps()
            else:
                groups = _ids.prepared(*self.arguments)[0]
                self.made.update(_gts=groups["_gts"], _dts=groups["_dts"])
        return self.made[name]


class COCOeval(ReferenceCOCOeval):  # type: ignore[misc]
    """pycocotools' COCOeval. `evalImgs`, `ious` and `eval` are built when they are asked for."""

    _run: _Run | None = None
    _prepared: Prepared | None = None
    _accumulated: Curves | None = None
    _crowd_is_optional = False

    def __getattr__(self, name: str) -> Any:
        if name == "eval" and self._accumulated is not None:
            self.__dict__[name] = self._accumulated.whole
        elif name in GROUPS and (prepared := self._prepared):
            for side, groups in prepared.groups.items():
                self.__dict__.setdefault(side, groups)
            self._prepared = None
        elif name in ON_DEMAND and self._run is not None:
            with in_bulk():
                self.__dict__[name] = self._run.attribute(name)
        return object.__getattribute__(self, name)

    @unless_patched
    def evaluate(self) -> None:
        started, params, threads = time.perf_counter(), self.params, thread_count(None)
        run: _Run | None
        try:
            inputs = self._normalized_inputs(params)
            run = _Run(inputs, (self.cocoGt, self.cocoDt, _settings.snapshot(params)))
            if params.iouType != "bbox":  # The engine may yet refuse a pair of such shapes.
                run.matches()
        except InputError:
            run = None
        if run is None:
            super().evaluate()
            return
        for name in ON_DEMAND:
            self.__dict__.pop(name, None)
        self._run, self._paramsEval = run, _settings.snapshot(params)
        self._prepared = self._accumulated = None
        self.eval: dict[str, Any] = {}
        note = "" if params.useSegm is None else _log.USE_SEGM.format(kind=params.iouType)
        _log.print_progress(_log.EVALUATING, started, note=note, kind=params.iouType)
        _ids.warn_of_repeats(inputs.shadowed)
        if inputs.has_match_that_ids_would_hide(threads):
            _ids.warn_of_zero()

    @unless_patched
    def accumulate(self, p: Any = None) -> None:
        started, params = time.perf_counter(), self.params if p is None else p
        curves = None
        with contextlib.suppress(InputError):
            curves = Curves(self._matches_for(params), params)
        if curves is None:
            super().accumulate(p)
            return
        if not params.useCats:
            params.catIds = _settings.class_axis(params)
        self._accumulated = curves
        self.__dict__.pop("eval", None)
        if not self._builds_on_demand():
            self.eval = curves.whole
        _log.print_progress(_log.ACCUMULATING, started)

    @unless_patched
    def summarize(self) -> None:
        if self._curves() and self.params.iouType in ("bbox", "segm", "keypoints"):
            self.stats = print_summary(self._curves(), self.params)
        else:
            super().summarize()  # Which raises.

    def result(self) -> Result:
        """The native Result of what was evaluated, or before that, of what would be.

        It covers all the batches whose `evalImgs` were joined and assigned back. Raises
        InputError where the scores depend on the client's own code or on malformed annotations.
        """
        from cocoeval_lite._api import announce, score

        try:
            inputs = self._evaluated_inputs()
            protocol = inputs.protocol.with_levels(_settings.recall_levels_of(self.params))
        except InputError as error:
            raise InputError(
                f"There is no native result for this COCOeval. {error} Give the annotations and "
                "the predictions to cocoeval_lite.evaluate instead."
            ) from None
        result = score(inputs.named(self.cocoGt), protocol, thread_count(None))
        announce(result.warnings)
        return result

    @unless_patched
    def _prepare(self) -> None:
        with in_bulk():
            attributes, shadowed = _ids.prepared(self.cocoGt, self.cocoDt, self.params)
        for name, value in attributes.items():
            setattr(self, name, value)
        self._prepared = None
        if self._builds_on_demand():  # The engine may take the steps until the client sees these.
            groups = {name: self.__dict__.pop(name) for name in GROUPS}
            self._prepared = Prepared(self, groups)
        _ids.warn_of_repeats(shadowed)

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        found, prepared = DECLINED, self._prepared
        if prepared and self.params.iouType != "keypoints":
            found = prepared.overlaps(self, (imgId, catId))
        return super().computeIoU(imgId, catId) if found is DECLINED else found

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        found, prepared = DECLINED, self._prepared
        if prepared and self.params.iouType == "keypoints":
            found = prepared.overlaps(self, (imgId, catId))
        return super().computeOks(imgId, catId) if found is DECLINED else found

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: Any) -> Any:
        if prepared := self._prepared:
            entry = prepared.entry(self, (imgId, catId), aRng, maxDet)
            if entry is not DECLINED:
                return entry
        entry = super().evaluateImg(imgId, catId, aRng, maxDet)
        if entry is None or not _ids.may_mislead(entry):
            return entry
        renumbered = _ids.evaluate_renumbered(self, imgId, catId, aRng, maxDet)
        if ((renumbered["dtMatches"] == 0) != (entry["dtMatches"] == 0)).any():
            _ids.warn_of_zero()
        return renumbered

    def _curves(self) -> Curves | dict[str, Any]:
        unread = "eval" not in vars(self) and self._builds_on_demand()
        return self._accumulated if unread and self._accumulated else self.eval

    def _builds_on_demand(self) -> bool:
        kind = type(self)
        own = any(hasattr(kind, name) for name in (*ON_DEMAND, "eval"))
        return is_stock(kind.__getattr__) and not own

    def _normalized_inputs(self, params: Any) -> Inputs:
        self._check_steps()
        _settings.normalize(params)
        return self._inputs(params)

    def _check_steps(self) -> None:
        if steps := overridden(self, STEPS):
            raise InputError(f"{steps[0]} is overridden.")
        if overlaps_are_patched():
            raise InputError("pycocotools.mask.iou is overridden.")
        if not self._builds_on_demand():
            raise InputError("Its class defines attributes in its own way.")

    def _inputs(self, params: Any) -> Inputs:
        threads = thread_count(None)
        return inputs_of(self.cocoGt, self.cocoDt, params, threads, self._crowd_is_optional)

    def _evaluated_inputs(self) -> Inputs:
        assigned, run = vars(self).get("evalImgs"), self._run
        if run is not None and (assigned is None or assigned is run.made.get("evalImgs")):
            return run.inputs
        if len(self.evalImgs) == 0:
            return self._normalized_inputs(copy.copy(self.params))
        try:
            return self._merged_inputs()
        except InputError:
            self._normalized_inputs(copy.copy(self.params))  # This may know a deeper cause.
            raise

    def _merged_inputs(self) -> Inputs:
        if not self._paramsEval:
            raise InputError("evaluate() has not run.")
        classes, ranges, images = _settings.axes(self._paramsEval)
        return merged_inputs(self.evalImgs, images, (len(classes), len(ranges), len(images)))

    def _matches_for(self, params: Any) -> Matches:
        """The match table that `evalImgs` stands for, if `params` asks for all of it."""
        evaluated, run, axes = self._paramsEval, self._run, _settings.axes(params)
        if not (
            evaluated
            and params.useCats in (0, 1)
            and axes == _settings.axes(evaluated)
            and set(params.maxDets) <= set(evaluated.maxDets)
        ):
            raise InputError("params has changed since evaluate().")
        if run is not None and "evalImgs" not in vars(self) and "evalImgs" not in run.made:
            inputs, matches = run.inputs, run.matches()
        else:
            inputs = self._merged_inputs()
            matches = match(inputs.predictions, inputs.protocol, thread_count(None))
        thresholds = len(inputs.protocol.iou_thresholds)
        if inputs.shape != tuple(map(len, axes)) or thresholds != len(params.iouThrs):
            raise InputError("params has changed since evaluate().")
        return matches
