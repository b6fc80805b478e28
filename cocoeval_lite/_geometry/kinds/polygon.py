"""Polygons compared exactly, with no pixels and no image size."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import shapely

from cocoeval_lite._base.arrays import Array, Floats, Floats2D
from cocoeval_lite._base.threads import even_shares, run_all
from cocoeval_lite._geometry import encoding
from cocoeval_lite._geometry.boxes import Boxes, overlap_ratio, prefilter
from cocoeval_lite._geometry.regions import paths_of, region_of_mask, regions_of_rings
from cocoeval_lite._geometry.rings import checked_rings, is_raster, result_areas, with_rectangles
from cocoeval_lite._geometry.shapes import ROUNDING, BuiltShapes, Pairs, RawShapes
from cocoeval_lite._geometry.trapezoids import shared_areas

MIN_SHARE = 256
# An overlap that is all but a whole number of thousandths may sit on a threshold, where the last
# bit decides. GEOS measures those again, as it is exact wherever the edges cross at exact points.
THRESHOLD_STEPS = 1000
# In plain floating point, GEOS can keep or lose a whole face where two edges all but coincide.
# On a grid it cannot, but is slower. This one holds 14 digits of a pair's largest coordinate.
GRID_BITS = 46
MIN_REACH = 1e-9
AGREEMENT = 1e-11  # As a share of the prediction's area.


@dataclass(frozen=True, eq=False)
class Polygons:
    confined: ClassVar[bool] = True

    regions: Array  # Valid shapely polygons and multipolygons.
    surface: Floats
    bounds: Boxes

    @staticmethod
    def of(regions: Array) -> Polygons:
        corners = np.nan_to_num(shapely.bounds(regions))
        return Polygons(regions, shapely.area(regions), Boxes(corners, corners=True))

    @classmethod
    def concatenate(cls, pieces: Sequence[Polygons]) -> Polygons:
        return cls.of(np.concatenate([piece.regions for piece in pieces]))

    def areas(self) -> Floats:
        return self.surface

    def take(self, rows: Array) -> Polygons:
        return Polygons(self.regions[rows], self.surface[rows], self.bounds.take(rows))

    def overlaps(self, objects: Polygons, pairs: Pairs) -> Floats:
        predicted, labelled = self.surface[pairs.predictions], objects.surface[pairs.objects]
        chosen, shared = prefilter(self, objects, pairs), np.zeros(len(predicted))
        rows, object_rows = pairs.predictions, pairs.objects
        shared[chosen] = shared_areas(
            self.regions, rows[chosen], objects.regions, object_rows[chosen]
        )
        steps = overlap_ratio(shared, predicted, labelled, pairs)[chosen] * THRESHOLD_STEPS
        close = chosen[np.abs(steps - steps.round()) <= ROUNDING * THRESHOLD_STEPS]
        regions = self.regions[rows[close]], objects.regions[object_rows[close]]
        shared[close] = _overlaid(*regions, expected=shared[close])
        shared = np.minimum(shared, np.minimum(predicted, labelled))
        return overlap_ratio(shared, predicted, labelled, pairs)

    def outline(self, row: int) -> list[Floats2D]:
        return paths_of(self.regions[row])

    def coco_members(self, row: int) -> dict[str, Any]:
        """COCO has no holes, so each is joined to the outer edge by a cut of no width."""
        parts = []
        for polygon in shapely.get_parts(self.regions[row]):
            outer, *holes = paths_of(polygon) or [np.empty((0, 2))]
            detours = [piece for hole in holes for piece in (outer[:1], hole, hole[:1])]
            parts.append(np.concatenate([*detours, outer]).ravel().tolist())
        return {"segmentation": parts}


def _overlaid(predictions: Array, objects: Array, expected: Floats) -> Floats:
    """The areas that pairs share. Those that are not as `expected` meet again, on a grid."""
    areas: Floats = shapely.area(shapely.intersection(predictions, objects))
    for pair in np.flatnonzero(np.abs(areas - expected) > AGREEMENT * shapely.area(predictions)):
        both = predictions[pair], objects[pair]
        _, magnitude = math.frexp(max(np.abs(shapely.bounds(both)).max(), MIN_REACH))
        areas[pair] = shapely.intersection(*both, grid_size=2.0 ** (magnitude - GRID_BITS)).area
    return areas


def build(raw: RawShapes) -> BuiltShapes:
    outlines, warnings = with_rectangles(raw, "segmentation")
    rings, about_rings = checked_rings(outlines, raw.faults)
    regions = np.empty(len(outlines.kinds), object)

    def unite(share: slice) -> None:
        regions[share] = regions_of_rings(rings.take(np.arange(share.start, share.stop)))[0]

    run_all(unite, even_shares(len(regions), raw.threads, MIN_SHARE), raw.threads)
    if len(rasters := np.flatnonzero(is_raster(outlines))):
        rle, spans, sizes, _, _ = encoding.encode(outlines, raw)

        def trace(row: int) -> None:
            regions[row] = region_of_mask(rle[slice(*spans[row])], sizes[row, 0])

        run_all(trace, rasters.tolist(), raw.threads)
        warnings += encoding.wrong_sizes(outlines, raw)[1]
    polygons = Polygons.of(regions)
    return BuiltShapes(polygons, result_areas(raw, polygons.surface), warnings + about_rings)
