"""Several evaluations behind one result, for metrics that each need a matching of their own.

The result's own match table, which analyses read, is that of the headline.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

from cocoeval_lite._base.arrays import Bytes, Flags, Floats
from cocoeval_lite._engine.matching import Matches, match
from cocoeval_lite._engine.metrics import Measure, Metric
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._engine.summary import Evaluation

Rules = Callable[[Protocol, Any], Protocol]


def in_part(metric: Metric, rules: Rules, part: Hashable) -> Metric:
    """The metric as measured under `rules(protocol, part)`, on the predictions as selected."""

    def value(evaluation: Evaluation, _: Metric) -> float:
        return metric.measure.value(evaluation.once(_evaluated, rules, part), metric)

    def matched(matches: Matches) -> Matches:
        return match(matches.predictions, rules(matches.protocol, part), 1)

    def weighted(matches: Matches, _: Metric) -> Callable[[Bytes], Floats]:
        from cocoeval_lite._engine.resampling import weighted_metric

        return weighted_metric(matched(matches), metric)

    def objects(matches: Matches, _: Metric) -> Flags:
        return metric.counted_objects(matched(matches))

    measure = Measure(value, None, weighted, metric.measure.lower_is_better, objects=objects)
    return metric._replace(measure=measure)


def _evaluated(whole: Evaluation, rules: Rules, part: Hashable) -> Evaluation:
    return Evaluation(whole.matches.predictions, rules(whole.protocol, part), whole.threads)
