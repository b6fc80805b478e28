"""COCO's metrics beside Ultralytics' own, at each validation."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.output import fraction
from cocoeval_lite._evaluator import Evaluator
from cocoeval_lite._evaluator.masks import Unpadded
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._result import Result
from cocoeval_lite.integrations._epochs import save_or_warn

__all__ = ["attach"]

# The last is the task's own shape.
IOU_TYPES = {
    "detect": ("bbox",),
    "segment": ("bbox", "segm"),
    "pose": ("bbox", "keypoints"),
    "obb": ("obb",),
}
# OKS needs a person's area, which YOLO labels lack. Ultralytics takes this share of the box.
AREA_OF_BOX = 0.53
UNDEFINED = -1.0  # Every row of results.csv needs every column.


def attach(
    model: Any, *, save_to: str | os.PathLike[str] | None = None, **options: Any
) -> dict[str, Result]:
    """Score each validation of `model.train` and `model.val`, print the metrics and log them.

    The dict that is returned always holds the last `Result` of each kind of shape, as under
    "bbox". `save_to` is a folder for `save_epoch`. The other keywords are `Evaluator`'s.
    """
    if model.task not in IOU_TYPES:
        raise InputError(f"The task is {quote(model.task)}, and not one of {', '.join(IOU_TYPES)}.")
    hooks = _Hooks(IOU_TYPES[model.task], save_to, {"drop_invalid": True, **options})
    for event in ("on_train_start", "on_train_epoch_start", "on_val_start", "on_val_end"):
        others = [one for one in model.callbacks[event] if not _is_ours(one)]
        model.callbacks[event] = [*others, getattr(hooks, event)]
    return hooks.results


def _is_ours(callback: object) -> bool:
    return isinstance(getattr(callback, "__self__", None), _Hooks)


class _Hooks:
    def __init__(
        self,
        iou_types: tuple[str, ...],
        save_to: str | os.PathLike[str] | None,
        options: dict[str, Any],
    ) -> None:
        self._iou_types, self._save_to, self._options = iou_types, save_to, options
        rules = [Evaluator(iou_type=kind, **options)._settings.protocol for kind in iou_types]
        self._columns = {
            f"{one.name}/{one.iou_type}_{name}": (one.iou_type, name)
            for one in rules
            for name in one.metrics
        }
        self._has_columns, self._epoch = True, 0
        self._evaluators: dict[str, Evaluator] = {}
        self._labels: dict[str, Any] = {}
        self.results: dict[str, Result] = {}

    def on_train_start(self, trainer: Any) -> None:
        """The first row of results.csv fixes its columns, even if no validation came before it."""
        table = Path(trainer.csv)
        self._has_columns = not table.exists() or next(iter(self._columns)) in table.read_text()
        if self._has_columns and trainer.metrics:
            own = {key: value for key, value in trainer.metrics.items() if "metrics/" in key}
            trainer.metrics = own | dict.fromkeys(self._columns, 0.0) | trainer.metrics

    def on_train_epoch_start(self, trainer: Any) -> None:
        self._epoch = trainer.epoch + 1

    def on_val_start(self, validator: Any) -> None:
        """No callback is shown the predictions, so the validator's own methods are wrapped."""
        if "_cocoeval_lite" in vars(validator):
            return
        validator._cocoeval_lite = True
        _after(validator, "init_metrics", lambda _, model: self._start(validator))
        _after(validator, "update_metrics", lambda _, found, batch: self._update(found, batch))
        _after(validator, "get_stats", lambda stats: self._finish(stats, validator.training))
        if hasattr(validator, "gather_stats"):  # Without it, one process sees every image.
            _after(validator, "gather_stats", lambda _: self._gather())

    def on_val_end(self, validator: Any) -> None:
        for kind, result in self.results.items():
            cells = [f"{name} {fraction(value)}" for name, value in result.metrics.items()]
            title = f"{result.protocol} {kind}"
            logging.getLogger("ultralytics").info(f"{title:>22}  {'  '.join(cells)}")

    def _start(self, validator: Any) -> None:
        self._labels = {label["im_file"]: label for label in validator.dataloader.dataset.labels}
        for kind in self._iou_types:
            options = {"names": validator.names, **self._options}
            if kind == "keypoints":
                options["sigmas"] = np.asarray(validator.sigma, float).round(8).tolist()
            self._evaluators[kind] = Evaluator(iou_type=kind, **options)

    def _update(self, found: list[Any], batch: dict[str, Any]) -> None:
        sizes, inputs = batch["ori_shape"], batch["img"].shape[2:]
        if not all(isinstance(one, dict) for one in found):
            raise InputError("This Ultralytics is too old for attach(). Upgrade it.")
        images = zip(found, sizes, batch["ratio_pad"], strict=True)
        predictions = [_prediction(*image, inputs) for image in images]
        labels = [self._labels[file] for file in batch["im_file"]]
        for kind, evaluator in self._evaluators.items():
            targets = [_target(*image, kind) for image in zip(labels, sizes, strict=True)]
            evaluator.update(predictions, targets)

    def _gather(self) -> None:
        for evaluator in self._evaluators.values():
            evaluator.gather()

    def _finish(self, stats: dict[str, float], training: bool) -> None:
        self.results.update({kind: one.compute() for kind, one in self._evaluators.items()})
        if self._has_columns:
            for column, (kind, name) in self._columns.items():
                value = self.results[kind].metrics[name]
                stats[column] = UNDEFINED if math.isnan(value) else value
        if training and self._save_to is not None:
            save_or_warn(self.results[self._iou_types[-1]], self._save_to, self._epoch)


