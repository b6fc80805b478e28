"""A small sample of images, on which other readings of the predictions are cheap to try."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats, Indexes, Ints, expand_ranges, look_up
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.nearest import nearest
from cocoeval_lite._geometry.neighbours import NeighbourSearch
from cocoeval_lite._geometry.shapes import OverlapRule

MIN_OVERLAP = 0.5
ASIDE = 0.61, -0.47  # In widths and heights: clear of a match, and off any regular grid.


class Suspicion(NamedTuple):
    code: str
    finding: str
    options: dict[str, Any]  # Those that apply the other reading. Empty if none does.


class Fit(NamedTuple):
    """The best-placed prediction on each object that has one, whatever their classes."""

    predictions: Indexes  # Places in the sample.
    objects: Indexes  # Rows of the ground truth.
    overlaps: Floats

    @property
    def quality(self) -> float:
        """Roughly the objects found, averaged over COCO's thresholds."""
        # An overlap passes one more of the ten for each 0.05 above 0.45.
        return float(((self.overlaps - 0.45) / 0.55).sum())


class Probe:
    """The most confident predictions of some images, and those images' objects."""

    def __init__(self, truth: GroundTruth, image: Indexes, score: Floats, size: int) -> None:
        """`image` and `score` are whole columns. About `size` objects are sampled."""
        self.truth = truth
        counts = np.bincount(truth.image, minlength=len(truth.images.ids))
        spread = np.flatnonzero(np.bincount(image[:: max(len(image) // size, 1)]))
        spread = spread[counts[spread] > 0]
        chosen = np.zeros(len(counts), bool)
        chosen[spread[:: max(int(counts[spread].sum()) // size, 1)]] = True

        rows = np.flatnonzero(look_up(chosen, image))
        rows = rows[np.lexsort((-score[rows], image[rows]))]
        rank = np.arange(len(rows)) - np.searchsorted(image[rows], image[rows])
        self.rows: Ints = rows[rank < np.minimum(counts[image[rows]] + 2, size)]
        self.image = image[self.rows]

        objects = np.flatnonzero(chosen.take(truth.image)).astype(np.int32)
        self.objects = objects[np.argsort(truth.image[objects], kind="stable")]
        first = np.searchsorted(truth.image[self.objects], self.image)
        self._groups = np.column_stack([first, first + counts[self.image]]).astype(np.int32)
        ends = [np.searchsorted(self.image, truth.image[self.objects] + step) for step in (0, 1)]
        self._object_groups = np.column_stack(ends).astype(np.int32)
        self.best_quality = min(len(objects), len(self.rows))

    def fit(self, boxes: Boxes) -> Fit:
        """`boxes` has one row for each of `rows`."""
        places = np.arange(len(self.rows), dtype=np.int32)
        search = NeighbourSearch(boxes, places, np.zeros(len(places), bool), OverlapRule())
        # The objects are the ones that search here, each for its best box.
        bounds, objects = self.truth.shapes.bounds, self.objects
        blocks = search.find(bounds, objects, self._object_groups, MIN_OVERLAP)
        (overlaps, _), (best, _) = nearest(blocks, np.zeros_like(objects), np.zeros_like(places))
        return Fit(best[best >= 0], objects[best >= 0], overlaps[best >= 0])

    def chance(self, boxes: Boxes) -> float:
        """How well the boxes fit once moved off their places, as they may in a crowded scene."""
        xywh = boxes.xywh().copy()
        xywh[:, :2] += xywh[:, 2:] * ASIDE
        return self.fit(Boxes(xywh)).quality

    def pairs(self, most: int) -> tuple[Ints, Indexes]:
        """Places in the sample, each with every object of its image, up to about `most` pairs."""
        lengths = (self._groups[:, 1] - self._groups[:, 0]).astype(np.int64)
        places = np.arange(0, len(lengths), int(lengths.sum()) // most + 1)
        objects = self.objects[expand_ranges(self._groups[places, 0], lengths[places])]
        return np.repeat(places, lengths[places]), objects
