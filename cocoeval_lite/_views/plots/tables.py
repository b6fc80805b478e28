"""Plots of tables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cocoeval_lite._analysis.calibration import Calibration
from cocoeval_lite._analysis.confusion import Confusion, excerpt
from cocoeval_lite._analysis.curves import curve_of, format_threshold
from cocoeval_lite._analysis.errors import Errors
from cocoeval_lite._analysis.operating_points import FEW_OBJECTS
from cocoeval_lite._analysis.outcomes import outcomes_of
from cocoeval_lite._analysis.table import ERROR_TYPES
from cocoeval_lite._analysis.thresholds import Thresholds, goal_of
from cocoeval_lite._base.output import fraction
from cocoeval_lite._data.ids import Id
from cocoeval_lite._views.plots.canvas import (
    BLUE,
    FAINT,
    INK,
    RED,
    UNIT,
    axes,
    keep_literal,
    legend,
    short,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Rows = Sequence[Mapping[str, Any]]
MAX_NAMED_ROWS = 100


class Scored(Protocol):
    @property
    def per_class(self) -> Rows: ...


def class_ap(result: Scored, *, ax: Axes | None = None) -> Axes:
    """The AP of each class of a `Result`, best first."""
    rows = _ranked(result.per_class, "AP")
    ax = _class_axes(ax, "AP of each class", "AP", rows)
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
    ax = _class_axes(ax, title, "Confidence threshold", rows)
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
    legend(ax)
    return ax


def _ranked(rows: Rows, by: str) -> Rows:
    return sorted((row for row in rows if not math.isnan(row[by])), key=lambda row: -row[by])


def _class_axes(ax: Axes | None, title: str, x: str, rows: Rows) -> Axes:
    """A row for each class, from 1 at the top. Too many to name go by their rank."""
    if len(rows) <= MAX_NAMED_ROWS:
        ax = axes(ax, title, x, "", (7, max(2.2, 1.4 + 0.17 * len(rows))))
        names = short([row["name"] for row in rows])
        ax.set_yticks(range(1, len(rows) + 1), names, fontsize="small")
        keep_literal(ax.get_yticklabels())
    else:
        ax = axes(ax, title, x, f"Rank among {len(rows):,} classes")
    ax.set_ylim(len(rows) + 0.7, 0.3)
    ax.grid(False, axis="y")
    return ax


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
    ax = axes(ax, title, "Predicted", "Labelled", (side, side))

    hues = np.where(np.eye(len(names))[..., None], to_rgb(BLUE), to_rgb(RED))
    hues[named, named] = to_rgb(FAINT)  # Right and wrong mix among the other classes.
    ax.imshow(1 - 0.6 * part.shades[..., None] * (1 - hues), interpolation="nearest")
    size = "medium" if len(names) <= 8 else "x-small"
    for row, column in np.argwhere(counts).tolist():
        text = _brief(counts[row, column])
        ax.text(column, row, text, ha="center", va="center", color=INK, fontsize=size)
    places, labels = range(len(names)), short(names)
    ax.set_xticks(places, labels, rotation=45, ha="right", rotation_mode="anchor", fontsize="small")
    ax.set_yticks(places, labels, fontsize="small")
    keep_literal([*ax.get_xticklabels(), *ax.get_yticklabels()])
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
    ax = axes(ax, title, f"{name} lost", "", (8, 3.4))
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
    ax = axes(ax, f"{title}: ECE {fraction(reliability.ece)}", "Mean score", "Precision")
    score, precision, count = (
        np.array([row[name] for row in reliability.bins if row["count"]])
        for name in ("mean_score", "precision", "count")
    )
    ax.plot([0, 1], [0, 1], ":", color=FAINT, label="Calibrated")
    ax.plot(score, precision, color=BLUE)
    sizes = 15 + 150 * count / count.max(initial=1)
    ax.scatter(score, precision, sizes, BLUE, clip_on=False, label="Bins, sized by\npredictions")
    ax.set(xlim=UNIT, ylim=UNIT)
    legend(ax)
    return ax
