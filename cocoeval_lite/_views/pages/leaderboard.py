"""The page of a leaderboard."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Ints
from cocoeval_lite._base.output import printable
from cocoeval_lite._base.text import shorten
from cocoeval_lite._views.pages.page import render

MAX_LABEL = 24
MAX_MOVERS = 8


class ClassScores(NamedTuple):
    ap: Floats
    objects: Ints


def leaderboard_page(
    board: Mapping[str, Any],
    heading: str,
    conclusion: str,
    failures: Sequence[str],
    table: tuple[list[str], list[list[str]]],
    class_names: Sequence[str],
    classes: Mapping[str, ClassScores],
) -> str:
    """`board` is the JSON document. `classes` has the scored checkpoints, in their own order."""
    by_name = {row["name"]: row for row in board["checkpoints"]}
    rows = [by_name[name] for name in classes]
    return render(
        "leaderboard.html",
        board=board,
        heading=heading,
        conclusion=conclusion,
        failures=failures,
        header=table[0],
        cells=table[1],
        points=_points(rows, board["metric"]) if len(rows) > 1 else None,
        movers=_movers(rows, class_names, classes) if len(rows) > 1 else None,
    )


def _points(rows: Sequence[Mapping[str, Any]], metric: str) -> list[dict[str, Any]]:
    labels = shorten([row["name"] for row in rows], MAX_LABEL)
    return [
        {"name": printable(row["name"]), "label": label, "value": row["metrics"][metric]}
        | {"interval": row["interval"], "verdict": row["verdict"] or "unjudged"}
        for row, label in zip(rows, labels, strict=True)
    ]


def _movers(
    rows: Sequence[Mapping[str, Any]], names: Sequence[str], classes: Mapping[str, ClassScores]
) -> dict[str, Any]:
    """From the first checkpoint to the best, or to the last if the first is the best."""
    start = rows[0]["name"]
    end = next((row for row in rows[1:] if row["verdict"] == "best"), rows[-1])["name"]
    before, after = classes[start], classes[end]
    change = np.nan_to_num(after.ap - before.ap)

    def most(signed: Floats) -> list[dict[str, Any]]:
        return [
            {
                "name": names[label],
                "objects": after.objects[label],
                "before": before.ap[label],
                "after": after.ap[label],
                "change": change[label],
                "share": signed[label] / np.abs(change).max(),
            }
            for label in np.argsort(-signed, kind="stable")[:MAX_MOVERS]
            if signed[label] > 0
        ]

    return {"start": start, "end": end, "gained": most(change), "lost": most(-change)}
