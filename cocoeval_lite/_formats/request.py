"""What an adapter is asked to read."""

from __future__ import annotations

from typing import NamedTuple

from cocoeval_lite._data.options import Options
from cocoeval_lite._data.records import ClassList, ImageList


class Request(NamedTuple):
    is_truth: bool
    iou_type: str
    options: Options
    threads: int
    # When predictions are read: what the ground truth lists, for telling layouts apart.
    truth_images: ImageList | None = None
    truth_classes: ClassList | None = None

    @property
    def side(self) -> str:
        return "ground truth" if self.is_truth else "predictions"
