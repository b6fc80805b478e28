"""The drop-in's COCO class."""

from __future__ import annotations

import contextlib
import copy
import json
import os
import time
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cocoeval_lite._scanner.chunks import Declined
from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._files import (
    SavedResults,
    SavedTruth,
    results_listing,
)
from cocoeval_lite.compat._inherited import ReferenceCOCO, is_stock, overridden, warn
from cocoeval_lite.compat._log import LOADING, RESULTS, print_progress, silenced
from cocoeval_lite.compat._unopened import INDEXES, Unopened

Kind = TypeVar("Kind", bound="COCO")


class COCO(ReferenceCOCO):  # type: ignore[misc]
    """pycocotools' COCO. A file is parsed into dicts only when one of them is asked for."""

    def __init__(self, annotation_file: Any = None) -> None:
        started = time.perf_counter()
        if _is_file(annotation_file) and _loads_as_usual(self):
            with contextlib.suppress(Declined):
                keep(self, SavedTruth.load(Path(annotation_file)))
                print_progress(LOADING, started)
                return
        self.__dict__.pop("_file", None)
        super().__init__(annotation_file)

    def __getattr__(self, name: str) -> Any:
        file = vars(self).get("_file") if name in INDEXES else None
        if file is not None:
            for key, index in file.open().items():
                self.__dict__.setdefault(key, index)  # What the client has assigned stays.
            self.__dict__.pop("_file", None)
        return object.__getattribute__(self, name)

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if cls.__deepcopy__ is COCO.__deepcopy__:  # A subclass may have its own idea of its state.
            cls.__deepcopy__ = None  # type: ignore[assignment]

    def __deepcopy__(self, memo: dict[int, Any]) -> COCO:
        twin = memo[id(self)] = object.__new__(type(self))
        with in_bulk():
            _copy_polygons(vars(self).get("anns"), memo)
            twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin

    def getImgIds(self, imgIds: Any = [], catIds: Any = []) -> Any:  # noqa: B006
        unfiltered = isinstance(catIds, list | tuple) and not catIds
        return ReferenceCOCO.getImgIds(listings(self) if unfiltered else self, imgIds, catIds)

    def getCatIds(self, catNms: Any = [], supNms: Any = [], catIds: Any = []) -> Any:  # noqa: B006
        return ReferenceCOCO.getCatIds(listings(self), catNms, supNms, catIds)

    def loadRes(self, resFile: Any) -> COCO:
        """The results as a COCO object, from a path, a list of dicts or an N x 7 array."""
        return load_results(self, resFile, COCO())


def load_results(coco: Any, resFile: Any, results: Kind) -> Kind:
    """Fill `results`, which comes empty."""
    started = time.perf_counter()
    as_usual = is_stock(ReferenceCOCO.loadRes) and _loads_as_usual(results)
    as_usual = as_usual and not overridden(coco, ["getImgIds", "loadNumpyAnnotations"])
    truth = listings(coco) if as_usual else coco
    if _is_file(resFile):
        with contextlib.suppress(Declined):
            if as_usual:
                keep(results, SavedResults.load(Path(resFile), truth))
                print_progress(RESULTS, started)
                return results
        resFile = json.loads(Path(resFile).read_bytes())
    elif isinstance(resFile, os.PathLike):
        resFile = os.fspath(resFile)

    if isinstance(resFile, list | np.ndarray) and len(resFile) == 0:
        warn("no-predictions", "There are no predictions, so AP and AR are 0 where defined.")
        results.dataset = results_listing(truth.dataset) | {"annotations": []}
        with silenced():
            results.createIndex()
        print_progress(RESULTS, started)
    else:
        with in_bulk():
            results.__dict__.update(vars(ReferenceCOCO.loadRes(truth, resFile)))
    return results


def unopened_file(coco: Any) -> Unopened | None:
    """The file behind a COCO object, as long as nobody can have changed what it says."""
    attributes = getattr(coco, "__dict__", {})
    file = attributes.get("_file")
    if isinstance(file, Unopened) and file.indexes is None:
        return file if attributes.keys().isdisjoint(INDEXES) else None
    return None


def listings(coco: Any) -> Any:
    """Something with the object's `imgs` and the listings of its `dataset`, at little cost."""
    file = unopened_file(coco)
    return coco if file is None else file.without_annotations()


def _copy_polygons(annotations: Any, memo: dict[int, Any]) -> None:
    """Spare `deepcopy` a call for each of their numbers, which is most of its work."""
    for annotation in annotations.values() if type(annotations) is dict else ():
        polygons = annotation.get("segmentation") if type(annotation) is dict else None
        for polygon in polygons if type(polygons) is list else ():
            if type(polygon) is list and {float, int}.issuperset(map(type, polygon)):
                memo.setdefault(id(polygon), polygon.copy())


def _is_file(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).is_file()


def _loads_as_usual(coco: COCO) -> bool:
    return (
        is_stock(ReferenceCOCO.__init__)
        and not overridden(coco, ["createIndex"])
        and not any(hasattr(type(coco), name) for name in INDEXES)
        and type(coco).__getattr__ is COCO.__getattr__
    )


def keep(coco: COCO, file: Unopened) -> None:
    for name in INDEXES:
        coco.__dict__.pop(name, None)
    coco.__dict__["_file"] = file
