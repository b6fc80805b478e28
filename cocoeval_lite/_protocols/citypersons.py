"""CityPersons' miss rates, as its kit scores them."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Flags
from cocoeval_lite._data.columns import UNKNOWN, GroundTruth, Predictions
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.greedy import take_best_free
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.parts import in_part
from cocoeval_lite._engine.protocol import Matcher, Protocol, Selection
from cocoeval_lite._engine.ranking import group_rows, image_order, sort_by_score
from cocoeval_lite._engine.raw_curves import MISS_RATE_WITHIN
from cocoeval_lite._protocols.coco import least_overlap
from cocoeval_lite._protocols.common import (
    AREA_UNDER_CURVE,
    heights,
    numbers,
    one_threshold,
    only_shape,
    require,
    with_plain_ap,
)

HEIGHT_LEEWAY = 1.25  # Predictions may be this much lower or higher than a setup's people.
PEDESTRIANS = ("pedestrian", "person")


class Setup(NamedTuple):
    """The people of some heights and visible shares. Both ends are inside each range."""

    name: str
    height: tuple[float, float]
    visible: tuple[float, float]
    needs_pixels: bool = True

    def objects(self, truth: GroundTruth) -> Flags:
        stated = numbers(truth.attributes, {"height": 0, "vis_ratio": 0}, len(truth), truth.source)
        height, visible = stated["height"], stated["vis_ratio"]
        lacking = np.isnan(visible) & ~truth.marked_ignore
        remedy = "Give each person the share of the box that is visible, from 0 to 1"
        require(truth, lacking, "vis_ratio", "citypersons", remedy)
        height = np.where(np.isnan(height), heights(truth), height)
        inside: Flags = (height >= self.height[0]) & (height <= self.height[1])
        return inside & (visible >= self.visible[0]) & (visible <= self.visible[1])

    def predictions(self, predictions: Predictions) -> Flags:
        height, (low, high) = heights(predictions), self.height
        return (height >= low / HEIGHT_LEEWAY) & (height < high * HEIGHT_LEEWAY)


REASONABLE = Setup("reasonable", (50, math.inf), (0.65, math.inf))
OTHER_SETUPS = (
    Setup("small", (50, 75), (0.65, math.inf)),
    Setup("heavy", (50, math.inf), (0.2, 0.65)),
    Setup("all", (20, math.inf), (0.2, math.inf)),
)


def citypersons(options: Options) -> Protocol:
    return Protocol(
        name="citypersons",
        iou_type=only_shape(options, "bbox"),
        iou_thresholds=one_threshold(options, 0.5),
        max_dets=(1000,),
        subsets=(REASONABLE,),
        select=select,
        matcher=Matcher(take_best_free, image_order, least_overlap),
        integration=AREA_UNDER_CURVE,
        list_metrics=metrics,
        limit_scope="image",
        analysed_as=with_plain_ap,
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    rate = Metric(MISS_RATE_WITHIN, protocol.limit)
    others = {
        f"MR_{setup.name}": in_part(rate._replace(about=setup.name), _of_setup, setup)
        for setup in OTHER_SETUPS
    }
    return {"MR_reasonable": rate._replace(per_class=True), **others}


def _of_setup(protocol: Protocol, setup: Setup) -> Protocol:
    return replace(protocol, subsets=(setup,))


def select(predictions: Predictions, protocol: Protocol) -> Selection:
    """Whoever is outside the setup is an ignore region. Predictions outside it are discarded."""
    truth, setup = predictions.truth, protocol.subsets[0]
    scored = np.isin([name.lower() for name in truth.class_names], PEDESTRIANS)
    scored = np.append(scored | ~scored.any(), False)  # The last stands for an unknown class.
    kept = scored[predictions.label]
    cut = _past_limit(predictions, kept, protocol.limit)
    ignored = truth.marked_ignore | ~setup.objects(truth)
    return Selection(
        predictions,
        np.where(
            kept & ~cut & setup.predictions(predictions), predictions.label, np.int32(UNKNOWN)
        ),
        np.where(scored[truth.label], truth.label, np.int32(UNKNOWN)),
        ignored,
        crowd=ignored,
        reusable=ignored,
        cut=int(cut.sum()),
    )


def _past_limit(predictions: Predictions, among: Flags, limit: int) -> Flags:
    """The limit on each image comes before the setup's."""
    past, images = np.zeros(len(predictions), bool), len(predictions.truth.images.ids)
    rows, offsets = group_rows(predictions.image, images, np.flatnonzero(among).astype(np.int32))
    if (counts := np.diff(offsets)).max() > limit:
        sort_by_score(rows, offsets, predictions.score)
        past[rows] = np.arange(len(rows)) - np.repeat(offsets[:-1], counts) >= limit
    return past
