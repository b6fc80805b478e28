"""Plots of what a `Result`'s methods return.

Each draws on `ax`, or else on a new figure, and returns the axes. None shows anything or changes
a global setting.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cocoeval_lite._analysis.confusion import excerpt
from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.operating_points import FEW_OBJECTS
from cocoeval_lite._analysis.outcomes import outcomes_of
from cocoeval_lite._analysis.presence import roc_of
from cocoeval_lite._analysis.table import ERROR_TYPES
from cocoeval_lite._analysis.thresholds import goal_of
from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.output import fraction
from cocoeval_lite._data.ids import Id
from cocoeval_lite._views import canvas
from cocoeval_lite._views.canvas import BLUE, FAINT, GREEN, INK, MAX_NAMED_ROWS, ORANGE, RED, UNIT

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from cocoeval_lite import Calibration, Confusion, Curves, Errors, Presence, Result, Thresholds

__all__ = [
    "calibration",
    "class_ap",
    "confidence",
    "confusion",
    "errors",
    "froc",
    "miss_rate",
    "precision_recall",
    "roc",
    "thresholds",
]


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
    ax = canvas.axes(
        ax, f"{kind} precision against recall, {outcomes.criterion}", "Recall", "Precision"
    )
    canvas.draw_classes(ax, outcomes, classes, trace, "steps-pre" if interpolated else "default")
    ax.set(xlim=UNIT, ylim=UNIT)
    return ax


def froc(curves: Curves, *, classes: Sequence[Id] | None = None, ax: Axes | None = None) -> Axes:
    """Recall against false positives per image, pooled and for each class or those named."""
    ax = canvas.rate_axes(ax, "FROC", "Recall", curves, classes, lambda curve: curve.recall)
    ax.set_ylim(UNIT)
    return ax


def miss_rate(
    curves: Curves, *, classes: Sequence[Id] | None = None, ax: Axes | None = None
) -> Axes:
    """1 - recall against false positives per image, on log scales. MR averages the shaded part."""
    ax = canvas.rate_axes(
        ax, "Miss rate", "Miss rate", curves, classes, lambda curve: 1 - curve.recall
    )
    drawn = np.concatenate([[0.1], *(line.get_ydata() for line in ax.lines)])
    ax.set(yscale="log", ylim=(drawn[drawn > 0].min() / 1.2, 1.05))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="y", which="minor", labelleft=False)
    ax.yaxis.get_major_locator().set_params(subs=(1, 2, 5))  # type: ignore[call-arg]
    ax.axvspan(0.01, 1, color=FAINT, alpha=0.15, linewidth=0)
    return ax


def roc(presence: Presence, *, classes: Sequence[Id] | None = None, ax: Axes | None = None) -> Axes:
    """The ROC curve of "is the class in the image?", pooled and for each class or those named."""

    def trace(label: int | None) -> tuple[Floats, Floats]:
        curve = roc_of(presence, label)
        return curve.false_positive_rate, curve.true_positive_rate

    auc = presence.overall["auc"]
    verdict = "ROC needs images with and without it" if np.isnan(auc) else f"Pooled area {auc:.3f}"
    title = f"Is the class in the image? {verdict}"
    ax = canvas.axes(ax, title, "False positive rate (1 - specificity)", "Sensitivity")
    ax.plot([0, 1], [0, 1], ":", color=FAINT)
    canvas.draw_classes(ax, outcomes_of(presence), classes, trace, "default")
    ax.set(xlim=UNIT, ylim=UNIT)
    return ax


def confidence(curves: Curves, *, of: Id | None = None, ax: Axes | None = None) -> Axes:
    """Precision, recall and F-beta against the threshold, pooled or `of` one class."""
    outcomes = outcomes_of(curves)
    label = None if of is None else outcomes.label_of(of)
    curve, f_name = curve_of(outcomes, label, curves.beta), f"F{curves.beta:g}"
    subject = "All classes" if label is None else canvas.short(outcomes.class_names)[label]
    ax = canvas.axes(ax, f"{subject}, {outcomes.criterion}", "Confidence threshold", "")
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
    canvas.legend(ax)
    return ax


def class_ap(result: Result, *, ax: Axes | None = None) -> Axes:
    """The AP of each class of a `Result`, best first."""
    rows = _ranked(result.per_class, "AP")
    ax = canvas.class_axes(ax, "AP of each class", "AP", [row["name"] for row in rows])
    values, places = [row["AP"] for row in rows], np.arange(1, len(rows) + 1)
    if len(rows) <= MAX_NAMED_ROWS:
        bars = ax.barh(places, values, height=0.7, color=BLUE)
        ax.bar_label(bars, fmt="{:.3f}", padding=3, fontsize="small")
    else:
        ax.fill_betweenx(places, values, step="mid", color=BLUE, linewidth=0)
    ax.set_xlim(0, 1)
    return ax


def thresholds(chosen: Thresholds, *, ax: Axes | None = None) -> Axes:
    """Each class's threshold and its plateau, beside the one for all classes."""
    rows, overall = _ranked(chosen.per_class, "threshold"), chosen.overall["threshold"]
    title = f"Thresholds: {goal_of(chosen)}, {outcomes_of(chosen).criterion}"
    ax = canvas.class_axes(ax, title, "Confidence threshold", [row["name"] for row in rows])
    places, scale = np.arange(1, len(rows) + 1), 1 if len(rows) <= MAX_NAMED_ROWS else 0.3
    value, low, high, few = (
        np.array([row[name] for row in rows], float)
        for name in ("threshold", "plateau_low", "plateau_high", "few_objects")
    )
    ax.hlines(places, low, high, color=BLUE, alpha=0.3, linewidth=5 * scale, label="Within 1%")
    kinds = {"Threshold": (few == 0, BLUE), f"Under {FEW_OBJECTS} objects": (few == 1, FAINT)}
    for name, (among, colour) in kinds.items():
        if among.any():
            ax.plot(value[among], places[among], "o", ms=6 * scale, color=colour, label=name)
    if not math.isnan(overall):
        name = f"Pooled: {format_threshold(overall, curve_of(outcomes_of(chosen)))}"
        ax.axvline(overall, color=INK, linestyle="--", linewidth=1, label=name)
    ax.update_datalim([(0, 1), (1, 1)])
    ax.set_xmargin(0.02)
    canvas.legend(ax)
    return ax


