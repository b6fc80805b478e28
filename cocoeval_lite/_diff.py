"""Compare two models on the same images: what B broke, and what it fixed."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cocoeval_lite._analysis.changes import Changes, Model
from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.gaps import Pair
from cocoeval_lite._analysis.groups import image_groups
from cocoeval_lite._analysis.named_metrics import metric_named
from cocoeval_lite._analysis.operating_points import point_metrics
from cocoeval_lite._analysis.outcomes import checked_number
from cocoeval_lite._analysis.slicing import slices_of
from cocoeval_lite._analysis.statistics import ROUNDING, check_draws, few_images
from cocoeval_lite._api import announce, protocol_of, quiet_evaluate
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._base.output import document
from cocoeval_lite._base.threads import run_all, thread_count
from cocoeval_lite._data.columns import Predictions
from cocoeval_lite._data.fields import IMAGE
from cocoeval_lite._data.options import PREDICTIONS, RULES, TRUTH, Options
from cocoeval_lite._data.signatures import takes_options
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._loading.sources import as_truth
from cocoeval_lite._result import Result
from cocoeval_lite._views.diff import DiffText

LISTED_IMAGES = 20


class Diff:
    """From model A to model B. Make one with `diff`.

    `delta` is B's `metric` minus A's, with the 95% `delta_interval`. By that, `verdict` says if B
    is "better", "tied" or "worse". `per_class` and `slices` have the same for their rows.

    `a` and `b` have each model's `metrics`, and the `confidence` at which the rest is counted:
    `objects` that both, only_a, only_b or neither find, `false_positives` that both have or that
    are new or gone, and the `images` that changed most.
    """

    def __init__(
        self,
        results: Sequence[Result],
        metric: str | None,
        at: Sequence[float | None],
        by: str | Sequence[str] | None,
        resamples: int,
        seed: int,
    ) -> None:
        first, second = (result._evaluation for result in results)
        truth, groups = first.matches.truth, image_groups(first.matches)
        _check_alike(first.matches.predictions, second.matches.predictions)
        self.metric: str = metric or first.headline
        measured = metric_named(self.metric, first.protocol, truth)
        models = run_all(
            lambda side: Model.at(*results[side]._operating_point(at[side], None)),
            (0, 1),
            first.threads,
        )
        changes = self._changes = Changes(*models)
        parts = slices_of(truth, models[0].outcomes.countable, by)
        in_full = [
            part.kind == IMAGE and (bool(by) or part.field in truth.images.attributes)
            for part in parts
        ]
        pair = Pair(first, second, self.metric, measured, resamples, seed, groups)
        overall, classes = pair.overall_and_classes(changes)
        self.delta: float = overall["delta"]
        self.delta_interval: list[float] = overall["delta_interval"]
        self.verdict: str | None = overall["verdict"]
        self.per_class: list[dict[str, Any]] = classes
        self.slices: list[dict[str, Any]] = pair.slices(changes, parts, in_full)
        self.a: dict[str, Any] = _described(results[0], models[0], {self.metric: overall["a"]})
        self.b: dict[str, Any] = _described(results[1], models[1], {self.metric: overall["b"]})
        self.objects: dict[str, int] = changes.objects()
        self.false_positives: dict[str, int] = changes.false_positives()
        self.images: list[dict[str, Any]] = changes.images(LISTED_IMAGES)
        self.warnings: list[InputWarning] = list(_merged(*(each.warnings for each in results)))
        if resamples:
            units = len(truth.images.ids) if groups is None else int(groups.max()) + 1
            self.warnings += few_images(units, "image" if groups is None else "group")
        self._pair = pair

    def changes(self) -> list[dict[str, Any]]:
        """A row for each object that is lost or gained, and each false positive new or gone."""
        return self._changes.rows()

    def is_worse(self, margin: float = 0.0) -> bool:
        """Whether the whole interval, or with none the gap itself, is worse than the margin."""
        ends = [self.delta] if math.isnan(self.delta_interval[0]) else self.delta_interval
        sign = 1 if self._pair.metric.measure.lower_is_better else -1
        return min(sign * end for end in ends) > checked_margin(margin) + ROUNDING

    def to_dict(self) -> dict[str, Any]:
        """The document that `diff --json` prints, with None for NaN."""
        protocol = self._pair.a.protocol
        return document(protocol.name, protocol.iou_type, self.warnings, **self._fields())

    def to_markdown(self) -> str:
        """A summary short enough for a pull request."""
        return self._text().markdown(self.warnings)

    def to_html(self, *, images: str | os.PathLike[str] | None = None) -> str:
        """A page that stands alone. With a folder of `images`, it shows what changed on them."""
        from cocoeval_lite._views.pages.diff import diff_page

        return diff_page(self._text(), self._changes, self.warnings, images)

    def _fields(self) -> dict[str, Any]:
        names = "metric delta delta_interval verdict a b objects false_positives per_class slices"
        fields = {name: getattr(self, name) for name in (*names.split(), "images")}
        settings = {"resamples": self._pair.resamples, "seed": self._pair.seed}
        return fields | {"iou": self._changes.a.outcomes.iou, **settings}

    def _text(self) -> DiffText:
        models = self._changes.a, self._changes.b
        return DiffText(
            self._fields(),
            self._pair.a,
            models[0].outcomes.criterion,
            [format_threshold(model.confidence, curve_of(model.outcomes)) for model in models],
            self._pair.metric.measure.lower_is_better,
        )

    def __repr__(self) -> str:
        return f"<Diff: {self.metric} {self.delta:+.3f}, {self.verdict or 'not judged'}>"

    def __str__(self) -> str:
        return self._text().plain()

    def _repr_html_(self) -> str:
        return self._text().notebook()


@takes_options(TRUTH, PREDICTIONS, RULES)
def diff(
    truth: Any,
    a: Any,
    b: Any,
    *,
    metric: str | None = None,
    at: float | tuple[float, float] | None = None,
    by: str | Sequence[str] | None = None,
    resamples: int = 1000,
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Diff:
    """Say what model `b` broke and fixed against model `a`, with a paired bootstrap over images.

    Each is anything that `evaluate` takes as predictions, and `metric` is as for `compare`.
    Objects are counted at the confidence `at`, which may be a pair, or else at each model's best
    F1. `by` names the fields to slice by, in place of all.
    """
    with Wording(truth, a, b, *options.values()) as wording:
        given = Options.parse(options)
        found = quiet_diff(truth, (a, b), metric, at, by, resamples, seed, threads, given)
    found.warnings = wording.warnings(found.warnings)
    announce(found.warnings)
    return found


def quiet_diff(
    truth: Any,
    models: Sequence[Any],
    metric: str | None,
    at: Any,
    by: str | Sequence[str] | None,
    resamples: int,
    seed: int,
    threads: int | None,
    options: Options,
) -> Diff:
    check_draws(resamples, seed)
    confidences = list(at) if isinstance(at, list | tuple) else [at]
    if len(confidences) not in (1, 2):
        raise InputError(f"Give one confidence for both models, or one each, not {quote(at)}.")
    workers = thread_count(threads)
    loaded = as_truth(truth, protocol_of(options, truth).iou_type, options, workers)
    results = [quiet_evaluate(loaded, model, workers, options) for model in models]
    return Diff(results, metric, [confidences[0], confidences[-1]], by, int(resamples), int(seed))


def checked_margin(margin: float) -> float:
    return checked_number("The margin, a fraction such as 0.005,", margin, 0, 1)


def _check_alike(a: Predictions, b: Predictions) -> None:
    if a.truth.images.ids != b.truth.images.ids:
        counts = (counted(len(side.truth.images.ids), "image") for side in (a, b))
        raise InputError(
            "The models are scored on different images: {} for A and {} for B. Leave out "
            "--only-predicted-images, or name the images with --image-set.".format(*counts)
        )
    if a.truth.classes.ids != b.truth.classes.ids or len(a.truth) != len(b.truth):
        raise InputError("The models are scored on different classes. Name them with --classes.")


def _described(result: Result, model: Model, compared: dict[str, float]) -> dict[str, Any]:
    outcomes = model.outcomes
    source = outcomes.predictions.origin.source if outcomes.predictions.origin else None
    counts = int(model.found.sum()), len(model.false), int(outcomes.objects.sum())
    return {
        "name": Path(source).as_posix() if isinstance(source, str | os.PathLike) else None,
        "metrics": result.metrics | compared,
        "confidence": model.confidence,
        **point_metrics(*counts, len(outcomes.truth.images.ids), 1.0),
    }


def _merged(a: Sequence[InputWarning], b: Sequence[InputWarning]) -> Iterator[InputWarning]:
    """What is said of both is said once."""
    shared = {warning.message for warning in a} & {warning.message for warning in b}
    yield from (warning for warning in a if warning.message in shared)
    for name, warnings in (("A", a), ("B", b)):
        for warning in warnings:
            if warning.message not in shared:
                yield InputWarning(warning.code, f"{name}: {warning.message}", warning.count)
