"""torchmetrics' `MeanAveragePrecision`, with its arguments, keys and values."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from cocoeval_lite._api import announce, score
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.option_kinds import PathLike, check_choice
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._result import Result
from cocoeval_lite.integrations._metric_batches import Batch, joined, read_batch, settings_of
from cocoeval_lite.integrations._metric_values import Rules, values_of

__all__ = ["MeanAveragePrecision"]


class MeanAveragePrecision(Metric):  # type: ignore[misc]
    """Stands in for `torchmetrics.detection.MeanAveragePrecision`, and adds `result()`.

    `backend` says whose numbers to give where the two differ. Neither is run.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound, plot_upper_bound = 0.0, 1.0

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.iou_type = (iou_type,) if isinstance(iou_type, str) else tuple(iou_type)
        for kind in self.iou_type or (None,):
            check_choice("iou_type", kind, ("bbox", "segm"))
        check_choice("box_format", box_format, ("xyxy", "xywh", "cxcywh"))
        check_choice("average", average, ("macro", "micro"))
        check_choice("backend", backend, ("pycocotools", "faster_coco_eval"))
        if not isinstance(class_metrics, bool) or not isinstance(extended_summary, bool):
            raise InputError("class_metrics and extended_summary must be True or False.")
        self.box_format, self.average, self.backend = box_format, average, backend
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        # In float32, as torchmetrics makes them. That moves some recall levels past a step.
        self.iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
        self.rec_thresholds = rec_thresholds or torch.linspace(0, 1, 101).tolist()
        self.max_detection_thresholds = sorted(max_detection_thresholds or [1, 10, 100])
        self._rules()
        # No registered state, which must be tensors. So a collection shares it with no other.
        self._batches: list[Batch] = []
        self._of_ranks: list[list[Batch]] = []

    def update(
        self, preds: Sequence[Mapping[str, Any]], target: Sequence[Mapping[str, Any]]
    ) -> None:
        """Check and copy a batch. Bad input raises `InputError`, and adds nothing."""
        with Wording():
            batch = read_batch(preds, target, self.iou_type, self.box_format, self._update_count)
        self._batches += [batch] if batch else []

    def compute(self) -> dict[str, Any]:
        return self._values(self._of_ranks if self._is_synced else [self._batches])

    def forward(
        self, preds: Sequence[Mapping[str, Any]], target: Sequence[Mapping[str, Any]]
    ) -> dict[str, Any]:
        """Add a batch, and give the values of that batch alone."""
        earlier = len(self._batches)
        self.update(preds, target)
        added = self._batches[earlier:]
        values = self._values(self._gathered(added) if self.dist_sync_on_step else [added])
        self._forward_cache = values
        return values

    def result(
        self,
        iou_type: str | None = None,
        *,
        names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
    ) -> Result:
        """What `Evaluator` gives on the images so far, by COCO's own rules, with class `names`.

        As with `compute`, every rank must call it. `iou_type` is by default the metric's first.
        """
        kind = iou_type or self.iou_type[0]
        check_choice("iou_type", kind, self.iou_type)
        ranks = self._gathered(self._batches) if self.sync_on_compute else [self._batches]
        if not any(ranks):
            raise InputError("The metric has no images to score. Call update() first.")
        with Wording() as wording:
            settings = settings_of(kind, names, tuple(self.max_detection_thresholds))
            predictions = joined(ranks, settings, by_own_ids=True)
            result = score(predictions, settings.protocol, thread_count(None))
        result.warnings = wording.warnings(result.warnings)
        announce(result.warnings)
        return result

    def reset(self) -> None:
        super().reset()
        self._batches, self._of_ranks = [], []

    def merge_state(self, incoming_state: MeanAveragePrecision) -> None:
        """Add the images of another such metric after these."""
        if getattr(incoming_state, "_batches", None) is None:
            raise InputError(f"Only such a metric can be merged, not {quote(incoming_state)}.")
        if set(incoming_state.iou_type) != set(self.iou_type):
            raise InputError("Metrics that differ in iou_type cannot be merged.")
        self._batches = self._batches + incoming_state._batches
        self._update_count += incoming_state._update_count
        self._computed = None

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)

    def _sync_dist(self, dist_sync_fn: Any = None, process_group: Any = None) -> None:
        self._of_ranks = self._of_every_rank(self._batches, dist_sync_fn, process_group)

    def _gathered(self, batches: list[Batch]) -> list[list[Batch]]:
        if not self.distributed_available_fn():
            return [batches]
        return self._of_every_rank(batches, self.dist_sync_fn, None)

    def _of_every_rank(self, batches: list[Batch], gather: Any, group: Any) -> list[list[Batch]]:
        group = group or self.process_group
        if gather in (None, gather_all_tensors):
            ranks: list[Any] = [None] * torch.distributed.get_world_size(group)
            torch.distributed.all_gather_object(ranks, batches, group)
            return ranks
        # A user's function takes tensors, and may need the same length from every rank.
        own = torch.frombuffer(bytearray(pickle.dumps(batches)), dtype=torch.uint8)
        longest = max(map(int, gather(torch.tensor([len(own)], device=self.device), group=group)))
        padded = torch.nn.functional.pad(own, (0, longest - len(own))).to(self.device)
        return [pickle.loads(part.cpu().numpy().tobytes()) for part in gather(padded, group=group)]

    def _rules(self) -> Rules:
        """Made anew each time, since users assign to these attributes."""
        return Rules(
            self.iou_thresholds,
            self.rec_thresholds,
            self.max_detection_thresholds,
            self.class_metrics,
            self.extended_summary,
            pooled=self.average == "micro",
            map_at_100=self.backend == "pycocotools",
        ).checked()

    def _values(self, ranks: list[list[Batch]]) -> dict[str, Any]:
        return values_of(ranks, self.iou_type, self._rules())