def _ranked(rows: list[dict[str, Any]], by: str) -> list[dict[str, Any]]:
    return sorted((row for row in rows if not math.isnan(row[by])), key=lambda row: -row[by])


def confusion(
    matrix: Confusion, *, classes: Sequence[Id] | None = None, ax: Axes | None = None
) -> Axes:
    """Counts, shaded by their share of the row. By default, for the 20 most confused classes."""
    from matplotlib.colors import to_rgb

    outcomes = outcomes_of(matrix)
    shown = None if classes is None else [*dict.fromkeys(map(outcomes.label_of, classes))]
    names, named, counts = part = excerpt(matrix, shown)
    at = format_threshold(matrix.confidence, curve_of(outcomes))
    title = f"Confusion at confidence {at}, {outcomes.criterion}"
    side = max(5.0, 2.6 + 0.3 * len(names))
    ax = canvas.axes(ax, title, "Predicted", "Labelled", (side, side))

    hues = np.where(np.eye(len(names))[..., None], to_rgb(BLUE), to_rgb(RED))
    hues[named, named] = to_rgb(FAINT)  # Right and wrong mix among the other classes.
    ax.imshow(1 - 0.6 * part.shades[..., None] * (1 - hues), interpolation="nearest")
    size = "medium" if len(names) <= 8 else "x-small"
    for row, column in np.argwhere(counts).tolist():
        text = _brief(counts[row, column])
        ax.text(column, row, text, ha="center", va="center", color=INK, fontsize=size)
    places, labels = range(len(names)), canvas.short(names)
    ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor", fontsize="small")
    ax.set_yticks(places, labels, fontsize="small")
    canvas.keep_literal([*ax.get_xticklabels(), *ax.get_yticklabels()])
    ax.grid(False)
    return ax


def _brief(count: int) -> str:
    if count < 10_000:
        return str(count)
    return f"{count / 1e3:.0f}k" if count < 999_500 else f"{count / 1e6:.1f}M"


def errors(found: Errors, *, ax: Axes | None = None) -> Axes:
    """The AP that each type of error costs, with its count."""
    name, criterion = outcomes_of(found).ap_name, outcomes_of(found).criterion
    title = f"Errors at {criterion}, where {name} is {fraction(found.AP)}"
    ax = canvas.axes(ax, title, f"{name} lost", "", (8, 3.4))
    costs = np.nan_to_num([measured["dAP"] for measured in found.types.values()])
    bars = ax.barh([f"{kind}: {ERROR_TYPES[kind]}" for kind in found.types], costs, color=RED)
    notes = [f"{fraction(row['dAP'])} (n = {row['count']:,})" for row in found.types.values()]
    ax.bar_label(bars, notes, padding=4, fontsize="small")
    ax.set(xlim=(0, 1.45 * (costs.max() or 0.1)), ylim=(len(costs) - 0.4, -0.6))
    ax.grid(False, axis="y")
    return ax


def calibration(reliability: Calibration, *, ax: Axes | None = None) -> Axes:
    """The reliability diagram: each bin's precision against its mean score."""
    at = outcomes_of(reliability).criterion
    title = f"Calibration from confidence {reliability.confidence:g}, {at}"
    ax = canvas.axes(ax, f"{title}: ECE {fraction(reliability.ece)}", "Mean score", "Precision")
    score, precision, count = (
        np.array([row[name] for row in reliability.bins if row["count"]])
        for name in ("mean_score", "precision", "count")
    )
    ax.plot([0, 1], [0, 1], ":", color=FAINT, label="Calibrated")
    ax.plot(score, precision, color=BLUE)
    sizes = 15 + 150 * count / count.max(initial=1)
    ax.scatter(score, precision, sizes, BLUE, clip_on=False, label="Bins, sized by\npredictions")
    ax.set(xlim=UNIT, ylim=UNIT)
    canvas.legend(ax)
    return ax
