"""The benchmarks' rules, and the changes that a user may make to them.

A benchmark is one module, imported on first use. Its function composes a `Protocol` of the
engine's parts and its own. It reads the geometry, and any option of its own, from the options.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.options import Options
from cocoeval_lite._engine.protocol import MAX_LANES, AreaRange, Protocol
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.shapes import OverlapRule


def _on_use(module: str, function: str) -> Callable[[Options], Protocol]:
    return lambda options: getattr(importlib.import_module(module, __name__), function)(options)


PROTOCOLS = {
    "coco": _on_use(".coco", "coco"),
    "voc07": _on_use(".voc", "voc07"),
    "voc12": _on_use(".voc", "voc12"),
    "lvis": _on_use(".lvis", "lvis"),
    "lvis-fixed": _on_use(".lvis_fixed", "lvis_fixed"),
    "dota": _on_use(".dota", "dota"),
    "kitti": _on_use(".kitti", "kitti"),
    "crowdhuman": _on_use(".crowdhuman", "crowdhuman"),
    "citypersons": _on_use(".citypersons", "citypersons"),
    "crowdpose": _on_use(".crowdpose", "crowdpose"),
    "wholebody": _on_use(".wholebody", "wholebody"),
    "openimages": _on_use(".openimages", "openimages"),
    "aitod": _on_use(".aitod", "aitod"),
    "ultralytics": _on_use(".ultralytics", "current"),
    "ultralytics-8.4.37": _on_use(".ultralytics", "middle"),
    "ultralytics-legacy": _on_use(".ultralytics", "legacy"),
}

# In tenths: nose, then left and right eye, ear, shoulder, elbow, wrist, hip, knee and ankle.
_SPREADS = [0.26, *np.repeat([0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2).tolist()]
PERSON_SIGMAS = tuple(spread / 10.0 for spread in _SPREADS)


def make_protocol(options: Options) -> Protocol:
    """A named protocol with the user's changes."""
    rules = replace(PROTOCOLS[options.protocol](options), name=options.protocol)
    rules = replace(
        rules,
        iou_thresholds=options.iou or rules.iou_thresholds,
        max_dets=options.max_dets or rules.max_dets,
        overlap=_overlap(rules, options.sigmas, options.dilation),
        count_difficult=options.count_difficult or rules.count_difficult,
        group_by=options.group_by,
    )
    if options.area_ranges is not None:
        if len(rules.area_ranges) < 2:
            raise InputError(
                f"The {rules.name} protocol has no metrics by size. Use coco for those."
            )
        bounds = {"all": rules.area_ranges[0][1:], **options.area_ranges}
        ranges = tuple(AreaRange(name, *ends) for name, ends in bounds.items())
        rules = replace(rules, subsets=ranges)
    if options.image_labels is not None and not rules.federated:
        raise InputError(
            f"The {rules.name} protocol takes every class as looked for in every image, so it has "
            "no use for --image-labels. Add --protocol openimages."
        )
    if options.lrp:
        from cocoeval_lite._protocols.lrp import with_lrp

        rules = with_lrp(rules)
    if options.class_map is not None or options.classes or options.class_agnostic:
        from cocoeval_lite._loading.class_map import class_map_of

        rules = replace(rules, class_map=class_map_of(options))
    if rules.lanes > MAX_LANES:
        raise InputError(
            f"IoU thresholds times area ranges come to {rules.lanes:,}. The limit is "
            f"{MAX_LANES:,}, so give fewer."
        )
    return rules


def _overlap(
    rules: Protocol, sigmas: tuple[float, ...] | None, dilation: float | None
) -> OverlapRule:
    """The protocol's rule, as far as it applies to the geometry."""
    geometry = GEOMETRIES[rules.iou_type]
    if dilation is not None and not geometry.has_bands:
        raise InputError("A dilation is for boundaries. Add --iou-type boundary, or leave it out.")
    if geometry.is_points:
        sigmas = sigmas or rules.overlap.sigmas or PERSON_SIGMAS
        return rules.overlap._replace(inclusive_pixels=False, sigmas=sigmas)
    if sigmas is not None:
        raise InputError("Sigmas are for keypoints. Add --iou-type keypoints, or leave them out.")
    if dilation is not None:
        return rules.overlap._replace(inclusive_pixels=False, dilation=dilation)
    return rules.overlap if geometry.is_box else rules.overlap._replace(inclusive_pixels=False)
