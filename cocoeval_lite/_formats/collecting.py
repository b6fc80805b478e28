"""Gather records from a file that lists images, each with its objects."""

from __future__ import annotations

import contextlib
import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from cocoeval_lite._base.arrays import Floats2D
from cocoeval_lite._base.errors import InputError, InputWarning, counted, quote
from cocoeval_lite._data.attributes import Attributes
from cocoeval_lite._data.ids import Id, IdColumn
from cocoeval_lite._data.records import ClassList, ImageList, Places, Records, Unreadable
from cocoeval_lite._files.json_text import parse_json
from cocoeval_lite._files.opening import contents
from cocoeval_lite._files.paths import image_stem
from cocoeval_lite._formats.drawn import Malformed, Shape, finite, united
from cocoeval_lite._formats.registry import Request, Source
from cocoeval_lite._geometry import GEOMETRIES
from cocoeval_lite._geometry.boxes import Boxes
from cocoeval_lite._geometry.outlines import Outlines

MAX_FRACTION = 1.1
NOT_AS_DUE = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError)
# What an object's attribute of this name says about its scoring.
FLAGS = ("iscrowd", "difficult")
OF_COCO = r'"(images|annotations|categories|licenses)"\s*:\s*\[\s*\{'


class Item(NamedTuple):
    """An object or a prediction."""

    label: Any
    shape: Shape | None  # None for a point or a line, which is not scored.
    attributes: Mapping[str, Any] = {}
    numbers: Mapping[str, Any] = {}  # As in `Records`.
    group: Any = None  # An image's polygons of one class and group are one object.
    class_id: Any = None  # Beside a name in `label`.


class Collector:
    def __init__(self, source: Path | str, format_name: str, request: Request) -> None:
        self.source, self.format, self.request = str(source), format_name, request
        self.geometry = GEOMETRIES[request.iou_type]
        if request.is_truth and self.geometry.is_points:
            raise InputError(f"Keypoints are not read from {source}. Export it as COCO JSON.")
        self._images: dict[Id, str] = {}  # The place of each, by its id or else its name.
        self._names: list[str] = []
        self._sizes: list[Sequence[float]] = []
        self._of_images: list[Mapping[str, Any]] = []
        self._offsets, self._positions, self._boxes = [0], array("q"), array("d")
        self._labels: list[Id] = []
        self._class_ids: list[Id] = []
        self._outlines: list[Any] = []
        self._attributes: list[Mapping[str, Any]] = []
        self._numbers: dict[str, array[float]] = {}
        self._unreadable: list[Unreadable] = []
        self._skipped: dict[Id, list[str]] = {}

    def add(
        self,
        place: object,
        name: str,
        entries: Iterable[Any],
        parse: Callable[[Any], Item | None],
        size: Sequence[Any] = (None, None),
        attributes: Mapping[str, Any] = {},
        id_: Id | None = None,
    ) -> None:
        """An image. `parse` gives None for an entry that is no object, and may raise anything."""
        key = name if id_ is None else id_
        if not isinstance(name, str) or key == "":
            raise InputError(f"{place}: the image has no name. Export the file again.")
        if key in self._images:
            raise InputError(
                f"The image {quote(key)} is listed twice: in {self._images[key]} and in {place}. "
                "Remove one, or give them different names."
            )
        self._images[key] = str(place)
        self._names.append(name)
        self._sizes.append([_length(length) for length in size])
        self._of_images.append(attributes)
        for position, item in self._items(str(place), entries, parse):
            assert item.shape is not None
            for column, value in item.numbers.items():
                self._column(column).append(value)
            self._positions.append(position)
            self._labels.append(item.label)
            self._class_ids.append(item.class_id)
            self._boxes.extend(item.shape.box)
            self._outlines.append(None if self.geometry.is_box else item.shape.outline)
            self._attributes.append(item.attributes)
        self._offsets.append(len(self._labels))

    def _items(
        self, place: str, entries: Iterable[Any], parse: Callable[[Any], Item | None]
    ) -> Iterable[tuple[int, Item]]:
        items: dict[object, tuple[int, Item]] = {}
        for position, entry in enumerate(entries, 1):
            try:
                item = (item := parse(entry)) and self._checked(item)
            except (Malformed, *NOT_AS_DUE) as error:
                self._unreadable.append(Unreadable(len(self._labels) + len(items), *_fault(error)))
                item = Item("" if self.request.is_truth else 0, Shape([0] * 4))
            if item is None:
                continue
            if item.shape is None:
                self._skipped.setdefault(item.label, []).append(f"{place}, object {position}")
                continue
            is_part = item.group is not None and isinstance(item.shape.outline, list)
            key = (item.label, str(item.group)) if is_part else position
            if key in items:
                position, first = items[key]
                assert first.shape is not None
                item = first._replace(shape=united(first.shape, item.shape))
            items[key] = position, item
        return items.values()

    def _checked(self, item: Item) -> Item:
        label = item.label.strip() if isinstance(item.label, str) else item.label
        if isinstance(label, float) and label.is_integer():
            label = int(label)
        if type(label) not in (int, str) or label == "":
            raise Malformed(f"its class is {quote(label)}", "Give each object a class")
        if (shape := item.shape) is not None:
            left, top, third, fourth = finite(shape.box)
            is_due = callable(shape.outline) and not self.geometry.is_box
            outline = shape.outline() if is_due and callable(shape.outline) else shape.outline
            shape = Shape((left, top, third, fourth), outline)
        numbers = {name: item.attributes[name] for name in FLAGS if name in item.attributes}
        numbers = {k: float(v) for k, v in (numbers | dict(item.numbers)).items() if v is not None}
        return Item(label, shape, item.attributes, numbers, item.group, item.class_id)

    def _column(self, name: str) -> array[float]:
        """With NaN for each row so far that lacks the number."""
        column = self._numbers.setdefault(name, array("d"))
        column.extend([np.nan] * (len(self._labels) - len(column)))
        return column

    def records(
        self, box_format: str = "xyxy", classes: ClassList | None = None, normalized: bool = False
    ) -> Records:
        offsets = np.array(self._offsets)
        places = Places(list(self._images.values()), "object", offsets, self._positions)
        images = images_named(self._names)
        if list(self._images) != self._names:
            images = images._replace(ids=list(self._images))
        images = images._replace(
            sizes=np.array(self._sizes).reshape(-1, 2),
            attributes=Attributes.of_dicts(self._of_images),
        )
        boxes = np.array(self._boxes).reshape(-1, 4)
        outlines, unreadable = self._joined_outlines(Boxes.from_format(boxes, box_format))
        label = IdColumn.of(self._labels)
        is_named = any(isinstance(value, str) and value for value in label.values)
        has_ids = any(class_id is not None for class_id in self._class_ids)
        class_ids = (id_ if type(id_) is int else "" for id_ in self._class_ids)
        is_truth = self.request.is_truth
        return Records(
            self.source,
            self.format,
            places,
            IdColumn(places.files(), images.ids if is_truth else list(self._names)),
            label.renamed(map(str, label.values)) if is_named else label,
            boxes,
            outlines,
            {name: np.array(self._column(name)) for name in self._numbers},
            other_label=IdColumn.of(class_ids) if has_ids else None,
            box_format=box_format,
            normalized=normalized,
            image_key="name",
            label_key="name" if is_named else "position",
            images=images if is_truth else None,
            classes=classes,
            unreadable=[*self._unreadable, *unreadable],
            warnings=self._about_skipped(label),
            attributes=Attributes.of_dicts(self._attributes),
        )

    def _joined_outlines(self, boxes: Boxes) -> tuple[Outlines | None, list[Unreadable]]:
        """Among outlines, an object's box is a rectangle. Boxes alone are no outlines."""
        if all(outline is None for outline in self._outlines):
            return None, []
        from cocoeval_lite._formats.coco.shapes import outlines_of

        outlines, unreadable = outlines_of(self._outlines)
        if self.request.is_truth:
            outlines = outlines.filled_from(Outlines.flat(boxes.rectangles()))
        return outlines.as_keypoints() if self.geometry.is_points else outlines, unreadable

    def _about_skipped(self, label: IdColumn) -> list[InputWarning]:
        """Points and lines of other classes are plainly something else than objects."""
        if not (skipped := [at for name in label.values for at in self._skipped.get(name, [])]):
            return []
        message = (
            f"Passed over {counted(len(skipped), 'shape')} with no area, such as {skipped[0]}. "
            "If these points or lines stand for objects, draw them as boxes or polygons."
        )
        return [InputWarning("shapes-skipped", message, len(skipped))]


