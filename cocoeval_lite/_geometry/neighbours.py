"""Find, for each prediction, the few objects that it overlaps enough to matter."""

from __future__ import annotations

from collections.abc import Iterator

from cocoeval_lite._base.arrays import Flags, Indexes, Indexes2D
from cocoeval_lite._geometry.box_search import ANY_CONTACT, BoxSearch, Neighbours
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.shapes import OverlapRule, Pairs, Shapes
from cocoeval_lite._geometry.tiles import find_pairs

__all__ = ["ANY_CONTACT", "NeighbourSearch", "Neighbours"]

FORMULA_LEEWAY = 0.9  # Pairs with this share of the floor go on to a rule's own formula.


class NeighbourSearch:
    """Objects laid out in groups, such as those of one image and class, to be searched."""

    def __init__(self, objects: Shapes, rows: Indexes, crowd: Flags, rule: OverlapRule) -> None:
        """`rows` lists the objects group by group, and `crowd` follows that order."""
        self._objects = objects
        self._rows = rows
        self._crowd = crowd
        self._rule = rule
        self._edges = objects.bounds.edges(rows, rule.inclusive_pixels)

    def find(
        self, predictions: Shapes, rows: Indexes, groups: Indexes2D, floor: float
    ) -> Iterator[Neighbours]:
        """Yield blocks of the pairs that overlap by `floor` or more.

        Prediction rows[i] is compared with the objects from groups[i, 0] up to groups[i, 1].
        Its pairs are never split between blocks.
        """
        exact = isinstance(predictions, Boxes)
        confined = predictions.confined and not self._rule.formula
        bounds_floor = floor if exact else min(floor, ANY_CONTACT) if confined else 0.0
        if exact and self._rule.formula:
            exact, bounds_floor = False, floor * FORMULA_LEEWAY
        inclusive = self._rule.inclusive_pixels
        search = BoxSearch(predictions.bounds, self._edges, self._crowd, inclusive, bounds_floor)
        for found in find_pairs(search, rows, groups):
            if len(found.objects) and not exact:
                objects, crowd = self._rows[found.objects], self._crowd[found.objects]
                pairs = Pairs(rows[found.predictions], objects, crowd, floor, self._rule)
                overlaps = predictions.overlaps(self._objects, pairs)
                found = found._replace(overlaps=overlaps).take(overlaps >= floor)
            yield found
