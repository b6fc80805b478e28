"""What `evaluate` returns."""

from __future__ import annotations

import functools
import math
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any
from warnings import warn

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._base.output import document
from cocoeval_lite._base.text import text_table
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.options import Options
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._views.summary import (
    ap_by_key,
    classes_table,
    heading,
    metrics_table,
    notebook_html,
)

if TYPE_CHECKING:
    from cocoeval_lite._analysis.calibration import Calibration
    from cocoeval_lite._analysis.confusion import Confusion
    from cocoeval_lite._analysis.curves import Curves
    from cocoeval_lite._analysis.errors import Errors
    from cocoeval_lite._analysis.intervals import Intervals
    from cocoeval_lite._analysis.outcomes import Outcomes
    from cocoeval_lite._analysis.presence import Presence
    from cocoeval_lite._analysis.slices import Slices
    from cocoeval_lite._analysis.thresholds import Thresholds
    from cocoeval_lite._browser.server import Browser
    from cocoeval_lite._verification import Verification
    from cocoeval_lite._views.diagnosis import Diagnosis


class Result:
    """The scores of one set of predictions. Every undefined number is NaN.

    The methods that analyse it work at one `iou`: by default 0.5, or the first of
    `iou_thresholds` if 0.5 is not among them. Where they need a `confidence`, the default is the
    threshold with the best pooled F1.
    """

    def __init__(self, evaluation: Evaluation, warnings: Sequence[InputWarning]) -> None:
        self._evaluation = evaluation
        rules, truth = evaluation.protocol, evaluation.matches.truth
        # The engine notices only if it has a pair to compare. A formula sees to its own sigmas.
        if rules.overlap.sigmas and not rules.overlap.formula:
            from cocoeval_lite._geometry.kinds.keypoints import check_sigmas

            check_sigmas(rules.overlap, truth.shapes, evaluation.matches.predictions.shapes)
        self.metrics: dict[str, float] = dict(evaluation.metrics)
        self.warnings: list[InputWarning] = list(warnings)
        self.protocol: str = rules.name
        self.iou_type: str = rules.iou_type
        # The axes of `precision`, in order.
        self.iou_thresholds: tuple[float, ...] = rules.iou_thresholds
        self.recall_levels: tuple[float, ...] = rules.recall_levels
        self.class_ids: list[Id] = truth.class_ids
        self.area_ranges = {name: (low, high) for name, low, high in rules.area_ranges}
        self.max_dets: tuple[int, ...] = rules.max_dets
        self.class_names: list[str] = truth.class_names
        self._last_outcomes: Outcomes | None = None

    @functools.cached_property
    def per_class(self) -> list[dict[str, Any]]:
        """One row for each class, in order of id, which pandas or polars take as they are."""
        return self._evaluation.per_class()

    @property
    def precision(self) -> Floats:
        """Interpolated precision: [IoU threshold, recall level, class, area range, limit]."""
        return self._arrays[0]

    @property
    def recall(self) -> Floats:
        """The highest recall reached: [IoU threshold, class, area range, limit]."""
        return self._arrays[1]

    @property
    def scores(self) -> Floats:
        """The score at which each recall level is reached, on the axes of `precision`."""
        return self._arrays[2]

    @functools.cached_property
    def _arrays(self) -> tuple[Floats, Floats, Floats]:
        return self._evaluation.arrays()

    def intervals(
        self, *, resamples: int = 1000, seed: int = 0, group_by: str | None = None
    ) -> Intervals:
        """95% intervals of the metrics and of each class's AP, from resampling the images.

        `group_by` names a field whose images are drawn together, such as a video.
        """
        from cocoeval_lite._analysis.intervals import Intervals

        with Wording():
            intervals = Intervals(self._evaluation, resamples, seed, group_by)
        for warning in intervals.warnings:
            warn(warning, stacklevel=2)
        return intervals

    def thresholds(
        self,
        *,
        beta: float = 1.0,
        at: float | str | os.PathLike[str] | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fp_per_image: float | None = None,
        guarantee: float | None = None,
        group_by: str | None = None,
        calibrate: bool = False,
        iou: float | None = None,
    ) -> Thresholds:
        """Precision, recall and F-beta at a confidence threshold, overall and for each class.

        The threshold is `at`, which may be a file that `Thresholds.save` wrote. Or it is the one
        with the best recall at `min_precision` or `max_fp_per_image`, or the best precision at
        `min_recall`, or else the best F-beta. With a `guarantee` such as 0.95, new images meet
        those targets with that confidence. `group_by` names a field whose images count as one.
        `calibrate` also fits maps from score to precision.
        """
        from cocoeval_lite._analysis.operating_points import make_goal
        from cocoeval_lite._analysis.thresholds import Thresholds

        with Wording(at) as wording:
            goal = make_goal(beta, at, min_precision, min_recall, max_fp_per_image, guarantee)
            outcomes = self._outcomes(goal.saved.iou if goal.saved and iou is None else iou)
            thresholds = Thresholds(outcomes, goal, group_by, calibrate)
        thresholds.warnings = wording.warnings(thresholds.warnings)
        for warning in thresholds.warnings:
            warn(warning, stacklevel=2)
        return thresholds

    def curves(self, *, beta: float = 1.0, iou: float | None = None) -> Curves:
        """Precision, recall, F-beta and false positives per image at every distinct score."""
        from cocoeval_lite._analysis.curves import Curves
        from cocoeval_lite._analysis.operating_points import checked_beta

        return Curves(self._outcomes(iou), checked_beta(beta))

    def confusion(self, *, confidence: float | None = None, iou: float | None = None) -> Confusion:
        """The class confusion matrix, with a row and a column for the background."""
        from cocoeval_lite._analysis.confusion import Confusion

        return Confusion(*self._operating_point(confidence, iou))

    def errors(self, *, confidence: float | None = None, iou: float | None = None) -> Errors:
        """TIDE's error types, the worst images, and how each prediction and object fared."""
        from cocoeval_lite._analysis.errors import Errors

        return Errors(*self._operating_point(confidence, iou))

    def presence(self, *, confidence: float | None = None) -> Presence:
        """The detector as an image classifier: the 2 x 2 table, ROC and its area."""
        from cocoeval_lite._analysis.presence import Presence

        return Presence(*self._operating_point(confidence, None))

    def calibration(
        self, *, bins: int = 10, confidence: float = 0.0, iou: float | None = None
    ) -> Calibration:
        """Precision against score, and the expected calibration error."""
        from cocoeval_lite._analysis.calibration import Calibration

        return Calibration(self._outcomes(iou), bins, confidence)

    def slices(
        self,
        by: str | Sequence[str] | None = None,
        *,
        metadata: Any = None,
        group_by: str | None = None,
        confidence: float | None = None,
        iou: float | None = None,
        resamples: int = 1000,
        seed: int = 0,
    ) -> Slices:
        """Metrics for each value of the fields `by`, or of all fields, and which slices are weak.

        `metadata` and `group_by` are as for `evaluate`, and serve where it was not given them.
        """
        from cocoeval_lite._analysis.slices import sliced

        with Wording(metadata) as wording:
            outcomes, confidence = self._operating_point(confidence, iou)
            settings = Options.parse({"metadata": metadata, "group_by": group_by})
            slices = sliced(self._evaluation, outcomes, confidence, by, settings, resamples, seed)
        slices.warnings = wording.warnings(slices.warnings)
        for warning in slices.warnings:
            warn(warning, stacklevel=2)
        return slices

    def diagnose(self, *, confidence: float | None = None, top: int = 5) -> Diagnosis:
        """Why AP is low: mistakes in the files with the keywords that fix each, then the errors.

        Each list of classes, images and labels has at most `top` rows.
        """
        from cocoeval_lite._views.diagnosis import Diagnosis

        return Diagnosis(self, confidence, top, Wording().text)

    def verify(self) -> Verification:
        """Run pycocotools on the same input, compare every bit, and explain what differs.

        Under Ultralytics' rules, it shows how their number becomes COCO's, one rule at a time.
        """
        from cocoeval_lite._verification.steps import verified

        with Wording(self._evaluation.matches.truth):
            return verified(self)

    def save_report(
        self,
        path: str | os.PathLike[str],
        *,
        images: str | os.PathLike[str] | None = None,
        iou: float | None = None,
    ) -> None:
        """Write one offline HTML page. With a folder of `images`, it shows the worst errors."""
        from cocoeval_lite._views.pages.report import write_report

        outcomes = self._outcomes(iou)
        for warning in write_report(path, self._evaluation, outcomes, self.warnings, images):
            warn(warning, stacklevel=2)

    def browse(
        self,
        other: Result | None = None,
        *,
        images: str | os.PathLike[str] | None = None,
        confidence: float | None = None,
        iou: float | None = None,
        marks: str | os.PathLike[str] | None = None,
        follow_links: bool = False,
        host: str = "127.0.0.1",
        port: int = 0,
    ) -> Browser:
        """Serve a page that shows every error on its image, beside those of an `other` result.

        It returns at once, and a notebook shows the page. `images` is their folder, and with
        `follow_links` links there may lead out of it. The JSON file `marks` keeps marks for the
        next time. If Python runs on a server, give `port=8765` and run
        `ssh -N -L 8765:127.0.0.1:8765 USER@SERVER` on your own machine. A page that this process
        has on that port already is closed.
        """
        from cocoeval_lite._browser.server import Browser, check_installed
        from cocoeval_lite._browser.session import Session

        check_installed()
        if not isinstance(other, Result | None):
            raise InputError("other must be a Result. Give the folder of images as images=...")
        outcomes = self._outcomes(iou)
        models = [outcomes, *([other._outcomes(outcomes.iou)] if other else [])]
        with Wording(images, marks):
            session = Session(models, self.warnings, confidence, images, marks, follow_links)
            browser = Browser(session, host, port)
        for warning in session.own_warnings:
            warn(warning, stacklevel=2)
        return browser

    def _outcomes(self, iou: float | None = None) -> Outcomes:
        from cocoeval_lite._analysis.outcomes import Outcomes, chosen_iou

        iou, outcomes = chosen_iou(self._evaluation, iou), self._last_outcomes
        if outcomes is None or outcomes.iou != iou:
            outcomes = self._last_outcomes = Outcomes(self._evaluation, iou)
        return outcomes

    def _operating_point(
        self, confidence: float | None, iou: float | None
    ) -> tuple[Outcomes, float]:
        from cocoeval_lite._analysis.operating_points import chosen_confidence

        outcomes = self._outcomes(iou)
        return outcomes, chosen_confidence(outcomes, confidence)

    def to_dict(self) -> dict[str, Any]:
        """The document that `eval --json` prints, with None for NaN."""
        return self._document(metrics=self.metrics, per_class=self.per_class)

    def to_flat_dict(self, prefix: str = "", *, per_class: bool = False) -> dict[str, float]:
        """The metrics that are defined, for any logger. `per_class` adds such keys as "AP/cat"."""
        values = self.metrics | (ap_by_key(self.per_class) if per_class else {})
        return {prefix + name: value for name, value in values.items() if not math.isnan(value)}

    def _document(self, **fields: Any) -> dict[str, Any]:
        return document(self.protocol, self.iou_type, self.warnings, **fields)

    def __str__(self) -> str:
        table = text_table(*metrics_table(self._evaluation), left=3)
        return f"{heading(self._evaluation)}\n\n{table}"

    def __repr__(self) -> str:
        name = self._evaluation.headline
        return f"<Result: {self.protocol} {self.iou_type}, {name} {self.metrics[name]:.3f}>"

    def _repr_html_(self) -> str:
        tables = metrics_table(self._evaluation), classes_table(self.per_class)
        return notebook_html(heading(self._evaluation), self.warnings, *tables)
