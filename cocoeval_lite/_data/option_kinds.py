"""The kinds of value that options take, and how each is checked, from Python and from text."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from cocoeval_lite._base.errors import InputError, quote

PathLike: TypeAlias = str | os.PathLike[str]
Value = TypeVar("Value")
Default = TypeVar("Default", str, None)

UNLIMITED = 2**31 - 1  # As a limit on detections.


@dataclass(frozen=True, eq=False, repr=False)
class Kind(Generic[Value]):
    annotation: str  # What the keyword accepts, for its signature.
    parse: Callable[[str, Any], Value]  # From the option's name and what was given.
    default: Value
    metavar: str | None = None
    from_text: Callable[[str], Any] = str  # From what follows the flag to what `parse` takes.
    choices: Callable[[], Collection[str]] | None = None
    is_path: bool = False  # Whether it may name an input.
    # For a file whose content may be given in its place: from the path to that content.
    read: Callable[[Any], Any] | None = None

    @property
    def accepted(self) -> str:
        return self.annotation + (" | None" if self.default is None else "")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} cannot be {quote(value)}. Choose from {', '.join(choices)}.")
    return value


def one_of(choices: Callable[[], Collection[str]], default: Default) -> Kind[str | Default]:
    """The choices are asked for on use, since registries supply some."""
    return Kind(
        "str", lambda name, given: check_choice(name, given, choices()), default, choices=choices
    )


def file_or(annotation: str, read: Callable[[Any], Any]) -> Kind[Any]:
    """A file, or in Python its content. `read` takes either, and checks it."""
    return Kind(f"PathLike | {annotation}", _as_given, None, "FILE", is_path=True, read=read)


def table(read: Callable[[Any], Any]) -> Kind[Any]:
    """A CSV file, or in Python a data frame or a dict of columns."""
    return Kind("PathLike | Mapping[str, Any] | Any", _table, None, "FILE", is_path=True, read=read)


def _table(name: str, given: Any) -> PathLike | dict[str, list[Any]]:
    if isinstance(given, str | os.PathLike):
        return given
    names = getattr(given, "column_names", getattr(given, "columns", given))
    try:
        columns = {str(key): np.array(given[key], object, ndmin=1).tolist() for key in names}
    except (TypeError, LookupError):
        columns = {}
    if len(columns) < 2 or len(set(map(len, columns.values()))) > 1:
        raise InputError(
            f"{name} must be a CSV file, a data frame, or columns of one length such as "
            f"{{'id': [1, 2], 'weather': ['sun', 'fog']}}, not {quote(given)}."
        )
    # NaN and pandas' NA do not equal themselves, and options are compared.
    return {
        key: [None if str(cell) in ("nan", "<NA>", "NaT") else cell for cell in cells]
        for key, cells in columns.items()
    }


def switch(name: str, given: Any) -> bool:
    """Not bool(given), which takes "false" for True."""
    if np.ndim(given) or given not in (False, True):
        raise InputError(f"{name} must be True or False, not {quote(given)}.")
    return bool(given)


def thresholds(_: str, given: Any) -> tuple[float, ...]:
    values = _numbers("IoU thresholds", given)
    if not all(0 <= value <= 1 for value in values):
        raise InputError(f"IoU thresholds lie between 0 and 1, such as 0.5, not {quote(given)}.")
    return values


def _as_given(_: str, given: Any) -> Any:
    """Arrays, series and iterators become lists, which can be compared and read twice."""
    is_sequence = isinstance(given, Iterable) and not isinstance(given, str | Mapping | Set)
    return list(given.tolist() if hasattr(given, "tolist") else given) if is_sequence else given


def _path(name: str, given: Any) -> PathLike:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {quote(given)}.")
    return given


def _field(name: str, given: Any) -> str:
    if not isinstance(given, str):
        raise InputError(f"{name} must be the name of a field, not {quote(given)}.")
    return given


def _whole_number(name: str, given: Any) -> int:
    if not isinstance(given, int | np.integer):
        raise InputError(f"{name} must be a whole number, not {quote(given)}.")
    return int(given)


def _size(name: str, given: Any) -> tuple[int, int]:
    sides = np.asarray(given).ravel()
    if sides.dtype.kind not in "iu" or len(sides) not in (1, 2) or (sides < 1).any():
        raise InputError(f"{name} is a side, or a width and a height, not {quote(given)}.")
    return int(sides[0]), int(sides[-1])


def _numbers(subject: str, given: Any) -> tuple[float, ...]:
    try:
        values: list[float] = np.asarray(given, float).ravel().tolist()
    except (TypeError, ValueError, OverflowError):
        values = []
    if not values or any(map(math.isnan, values)):
        raise InputError(f"{subject} must be one or more numbers, not {quote(given)}.")
    return tuple(values)


def _limits(_: str, given: Any) -> tuple[int, ...]:
    values = [min(value, UNLIMITED) for value in _numbers("Detection limits", given)]
    if not all(value >= 0 and value == int(value) for value in values):
        raise InputError(f"Detection limits are whole numbers from 0 up, not {quote(given)}.")
    return tuple(sorted(map(int, values)))


def _sigmas(_: str, given: Any) -> tuple[float, ...]:
    values = _numbers("Sigmas", given)
    if not all(0 < value < math.inf for value in values):
        raise InputError(f"Sigmas must be above 0, one for each keypoint, not {quote(given)}.")
    return values


def _ratio(name: str, given: Any) -> float:
    ratio, *more = _numbers(name, given)
    if more or not 0 <= ratio < 1:
        raise InputError(f"{name} is a fraction below 1, such as 0.02, not {quote(given)}.")
    return ratio


def _ranges(name: str, given: Any) -> dict[str, tuple[float, float]]:
    example = "such as {'tiny': (0, 256)}"
    if not isinstance(given, Mapping):
        raise InputError(f"{name} maps names to two areas, {example}, not {quote(given)}.")
    ranges = {}
    for label, bounds in given.items():
        ends = _numbers(f"The area range {quote(label)}", bounds)
        if len(ends) != 2 or ends[0] > ends[1]:
            raise InputError(
                f"The area range {quote(label)} needs a low and a high end, {example}."
            )
        ranges[str(label)] = ends[0], ends[1]
    return ranges


def _classes(name: str, given: Any) -> tuple[str, ...]:
    listed = list(given) if isinstance(given, Set) else _as_given(name, given)
    listed = listed if isinstance(listed, list) else [listed]
    if not listed or not all(isinstance(one, str | int | np.integer) for one in listed):
        raise InputError(f"{name} must list the names of classes, not {quote(given)}.")
    return tuple(sorted(set(map(str, listed))))


def _numbers_in(text: str) -> tuple[float, ...]:
    try:
        return tuple(float(item) for item in text.split(","))
    except ValueError:
        raise ValueError(f"{text!r} is not a list of numbers with commas between.") from None


def _size_in(text: str) -> tuple[int, int]:
    width, _, height = text.lower().partition("x")
    if not (width + height).isdecimal():
        raise ValueError(f"{text!r} is not a size such as 640 or 640x384.")
    return int(width), int(height or width)


def _ranges_in(text: str) -> dict[str, tuple[float, ...]]:
    ranges = {}
    for item in text.split(","):
        name, equals, ends = item.partition("=")
        if not equals:
            raise ValueError(f"{item!r} is not a range such as tiny=0:256.")
        ranges[name.strip()] = _numbers_in(ends.replace(":", ","))
    return ranges


SWITCH = Kind("bool", switch, False)
WHOLE_NUMBER = Kind("int", _whole_number, 0, "N", int)
FIELD = Kind("str", _field, None, "FIELD")
FILE = Kind("PathLike", _path, None, "FILE", is_path=True)
FOLDER = Kind("PathLike", _path, None, "DIR", is_path=True)
SIZE = Kind("int | tuple[int, int]", _size, None, "WxH", _size_in)
THRESHOLDS = Kind("float | Sequence[float]", thresholds, None, "0.5,0.75", _numbers_in)
LIMITS = Kind("int | Sequence[int]", _limits, None, "1,10,300", _numbers_in)
SIGMAS = Kind("Sequence[float]", _sigmas, None, "0.026,...", _numbers_in)
CLASSES = Kind("str | Sequence[str | int]", _classes, None, "a,b", lambda text: text.split(","))
RATIO = Kind("float", _ratio, None, "0.02", _numbers_in)
RANGES = Kind("Mapping[str, tuple[float, float]]", _ranges, None, "tiny=0:256,...", _ranges_in)
