"""AI-TOD: COCO's rules, with the sizes and limits of tiny objects in aerial images."""

from __future__ import annotations

from dataclasses import replace

from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.metrics import Metric
from cocoeval_lite._engine.protocol import ANY_AREA, AreaRange, Protocol
from cocoeval_lite._protocols.coco import EVERY_SIZE, coco, detection_metrics

SIZES = (
    AreaRange("very tiny", 0.0, 8.0**2),
    AreaRange("tiny", 8.0**2, 16.0**2),
    AreaRange("small", 16.0**2, 32.0**2),
    AreaRange("medium", 32.0**2, ANY_AREA),
)


def aitod(options: Options) -> Protocol:
    return replace(
        coco(Options()),
        name="aitod",
        iou_type=options.iou_type or "bbox",
        max_dets=(1, 100, 1500),
        subsets=(EVERY_SIZE, *SIZES),
        list_metrics=metrics,
    )


def metrics(protocol: Protocol) -> dict[str, Metric]:
    return {
        name.replace("_very tiny", "vt").replace("_tiny", "t"): metric
        for name, metric in detection_metrics(protocol).items()
    }
