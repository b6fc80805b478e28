"""Detection metrics for Hugging Face's `Trainer`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from cocoeval_lite._base.errors import InputError, counted
from cocoeval_lite._evaluator import Evaluator
from cocoeval_lite._evaluator.samples import Samples
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._result import Result
from cocoeval_lite.integrations._epochs import save_or_warn

__all__ = ["compute_metrics"]


def compute_metrics(
    image_processor: Any,
    *,
    per_class: bool = False,
    save_to: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Callable[..., dict[str, float]]:
    """What `Trainer` takes as `compute_metrics`. Its attribute `result` is the last `Result`.

    `TrainingArguments` needs `batch_eval_metrics=True`, or else `eval_do_concat_batches=False`.
    `per_class` adds each class's AP. `save_to` is a folder for `save_epoch`. The other keywords,
    such as `names`, are `Evaluator`'s. With several processes it raises `InputError`.
    """
    _check_is_one_process()  # Now, and not after an epoch of training.
    return _Metrics(image_processor, Evaluator("xyxy", **options), per_class, save_to)


class _Metrics:
    def __init__(
        self,
        processor: Any,
        evaluator: Evaluator,
        per_class: bool,
        save_to: str | os.PathLike[str] | None,
    ) -> None:
        self._processor, self._evaluator = processor, evaluator
        self._per_class, self._save_to = per_class, save_to
        self._resized: dict[tuple[int, int], tuple[int, int]] = {}
        self.result: Result | None = None

    def __call__(self, evaluated: Any, compute_result: bool = True) -> dict[str, float]:
        _check_is_one_process()
        outputs, labels = evaluated.predictions, evaluated.label_ids
        if len(labels) and isinstance(labels[0], Mapping):  # One batch, and not a list of them.
            outputs, labels = [outputs], [labels]
        try:
            for batch in zip(outputs, labels, strict=True):
                self._update(*batch)
        except BaseException:
            self._evaluator.reset()
            raise
        if not compute_result:
            return {}
        self.result = self._evaluator.compute()
        self._evaluator.reset()
        if self._save_to is not None:
            save_or_warn(self.result, self._save_to)
        return self.result.to_flat_dict(per_class=self._per_class)

    def _update(self, outputs: Any, labels: Any) -> None:
        import torch

        logits, boxes = (torch.as_tensor(part).float() for part in _logits_and_boxes(outputs))
        renamed = [{**item, "labels": item.get("class_labels")} for item in labels]
        given = Samples("labels", renamed, self._evaluator._calls + 1, "cxcywh")
        sizes = [given.array(image, "orig_size") for image in range(len(labels))]
        if len(logits) != len(labels) or any(size.size != 2 for size in sizes):
            raise InputError(
                f"Trainer has joined the labels of {counted(len(logits), 'image')} into "
                f"{len(labels):,}. Give TrainingArguments batch_eval_metrics=True."
            )
        frames = np.array(list(map(self._frame, sizes, given.on_host("size"))))
        predictions = self._processor.post_process_object_detection(
            SimpleNamespace(logits=logits, pred_boxes=boxes),
            threshold=0.0,
            target_sizes=torch.as_tensor(frames, dtype=torch.float32),
        )
        scale = frames[given.image][:, [1, 0, 1, 0]]
        corners = Boxes.from_format(given.column("boxes", 4) * scale, "cxcywh").xyxy()
        columns = {"boxes": corners, "labels": given.labels}
        columns["iscrowd"] = np.nan_to_num(given.column("iscrowd", optional=True))
        targets = given.by_image(columns)
        for target, id_, size in zip(targets, given.singles("image_id"), sizes, strict=True):
            target.update(image_id=id_, height=size.flat[0], width=size.flat[1])
        self._evaluator.update(predictions, targets)

    def _frame(self, original: Any, padded: Any) -> tuple[float, float]:
        """Boxes are fractions of the image with its padding. This is its size before resizing."""
        height, width = size = int(original.flat[0]), int(original.flat[1])
        if padded is None or not getattr(self._processor, "do_pad", False):
            return size
        if size not in self._resized:  # Each processor has its own rule, so it is asked.
            from PIL import Image

            blank = Image.new("RGB", (width, height))
            made = self._processor(images=blank, do_pad=False, return_tensors="pt")
            self._resized[size] = made["pixel_values"].shape[-2:]
        rows, columns = self._resized[size]
        if padded[0] < rows or padded[1] < columns:  # It was resized by some other rule.
            return size
        return height * padded[0] / rows, width * padded[1] / columns


def _check_is_one_process() -> None:
    """`Trainer` cuts the last batch's joined labels, so they may pass for sound ones."""
    ranks = sys.modules.get("torch.distributed")
    if ranks and ranks.is_available() and ranks.is_initialized() and ranks.get_world_size() > 1:
        raise InputError(
            f"compute_metrics works in one process, and this run has {ranks.get_world_size()}, "
            "whose labels Trainer would join. Evaluate the checkpoints in one process, or give "
            "each rank an Evaluator and call its gather()."
        )


def _logits_and_boxes(outputs: Any) -> tuple[Any, Any]:
    """`Trainer` drops the outputs' names. In every detector these are the first two arrays."""
    arrays = [part for part in outputs if getattr(part, "ndim", 0) == 3]
    if len(arrays) < 2 or arrays[1].shape != (*arrays[0].shape[:2], 4):
        raise InputError(
            "The model's outputs do not start with logits and pred_boxes. Use a model for object "
            "detection, and let preprocess_logits_for_metrics keep those two."
        )
    return arrays[0], arrays[1]
