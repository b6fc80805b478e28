"""How the comparison of two models reads, in a terminal, a notebook or a pull request."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

from cocoeval_lite._analysis.slice_words import interval_text, slice_text
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._base.output import fraction, printable
from cocoeval_lite._base.text import html_table, text_table, wrapped
from cocoeval_lite._engine.summary import Evaluation
from cocoeval_lite._views.markdown import markdown_table, markdown_text
from cocoeval_lite._views.paths import without_folders, without_roots
from cocoeval_lite._views.summary import truth_heading

Row = Mapping[str, Any]
SHOWN = 8  # Rows of each table. The JSON and the page have all.
FOOTNOTE = (
    "Verdicts on classes and slices allow for their number, and intervals do not. A slice marked * "
    "stands out: its recall moved more than the rest's."
)
VERDICTS = {
    "better": "B is better",
    "worse": "B is worse",
    "tied": "B is tied with A",
    None: "B is not judged",
}


class Section(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


class DiffText(NamedTuple):
    diff: Row  # The members of the JSON document, with NaN for null.
    evaluation: Evaluation  # Of A.
    criterion: str
    confidences: list[str]
    lower_is_better: bool

    def plain(self) -> str:
        names = "\n".join(f"{side}: {printable(name)}" for side, name in self.names().items())
        blocks = [f"{self.heading}\n{names}".strip(), wrapped(self.conclusion)]
        blocks += [text_table(*self.models()), wrapped(self.counts)]
        blocks += [f"{s.title}\n{text_table(s.header, s.rows)}" for s in self.sections()]
        return "\n\n".join([*blocks, wrapped(FOOTNOTE)] if self.sections() else blocks)

    def notebook(self) -> str:
        blocks = [f"<p>{escape(self.conclusion)}</p>", html_table(*self.models())]
        blocks.append(f"<p>{self.counts}</p>")
        blocks += [
            f"<p>{escape(s.title)}</p>{html_table(s.header, s.rows)}" for s in self.sections()
        ]
        return "".join(blocks)

    def markdown(self, warnings: Sequence[InputWarning]) -> str:
        """Long tables are folded, and full paths are left out."""
        names = "".join(f" {side} is {name}." for side, name in self.names(public=True).items())
        blocks = [f"**{markdown_text(self.conclusion)}**", markdown_text(f"{self.heading}.{names}")]
        blocks += [markdown_table(*self.models()), markdown_text(self.counts)]
        for title, header, rows in self.sections(public=True):
            table = markdown_table(header, rows)
            blocks.append(f"<details><summary>{escape(title)}</summary>\n\n{table}\n\n</details>")
        notes = [f"- Warning: {markdown_text(without_folders(str(each)))}" for each in warnings]
        return (
            "\n\n".join(filter(None, [*blocks, FOOTNOTE * bool(self.sections()), "\n".join(notes)]))
            + "\n"
        )

    def names(self, public: bool = False) -> dict[str, str]:
        names = {side: name for side in "AB" if (name := self.diff[side.lower()]["name"])}
        short = without_roots(list(names.values())) if public else {}
        return {side: short.get(name, name) for side, name in names.items()}

    @property
    def heading(self) -> str:
        return truth_heading(self.evaluation)

    @property
    def conclusion(self) -> str:
        diff, metric = self.diff, self.diff["metric"]
        if math.isnan(diff["delta"]):
            return f"{metric} is undefined, so the models cannot be compared by it."
        interval = interval_text(diff["delta_interval"], "+.3f")
        within = f" (95% interval {interval})" if diff["verdict"] else ""
        note = " Lower is better." if self.lower_is_better else ""
        return f"{VERDICTS[diff['verdict']]}: {metric} {signed(diff['delta'])}{within}.{note}"

    @property
    def counts(self) -> str:
        objects, false = self.diff["objects"], self.diff["false_positives"]
        return (
            f"At those confidences and {self.criterion}, B loses "
            f"{counted(objects['only_a'], 'object')} and gains {objects['only_b']:,}. Both find "
            f"{objects['both']:,}, and neither finds {objects['neither']:,}. False positives: "
            f"{false['new']:,} new, {false['gone']:,} gone and {false['both']:,} in both."
        )

    def models(self) -> tuple[list[str], list[list[str]]]:
        metric, sides = self.diff["metric"], (self.diff["a"], self.diff["b"])
        rows = [
            [name, fraction(side["metrics"][metric]), confidence]
            + [fraction(side[key]) for key in ("precision", "recall", "f")]
            for name, side, confidence in zip("AB", sides, self.confidences, strict=True)
        ]
        name = "Best F1" if metric == "F1" else metric
        return ["Model", name, "Confidence", "Precision", "Recall", "F1"], rows

    def sections(self, public: bool = False) -> list[Section]:
        diff, sections = self.diff, []
        short = without_roots([row["name"] for row in diff["images"]]) if public else {}
        tables = [("Class", "Classes", diff["per_class"])]
        for metric in dict.fromkeys(row["metric"] for row in diff["slices"]):
            tables.append(("Slice", "Slices", [r for r in diff["slices"] if r["metric"] == metric]))
        for noun, title, rows in tables:
            if moved := self.moved(rows)[:SHOWN]:
                metrics = {row["metric"] for row in moved}
                with_metric = len(metrics) > 1
                title += " that moved most" + ("" if with_metric else f" in {moved[0]['metric']}")
                title += f", {len(moved)} of {len(rows):,}"
                header = [noun, "A", "B", "Gap", "95% interval", "Verdict"]
                sections.append(Section(title, header, [_cells(row, with_metric) for row in moved]))
        if images := diff["images"][:SHOWN]:
            rows = [
                [short.get(row["name"], row["name"])]
                + [f"{row[kind]:,}" for kind in ("lost", "gained", "new_fp", "gone_fp")]
                for row in images
            ]
            header = ["Image", "Lost", "Gained", "New FP", "Gone FP"]
            sections.append(Section("Images that changed most", header, rows))
        return sections

    def moved(self, rows: Sequence[Row]) -> list[Row]:
        """Outstanding slices, the worse, the better and the rest. Rare ones move far by chance."""
        place = {"worse": 0, "better": 1, "tied": 2, None: 3}
        moved = [row for row in rows if abs(row["delta"]) > 0]
        return sorted(
            moved,
            key=lambda row: (not row.get("stands_out"), place[row["verdict"]], -abs(row["delta"])),
        )


def signed(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:+.3f}"


def slice_name(row: Row) -> str:
    return ("* " if row["stands_out"] else "") + slice_text(row)


def _cells(row: Row, with_metric: bool) -> list[str]:
    name = slice_name(row) if "field" in row else row["name"]
    numbers = fraction(row["a"]), fraction(row["b"]), signed(row["delta"])
    interval = interval_text(row["delta_interval"], "+.3f")
    if with_metric:  # That of a KITTI class is named after it.
        metric = row["metric"]
        name = metric if metric.lower().startswith(f"{name.lower()}_") else f"{name} ({metric})"
    return [name, *numbers, interval, row["verdict"] or "-"]
