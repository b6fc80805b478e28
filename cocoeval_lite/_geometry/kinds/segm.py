"""Masks, kept and compared as compressed run lengths."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from cocoeval_lite._base.arrays import Array, Bytes, Flags, Floats, Floats2D, Ints2D, offsets_of
from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._geometry import encoding, rle
from cocoeval_lite._geometry.boxes import Boxes, overlap_ratio, promising
from cocoeval_lite._geometry.outlines import gather_texts
from cocoeval_lite._geometry.rings import Rings, checked_rings, result_areas, with_rectangles
from cocoeval_lite._geometry.shapes import BuiltShapes, Pairs, RawShapes

OTHER_SIZE = -1.0  # The overlap that pycocotools gives masks of unlike sizes.


@dataclass(frozen=True, eq=False)
class Masks:
    confined: ClassVar[bool] = True

    letters: Bytes
    spans: Ints2D  # Where each mask starts and stops among the letters.
    sizes: Ints2D  # Height and width.
    pixels: Floats
    bounds: Boxes
    misfit: Flags  # Whether the size differs from the image's, which a warning has said.

    @staticmethod
    def of(encoded: encoding.Encoded, misfit: Flags) -> Masks:
        letters, spans, sizes, pixels, corners = encoded
        return Masks(letters, spans, sizes, pixels, Boxes(corners, corners=True), misfit)

    @classmethod
    def concatenate(cls, pieces: Sequence[Masks]) -> Masks:
        starts = offsets_of([len(piece.letters) for piece in pieces])
        return cls(
            np.concatenate([piece.letters for piece in pieces]),
            np.concatenate([piece.spans + starts[at] for at, piece in enumerate(pieces)]),
            np.concatenate([piece.sizes for piece in pieces]),
            np.concatenate([piece.pixels for piece in pieces]),
            Boxes.concatenate([piece.bounds for piece in pieces]),
            np.concatenate([piece.misfit for piece in pieces]),
        )

    def areas(self) -> Floats:
        return self.pixels

    def take(self, rows: Array) -> Masks:
        letters, offsets = gather_texts(self.letters, *self.spans[rows].T)
        return Masks(
            letters,
            np.column_stack([offsets[:-1], offsets[1:]]),
            self.sizes[rows],
            self.pixels[rows],
            self.bounds.take(rows),
            self.misfit[rows],
        )

    def overlaps(self, objects: Masks, pairs: Pairs) -> Floats:
        ours, theirs = pairs.predictions, pairs.objects
        predicted, labelled = self.pixels[ours], objects.pixels[theirs]
        alike = self._sizes_agree(objects, pairs)
        chosen = promising(self, objects, pairs)
        chosen = chosen[alike[chosen]]
        chosen = chosen[np.argsort(theirs[chosen])]

        longest = int(np.diff(objects.spans[theirs[chosen]]).max(initial=0))
        starts, ends = np.empty((2, longest + 1), np.int64)
        counts, shared = np.empty(len(chosen)), np.zeros(len(ours))
        rle.intersect_masks(
            self.letters,
            self.spans,
            ours[chosen],
            objects.letters,
            objects.spans,
            theirs[chosen],
            starts,
            ends,
            counts,
        )
        shared[chosen] = counts
        overlaps = overlap_ratio(shared, predicted, labelled, pairs)
        if not alike.all():
            overlaps[~alike & (self.bounds.shared_areas(objects.bounds, pairs) > 0)] = OTHER_SIZE
        return overlaps

    def _sizes_agree(self, objects: Masks, pairs: Pairs) -> Flags:
        ours, theirs = self.sizes.take(pairs.predictions, 0), objects.sizes.take(pairs.objects, 0)
        alike: Flags = (ours[:, 0] == theirs[:, 0]) & (ours[:, 1] == theirs[:, 1])
        unexplained = ~(alike | self.misfit[pairs.predictions] | objects.misfit[pairs.objects])
        if unexplained.any():
            at = unexplained.argmax()
            raise InputError(
                f"A predicted mask has the height and width {ours[at].tolist()}, but an object's "
                f"mask in the same image has {theirs[at].tolist()}. Resize the predicted masks "
                "to the image."
            )
        return alike

    def text(self, row: int) -> Bytes:
        return self.letters[self.spans[row, 0] : self.spans[row, 1]]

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
    misfit, about_sizes = encoding.misfits(outlines, raw)
    masks = Masks.of(encoded, misfit)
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
