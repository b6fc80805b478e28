"""What `compare` returns."""

from __future__ import annotations

import contextlib
import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cocoeval_lite._analysis.statistics import CONFIDENCE
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._base.output import csv_text, document, printable
from cocoeval_lite._base.text import GAP, WIDTH, html_table, text_table, wrapped
from cocoeval_lite._batch.ranking import comparable, merged_warnings, ranked_rows
from cocoeval_lite._batch.runner import Attempt
from cocoeval_lite._batch.scoring import Job, Score
from cocoeval_lite._views.markdown import markdown_table, markdown_text
from cocoeval_lite._views.summary import criterion

# How the CSV, the Markdown and the page begin. A spreadsheet may have saved the first again.
_BEGINNING = re.compile(
    rb'(\xef\xbb\xbf)?"?name"?([,;\t]"?verdict\b|\r\n$)|Protocol .*: [\d,]+ checkpoint|\s*<!doctype'
)


def is_leaderboard(path: Path) -> bool:
    """Whether a file is an earlier run's output, and so no checkpoint."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        return bool(_BEGINNING.match(file.read(256)))
    return False


class Leaderboard:
    """Checkpoints, best first. Make one with `compare`.

    Each of `checkpoints` is a dict of `name`, `metrics`, `interval`, `delta`, `delta_interval`,
    `verdict`, `error`, `warnings` and `provisional`. `best` is the first one's name, or None if
    all failed.
    """

    def __init__(self, job: Job, attempts: Mapping[str, Attempt]) -> None:
        results = comparable(attempts, job.metric)
        self.checkpoints: list[dict[str, Any]] = ranked_rows(job, results)
        for row in self.checkpoints:
            row["provisional"] = attempts[row["name"]].provisional
        self.warnings: list[InputWarning] = list(merged_warnings(job, attempts))
        self.metric: str = job.metric
        self.protocol: str = job.protocol.name
        self.iou_type: str = job.protocol.iou_type
        self.resamples: int = job.resamples
        self.seed: int = job.seed
        self._group_by = job.protocol.group_by
        self._scores = {name: r for name, r in results.items() if isinstance(r, Score)}
        self.best: str | None = self.checkpoints[0]["name"] if self._scores else None
        self._images = max((score.image_count for score in self._scores.values()), default=0)
        self._criterion = criterion(job.protocol, job.ranked_by)
        self._lower_is_better = job.ranked_by.measure.lower_is_better
        self._class_names = job.class_names

    def to_dict(self) -> dict[str, Any]:
        """The document that `batch --json` prints, with None for NaN."""
        return document(
            self.protocol,
            self.iou_type,
            self.warnings,
            metric=self.metric,
            resamples=self.resamples,
            seed=self.seed,
            group_by=self._group_by,
            images=self._images,
            checkpoints=self.checkpoints,
        )

    def to_csv(self) -> str:
        """A row for each checkpoint, with every metric at full precision."""
        rows = []
        for row in self.checkpoints:
            low, high = row["interval"] or (None, None)
            delta_low, delta_high = row["delta_interval"] or (None, None)
            rows.append(
                {"name": row["name"], "verdict": row["verdict"], **row["metrics"]}
                | {"low": low, "high": high, "delta": row["delta"]}
                | {"delta_low": delta_low, "delta_high": delta_high, "error": row["error"]}
                | {"provisional": row["provisional"]}
            )
        return csv_text(list(rows[0]) if rows else ["name"], rows)

    def to_markdown(self) -> str:
        table = markdown_table(*self._table())
        notes = [*self._failures(), *(f"Warning: {warning}" for warning in self.warnings)]
        listed = "\n".join(f"- {markdown_text(note)}" for note in notes)
        blocks = markdown_text(self._heading()), table, markdown_text(self._conclusion()), listed
        return "\n\n".join(filter(None, blocks)) + "\n"

    def to_html(self) -> str:
        """A page that stands alone: the table, the metric over checkpoints, and the classes."""
        from cocoeval_lite._views.pages.leaderboard import ClassScores, leaderboard_page

        classes = {
            name: ClassScores(score.class_ap, score.class_objects)
            for name, score in self._scores.items()
        }
        heading = f"{self._heading()}. Ranked by {self.metric} at {self._criterion}."
        heading += " Lower is better." if self._lower_is_better else ""
        texts = heading, self._conclusion(), self._failures(), self._table()
        return leaderboard_page(self.to_dict(), *texts, self._class_names, classes)

    def __str__(self) -> str:
        notes = [self._conclusion(), *self._failures()]
        paragraphs = [wrapped(note) for note in notes if note]
        return "\n\n".join([self._heading(), _uncut_table(*self._table()), *paragraphs])

    def __repr__(self) -> str:
        return f"<Leaderboard: {counted(len(self.checkpoints), 'checkpoint')}, best {self.best!r}>"

    def _repr_html_(self) -> str:
        from html import escape

        notes = [self._conclusion(), *self._failures(), *map(str, self.warnings)]
        paragraphs = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return f"<p>{escape(self._heading())}</p>{html_table(*self._table())}{paragraphs}"

    def _heading(self) -> str:
        facts = [counted(len(self.checkpoints), "checkpoint")]
        if not self._scores:
            facts.append("none scored")
        else:
            facts.append(counted(self._images, "image"))
            if self.resamples:
                by = f" by {printable(self._group_by)}" if self._group_by else ""
                facts.append(f"{self.resamples:,} resamples{by}, seed {self.seed}")
        return f"Protocol {self.protocol}, {self.iou_type}: {', '.join(facts)}"

    def _table(self) -> tuple[list[str], list[list[str]]]:
        interval = f"{CONFIDENCE:.0%} interval"
        rows = [["Checkpoint", self.metric, interval, "Gap", interval, "Verdict"]]
        for row in self.checkpoints:
            has_gap = row["verdict"] not in ("best", "failed")
            value = row["metrics"][self.metric]
            rows.append(
                [
                    row["name"],
                    "-" if math.isnan(value) else f"{value:.4f}",
                    _span(row["interval"], ".3f"),
                    f"{row['delta']:+.4f}" if has_gap else "-",
                    _span(row["delta_interval"] if has_gap else None, "+.3f"),
                    (row["verdict"] or "-") + (" (provisional)" if row["provisional"] else ""),
                ]
            )
        if not self.resamples:
            rows = [[name, value, gap, verdict] for name, value, _, gap, _, verdict in rows]
        return rows[0], rows[1:]

    def _conclusion(self) -> str:
        verdicts = [row["verdict"] for row in self.checkpoints]
        if len(self._scores) < 2:
            return ""
        lead = (
            f"{self.best} has the {'lowest' if self._lower_is_better else 'highest'} {self.metric}"
        )
        if None in verdicts:
            return f"{lead}. Without resamples, there is no telling whether that is chance."
        if tied := [row for row in self.checkpoints if row["verdict"] == "tied"]:
            doubt = f"{lead}, but these images cannot tell it from {counted(len(tied), 'other')}."
            if any(math.prod(row["delta_interval"] or [0]) > 0 for row in tied):  # 0 is outside.
                doubt += " Verdicts are corrected for multiple comparisons, and intervals are not."
            return doubt
        return f"{lead}, by more than the choice of images can explain."

    def _failures(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for row in self.checkpoints:
            if row["error"]:
                names.setdefault(row["error"], []).append(row["name"])
        return [f"Failed: {', '.join(alike)}: {cause}" for cause, alike in names.items()]


def _uncut_table(header: list[str], rows: list[list[str]]) -> str:
    """Names stay whole, as those of checkpoints may differ in any one letter.

    One that would push its row past the terminal's edge gets a line of its own.
    """
    import shutil

    from rich.cells import cell_len, set_cell_size

    title, *names = (printable(row[0]) for row in (header, *rows))
    lines = text_table(header[1:], [row[1:] for row in rows], left=0).splitlines()
    room = max(shutil.get_terminal_size().columns, WIDTH) - len(GAP + lines[0])
    width = max(size for size in map(cell_len, (title, *names)) if size <= room)
    cells = (
        set_cell_size(name, width) if cell_len(name) <= width else f"{name}\n{' ' * width}"
        for name in (title, "-" * width, *names)
    )
    return "\n".join(cell + GAP + line for cell, line in zip(cells, lines, strict=True))


def _span(interval: list[float] | None, style: str) -> str:
    return f"{interval[0]:{style}} to {interval[1]:{style}}" if interval else "-"
