"""Score a model inside its validation loop."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cocoeval_lite._api import announce, score
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.option_kinds import PathLike, check_choice
from cocoeval_lite._data.options import LOOP, RULES, Options
from cocoeval_lite._data.signatures import takes_options
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._evaluator.assembly import assemble
from cocoeval_lite._evaluator.settings import Settings, class_frequencies, class_names
from cocoeval_lite._evaluator.updates import Update, read_update
from cocoeval_lite._geometry.boxes import BOX_FORMATS
from cocoeval_lite._protocols import make_protocol
from cocoeval_lite._result import Result

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["Evaluator"]


class Evaluator:
    """Collects predictions and targets batch by batch, and scores them as `evaluate` would.

    `box_format` is that of both sides: "xyxy", "xywh", "cxcywh" or "yxyx", in pixels. `names` is
    a list of class names, or a dict of them by label. `frequencies` gives LVIS's "r", "c" or "f"
    by label.
    """

    @takes_options(RULES, LOOP)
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
        with Wording(names, *options.values()):
            self._settings = Settings(
                make_protocol(given),
                box_format,
                class_names(names),
                class_frequencies(frequencies),
                given.drop_invalid,
                given.portable().hierarchy,
            )
        self.reset()

    def reset(self) -> None:
        """Forget every image, as between epochs."""
        self._updates: list[Update] = []
        self._gathered: dict[int, int] = {}  # By group, how many first updates all its ranks hold.
        self._shards = 1  # How many evaluators have had a share in them.
        self._calls = 0

    def update(self, predictions: Sequence[Any], targets: Sequence[Any]) -> None:
        """Add some images, with a dict of lists, arrays or tensors for each on either side.

        Predictions have "boxes", "scores" and "labels". Targets have "boxes" and "labels", and may
        add "image_id", and the members of a COCO annotation, such as "iscrowd" and "area". Other
        shapes go under "masks", "polygons", "obb" or "keypoints". Ultralytics' `Results` and
        supervision's `Detections` can stand for the dicts. All is copied. Bad input raises
        `InputError`, and adds nothing.
        """
        self._calls += 1
        with Wording():
            if update := read_update(predictions, targets, self._settings, self._calls):
                _check_ids([*self._updates[:1], update])
                self._updates.append(update)

    def merge(self, *others: Evaluator) -> Self:
        """Add the others' images after these, and return this evaluator."""
        for other in others:
            if not isinstance(other, Evaluator):
                raise InputError(f"Only evaluators can be merged, not {quote(other)}.")
            self._check_settings(other._settings)
        self._updates = _each_once([self._updates, *(other._updates for other in others)])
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
        if (size := ranks.get_world_size(group)) < 0:  # This rank is outside the group.
            return self
        parts: list[Any] = [None] * size
        shared = self._gathered.get(id(group), 0)
        ranks.all_gather_object(parts, (self._settings, self._updates[shared:]), group)
        for settings, _ in parts:
            self._check_settings(settings)
        self._updates = _each_once([self._updates[:shared], *(part for _, part in parts)])
        self._gathered = {id(group): len(self._updates)}
        self._shards = max(self._shards, len(parts))
        return self

    def compute(self) -> Result:
        """Score the images so far. More may be added afterwards."""
        if not self._updates:
            raise InputError("The evaluator has no images to score. Call update() first.")
        with Wording() as wording:
            predictions = assemble(self._updates, self._settings, self._shards)
            result = score(predictions, self._settings.protocol, thread_count(self._threads))
        result.warnings = wording.warnings(result.warnings)
        announce(result.warnings)
        return result

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _updates=list(self._updates))
        return twin

    def __repr__(self) -> str:
        rules = self._settings.protocol
        images = sum(len(update.target_extras.counts) for update in self._updates)
        return f"<Evaluator: {rules.name} {rules.iou_type}, {images:,} images given>"

    def _check_settings(self, other: Settings) -> None:
        for name, own, others in zip(Settings._fields, self._settings, other, strict=True):
            if own != others:
                raise InputError(
                    f"Evaluators that differ in {name} cannot be merged. Make them with the same "
                    "arguments."
                )


def _each_once(parts: Sequence[Sequence[Update]]) -> list[Update]:
    """An update may arrive twice, as when an evaluator is among those merged into it."""
    updates = list({update.token: update for part in parts for update in part}.values())
    _check_ids(updates)
    return updates


def _check_ids(updates: Sequence[Update]) -> None:
    if len({bool(update.image_ids) for update in updates}) > 1:
        raise InputError(
            'Some targets have an "image_id" and some have none, so repeated images cannot be '
            "told apart. Give every target one, or none."
        )
