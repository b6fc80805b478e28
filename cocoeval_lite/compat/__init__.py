"""A drop-in for pycocotools. Importing it changes nothing until `install()` is called."""

from cocoeval_lite.compat import mask
from cocoeval_lite.compat._coco import COCO
from cocoeval_lite.compat._cocoeval import COCOeval
from cocoeval_lite.compat._inherited import Params
from cocoeval_lite.compat._install import install, uninstall
from cocoeval_lite.compat._install import keep_picklable as _keep_picklable

__all__ = ["COCO", "COCOeval", "Params", "install", "mask", "uninstall"]

_keep_picklable()
