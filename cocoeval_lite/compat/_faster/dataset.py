"""faster-coco-eval's FasterCocoDetection class."""

from __future__ import annotations

from typing import Any

from torchvision.datasets import CocoDetection

from cocoeval_lite.compat._faster.aliasing import init_as_pycocotools


class FasterCocoDetection(CocoDetection):  # type: ignore[misc]
    """torchvision's dataset, whose `coco` is the stand-in's."""

    def __init__(
        self,
        root: Any,
        annFile: Any,
        transform: Any = None,
        target_transform: Any = None,
        transforms: Any = None,
    ) -> None:
        init_as_pycocotools()
        super().__init__(root, annFile, transform, target_transform, transforms)
