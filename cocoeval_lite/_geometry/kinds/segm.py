"""Masks, kept and compared as compressed run lengths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Flags, Floats, Floats2D, Ints2D, offsets_of
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._geometry import encoding
from cocoeval_lite._geometry.boxes import Boxes, overlap_ratio, prefilter
from cocoeval_lite._geometry.flips import intersect_masks, room_for_flips
from cocoeval_lite._geometry.outlines import gather_texts
from cocoeval_lite._geometry.rings import Rings, checked_rings, result_areas, with_rectangles
from cocoeval_lite._geometry.shapes import BuiltShapes, Pairs, RawShapes

if TYPE_CHECKING:
    from typing_extensions import Self

OTHER_SIZE = -1.0  # The overlap that pycocotools gives masks of unlike sizes.


@dataclass(frozen=True, eq=False)
class Masks:
    confined: ClassVar[bool] = True

    rle: Bytes
    spans: Ints2D  # Where each mask starts and stops in `rle`.
    sizes: Ints2D  # Height and width.
    pixels: Floats
    bounds: Boxes
    wrong_size: Flags  # Whether the size differs from the image's, which a warning has said.

    @staticmethod
    def of(encoded: encoding.Encoded, wrong_size: Flags) -> Masks:
        rle, spans, sizes, pixels, corners = encoded
        return Masks(rle, spans, sizes, pixels, Boxes(corners, corners=True), wrong_size)

    @classmethod
    def concatenate(cls, pieces: Sequence[Self]) -> Self:
        starts = offsets_of([len(piece.rle) for piece in pieces])
        return cls(
            np.concatenate([piece.rle for piece in pieces]),
            np.concatenate([piece.spans + starts[at] for at, piece in enumerate(pieces)]),
            np.concatenate([piece.sizes for piece in pieces]),
            np.concatenate([piece.pixels for piece in pieces]),
            Boxes.concatenate([piece.bounds for piece in pieces]),
            np.concatenate([piece.wrong_size for piece in pieces]),
        )

    def areas(self) -> Floats:
        return self.pixels

    def take(self, rows: Array) -> Self:
        rle, offsets = gather_texts(self.rle, *self.spans[rows].T)
        return type(self)(
            rle,
            np.column_stack([offsets[:-1], offsets[1:]]),
            self.sizes[rows],
            self.pixels[rows],
            self.bounds.take(rows),
            self.wrong_size[rows],
        )

    def overlaps(self, objects: Masks, pairs: Pairs) -> Floats:
        return self.compare(objects, pairs)[0]

    def compare(self, objects: Masks, pairs: Pairs) -> tuple[Floats, Floats]:
        """Each pair's overlap, and the pixels that it shares."""
        rows, object_rows = pairs.predictions, pairs.objects
        predicted, labelled = self.pixels[rows], objects.pixels[object_rows]
        alike = self._sizes_agree(objects, pairs)
        chosen = prefilter(self, objects, pairs)
        chosen = chosen[alike[chosen]]
        chosen = chosen[np.argsort(object_rows[chosen])]

        counts, shared = np.empty(len(chosen)), np.zeros(len(rows))
        intersect_masks(
            rle=self.rle,
            spans=self.spans,
            rows=rows[chosen],
            other_rle=objects.rle,
            other_spans=objects.spans,
            other_rows=object_rows[chosen],
            flips=room_for_flips(self.spans.take(rows[chosen], 0)),
            other_flips=room_for_flips(objects.spans.take(object_rows[chosen], 0)),
            shared=counts,
        )
        shared[chosen] = counts
        overlaps = overlap_ratio(shared, predicted, labelled, pairs)
        if not alike.all():
            overlaps[~alike & (self.bounds.shared_areas(objects.bounds, pairs) > 0)] = OTHER_SIZE
        return overlaps, shared

    def _sizes_agree(self, objects: Masks, pairs: Pairs) -> Flags:
        predicted = self.sizes.take(pairs.predictions, 0)
        labelled = objects.sizes.take(pairs.objects, 0)
        alike: Flags = (predicted[:, 0] == labelled[:, 0]) & (predicted[:, 1] == labelled[:, 1])
        warned = self.wrong_size[pairs.predictions] | objects.wrong_size[pairs.objects]
        unexplained = ~(alike | warned)
        if unexplained.any():
            at = unexplained.argmax()
            raise InputError(
                f"A predicted mask has the height and width {predicted[at].tolist()}, but an "
                f"object's mask in the same image has {labelled[at].tolist()}. Resize the "
                "predicted masks to the image."
            )
        return alike

    def text(self, row: int) -> Bytes:
        return self.rle[self.spans[row, 0] : self.spans[row, 1]]

    def outline(self, row: int) -> list[Floats2D]:
        from cocoeval_lite._geometry.regions import paths_of, region_of_mask

        return paths_of(region_of_mask(self.text(row), int(self.sizes[row, 0])))

    def coco_members(self, row: int) -> dict[str, Any]:
        counts = self.text(row).tobytes().decode()
        return {"segmentation": {"size": self.sizes[row].tolist(), "counts": counts}}


def build(raw: RawShapes) -> BuiltShapes:
    outlines, warnings = with_rectangles(raw, "segmentation")
    rings, about_rings = checked_rings(outlines, raw.faults)
    encoded = encoding.encode(outlines, raw, rings)
    wrong_size, about_sizes = encoding.wrong_sizes(outlines, raw)
    masks = Masks.of(encoded, wrong_size)
    warnings += about_rings + about_sizes + _about_scale(rings, raw)
    return BuiltShapes(masks, result_areas(raw, masks.pixels), warnings)


def _about_scale(rings: Rings, raw: RawShapes) -> list[InputWarning]:
    rows = np.flatnonzero(np.diff(rings.first_part))
    if len(rows) == 0 or rings.parts.values.max() > 1 or (raw.image_sizes == 1).all():
        return []
    message = (
        f"No polygon has a coordinate above 1, from {raw.faults.locate(int(rows[0]))} on, so "
        "none covers more than a pixel. Give polygons in pixels, and bitmaps as arrays, not lists."
    )
    return [InputWarning("polygons-within-one-pixel", message, len(rows))]
