"""faster-coco-eval's COCOeval_faster class."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._engine.protocol import ANY_AREA
from cocoeval_lite.compat import _cocoeval, _settings
from cocoeval_lite.compat._coco import listings, unopened_file
from cocoeval_lite.compat._entries import image_of
from cocoeval_lite.compat._faster.federation import federated_groups, federated_inputs
from cocoeval_lite.compat._faster.summary import FREQUENCIES, lines_of
from cocoeval_lite.compat._faster_names import not_covered
from cocoeval_lite.compat._inherited import Params, warn
from cocoeval_lite.compat._log import silenced
from cocoeval_lite.compat._scene import Inputs
from cocoeval_lite.compat._summary import Line, mean_of

if TYPE_CHECKING:
    from cocoeval_lite._result import Result

__all__ = ["COCOeval", "COCOeval_faster", "Params"]

logger = logging.getLogger("faster_coco_eval.core.cocoeval")
NOT_COVERED = ("calc_auc", "compute_mAUC", "compute_mIoU", "extended_metrics", "math_matches")


class COCOeval_faster(_cocoeval.COCOeval):
    """`separate_eval` and the numbers of workers change nothing here."""

    _crowd_is_optional = True
    evalImgs: Any

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Mapping[str, Sequence[float]] | None = None,
        print_function: Callable[..., Any] = logger.info,
        extra_calc: bool = False,
        kpt_oks_sigmas: Sequence[float] | None = None,
        use_area: bool | None = True,
        lvis_style: bool = False,
        separate_eval: bool = False,
        boundary_dilation_ratio: float = 0.02,
        boundary_cpu_count: int = 1,
        rle_iou_max_workers: int = 1,
    ) -> None:
        of_keypoints = iouType == "keypoints"
        self.extra_calc, self.use_area, self.matched = extra_calc, use_area, False
        self._check_covered(iouType)
        super().__init__(cocoGt, cocoDt, iouType)
        self.print_function, self.separate_eval = print_function, separate_eval
        self.lvis_style = lvis_style and not of_keypoints
        params = self.params
        params.imgCountLbl = list(FREQUENCIES)
        if of_keypoints:
            if kpt_oks_sigmas is not None:
                params.kpt_oks_sigmas = np.array(kpt_oks_sigmas)
            if cocoGt is not None:
                params.catIds = sorted(_classes_with_objects(cocoGt))
        elif ranges is not None:
            params.areaRng, params.areaRngLbl = [[0, ANY_AREA], *ranges.values()], ["all", *ranges]

    def evaluate(self) -> None:
        self._check_covered(self.params.iouType)  # The options may have been assigned since.
        self.print_function(f"Evaluate annotation type *{self.params.iouType}*")
        self._take_step("evaluate", super().evaluate)

    def accumulate(self, p: Any = None) -> None:
        self.print_function("Accumulating evaluation results...")
        if len(vars(self).get("evalImgs", ())) > 0 and self._paramsEval:
            self.evalImgs = _without_padding(self.evalImgs, self._paramsEval)
        self._take_step("accumulate", super().accumulate, p or self._paramsEval or None)

    def summarize(self) -> None:
        frequencies = None
        if self.lvis_style:
            known = {each["id"]: each for each in listings(self.cocoGt).dataset["categories"]}
            evaluated = (self.params.useCats and self._paramsEval) or self.params
            frequencies = [known[id_]["frequency"] for id_ in evaluated.catIds]
        lines = lines_of(self.params, frequencies)
        self._names, self.all_stats = [name for name, _ in lines], np.zeros(len(lines))
        for measure in ("precision", "recall"):
            for place, (_, line) in enumerate(lines):
                if line and line.measure == measure:
                    self.all_stats[place] = self._report(line)
        beyond = 0 if self.params.iouType == "keypoints" else 5 if self.lvis_style else 2
        self.stats = self.all_stats[: len(lines) - beyond]

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def result(self) -> Result:
        if self.lvis_style:
            raise InputError(
                "There is no native result for lvis_style. Give the annotations and the "
                'predictions to cocoeval_lite.evaluate, with protocol="lvis".'
            )
        return super().result()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        if "all_stats" not in vars(self):
            raise RuntimeError("stats_as_dict is there only after summarize().")
        return dict(zip(self._names, self.all_stats.tolist(), strict=True))

    @property
    def _evalImgs_cpp(self) -> Any:
        return self.evalImgs

    @_evalImgs_cpp.setter
    def _evalImgs_cpp(self, entries: Any) -> None:
        self.evalImgs = entries

    def __getattr__(self, name: str) -> Any:
        if name in NOT_COVERED:
            raise AttributeError(not_covered(f"COCOeval_faster.{name}"))
        return super().__getattr__(name)

    def __str__(self) -> str:
        self.summarize()
        return repr(self)

    def _check_covered(self, iou_type: str) -> None:
        for name, is_asked_for in {
            f"iouType={iou_type!r}": iou_type not in ("bbox", "segm", "keypoints"),
            "extra_calc=True": self.extra_calc,
            "use_area=False": iou_type == "keypoints" and not self.use_area,
        }.items():
            if is_asked_for:
                raise NotImplementedError(not_covered(name))

    def _summarize(
        self, ap: int = 1, iouThr: float | None = None, areaRng: str = "all", maxDets: int = 100
    ) -> float:
        """Subclasses make summaries of their own from this."""
        return self._report(Line("precision" if ap == 1 else "recall", maxDets, iouThr, areaRng))

    def _report(self, line: Line) -> float:
        if not (curves := self._curves()):
            raise RuntimeError("Please run accumulate() first")
        value = mean_of(curves, self.params, line)
        note = f"catIds={line.band:>3}" if self.lvis_style else ""
        self.print_function(line.text(self.params, value, note))
        return value

    def _take_step(self, name: str, step: Callable[..., None], *arguments: Any) -> None:
        started = time.perf_counter()
        with silenced():
            step(*arguments)
        self.print_function(f"COCOeval_opt.{name}() finished...")
        self.print_function(f"DONE (t={time.perf_counter() - started:.2f}s).")

    def _inputs(self, params: Any) -> Inputs:
        if not self.lvis_style:
            return super()._inputs(params)
        if not params.useCats:
            raise InputError("lvis_style needs the classes.")
        return federated_inputs(super()._inputs(params), listings(self.cocoGt).imgs)

    def _prepare(self) -> None:
        super()._prepare()
        for annotation in chain.from_iterable(self._gts.values()):
            annotation.setdefault("iscrowd", 0)
        if self.lvis_style:
            self._dts: Any = federated_groups(self._gts, self._dts, self.cocoGt.imgs)


class COCOeval(COCOeval_faster):
    """It prints, as pycocotools' class does."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.print_function = print


def _classes_with_objects(coco: Any) -> Any:
    file = unopened_file(coco)
    table = file.table("keypoints") if file is not None else None
    return coco.catToImgs if table is None else table.label.values


def _without_padding(entries: Any, params: Any) -> Any:
    """The entries with each image once. D-FINE drops a repeated image's id, but not its entries."""
    classes, ranges, images = _settings.axes(params)
    lanes = len(classes) * len(ranges)
    if len(entries) <= lanes * len(images):
        return entries
    table = np.array(entries, object).reshape(lanes, -1)
    columns = {image_of(column): column for column in table.T[::-1]}
    repeats = table.shape[1] - len(images)
    warn(
        "images-padded",
        "Some images were evaluated twice, as when a sampler pads the ranks' shares. Here each "
        "counts once. faster-coco-eval mixes up the classes' entries then, so its numbers differ.",
        repeats,
    )
    nothing = np.full(lanes, None)
    return np.stack([columns.get(image, nothing) for image in images], axis=1).ravel().tolist()
