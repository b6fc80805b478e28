"""Axes, colours and text that every plot shares."""

from __future__ import annotations

from typing import TYPE_CHECKING

from cocoeval_lite._output import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

INK, FAINT, GRID = "#1a2230", "#98a3b4", "#e1e5eb"
BLUE, GREEN, ORANGE, RED = "#2463d1", "#0c8a6a", "#c26a00", "#cf3a3f"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#8a56c9", "#2aa9c9", "#d667ad", "#8c9a1b")
UNIT = (-0.02, 1.02)
LONGEST_NAME = 24


def axes(ax: Axes | None, title: str, x: str, y: str, size: tuple[float, float] = (7, 4.6)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GRID)
    return ax


def legend(ax: Axes) -> None:
    """Beside the axes, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")


def literal(name: str) -> str:
    """A user's name, which matplotlib must neither read as mathematics nor hide from a legend."""
    name = printable(name)
    name = name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…"
    return (" " if name.startswith("_") else "") + name.replace("$", r"\$")
