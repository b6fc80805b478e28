"""Score maps inside a validation loop. Only counts are kept, and no pixels."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cocoeval_lite._api import announce
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote, some
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._data.ids import Id
from cocoeval_lite._data.option_kinds import PathLike
from cocoeval_lite._data.wording import Wording
from cocoeval_lite._evaluator.settings import by_label, class_names
from cocoeval_lite._formats.coco.values import as_id
from cocoeval_lite._segmentation.maps import each_image, of_array
from cocoeval_lite._segmentation.panoptic import (
    VOID,
    Category,
    Panoptic,
    PanopticRules,
    chosen_dilation,
    segments_of,
)
from cocoeval_lite._segmentation.result import SegmentationResult
from cocoeval_lite._segmentation.runs import LabelMap
from cocoeval_lite._segmentation.semantic import USUAL_IGNORE, SemanticRules, ignored_labels

if TYPE_CHECKING:
    from typing_extensions import Self


class _Image(NamedTuple):
    id: Id | None
    checksum: int  # Of the target. It tells another image with the same id from a repeat.
    tally: Any


class _MapEvaluator:
    def __init__(self, rules: PanopticRules | SemanticRules, threads: int | None) -> None:
        self._rules = rules
        self._threads = None if threads is None else thread_count(threads)
        self.reset()

    def reset(self) -> None:
        """Forget every image, as between epochs."""
        self._images: dict[bytes, _Image] = {}  # By a token, so that merging twice adds nothing.

    def merge(self, *others: Self) -> Self:
        """Add the others' images, and return this evaluator."""
        for other in others:
            if type(other) is not type(self) or other._rules != self._rules:
                raise InputError(
                    f"{quote(other)} cannot be merged. Make evaluators with the same arguments."
                )
        for other in others:
            self._images |= other._images
        return self

    def compute(self) -> SegmentationResult:
        """Score the images so far. More may be added afterwards."""
        if not self._images:
            raise InputError("The evaluator has no images to score. Call update() first.")
        distinct: dict[object, Any] = {}
        for token, (id_, checksum, tally) in self._images.items():
            distinct.setdefault(token if id_ is None else (id_, checksum), tally)
        result = self._rules.result(list(distinct.values()))
        ids = [key[0] for key in distinct if isinstance(key, tuple)]
        if reused := len(ids) - len(set(ids)):
            message = (
                f"{counted(reused, 'image')} came with the id of another, and all were scored. "
                "Give each image its own id."
            )
            result.warnings.append(InputWarning("image-id-reused", message, reused))
        if (repeats := len(self._images) - len(distinct)) >= len(distinct):
            message = (
                f"{counted(repeats, 'image')} came again, and only the first prediction of each "
                "was scored. Call reset() between epochs."
            )
            result.warnings.append(InputWarning("images-repeated", message, repeats))
        result.warnings = Wording().warnings(result.warnings)
        announce(result.warnings)
        return result

    def _add(
        self, predictions: Any, targets: Any, ids: Any, read: Callable[[Any, str], Any]
    ) -> None:
        targets, predictions = _listed(targets, "targets"), _listed(predictions, "predictions")
        ids = [None] * len(targets) if ids is None else _listed(ids, "image_ids")
        for name, values in {"predictions": predictions, "image_ids": ids}.items():
            if len(values) != len(targets):
                raise InputError(
                    f"There are {len(values):,} {name} for {counted(len(targets), 'target')}. "
                    "Give one for each image."
                )

        def image(at: int) -> _Image:
            if (id_ := as_id(ids[at])) is None and ids[at] is not None:
                raise InputError(f"An image id is a whole number or a text, not {quote(ids[at])}.")
            truth = read(targets[at], f"targets[{at}]")
            tally = self._rules.tally(truth, read(predictions[at], f"predictions[{at}]"))
            pixels = truth if isinstance(truth, LabelMap) else truth.pixels
            checksum = 0 if id_ is None else int(pixels.edges[1:] @ (pixels.labels + 1))
            return _Image(id_, checksum, tally)

        with Wording():
            images = each_image(image, range(len(ids)), thread_count(self._threads))
            self._images |= {os.urandom(16): one for one in images}

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _images=dict(self._images))
        return twin

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {counted(len(self._images), 'image')} given>"


class PanopticEvaluator(_MapEvaluator):
    """Collects panoptic maps batch by batch, and scores them as `evaluate_panoptic` would.

    `things` and `stuff` are the classes: lists of their ids, or dicts of their names by id.
    """

    def __init__(
        self,
        things: Iterable[int] | Mapping[int, str],
        stuff: Iterable[int] | Mapping[int, str],
        *,
        boundary: bool = False,
        dilation: float | None = None,
        threads: int | None = None,
    ) -> None:
        things, stuff = _named("things", things), _named("stuff", stuff)
        if both := sorted(things.keys() & stuff.keys()):
            raise InputError(f"A class is a thing or stuff, but these are both: {some(both)}.")
        classes = sorted((things | stuff).items())
        categories: dict[Id, Category] = {id_: Category(n, id_ in things) for id_, n in classes}
        with Wording():
            super().__init__(
                PanopticRules(categories, chosen_dilation(boundary, dilation)), threads
            )

    def update(
        self, predictions: Sequence[Mapping[str, Any]], targets: Sequence[Mapping[str, Any]]
    ) -> None:
        """Add some images, with a dict for each on either side.

        "segmentation" is an array or tensor of segment ids, in which 0 and below are void.
        "segments_info" lists each segment's "id" and its "category_id" or "label_id", and in
        targets perhaps "iscrowd". Targets with an "image_id" count once. Bad input adds nothing.
        """
        listed = _listed(targets, "targets")
        ids = [one.get("image_id") if isinstance(one, Mapping) else None for one in listed]
        self._add(predictions, listed, ids, _panoptic)


class SemanticEvaluator(_MapEvaluator):
    """Collects label maps batch by batch, and scores them as `evaluate_semantic` would."""

    def __init__(
        self,
        *,
        names: PathLike | Sequence[str] | Mapping[int, str] | None = None,
        ignore: int | Sequence[int] | None = USUAL_IGNORE,
        threads: int | None = None,
    ) -> None:
        super().__init__(SemanticRules(class_names(names), ignored_labels(ignore)), threads)

    def update(
        self, predictions: Any, targets: Any, image_ids: Sequence[int | str] | None = None
    ) -> None:
        """Add some images: arrays or tensors of labels, as [image, height, width] or in a list.

        With `image_ids`, an image that comes again counts once. Bad input adds nothing.
        """
        self._add(predictions, targets, image_ids, of_array)


def _listed(batch: Any, name: str) -> list[Any]:
    is_single = isinstance(batch, str | Mapping) or getattr(batch, "ndim", 1) in (0, 2)
    if is_single or not isinstance(batch, Iterable):
        raise InputError(f"{name} must have an item for each image. Put a single one in a list.")
    return list(batch)


def _named(option: str, classes: Any) -> dict[int, str]:
    if isinstance(classes, Iterable) and not isinstance(classes, Mapping):
        classes = {as_id(id_): as_id(id_) for id_ in classes}
    return by_label(option, classes)


def _panoptic(sample: Any, name: str) -> Panoptic:
    if not isinstance(sample, Mapping) or "segmentation" not in sample:
        raise InputError(f'{name} must be a dict with "segmentation" and "segments_info".')
    pixels = of_array(sample["segmentation"], f'{name}["segmentation"]')
    pixels = pixels._replace(labels=np.maximum(pixels.labels, VOID))
    return Panoptic(pixels, segments_of(sample, name), name)
