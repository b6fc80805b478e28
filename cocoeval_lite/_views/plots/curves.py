"""Plots of curves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cocoeval_lite._analysis.curves import Curves, curve_of, format_threshold
from cocoeval_lite._analysis.outcomes import Outcomes, outcomes_of
from cocoeval_lite._analysis.presence import Presence, roc_of
from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._data.ids import Id
from cocoeval_lite._views.plots.canvas import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    ORANGE,
    PALETTE,
    UNIT,
    axes,
    legend,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Trace: TypeAlias = Callable[[int | None], tuple[Floats, Floats]]
MAX_FAINT_LINES = 100


def precision_recall(
    curves: Curves,
    *,
    classes: Sequence[Id] | None = None,
    interpolated: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """The PR curve, pooled and for each class or the `classes` named."""
    outcomes = outcomes_of(curves)

    def trace(label: int | None) -> tuple[Floats, Floats]:
        curve = curve_of(outcomes, label)
        precision = curve.interpolated_precision if interpolated else curve.precision
        return np.append(0, curve.recall), np.append(precision[:1], precision)

    kind = "Interpolated" if interpolated else "Raw"
    ax = axes(ax, f"{kind} precision against recall, {outcomes.criterion}", "Recall", "Precision")
    _draw_classes(ax, outcomes, classes, trace, "steps-pre" if interpolated else "default")
    ax.set(xlim=UNIT, ylim=UNIT)
    return ax


def froc(curves: Curves, *, classes: Sequence[Id] | None = None, ax: Axes | None = None) -> Axes:
    """Recall against false positives per image, pooled and for each class or those named."""
    outcomes = outcomes_of(curves)

    def trace(label: int | None) -> tuple[Floats, Floats]:
        curve = curve_of(outcomes, label)
        return np.append(curve.fp_per_image, most), np.append(curve.recall, curve.recall[-1:])

    least = 1 / max(curves.overall.images, 2)
    most = curves.overall.fp_per_image.max(initial=1)
    ax = axes(ax, f"FROC, {outcomes.criterion}", "False positives per image", "Recall")
    ax.set(xscale="log", xlim=(least / 1.2, most * 1.2), ylim=UNIT)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    _draw_classes(ax, outcomes, classes, trace, "steps-post")
    return ax


def roc(presence: Presence, *, classes: Sequence[Id] | None = None, ax: Axes | None = None) -> Axes:
    """The ROC curve of "is the class in the image?", pooled and for each class or those named."""

    def trace(label: int | None) -> tuple[Floats, Floats]:
        curve = roc_of(presence, label)
        return curve.false_positive_rate, curve.true_positive_rate

    auc = presence.overall["auc"]
    verdict = "ROC needs images with and without it" if np.isnan(auc) else f"Pooled area {auc:.3f}"
    title = f"Is the class in the image? {verdict}"
    ax = axes(ax, title, "False positive rate (1 - specificity)", "Sensitivity")
    ax.plot([0, 1], [0, 1], ":", color=FAINT)
    _draw_classes(ax, outcomes_of(presence), classes, trace, "default")
    ax.set(xlim=UNIT, ylim=UNIT)
    return ax


def confidence(curves: Curves, *, of: Id | None = None, ax: Axes | None = None) -> Axes:
    """Precision, recall and F-beta against the threshold, pooled or `of` one class."""
    outcomes = outcomes_of(curves)
    label = None if of is None else outcomes.label_of(of)
    curve, f_name = curve_of(outcomes, label, curves.beta), f"F{curves.beta:g}"
    subject = "All classes" if label is None else short(outcomes.class_names)[label]
    ax = axes(ax, f"{subject}, {outcomes.criterion}", "Confidence threshold", "")
    lines = {"Precision": curve.precision, "Recall": curve.recall, f_name: curve.f}
    for (name, values), colour in zip(lines.items(), (BLUE, GREEN, ORANGE), strict=True):
        ax.plot(curve.confidence, values, color=colour, label=name, drawstyle="steps-post")
    if curve.tp.any():
        best = curve.f.argmax()
        threshold, value = curve.confidence[best], curve.f[best]
        text = f"Best {f_name} {value:.3f}\nat {format_threshold(threshold, curve)}"
        ax.axvline(threshold, color=FAINT, linestyle=":")
        ax.plot(threshold, value, "o", color=ORANGE, markeredgecolor="white", label=text)
    ax.update_datalim([(0, 0), (1, 1)])
    ax.set(ylim=UNIT, xmargin=0.02)
    legend(ax)
    return ax


def _draw_classes(
    ax: Axes, outcomes: Outcomes, classes: Sequence[Id] | None, trace: Trace, style: str
) -> None:
    """A few classes get a colour and a name each. Many are a faint cloud behind the pooled line."""
    labels = np.flatnonzero(outcomes.objects).tolist()
    if classes is not None:
        keys = [classes] if isinstance(classes, str | int) else classes
        labels = [outcomes.label_of(key) for key in keys]

    def line(label: int | None, /, **look: object) -> None:
        x, y = trace(label)
        ax.plot(x[: len(y)], y, drawstyle=style, **look)  # type: ignore[arg-type]

    if classes is not None or len(labels) <= len(PALETTE):
        names = short([outcomes.class_names[label] for label in labels])
        for number, (label, name) in enumerate(zip(labels, names, strict=True)):
            lap, place = divmod(number, len(PALETTE))
            dashes = ("-", "--", ":")[lap % 3]
            line(label, color=PALETTE[place], linestyle=dashes, linewidth=1.4, label=name)
    else:
        largest = sorted(labels, key=lambda label: -outcomes.objects[label])[:MAX_FAINT_LINES]
        for label in largest:
            line(label, color=BLUE, linewidth=0.7, alpha=0.2)
        some = f"{len(largest)} largest of\n" if len(largest) < len(labels) else ""
        ax.plot(
            [], [], color=BLUE, linewidth=0.7, alpha=0.6, label=f"{some}{len(labels):,} classes"
        )
    if classes is None and len(outcomes.objects) > 1:
        line(None, color=INK, linewidth=2.2, label="Pooled")
    legend(ax)
