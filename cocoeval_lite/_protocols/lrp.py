"""The option that adds the optimal LRP error to any protocol's metrics."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._engine import lrp
from cocoeval_lite._engine.metrics import MEAN_PRECISION, Metric
from cocoeval_lite._engine.protocol import Protocol

PARTS = {
    "oLRP": lrp.OPTIMAL_LRP,
    "oLRP_loc": lrp.LRP_LOCALISATION,
    "oLRP_FP": lrp.LRP_FALSE,
    "oLRP_FN": lrp.LRP_MISSED,
}


def with_lrp(rules: Protocol) -> Protocol:
    if rules.iou_thresholds[0] == 1:
        raise InputError(
            "LRP divides by 1 minus the first IoU threshold, so that must be below 1. Put a lower "
            "one first in --iou."
        )
    columns = (*rules.class_columns, ("oLRP_threshold", lrp.optimal_thresholds))
    return replace(rules, list_metrics=WithLRP(rules.list_metrics), class_columns=columns)


@dataclass(frozen=True)
class WithLRP:
    """Wherever AP has a variant for a size or a group of classes, so has oLRP."""

    others: Callable[[Protocol], dict[str, Metric]]

    def __call__(self, protocol: Protocol) -> dict[str, Metric]:
        others, first = self.others(protocol), protocol.iou_thresholds[0]
        parts = {
            name: Metric(measure, protocol.limit, iou=first, per_class=True)
            for name, measure in PARTS.items()
        }
        variants = {
            name.replace("AP", "oLRP", 1): metric._replace(measure=lrp.OPTIMAL_LRP, iou=first)
            for name, metric in others.items()
            if metric.measure == MEAN_PRECISION and (metric.subset or metric.classes)
        }
        return others | parts | variants
