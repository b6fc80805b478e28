"""Polygons compared exactly, with no pixels and no image size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import shapely

from cocoeval_lite._arrays import Array, Floats, Floats2D
from cocoeval_lite._geometry import encoding
from cocoeval_lite._geometry.boxes import Boxes, overlap_ratio, promising
from cocoeval_lite._geometry.regions import paths_of, region_of_mask, regions_of_rings
from cocoeval_lite._geometry.rings import checked_rings, is_raster, result_areas, with_rectangles
from cocoeval_lite._geometry.shapes import Built, Pairs, Written
from cocoeval_lite._threads import even_shares, run_all

SMALLEST_SHARE = 256
# In plain floating point, GEOS can keep or lose a whole face where two edges all but coincide.
# On a grid it cannot, and this one holds 14 digits of the largest coordinate in a pair.
GRID_BITS = 46
SMALLEST_REACH = 1e-9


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
        smaller = np.minimum(predicted, labelled)
        chosen = promising(self, objects, pairs)
        ours, theirs = pairs.predictions[chosen], pairs.objects[chosen]
        corners = np.hstack([self.bounds.values[ours], objects.bounds.values[theirs]])
        _, magnitudes = np.frexp(np.maximum(np.abs(corners).max(axis=1), SMALLEST_REACH))
        shared = np.zeros(len(smaller))
        for magnitude in np.unique(magnitudes).tolist():
            alike = np.flatnonzero(magnitudes == magnitude)
            common = shapely.intersection(
                self.regions[ours[alike]],
                objects.regions[theirs[alike]],
                grid_size=2.0 ** (magnitude - GRID_BITS),
            )
            shared[chosen[alike]] = shapely.area(common)
        return overlap_ratio(np.minimum(shared, smaller), predicted, labelled, pairs)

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


def build(written: Written) -> Built:
    outlines, warnings = with_rectangles(written, "segmentation")
    rings, about_rings = checked_rings(outlines, written.faults)
    regions = np.empty(len(outlines.kinds), object)

    def unite(share: slice) -> None:
        regions[share] = regions_of_rings(rings.take(np.arange(share.start, share.stop)))[0]

    run_all(unite, even_shares(len(regions), written.threads, SMALLEST_SHARE), written.threads)
    if len(rasters := np.flatnonzero(is_raster(outlines))):
        letters, spans, sizes, _, _ = encoding.encode(outlines, written)

        def trace(row: int) -> None:
            regions[row] = region_of_mask(letters[slice(*spans[row])], sizes[row, 0])

        run_all(trace, rasters.tolist(), written.threads)
        warnings += encoding.misfits(outlines, written)[1]
    polygons = Polygons.of(regions)
    return Built(polygons, result_areas(written, polygons.surface), warnings + about_rings)
