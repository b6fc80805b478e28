"""Boundary IoU: the smaller of two masks' IoU and the IoU of the bands along their edges."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cocoeval_lite._base.arrays import Flags, Floats, Indexes, Ints
from cocoeval_lite._geometry.bands import band_widths, measure_cores, room_for_core
from cocoeval_lite._geometry.kinds import segm
from cocoeval_lite._geometry.shapes import BuiltShapes, Pairs, RawShapes


@dataclass(frozen=True, eq=False)
class BandedMasks(segm.Masks):
    """Bands only lower an overlap, so they are made just for pairs whose masks reach the floor."""

    def overlaps(self, objects: segm.Masks, pairs: Pairs) -> Floats:
        overlaps, shared = self.compare(objects, pairs)
        chosen = np.flatnonzero((overlaps >= pairs.floor) & (shared > 0) & ~pairs.crowd)
        chosen = chosen[np.argsort(pairs.objects[chosen])]
        rows, object_rows = pairs.predictions[chosen], pairs.objects[chosen]
        widths = band_widths(self.sizes[rows], pairs.rule.dilation)
        thick = _may_have_core(self, rows, widths) | _may_have_core(objects, object_rows, widths)
        chosen, widths = chosen[thick], widths[thick]
        rows, object_rows = rows[thick], object_rows[thick]

        heights, columns = self.sizes[rows].T.copy()
        texts = np.concatenate([self.spans[rows], objects.spans[object_rows]])
        room = max(room_for_core(columns, heights, widths), np.diff(texts).max(initial=0) + 1)
        areas = np.empty((len(chosen), 3))
        measure_cores(
            rle=self.rle,
            spans=self.spans,
            rows=rows,
            other_rle=objects.rle,
            other_spans=objects.spans,
            other_rows=object_rows,
            heights=heights,
            widths=widths,
            scratch=np.empty((5, room), np.int64),
            areas=areas,
        )
        core, object_core, shared_in_cores = areas.T
        in_both = shared[chosen] - shared_in_cores
        in_either = self.pixels[rows] - core + objects.pixels[object_rows] - object_core - in_both
        overlaps[chosen] = np.minimum(overlaps[chosen], in_both / in_either)
        return overlaps


def _may_have_core(masks: segm.Masks, rows: Indexes, widths: Ints) -> Flags:
    left, top, right, bottom = masks.bounds.values[rows].T
    thick: Flags = np.minimum(right - left, bottom - top) > 2 * widths
    return thick


def build(raw: RawShapes) -> BuiltShapes:
    built = segm.build(raw)
    return built._replace(shapes=BandedMasks(**vars(built.shapes)))