def _length(value: Any) -> float:
    """Sizes are metadata until something needs them, so an odd one is only unknown."""
    with contextlib.suppress(*NOT_AS_DUE):
        if 0 < (length := float(value)) < np.inf:
            return length
    return np.nan


def _fault(error: Exception) -> tuple[str, str]:
    if isinstance(error, Malformed):
        return error.args[0], error.args[1]
    if isinstance(error, KeyError):
        return f"there is no {quote(error.args[0])}", "Add it, or export the file again"
    return f"a value is not what is due ({str(error)[:100]})", "Fix it, or export the file again"


@contextlib.contextmanager
def laid_out_as(title: str, path: object) -> Iterator[None]:
    """Turn any surprise in a file's structure into a message."""
    try:
        yield
    except InputError:
        raise
    except (Malformed, *NOT_AS_DUE) as error:
        cause, remedy = _fault(error)
        raise InputError(f"{path} is not laid out as {title} is: {cause}. {remedy}.") from None


def begins_with(source: Source, opening: str, *keys: str) -> bool:
    """Whether a file is JSON whose first lines have these keys, which are patterns."""
    start = (source.start or "") if source.files and not source.folder else ""
    if start.startswith("{") and re.search(OF_COCO, start):  # Its records may have any members.
        return False
    return start.startswith(opening) and all(re.search(rf'"({key})"\s*:', start) for key in keys)


def document(path: Path) -> Any:
    return parse_json(path, contents(path), lines_allowed=False)


def members(values: Mapping[str, Any], taken: Sequence[str] = ()) -> dict[str, Any]:
    """Those that say something and are not taken, to be attributes."""
    return {k: v for k, v in values.items() if k not in taken and v not in (None, "", {}, [])}


def images_named(names: Sequence[str]) -> ImageList:
    """Images go by their stems, as in the formats with a file for each, if those differ."""
    images = ImageList.named(names)
    if not any(map("".join(names).__contains__, "./\\")):
        return images
    stems = list(map(image_stem, names))
    return images._replace(ids=list(stems)) if len(set(stems)) == len(stems) else images


def are_fractions(boxes: Floats2D) -> bool:
    """No real object lies within an image's first pixel. A few rows may be wrong."""
    largest = reduce(np.maximum, boxes.T)  # Far quicker than along the short axis.
    return 10 * int((largest > MAX_FRACTION).sum()) < int((largest > 0).sum())
