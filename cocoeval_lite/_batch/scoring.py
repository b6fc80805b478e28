"""Score and resample one checkpoint, and keep only what a leaderboard needs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cocoeval_lite._analysis.groups import groups_by, image_groups
from cocoeval_lite._analysis.named_metrics import metric_named
from cocoeval_lite._analysis.statistics import Allowance, check_draws, rarity_of
from cocoeval_lite._api import protocol_of, quiet_evaluate, score
from cocoeval_lite._base.arrays import Floats, Ints
from cocoeval_lite._base.errors import InputError, InputWarning, NeedsOptions
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.resampling import resample
from cocoeval_lite._loading.class_map import mapped_truth
from cocoeval_lite._loading.sources import as_predictions, as_truth


@dataclass(frozen=True, eq=False)
class Job:
    """What all the checkpoints of a batch have in common."""

    truth: GroundTruth
    protocol: Protocol
    options: Options
    metric: str
    resamples: int
    seed: int

    @property
    def class_names(self) -> list[str]:
        """Those of the classes that are scored."""
        return mapped_truth(self.truth, self.protocol.class_map).class_names

    @property
    def ranked_by(self) -> Metric:
        truth = mapped_truth(self.truth, self.protocol.class_map)
        return metric_named(self.metric, self.protocol, truth)


@dataclass(frozen=True, eq=False)
class Score:
    metrics: dict[str, float]
    draws: Floats  # The job's metric on each resample.
    allowance: Allowance
    class_ap: Floats
    class_objects: Ints
    image_count: int
    image_digest: str  # Draws are paired only between checkpoints that agree on this.
    warnings: list[InputWarning]
    rarity: float  # Of the classes that the job's metric is about.
    units: int  # How many images, or groups, the draws rest on.

    def reworded(self, old: str, new: str) -> Score:
        """The same score for a file that goes by another path."""
        warnings = [
            InputWarning(w.code, w.message.replace(old, new), w.count) for w in self.warnings
        ]
        return replace(self, warnings=warnings)


@dataclass(frozen=True)
class Failure:
    cause: str
    options: Mapping[str, Any] = field(default_factory=dict)  # With these added, it was scored.


def make_job(
    truth: Any,
    options: Mapping[str, Any],
    metric: str | None,
    resamples: int,
    seed: int,
    threads: int,
) -> Job:
    given = Options.parse(options)
    protocol = protocol_of(given, truth)
    check_draws(resamples, seed)
    loaded = as_truth(truth, protocol.iou_type, given, threads)
    metric = metric or next(iter(protocol.metrics))
    # A map, a class or a field that does not fit fails once, and at once.
    metric_named(metric, protocol, mapped_truth(loaded, protocol.class_map))
    if protocol.group_by is not None and not given.only_predicted_images:
        groups_by(loaded, protocol.group_by)
    return Job(loaded, protocol, given, metric, int(resamples), int(seed))


def score_checkpoint(job: Job, source: Any, threads: int) -> Score | Failure:
    try:
        try:
            return _score(job, source, threads)
        except NeedsOptions:
            quiet_evaluate(job.truth, source, threads, job.options)  # It finds which ones.
            raise
    except InputError as error:
        return Failure(str(error), error._options)
    except Exception as error:  # Whatever befalls one checkpoint, the others go on.
        return Failure(f"{type(error).__name__}: {error}")


def _score(job: Job, source: Any, threads: int) -> Score:
    result = score(as_predictions(source, job.truth, job.options, threads), job.protocol, threads)
    matches = result._evaluation.matches
    truth, metric = matches.truth, metric_named(job.metric, job.protocol, matches.truth)
    image_ids, counted = truth.images.ids, metric.counted_objects(matches)
    groups = image_groups(matches)
    unit = np.arange(len(image_ids)) if groups is None else groups
    metrics = result.metrics
    if job.metric not in metrics:
        metrics = metrics | {job.metric: metric.measure.value(result._evaluation, metric)}
        unit = unit[truth.image[counted]] if metric.classes else unit
    label = truth.label[counted] * np.int32(not metric.measure.pools)
    return Score(
        metrics,
        resample(matches, metric, job.resamples, job.seed, threads, groups),
        Allowance.of(truth.image[counted], label, groups),
        np.array([row["AP"] for row in result.per_class]),
        matches.positives[0].copy(),
        len(image_ids),
        hashlib.sha256(json.dumps(image_ids).encode()).hexdigest(),
        result.warnings,
        rarity_of(matches, metric, groups),
        len(np.unique(unit)),
    )
