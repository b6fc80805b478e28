"""A batch of boxes as dicts, which are completed and indexed only if the client reads them."""

from __future__ import annotations

import contextlib
from operator import itemgetter
from typing import Any

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite.compat._inherited import ReferenceCOCO
from cocoeval_lite.compat._tables import Table, table_of_dicts
from cocoeval_lite.compat._unopened import Unopened

MEMBERS = {"image_id", "category_id", "bbox", "score"}


class ListedBoxes(Unopened):
    def __init__(self, results: Any, truth: Any) -> None:
        """Raises Declined for anything else, and for what `loadRes` would refuse."""
        first = results[0] if isinstance(results, list) and results else None
        if not isinstance(first, dict) or first.keys() - {"file_name", "area"} != MEMBERS:
            raise Declined
        if type(first["bbox"]) is not list or len(first["bbox"]) != 4:
            raise Declined
        if not set(map(itemgetter("image_id"), results)) <= truth.imgs.keys():
            raise Declined
        listing = {name: truth.dataset[name] for name in ("images", "categories")}
        super().__init__(listing | {"info": truth.dataset.get("info", {})}, truth.imgs)
        self.results = results
        for result in results:  # Now, as the client may go on to change either the box or this.
            box = result["bbox"]
            result["area"] = box[2] * box[3]

    def table(self, iou_type: str) -> Table | None:
        """Read afresh each time, since the dicts are still the client's."""
        if iou_type == "bbox":
            with contextlib.suppress(InputError):
                return table_of_dicts(self.results, iou_type, is_truth=False, by_place=True)
        return None

    def _parsed(self) -> Any:
        areas = [result["area"] for result in self.results]
        parsed = ReferenceCOCO.loadRes(self.without_annotations(), self.results)
        for result, area in zip(self.results, areas, strict=True):
            result["area"] = area
        return parsed
