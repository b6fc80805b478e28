"""From the attempts at each checkpoint to the rows and warnings of a leaderboard."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cocoeval_lite._analysis.statistics import few_images, judge, rare_classes
from cocoeval_lite._base.errors import InputWarning, counted
from cocoeval_lite._batch.runner import Attempt
from cocoeval_lite._batch.scoring import Failure, Job, Score


def comparable(attempts: Mapping[str, Attempt], metric: str) -> dict[str, Score | Failure]:
    """Fail those that were scored on other images than most were, or have no value to rank."""
    results = {name: attempt.result for name, attempt in attempts.items()}
    scores = {name: result for name, result in results.items() if isinstance(result, Score)}
    votes = Counter(score.image_digest for score in scores.values())
    for name, score in scores.items():
        if math.isnan(score.metrics[metric]):
            results[name] = Failure(
                f"{metric} is undefined, as no objects or IoU thresholds count towards it. "
                "Choose another with --metric."
            )
    if len(votes) > 1:
        usual = max(scores.values(), key=lambda s: (votes[s.image_digest], s.image_count))
        for name, score in scores.items():
            if score.image_digest != usual.image_digest:
                results[name] = Failure(
                    f"Its {counted(score.image_count, 'image')} are not the {usual.image_count:,} "
                    "that the others were scored on, so it cannot be compared. List the images to "
                    "score with --image-set, and leave out --only-predicted-images."
                )
    return results


def ranked_rows(job: Job, results: Mapping[str, Score | Failure]) -> list[dict[str, Any]]:
    """Best first and failures last. Of equals, the earlier comes first."""
    rows = {name: _row(job, name, result) for name, result in results.items()}
    scores = {name: result for name, result in results.items() if isinstance(result, Score)}
    lower_is_better = job.ranked_by.measure.lower_is_better
    names = sorted(
        scores, key=lambda name: scores[name].metrics[job.metric], reverse=not lower_is_better
    )
    values = np.array([scores[name].metrics[job.metric] for name in names])
    draws = np.array([scores[name].draws for name in names])
    judged = judge(values, draws, scores[names[0]].allowance, lower_is_better) if names else None
    for place, name in enumerate(names):
        row = rows[name]
        row["delta"] = float(values[place] - values[0])
        if judged:
            row["interval"] = judged.interval[place].tolist()
            row["delta_interval"] = judged.delta_interval[place].tolist()
            row["verdict"] = "worse" if judged.worse[place] else "tied"
        if place == 0:
            row["verdict"] = "best"
    return [rows[name] for name in names] + [rows[name] for name in rows if name not in scores]


def merged_warnings(job: Job, attempts: Mapping[str, Attempt]) -> Iterator[InputWarning]:
    """One for each code. Unless every checkpoint has the same, it names those that have it."""
    by_code: dict[str, list[tuple[str, InputWarning]]] = {}
    scores = {name: o.result for name, o in attempts.items() if isinstance(o.result, Score)}
    for name, attempt in attempts.items():
        for warning in (*(scores[name].warnings if name in scores else ()), *attempt.warnings):
            by_code.setdefault(warning.code, []).append((name, warning))
    for code, found in by_code.items():
        name, first = found[0]
        others = len({other for other, _ in found}) - 1
        if others + 1 == len(scores) and all(w.message == first.message for _, w in found):
            yield first
        else:
            alike = f" (and {counted(others, 'other checkpoint')} likewise)" if others else ""
            yield InputWarning(code, f"{name}{alike}: {first.message}", first.count)
    if job.resamples and scores:
        noun = "image" if job.protocol.group_by is None else "group"
        few = list(few_images(max(score.units for score in scores.values()), noun))
        yield from few or rare_classes({job.metric: max(score.rarity for score in scores.values())})


def _row(job: Job, name: str, result: Score | Failure) -> dict[str, Any]:
    """With everything that depends on the other checkpoints still undefined."""
    row: dict[str, Any] = {
        "name": name,
        "metrics": dict.fromkeys([*job.protocol.metrics, job.metric], math.nan),
        "interval": None,
        "delta": math.nan,
        "delta_interval": None,
        "verdict": None,
        "error": None,
        "warnings": [],
    }
    if isinstance(result, Failure):
        return row | {"verdict": "failed", "error": result.cause}
    warnings = [warning.to_dict() for warning in result.warnings]
    return row | {"metrics": dict(result.metrics), "warnings": warnings}
