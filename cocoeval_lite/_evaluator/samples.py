"""Columns from one side of an update: a list with a dict of arrays or tensors for each image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cocoeval_lite._base.arrays import Array, Floats, as_numpy, offsets_of
from cocoeval_lite._base.errors import InputError, counted, quote
from cocoeval_lite._evaluator.tensors import Fetched, is_tensor, tensors_among


class Samples:
    """Each image has as many rows as labels."""

    def __init__(self, side: str, items: Any, update: int, box_format: str) -> None:
        self._side, self._update, self.box_format = side, update, box_format
        if not isinstance(items, Sequence) or not all(isinstance(item, Mapping) for item in items):
            raise InputError(
                f"Update {update}: {side} must be a list with a dict for each image, not "
                f"{quote(items)}."
            )
        self.items: Sequence[Mapping[str, Any]] = items
        self._fetched: dict[str, Fetched | None] = {}
        self._on_host: dict[str, list[Any]] = {}
        self.counts, self.labels = self._labels()
        self.offsets = offsets_of(self.counts)
        self.image = np.repeat(np.arange(len(items), dtype=np.int32), self.counts)

    def _labels(self) -> tuple[list[int], Array]:
        if (fetched := self._fetch("labels")) and len(fetched.shapes) == len(self.items):
            counts = [shape.numel() for shape in fetched.shapes]
            return counts, np.concatenate([np.empty(0, np.int64), fetched.values])
        parts = [self.array(at, "labels").reshape(-1) for at in range(len(self.items))]
        return list(map(len, parts)), np.concatenate([np.empty(0, np.int64), *filter(len, parts)])

    def _fetch(self, key: str) -> Fetched | None:
        """The tensors among a key's values."""
        if key not in self._fetched:
            tensors = tensors_among([item.get(key) for item in self.items])
            try:
                self._fetched[key] = Fetched(tensors) if tensors else None
            except (TypeError, RuntimeError):  # `array` names the one at fault.
                self._fetched[key] = None
        return self._fetched[key]

    def on_host(self, key: str) -> list[Any]:
        """Each image's value or None, with arrays for tensors."""
        if key not in self._on_host:
            values = [item.get(key) for item in self.items]
            if fetched := self._fetch(key):
                parts = iter(fetched.parts)
                values = [next(parts) if is_tensor(value) else value for value in values]
            self._on_host[key] = values
        return self._on_host[key]

    def singles(self, key: str) -> list[Any]:
        """As `on_host`, but quicker where every image has a tensor of one number."""
        fetched = self._fetch(key)
        if fetched and [shape.numel() for shape in fetched.shapes] == [1] * len(self.items):
            return list(fetched.values.tolist())
        return self.on_host(key)

    def place(self, image: int) -> str:
        return f"Update {self._update}, {self._side}[{image}]"

    def locate(self, row: int) -> str:
        image = int(np.searchsorted(self.offsets, row, side="right")) - 1
        return f"{self.place(image)}, row {row - self.offsets[image]}"

    def has(self, key: str) -> bool:
        return any(item.get(key) is not None for item in self.items)

    def value(self, image: int, key: str) -> Any:
        if (value := self.items[image].get(key)) is None:
            hint = " Predictions come first, and targets second." if key == "scores" else ""
            if "segments_info" in self.items[image]:
                hint = " Panoptic maps have no scores to rank: for those, use a PanopticEvaluator."
            raise InputError(
                f'{self.place(image)} has no "{key}", only {quote(list(self.items[image]))}. Give '
                f"every image that key, with an empty array where there is nothing.{hint}"
            )
        return value

    def array(self, image: int, key: str) -> Array:
        """It may share memory with what was given."""
        value = self.value(image, key)
        try:
            array = value if type(value) is np.ndarray else as_numpy(self.on_host(key)[image])
            if array.dtype.kind in "buif":
                return array
        except (TypeError, ValueError, RuntimeError):
            pass
        raise InputError(
            f'{self.place(image)}: "{key}" is {quote(value)}. Give an array or a tensor of numbers.'
        )

    def column(self, key: str, width: int = 0, *, optional: bool = False) -> Floats:
        """A copy, with `width` numbers to a row, or one. NaN where an optional key is absent."""
        row = (width,) if width else ()
        if optional and not self.has(key):
            return np.full((self.offsets[-1], *row), np.nan)
        if (fetched := self._fetch(key)) and fetched.shapes == [(n, *row) for n in self.counts]:
            return fetched.values.astype(np.float64).reshape(-1, *row)
        parts = [np.empty((0, *row))]
        for image, count in enumerate(self.counts):
            if optional and self.items[image].get(key) is None:
                parts.append(np.full((count, *row), np.nan))
                continue
            part = self.array(image, key)
            if part.shape != (count, *row):
                if part.size != count * max(width, 1) or (width and count > 1):
                    raise self.misshapen(image, key, list(part.shape), [count, *row])
                part = part.reshape(count, *row)
            parts.append(part)
        return np.concatenate(parts, dtype=np.float64)

    def by_image(self, columns: Mapping[str, Array]) -> list[dict[str, Any]]:
        """Columns with a value for each row, cut into a dict for each image."""
        spans = map(slice, self.offsets[:-1].tolist(), self.offsets[1:].tolist())
        return [{key: column[span] for key, column in columns.items()} for span in spans]

    def image_size(self, image: int, for_boxes: bool) -> list[float]:
        """Boxes need no size, so beside them "width" and "height" may be anything else."""
        keys = "width", "height"
        try:
            sides = [self.array(image, key) for key in keys]
        except InputError:
            if not for_boxes:
                raise
            return [np.nan] * 2
        if for_boxes and not all(side.ndim == 0 and 0 < side < np.inf for side in sides):
            return [np.nan] * 2
        return [side.max(initial=0) for side in sides]

    def misshapen(self, image: int, key: str, found: list[int], due: list[Any]) -> InputError:
        return InputError(
            f'{self.place(image)}: "{key}" has the shape {found}. With '
            f"{counted(self.counts[image], 'label')}, give it the shape "
            f"[{', '.join(map(str, due))}]."
        )
