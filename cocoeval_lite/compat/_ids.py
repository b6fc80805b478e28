"""Steer pycocotools past the annotation ids that mislead it.

It keeps one annotation for each id, and it notes a match as the partner's id, with 0 for none.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from operator import is_, itemgetter
from types import SimpleNamespace
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite.compat._inherited import ReferenceCOCOeval, overridden, warn

MATCHED_TO_ZERO = -1.0  # Stands for the id 0 in dtMatches and gtMatches.
LOOKUPS = ("getAnnIds", "loadAnns")


class Lookup:
    """Takes the place of a COCO object in pycocotools' `_prepare`, and goes around the ids."""

    def __init__(self, coco: Any) -> None:
        self._coco = coco
        self.shadowed = 0  # How many annotations pycocotools would have taken others for.

    def getAnnIds(self, **filters: Any) -> list[Any]:
        """The annotations themselves."""
        coco = self._coco
        if overridden(coco, LOOKUPS):
            return list(coco.loadAnns(coco.getAnnIds(**filters)))
        images, classes = (_as_list(filters.get(key, [])) for key in ("imgIds", "catIds"))
        by_image = coco.imgToAnns
        if images:
            listed = list(chain.from_iterable(by_image.get(image, ()) for image in images))
        else:
            listed = coco.dataset["annotations"]
        if classes:
            wanted = set(classes)
            listed = [annotation for annotation in listed if annotation["category_id"] in wanted]
        indexed = list(map(coco.anns.__getitem__, map(itemgetter("id"), listed)))
        if all(map(is_, listed, indexed)):
            return indexed
        # An id that is not repeated leads elsewhere only because the client made it so.
        uses = Counter(annotation["id"] for annotation in chain.from_iterable(by_image.values()))
        chosen = [
            own if uses[own["id"]] > 1 else other
            for own, other in zip(listed, indexed, strict=True)
        ]
        self.shadowed += len(chosen) - sum(map(is_, chosen, indexed))
        return chosen

    def loadAnns(self, annotations: list[Any]) -> list[Any]:
        return annotations

    def annToRLE(self, annotation: Any) -> Any:
        return self._coco.annToRLE(annotation)


def prepared(truth: Any, results: Any, params: Any) -> tuple[dict[str, Any], int]:
    """The attributes that `_prepare` sets, and the number of shadowed annotations."""
    sides = Lookup(truth), Lookup(results)
    run = SimpleNamespace(cocoGt=sides[0], cocoDt=sides[1], params=params)
    ReferenceCOCOeval._prepare(run)
    attributes = {name: getattr(run, name) for name in ("_gts", "_dts", "evalImgs", "eval")}
    return attributes, sum(side.shadowed for side in sides)


def may_mislead(entry: dict[str, Any]) -> bool:
    """An object counts as free until it holds a prediction's id that is above 0."""
    if not (entry["gtIds"] and entry["dtIds"]):
        return False
    return any(id_ in (0, "0") for id_ in entry["gtIds"]) or any(
        id_ == "0" or (isinstance(id_, int | float | np.number) and id_ <= 0)
        for id_ in entry["dtIds"]
    )


def evaluate_renumbered(run: Any, image: Any, label: Any, *settings: Any) -> dict[str, Any]:
    """`evaluateImg` on copies that are numbered from 1, with the real ids put back."""
    ids: list[Any] = [0]
    twin = SimpleNamespace(params=run.params, ious=run.ious)
    for side in ("_gts", "_dts"):
        copies = vars(twin)[side] = defaultdict(list)
        for member in [label] if run.params.useCats else set(run.params.catIds):
            for annotation in getattr(run, side)[image, member]:
                copies[image, member].append({**annotation, "id": len(ids)})
                ids.append(annotation["id"])
    entry: dict[str, Any] = ReferenceCOCOeval.evaluateImg(twin, image, label, *settings)
    marks = np.append(0.0, match_marks(ids[1:]))
    for side in ("dt", "gt"):
        entry[f"{side}Ids"] = [ids[number] for number in entry[f"{side}Ids"]]
        entry[f"{side}Matches"] = marks[entry[f"{side}Matches"].astype(int)]
    return entry


def match_marks(ids: Any) -> Floats:
    """What stands in a table of matches for each id."""
    marks = np.asarray(ids, float)
    return np.where(marks == 0, MATCHED_TO_ZERO, marks)


def warn_of_zero() -> None:
    warn(
        "annotation-ids",
        "pycocotools loses a match to an object with the id 0, or by a prediction with an id "
        "below 1. Here it counts, so the numbers may differ from its own. Number annotations "
        "from 1 to make the two agree.",
    )


def warn_of_repeats(count: int) -> None:
    if count:
        warn(
            "annotation-ids",
            "Annotation ids are repeated, and pycocotools keeps one annotation for each id. Here "
            "all count, so the numbers may differ from its own. Give each annotation its own id "
            "to make the two agree.",
            count,
        )


def _as_list(ids: Any) -> Sequence[Any]:
    return list(ids) if hasattr(ids, "__len__") else [ids]
