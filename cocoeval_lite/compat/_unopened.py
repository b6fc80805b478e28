"""What stands behind a COCO object until somebody asks for its dicts."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from typing import Any

from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._inherited import ReferenceCOCO
from cocoeval_lite.compat._log import silenced
from cocoeval_lite.compat._tables import Table

INDEXES = ("dataset", "anns", "cats", "imgs", "imgToAnns", "catToImgs")
_OPENING = threading.RLock()


class Unopened(ABC):
    def __init__(self, listing: dict[str, Any], images: dict[Any, Any]) -> None:
        self.listing, self.images = listing, images  # The dataset but for annotations, and `imgs`.
        self.indexes: dict[str, Any] | None = None

    def open(self) -> dict[str, Any]:
        """The attributes of a COCO object. From here on, the dicts alone hold the truth."""
        with _OPENING:
            if self.indexes is None:
                with silenced(), in_bulk():
                    parsed = self._parsed()
                self.indexes = {name: getattr(parsed, name) for name in INDEXES}
            return self.indexes

    def without_annotations(self) -> Any:
        """As much of a COCO object as `loadRes` looks at."""
        coco = ReferenceCOCO()
        coco.dataset, coco.imgs = self.listing, self.images
        return coco

    @abstractmethod
    def table(self, iou_type: str) -> Table | None:
        """None where it takes the dicts to tell what pycocotools would do."""

    @abstractmethod
    def _parsed(self) -> Any:
        """The COCO object that pycocotools makes."""