def _after(owner: Any, name: str, follow: Callable[..., None]) -> None:
    """Have `follow` see what a method returns, and its arguments."""
    method = getattr(owner, name)

    def followed(*arguments: Any) -> Any:
        returned = method(*arguments)
        follow(returned, *arguments)
        return returned

    setattr(owner, name, followed)


def _prediction(found: dict[str, Any], size: Any, ratio_pad: Any, inputs: Any) -> dict[str, Any]:
    """From the network's input to the image's pixels, on the predictions' device."""
    (height, width), ((gain_y, gain_x), (left, top)) = size, ratio_pad
    boxes = found["bboxes"].float()
    gain, pad, extent = boxes.new_tensor([[gain_x, gain_y], [left, top], [width, height]])

    def placed(points: Any) -> Any:
        return ((points - pad) / gain).clamp(min=0).minimum(extent)

    item = {"scores": found["conf"], "labels": found["cls"]}
    if boxes.shape[1] == 5:
        item["obb"] = turned = boxes.clone()
        turned[:, :2], turned[:, 2:4] = (boxes[:, :2] - pad) / gain, boxes[:, 2:4] / gain
    else:
        item["boxes"] = placed(boxes.reshape(-1, 2, 2)).reshape(-1, 4)
    if "keypoints" in found:
        item["keypoints"] = placed(found["keypoints"][..., :2].float())
    if "masks" in found:
        rows, columns = inputs
        right, bottom = left + width * gain_x, top + height * gain_y
        window = left / columns, top / rows, right / columns, bottom / rows
        item["masks"] = Unpadded(found["masks"], window, (height, width))
    return item


def _target(label: dict[str, Any], size: Any, iou_type: str) -> dict[str, Any]:
    """From the data set's own labels, since those of a batch are resampled and its masks shrunk."""
    height, width = size
    scale = np.array([width, height], float)
    boxes = Boxes.from_format(label["bboxes"] * np.tile(scale, 2), "cxcywh")
    item = {"image_id": label["im_file"], "width": width, "height": height}
    item |= {"labels": label["cls"], "boxes": boxes.xyxy()}
    if iou_type == "segm":
        item["polygons"] = [(points * scale).ravel().tolist() for points in label["segments"]]
    if iou_type == "obb":
        item["obb"] = [_corners(points * scale) for points in label["segments"]]
    if iou_type == "keypoints":
        item["keypoints"] = label["keypoints"] * [width, height, 1]
        item["area"] = boxes.areas() * AREA_OF_BOX
    return item


def _corners(points: Any) -> Any:
    """A longer outline stands for the smallest rectangle around it."""
    if len(points) != 4:
        import shapely

        points = shapely.get_coordinates(shapely.oriented_envelope(shapely.multipoints(points)))
    return np.resize(points, 8).tolist()
