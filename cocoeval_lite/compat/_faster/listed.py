"""A batch of boxes as dicts, which are completed and indexed only if the client reads them."""

from __future__ import annotations

from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._data.ids import IdColumn
from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite.compat._inherited import ReferenceCOCO
from cocoeval_lite.compat._tables import DOUBLE, Table, boxes_of, checked_kinds
from cocoeval_lite.compat._unopened import Unopened

MEMBERS = {"image_id", "category_id", "bbox", "score"}


class ListedBoxes(Unopened):
    def __init__(self, results: Any, truth: Any) -> None:
        """Raises Declined for anything else, and for what `loadRes` would refuse."""
        first = results[0] if isinstance(results, list) and results else None
        if not isinstance(first, dict) or first.keys() - {"file_name"} != MEMBERS:
            raise Declined
        if type(first["bbox"]) is not list or len(first["bbox"]) != 4:
            raise Declined
        if not set(map(itemgetter("image_id"), results)) <= truth.imgs.keys():
            raise Declined
        listing = {name: truth.dataset[name] for name in ("images", "categories")}
        super().__init__(listing | {"info": truth.dataset.get("info", {})}, truth.imgs)
        self.results = results

    def table(self, iou_type: str) -> Table | None:
        """Read afresh each time, since the dicts are still the client's."""
        if iou_type != "bbox":
            return None
        try:
            image, label, boxes, scores = (
                list(map(itemgetter(key), self.results))
                for key in ("image_id", "category_id", "bbox", "score")
            )
            checked_kinds("number", chain(scores, *boxes), DOUBLE)
            sides = IdColumn.of(image), IdColumn.of(label)
            numbers = {"score": np.array(scores, float)}
            return Table(
                *sides, np.arange(1, len(image) + 1), numbers, boxes_of(boxes, "bbox"), None
            )
        except (InputError, KeyError, TypeError, OverflowError):
            return None

    def _parsed(self) -> Any:
        return ReferenceCOCO.loadRes(self.without_annotations(), self.results)
