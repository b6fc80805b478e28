"""Draw docs/speed.png from the table for `val` in docs/performance.md."""

import re
from pathlib import Path

from contenders import OURS
from matplotlib.figure import Figure

DOCS = Path(__file__).parent.parent / "docs"
ROW = re.compile(r"^\| ([a-z-]+) \| ([\d.]+) \| ([\d.]+) \| (\d+) \|$", re.MULTILINE)
PANELS = {"Warm": "{:.2f} s", "Whole process": "{:.2f} s", "Peak memory": "{:.0f} MB"}


def main() -> None:
    names, *columns = zip(*ROW.findall((DOCS / "performance.md").read_text("utf-8")), strict=True)
    colours = ["#1f6feb" if name == OURS else "#b6bdc6" for name in names]
    figure = Figure(figsize=(8.5, 2.1), layout="constrained")
    figure.suptitle("5,000 images and 500,000 predictions, on two cores. Less is better.", size=10)
    panels = figure.subplots(1, len(PANELS), sharey=True)
    for ax, (title, label), column in zip(panels, PANELS.items(), columns, strict=True):
        ax.bar_label(ax.barh(names, list(map(float, column)), color=colours), fmt=label, padding=3)
        ax.set_title(title, loc="left", size=10, weight="bold")
        ax.set_xticks([])
        ax.margins(x=0.35)
        ax.tick_params(length=0)
        ax.spines[["top", "right", "bottom"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(DOCS / "speed.png", dpi=130)


if __name__ == "__main__":
    main()
