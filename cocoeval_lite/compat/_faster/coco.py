"""faster-coco-eval's COCO class."""

from __future__ import annotations

import contextlib
import copy
import json
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite.compat import _coco
from cocoeval_lite.compat._faster.listed import ListedBoxes
from cocoeval_lite.compat._faster.mask import segmToRle
from cocoeval_lite.compat._files import SavedFile
from cocoeval_lite.compat._ids import Lookup
from cocoeval_lite.compat._log import silenced

logger = logging.getLogger("faster_coco_eval.core.coco")


class COCO(_coco.COCO):
    """It also loads from a dict, has lvis-api's names, and prints nothing."""

    def __init__(
        self,
        annotation_file: Any = None,
        use_deepcopy: bool = False,
        print_function: Callable[..., Any] = logger.debug,
    ) -> None:
        self.annotation_file, self.use_deepcopy = annotation_file, use_deepcopy
        self.print_function = print_function
        parsed = isinstance(annotation_file, dict)
        with silenced():
            super().__init__(None if parsed else annotation_file)
        if parsed:
            self.dataset = self.load_json(annotation_file, use_deepcopy)
        file = _coco.unopened_file(self)
        if parsed or (isinstance(file, SavedFile) and file.has_text_ids()):
            self.createIndex()

    def createIndex(self) -> None:
        """Image ids become integers, such as "0042" from a file name, or a dataset's tensor."""
        for member, key in (("images", "id"), ("annotations", "image_id")):
            for entry in self.dataset.get(member, ()):
                if not isinstance(entry[key], str) or entry[key].isdecimal():
                    entry[key] = int(entry[key])
        with silenced():
            super().createIndex()

    def loadRes(self, resFile: Any, min_score: float = 0.0) -> COCO:
        """`self` may be any COCO object, since clients call this through the class."""
        if isinstance(resFile, list) or (min_score and not isinstance(resFile, np.ndarray)):
            resFile = COCO.load_json(resFile, getattr(self, "use_deepcopy", False))
        with silenced():
            if min_score:
                found = resFile if isinstance(resFile, list) else self.loadNumpyAnnotations(resFile)
                resFile = [result for result in found if result.get("score", 1) >= min_score]
            results = COCO()
            with contextlib.suppress(Declined):
                _coco.keep(results, ListedBoxes(resFile, _coco.listings(self)))
                return results
            return _coco.load_results(self, resFile, results)

    @staticmethod
    def load_json(json_file: Any, use_deepcopy: bool | None = False) -> Any:
        if isinstance(json_file, str | os.PathLike):
            return json.loads(Path(json_file).read_bytes())
        return copy.deepcopy(json_file) if use_deepcopy else copy.copy(json_file)

    def annToRLE(self, ann: Any) -> Any:
        image = self.imgs[ann["image_id"]]
        return segmToRle(ann["segmentation"], image["width"], image["height"])

    def getAnnIds(
        self, imgIds: Any = None, catIds: Any = None, areaRng: Any = None, iscrowd: Any = None
    ) -> Any:
        ids = super().getAnnIds(*_filters(imgIds, catIds, areaRng))
        if iscrowd is None:
            return ids
        return [id_ for id_ in ids if self.anns[id_].get("iscrowd", 0) == iscrowd]

    def getAnns(self, imgIds: Any = None, catIds: Any = None) -> Any:
        images, classes = _filters(imgIds, catIds)
        return Lookup(self).getAnnIds(imgIds=images, catIds=classes)

    def getImgIds(self, imgIds: Any = None, catIds: Any = None) -> Any:
        return super().getImgIds(*_filters(imgIds, catIds))

    def getCatIds(self, catNms: Any = None, supNms: Any = None, catIds: Any = None) -> Any:
        return super().getCatIds(*_filters(catNms, supNms, catIds))

    def get_ann_ids(
        self, img_ids: Any = None, cat_ids: Any = None, area_rng: Any = None, iscrowd: Any = None
    ) -> Any:
        return self.getAnnIds(img_ids, cat_ids, area_rng, iscrowd)

    def get_cat_ids(self, cat_names: Any = None, sup_names: Any = None, cat_ids: Any = None) -> Any:
        return self.getCatIds(cat_names, sup_names, cat_ids)

    def get_img_ids(self, img_ids: Any = None, cat_ids: Any = None) -> Any:
        return self.getImgIds(img_ids, cat_ids)

    def load_anns(self, ids: Any) -> Any:
        return self.loadAnns(ids)

    def load_cats(self, ids: Any) -> Any:
        return self.loadCats(ids)

    def load_imgs(self, ids: Any) -> Any:
        return self.loadImgs(ids)

    @property
    def img_ann_map(self) -> Any:
        return self.imgToAnns

    @property
    def cat_img_map(self) -> Any:
        return self.catToImgs

    def to_dict(self) -> dict[str, Any]:
        indexes = {"images": self.imgs, "annotations": self.anns, "categories": self.cats}
        listings = {name: list(map(dict, index.values())) for name, index in indexes.items()}
        return {"info": self.dataset.get("info", {}), **listings}

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        return iter(self.to_dict().items())


COCO.__deepcopy__ = _coco.COCO.__deepcopy__  # type: ignore[method-assign]


def _filters(*given: Any) -> list[Any]:
    return [[] if each is None else each for each in given]
