"""The page that compares two models."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cocoeval_lite._analysis.changes import Changes
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._views.diff import DiffText, Row, signed, slice_name
from cocoeval_lite._views.pages.gallery import Example, Pictures
from cocoeval_lite._views.pages.page import render
from cocoeval_lite._views.paths import without_roots

MAX_ROWS = 1500  # Of a table, which keeps the page small.


def diff_page(
    text: DiffText,
    changes: Changes,
    warnings: Sequence[InputWarning],
    images: str | os.PathLike[str] | None,
) -> str:
    a, b, diff = changes.a.outcomes, changes.b.outcomes, text.diff
    galleries: list[tuple[str, str, list[Example]]] = []
    if images is not None:
        pictures = Pictures(Path(images), a.image_names)
        galleries = [
            (
                "Objects that B loses",
                "The largest, and how B misses each",
                pictures.misses(b, changes.lost),
            ),
            (
                "New false positives",
                "B's most confident",
                pictures.false_positives(b, changes.new_fp),
            ),
            (
                "Objects that B gains",
                "The largest, and how A missed each",
                pictures.misses(a, changes.gained),
            ),
            (
                "False positives that are gone",
                "A's most confident",
                pictures.false_positives(a, changes.gone_fp),
            ),
        ]
        warnings = [*warnings, *pictures.warnings()]
    image_names = without_roots(a.image_names)
    slices = [{**row, "name": slice_name(row)} for row in diff["slices"]]
    return render(
        "diff.html",
        text=text,
        diff=diff,
        warnings=warnings,
        overlap_name=a.overlap_name,
        classes=_table(text, diff["per_class"]),
        slices=_table(text, slices),
        galleries=galleries,
        image_name=lambda name: image_names.get(name, name),
        signed=signed,
    )


def _table(text: DiffText, rows: Sequence[Row]) -> Row:
    """Those that moved come first. `reach` is half the width of the intervals' scale."""
    shown = [*text.moved(rows), *(row for row in rows if not abs(row["delta"]) > 0)][:MAX_ROWS]
    ends = np.array([[row["delta"], *row["delta_interval"]] for row in shown], float)
    reach = np.abs(np.nan_to_num(ends)).max(initial=0.001)
    return {"rows": shown, "count": len(rows), "reach": float(reach)}
