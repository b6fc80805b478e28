"""The drop-in's COCOeval class.

The engine takes a step only where it gives just what pycocotools gives. Whatever stands in its
way raises InputError, and the inherited code takes the step instead.
"""

from __future__ import annotations

import contextlib
import copy
import time
from typing import TYPE_CHECKING, Any, NamedTuple

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite.compat import _ids, _log, _settings
from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._cells import Cells
from cocoeval_lite.compat._entries import entries_of, merged_inputs
from cocoeval_lite.compat._inherited import (
    ReferenceCOCOeval,
    overlaps_are_patched,
    overridden,
    unless_patched,
)
from cocoeval_lite.compat._scene import Inputs, inputs_of
from cocoeval_lite.compat._summary import curves_of, print_summary

if TYPE_CHECKING:
    from cocoeval_lite._result import Result

STEPS = ("_prepare", "computeIoU", "computeOks", "evaluateImg")
ON_DEMAND = ("evalImgs", "ious", "_gts", "_dts")


class _Run(NamedTuple):
    """The last `evaluate()` that the engine did."""

    inputs: Inputs
    matches: Matches
    arguments: tuple[Any, Any, Any]  # cocoGt, cocoDt and params, as they were then.
    made: dict[str, Any]  # The attributes that have been asked for since.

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
    """pycocotools' COCOeval. `evalImgs` and `ious` are built only when they are asked for."""

    _run: _Run | None = None

    def __getattr__(self, name: str) -> Any:
        if name in ON_DEMAND and self._run is not None:
            with in_bulk():
                self.__dict__[name] = self._run.attribute(name)
        return object.__getattribute__(self, name)

    @unless_patched
    def evaluate(self) -> None:
        started, params, threads = time.perf_counter(), self.params, thread_count(None)
        run = None
        with contextlib.suppress(InputError):
            inputs = self._inputs(params)
            matches = match(inputs.predictions, inputs.protocol, threads)
            arguments = self.cocoGt, self.cocoDt, _settings.snapshot(params)
            run = _Run(inputs, matches, arguments, {})
        if run is None:
            super().evaluate()
            return
        for name in ON_DEMAND:
            self.__dict__.pop(name, None)
        self._run, self._paramsEval = run, _settings.snapshot(params)
        self.eval: dict[str, Any] = {}
        note = "" if params.useSegm is None else _log.USE_SEGM.format(kind=params.iouType)
        _log.print_progress(_log.EVALUATING, started, note=note, kind=params.iouType)
        _ids.warn_of_repeats(inputs.shadowed)
        if inputs.has_match_that_ids_would_hide(threads):
            _ids.warn_of_zero()

    @unless_patched
    def accumulate(self, p: Any = None) -> None:
        started, params = time.perf_counter(), self.params if p is None else p
        arrays = None
        with contextlib.suppress(InputError):
            levels, limits = _settings.recall_levels_of(params), _settings.limits_of(params)
            arrays = curves_of(self._matches_for(params), levels, limits, thread_count(None))
        if arrays is None:
            super().accumulate(p)
            return
        if not params.useCats:
            params.catIds = _settings.class_axis(params)
        counts, date = list(arrays["precision"].shape), time.strftime("%Y-%m-%d %H:%M:%S")
        self.eval = {"params": params, "counts": counts, "date": date, **arrays}
        _log.print_progress(_log.ACCUMULATING, started)

    @unless_patched
    def summarize(self) -> None:
        if self.eval and self.params.iouType in ("bbox", "segm", "keypoints"):
            self.stats = print_summary(self.eval, self.params)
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
        attributes, shadowed = _ids.prepared(self.cocoGt, self.cocoDt, self.params)
        for name, value in attributes.items():
            setattr(self, name, value)
        _ids.warn_of_repeats(shadowed)

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: Any) -> Any:
        entry = super().evaluateImg(imgId, catId, aRng, maxDet)
        if entry is None or not _ids.may_mislead(entry):
            return entry
        renumbered = _ids.evaluate_renumbered(self, imgId, catId, aRng, maxDet)
        if ((renumbered["dtMatches"] == 0) != (entry["dtMatches"] == 0)).any():
            _ids.warn_of_zero()
        return renumbered

    def _inputs(self, params: Any) -> Inputs:
        if steps := overridden(self, STEPS):
            raise InputError(f"{steps[0]} is overridden.")
        if overlaps_are_patched():
            raise InputError("pycocotools.mask.iou is overridden.")
        if type(self).__getattr__ is not COCOeval.__getattr__ or any(
            hasattr(type(self), name) for name in ON_DEMAND
        ):
            raise InputError("Its class defines attributes in its own way.")
        _settings.normalize(params)
        return inputs_of(self.cocoGt, self.cocoDt, params, thread_count(None))

    def _evaluated_inputs(self) -> Inputs:
        assigned, run = vars(self).get("evalImgs"), self._run
        if run is not None and (assigned is None or assigned is run.made.get("evalImgs")):
            return run.inputs
        if len(self.evalImgs) == 0:
            return self._inputs(copy.copy(self.params))
        try:
            return self._merged_inputs()
        except InputError:
            self._inputs(copy.copy(self.params))  # This may know a deeper cause.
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
            inputs, matches = run.inputs, run.matches
        else:
            inputs = self._merged_inputs()
            matches = match(inputs.predictions, inputs.protocol, thread_count(None))
        thresholds = len(inputs.protocol.iou_thresholds)
        if inputs.shape != tuple(map(len, axes)) or thresholds != len(params.iouThrs):
            raise InputError("params has changed since evaluate().")
        return matches
