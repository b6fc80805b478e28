"""The page of a leaderboard."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Ints
from cocoeval_lite._views.report.page import render

WIDTH, HEIGHT = 1000, 320
LEFT, RIGHT, TOP, BOTTOM = 56, WIDTH - 12, 12, HEIGHT - 30
LETTER_WIDTH, MAX_LABEL = 7.5, 22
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
        chart=_chart(rows, board["metric"]) if len(rows) > 1 else None,
        movers=_movers(rows, class_names, classes) if len(rows) > 1 else None,
    )


def _chart(rows: Sequence[Mapping[str, Any]], metric: str) -> dict[str, Any]:
    values = [row["metrics"][metric] for row in rows]
    ends = [row["interval"] or [value, value] for row, value in zip(rows, values, strict=True)]
    ticks = _ticks(min(low for low, _ in ends), max(high for _, high in ends))
    step = (RIGHT - LEFT) / len(rows)

    def y_of(value: float) -> float:
        return round(BOTTOM - (value - ticks[0]) / (ticks[-1] - ticks[0]) * (BOTTOM - TOP), 1)

    points: list[dict[str, Any]] = [
        {
            "x": round(LEFT + (place + 0.5) * step, 1),
            "y": y_of(value),
            "low": y_of(low),
            "high": y_of(high),
            "label": row["name"] if len(row["name"]) <= MAX_LABEL else _tail(row["name"]),
            "row": row,
        }
        for place, (row, value, (low, high)) in enumerate(zip(rows, values, ends, strict=True))
    ]
    room = (max(len(point["label"]) for point in points) + 2) * LETTER_WIDTH
    return {
        "frame": {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT},
        "ticks": [(f"{tick:.6g}", y_of(tick)) for tick in ticks],
        "points": points,
        "labelled": points[:: math.ceil(room / step)],
        "radius": min(max(step / 3, 2), 5.5),
    }


def _tail(name: str) -> str:
    return "…" + name[1 - MAX_LABEL :]


def _ticks(low: float, high: float) -> list[float]:
    """A few round numbers that span the values."""
    rough = max(high - low, 1e-4) / 6
    power = 10 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = math.floor(low / step)
    return [count * step for count in range(first, max(math.ceil(high / step), first + 1) + 1)]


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
