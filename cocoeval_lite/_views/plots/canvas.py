"""Axes, colours and text that every plot shares."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from cocoeval_lite._base.text import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

INK, FAINT, GRID = "#1a2230", "#98a3b4", "#e1e5eb"
BLUE, GREEN, ORANGE, RED = "#2463d1", "#0c8a6a", "#c26a00", "#cf3a3f"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#8a56c9", "#2aa9c9", "#d667ad", "#8c9a1b")
UNIT = (-0.02, 1.02)
MAX_NAME = 24
CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "WenQuanYi Micro Hei"),
    *("Microsoft YaHei", "Malgun Gothic", "PingFang SC", "Arial Unicode MS"),
)


def axes(ax: Axes | None, title: str, x: str, y: str, size: tuple[float, float] = (7, 4.6)) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    keep_literal([ax.set_title(title, loc="left", fontsize="medium", fontweight="bold")])
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=GRID)
    return ax


def legend(ax: Axes) -> None:
    """Beside the axes, where it hides no data."""
    if ax.get_legend_handles_labels()[0]:
        box = ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
        keep_literal(box.get_texts())


def keep_literal(texts: Iterable[Text]) -> None:
    """Users' names are neither mathematics nor TeX, and may need a font with more scripts."""
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    fallbacks = [font for font in CJK_FONTS if font in installed]
    for text in texts:
        text.set(parse_math=False, usetex=False)
        if not text.get_text().isascii():
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


def short(names: Sequence[str]) -> list[str]:
    """Users' names as labels. A legend would hide one that starts with an underscore."""
    return [" " * name.startswith("_") + name for name in shorten(names, MAX_NAME)]
