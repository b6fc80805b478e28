"""faster-coco-eval's FasterCocoEvaluator class. Clients override its steps, so each is a method."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch

from cocoeval_lite.compat._bulk import in_bulk
from cocoeval_lite.compat._faster.coco import COCO
from cocoeval_lite.compat._faster.cocoeval import COCOeval_faster
from cocoeval_lite.compat._faster.mask import encode
from cocoeval_lite.compat._log import silenced

Outputs = Mapping[Any, Mapping[str, Any]]  # A model's tensors, by image id.
Results = list[dict[str, Any]]


class FasterCocoEvaluator:
    def __init__(
        self,
        coco_gt: Any,
        iou_types: Sequence[str],
        lvis_style: bool = False,
        ranges: Mapping[str, Sequence[float]] | None = None,
    ) -> None:
        if isinstance(iou_types, str):
            raise TypeError(f"iou_types is a list, such as [{iou_types!r}].")
        self.coco_gt, self.iou_types = copy.deepcopy(coco_gt), iou_types
        self.lvis_style, self.ranges = lvis_style, ranges
        self.world_size: int | None = None
        self.stats_as_dict: dict[str, Any] = {kind: [] for kind in iou_types}
        FasterCocoEvaluator.cleanup(self)  # A subclass's own may need the rest of its __init__.

    def cleanup(self) -> None:
        options: dict[str, Any] = {"lvis_style": self.lvis_style, "separate_eval": True}
        self.coco_eval = {
            kind: COCOeval_faster(self.coco_gt, None, kind, self.ranges, print, **options)
            for kind in self.iou_types
        }
        self.img_ids: list[Any] = []
        self.eval_imgs: dict[str, list[Any]] = {kind: [] for kind in self.iou_types}

    def update(self, predictions: Outputs) -> None:
        if not predictions:
            return
        images = list(np.unique(list(predictions)))
        self.img_ids += images
        for kind in self.iou_types:
            run = self.coco_eval[kind]
            with in_bulk():
                results = self.prepare(predictions, kind)
                run.cocoDt = COCO.loadRes(self.coco_gt, results) if results else COCO()
                run.params.imgIds = list(images)
                with silenced():
                    run.evaluate()
                entries = np.fromiter(run._evalImgs_cpp, object)
            self.eval_imgs[kind].append(entries.reshape(-1, len(run.params.areaRng), len(images)))

    def synchronize_between_processes(self) -> None:
        for kind in self.iou_types:
            run = self.coco_eval[kind]
            merged = merge(self.img_ids, self.eval_imgs[kind], self.world_size)
            run.params.imgIds, run._evalImgs_cpp = merged
            run._paramsEval = copy.deepcopy(run.params)

    def accumulate(self) -> None:
        for run in self.coco_eval.values():
            run.accumulate()

    def summarize(self) -> None:
        for kind, run in self.coco_eval.items():
            print(f"IoU metric: {kind}")
            run.summarize()
            self.stats_as_dict[kind] = run.stats_as_dict

    def prepare(self, predictions: Outputs, iou_type: str) -> Results:
        return {
            "bbox": self.prepare_for_coco_detection,
            "segm": self.prepare_for_coco_segmentation,
            "keypoints": self.prepare_for_coco_keypoint,
        }[iou_type](predictions)

    def prepare_for_coco_detection(self, predictions: Outputs) -> Results:
        return _results(predictions, "bbox", lambda found: convert_to_xywh(found["boxes"]).tolist())

    def prepare_for_coco_segmentation(self, predictions: Outputs) -> Results:
        return _results(predictions, "segmentation", _masks)

    def prepare_for_coco_keypoint(self, predictions: Outputs) -> Results:
        return _results(
            predictions, "keypoints", lambda found: found["keypoints"].flatten(1).tolist()
        )


def convert_to_xywh(boxes: Any) -> Any:
    return torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1)


def all_gather(data: Any, world_size: int | None = None) -> list[Any]:
    """Each rank's `data`."""
    ranks = torch.distributed
    if world_size is None:
        world_size = (
            ranks.get_world_size() if ranks.is_available() and ranks.is_initialized() else 1
        )
    gathered = [data] * world_size
    if world_size > 1:
        with in_bulk():
            ranks.all_gather_object(gathered, data)
    return gathered


def merge(img_ids: Any, eval_imgs: Any, world_size: int | None = None) -> tuple[Any, Any]:
    """The images of all ranks, each once and in order, and their entries."""
    ids, blocks = zip(*all_gather((img_ids, eval_imgs), world_size), strict=True)
    images, first = np.unique(list(chain(*ids)), return_index=True)
    entries = np.concatenate(list(chain(*blocks)), axis=2)
    return images.tolist(), entries.take(first, axis=2).ravel().tolist()


def _results(outputs: Outputs, key: str, shapes_of: Callable[[Any], list[Any]]) -> Results:
    return [
        {"image_id": image, "category_id": int(label), key: shape, "score": score}
        for image, found in outputs.items()
        if len(found)
        for label, shape, score in zip(
            found["labels"].tolist(), shapes_of(found), found["scores"].tolist(), strict=True
        )
    ]


def _masks(found: Mapping[str, Any]) -> list[Any]:
    """From probabilities, as [prediction, 1, row, column]."""
    masks = (encode(pixels) for pixels in (found["masks"][:, 0] > 0.5).cpu().numpy())
    return [mask | {"counts": mask["counts"].decode()} for mask in masks]
