"""DOTA's task 1: Pascal VOC 2007 for oriented boxes."""

from __future__ import annotations

import math
from dataclasses import replace

from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._geometry.shapes import OverlapRule
from cocoeval_lite._protocols.voc import voc07


def dota(options: Options) -> Protocol:
    rules = voc07(options)
    return replace(
        rules,
        name="dota",
        iou_type=options.iou_type or "obb",
        matcher=rules.matcher._replace(least_overlap=strictly_above),
        overlap=OverlapRule(),
        objectless_class_scores_zero=True,
    )


def strictly_above(threshold: float) -> float:
    return math.nextafter(threshold, math.inf)
