"""Score a model inside its validation loop."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any, Self

from cocoeval_lite._api import announce, score
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.option_kinds import PathLike, check_choice
from cocoeval_lite._data.options import LOOP, RULES, Options
from cocoeval_lite._engine.protocol import make_protocol
from cocoeval_lite._evaluator.assembly import assemble
from cocoeval_lite._evaluator.batches import Batch, read_batch
from cocoeval_lite._evaluator.settings import Settings, class_frequencies, class_names
from cocoeval_lite._geometry.boxes import BOX_FORMATS
from cocoeval_lite._result import Result

__all__ = ["Evaluator"]


class Evaluator:
    """Collects predictions and targets batch by batch, and scores them as `evaluate` would.

    `box_format` is that of both sides: "xyxy", "xywh", "cxcywh" or "yxyx", in pixels. `names` is
    a list of class names, or a dict of them by label. `frequencies` gives LVIS's "r", "c" or "f"
    by label. The protocol options of `evaluate` apply too.
    """

    def __init__(
        self,
        box_format: str = "xyxy",
        *,
        names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
        frequencies: Mapping[int, str] | None = None,
        drop_invalid: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        check_choice("box_format", box_format, BOX_FORMATS)
        given = Options.parse({**options, "drop_invalid": drop_invalid}, RULES, LOOP)
        self._threads = None if threads is None else thread_count(threads)
        self._settings = Settings(
            make_protocol(given),
            box_format,
            class_names(names),
            class_frequencies(frequencies),
            given.drop_invalid,
        )
        self.reset()

    def reset(self) -> None:
        """Forget every image, as between epochs."""
        self._batches: list[Batch] = []
        self._gathered: dict[int, int] = {}  # By group, how many first batches all its ranks hold.
        self._shards = 1  # How many evaluators have had a share in them.
        self._updates = 0

    def update(
        self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]
    ) -> None:
        """Add some images, with a dict of lists, arrays or tensors for each on either side.

        Predictions have "boxes", "scores" and "labels". Targets have "boxes" and "labels", and may
        add "iscrowd", "difficult", "area" and "image_id". Other shapes go under "masks",
        "polygons", "obb" or "keypoints". All is copied. Bad input raises `InputError`, and adds
        nothing.
        """
        self._updates += 1
        if batch := read_batch(predictions, targets, self._settings, self._updates):
            _check_ids([*self._batches[:1], batch])
            self._batches.append(batch)

    def merge(self, *others: Evaluator) -> Self:
        """Add the others' images after these, and return this evaluator."""
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(f"Only evaluators can be merged, not {quote(other)}.")
            self._check_settings(other._settings)
        self._batches = _each_once([self._batches, *(other._batches for other in others)])
        self._shards += sum(other._shards for other in others)
        return self

    def gather(self, group: Any = None) -> Self:
        """Merge the evaluators of every torch.distributed rank, on every rank, and return this one.

        All ranks of `group` must call it. On any other rank, and outside a distributed run, it does
        nothing.
        """
        ranks = sys.modules.get("torch.distributed")
        if ranks is None or not ranks.is_available() or not ranks.is_initialized():
            return self
        if ranks.get_rank(group) < 0:
            return self
        parts: list[Any] = [None] * ranks.get_world_size(group)
        shared = self._gathered.get(id(group), 0)
        ranks.all_gather_object(parts, (self._settings, self._batches[shared:]), group)
        for settings, _ in parts:
            self._check_settings(settings)
        self._batches = _each_once([self._batches[:shared], *(part for _, part in parts)])
        self._gathered = {id(group): len(self._batches)}
        self._shards = max(self._shards, len(parts))
        return self

    def compute(self) -> Result:
        """Score the images so far. More may be added afterwards."""
        if not self._batches:
            raise InputError("The evaluator has no images to score. Call update() first.")
        predictions = assemble(self._batches, self._settings, self._shards)
        result = score(predictions, self._settings.protocol, thread_count(self._threads))
        announce(result.warnings)
        return result

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _batches=list(self._batches))
        return twin

    def __repr__(self) -> str:
        rules = self._settings.protocol
        images = sum(len(batch.targets.counts) for batch in self._batches)
        return f"<Evaluator: {rules.name} {rules.iou_type}, {images:,} images given>"

    def _check_settings(self, other: Settings) -> None:
        for name, ours, theirs in zip(Settings._fields, self._settings, other, strict=True):
            if ours != theirs:
                raise InputError(
                    f"Evaluators that differ in {name} cannot be merged. Make them with the same "
                    "arguments."
                )


def _each_once(parts: Sequence[Sequence[Batch]]) -> list[Batch]:
    """An update may arrive twice, as when an evaluator is among those merged into it."""
    batches = list({batch.token: batch for part in parts for batch in part}.values())
    _check_ids(batches)
    return batches


def _check_ids(batches: Sequence[Batch]) -> None:
    if len({bool(batch.image_ids) for batch in batches}) > 1:
        raise InputError(
            'Some targets have an "image_id" and some have none, so repeated images cannot be '
            "told apart. Give every target one, or none."
        )
