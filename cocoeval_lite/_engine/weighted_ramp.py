"""On many draws at once, AP by trapezoids over a curve that ends in a ramp."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Flags, Floats, Floats2D
from cocoeval_lite._engine.greedy import WORD_LANES
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.weighted_means import Members, WeightedMetric

if TYPE_CHECKING:
    from cocoeval_lite._engine.metrics import Metric


class WeightedRamp(WeightedMetric):
    """The area up to the last recall, and that under the ramp, which three counts give."""

    def __init__(self, matches: Matches, metric: Metric) -> None:
        super().__init__(matches, metric, of_recall=False, trapezoids=True)
        protocol, image = matches.protocol, matches.predictions.image[matches.order]
        scored = matches.rank_under(metric.limit) < metric.limit

        def members(chosen: Flags) -> Members:
            positions = np.flatnonzero(chosen)
            return Members(image[positions], np.searchsorted(positions, matches.offsets))

        first_lane = metric.subset * len(protocol.iou_thresholds)
        lanes = first_lane + np.flatnonzero(protocol.thresholds_at(metric.iou))
        self._hits = [
            members(scored & (matches.hit[word] >> bit & 1 == 1))
            for word, bit in zip(*np.divmod(lanes, WORD_LANES), strict=True)
        ]
        self._scored, self._recalls = members(scored), np.array(protocol.recall_levels)

    def __call__(self, weights: Bytes) -> Floats:
        ramps = self._ramps(weights)
        classes = np.maximum(np.count_nonzero(~np.isnan(ramps), axis=0), 1)
        means: Floats = super().__call__(weights) + np.nansum(ramps, axis=0) / classes
        return means

    def by_class(self, weights: Bytes) -> Floats2D:
        return super().by_class(weights) + self._ramps(weights)

    def _ramps(self, weights: Bytes) -> Floats2D:
        """[class, draw], averaged over thresholds. NaN where a class has no objects."""
        flat, levels = weights.reshape(-1), self._recalls
        objects, scored = self.objects.totals(flat), np.maximum(self._scored.totals(flat), 1)
        shares = (1 - levels) * np.where(levels > 0, 1, 0.5) / (len(levels) - 1)
        from_level, areas = np.cumsum(shares[::-1])[::-1], np.zeros_like(objects)
        for hits in self._hits:
            found = hits.totals(flat) * (objects > 0)
            recall = found / np.maximum(objects, 1)
            slope = found / scored / np.where(recall < 1, 1 - recall, 1)
            areas += slope * from_level[np.searchsorted(levels, recall)]
        return np.where(objects > 0, areas / max(len(self._hits), 1), np.nan)
