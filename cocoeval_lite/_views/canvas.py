"""Axes, colours and text that every plot shares. matplotlib is imported with the first plot."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from cocoeval_lite._analysis.curves import Curve, Curves, curve_of
from cocoeval_lite._analysis.outcomes import Outcomes, outcomes_of
from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._base.text import shorten
from cocoeval_lite._data.ids import Id

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.text import Text

INK, FAINT, GRID = "#1a2230", "#98a3b4", "#e1e5eb"
BLUE, GREEN, ORANGE, RED = "#2463d1", "#0c8a6a", "#c26a00", "#cf3a3f"
PALETTE = (BLUE, ORANGE, GREEN, RED, "#8a56c9", "#2aa9c9", "#d667ad", "#8c9a1b")
UNIT = (-0.02, 1.02)
MAX_NAME = 24
MAX_NAMED_ROWS = MAX_FAINT_LINES = 100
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


def class_axes(ax: Axes | None, title: str, x: str, names: Sequence[str]) -> Axes:
    """A row for each class, from 1 at the top. Too many to name go by their rank."""
    if len(names) <= MAX_NAMED_ROWS:
        ax = axes(ax, title, x, "", (7, max(2.2, 1.4 + 0.17 * len(names))))
        ax.set_yticks(range(1, len(names) + 1), short(names), fontsize="small")
        keep_literal(ax.get_yticklabels())
    else:
        ax = axes(ax, title, x, f"Rank among {len(names):,} classes")
    ax.set_ylim(len(names) + 0.7, 0.3)
    ax.grid(False, axis="y")
    return ax


def rate_axes(
    ax: Axes | None,
    title: str,
    y: str,
    curves: Curves,
    classes: Sequence[Id] | None,
    value_of: Callable[[Curve], Floats],
) -> Axes:
    """Draw something of the classes' curves against false positives per image, on a log scale."""
    outcomes = outcomes_of(curves)

    def trace(label: int | None) -> tuple[Floats, Floats]:
        curve = curve_of(outcomes, label)
        values = value_of(curve)
        return np.append(curve.fp_per_image, most), np.append(values, values[-1:])

    least = 1 / max(curves.overall.images, 2)
    most = curves.overall.fp_per_image.max(initial=1)
    ax = axes(ax, f"{title}, {outcomes.criterion}", "False positives per image", y)
    ax.set(xscale="log", xlim=(least / 1.2, most * 1.2))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.tick_params(axis="x", which="minor", labelbottom=False)
    draw_classes(ax, outcomes, classes, trace, "steps-post")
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


def draw_classes(
    ax: Axes,
    outcomes: Outcomes,
    classes: Sequence[Id] | None,
    trace: Callable[[int | None], tuple[Floats, Floats]],
    style: str,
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
