"""Give pycocotools' names to the stand-in."""

from __future__ import annotations

import sys

from cocoeval_lite.compat._faster import mask
from cocoeval_lite.compat._faster.coco import COCO
from cocoeval_lite.compat._faster.cocoeval import COCOeval, COCOeval_faster
from cocoeval_lite.compat._install import install


def init_as_pycocotools() -> None:
    install()
    vars(sys.modules["pycocotools.coco"]).update(COCO=COCO)
    vars(sys.modules["pycocotools.cocoeval"]).update(
        COCOeval=COCOeval, COCOeval_faster=COCOeval_faster
    )
    vars(sys.modules["pycocotools"]).update(mask=mask)
    sys.modules["pycocotools.mask"] = mask
