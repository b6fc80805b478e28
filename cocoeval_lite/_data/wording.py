"""Messages are written with flags. Here, on their way to a Python caller, flags become keywords."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any

from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._data.option_kinds import SWITCH
from cocoeval_lite._data.options import OPTIONS

# Quotes hold a user's value, and backticks a command or code. An apostrophe opens no quote.
_QUOTED = r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`)"""
_WORD_END = r"(?=[.,;:)]*(?:\s|$))"
_FLAG = rf"(?<![^\s(])--(?P<name>[a-z][a-z-]*){_WORD_END}(?: (?P<next>(?!--)\S+?){_WORD_END})?"
# Keywords all the same.
_NOT_IN_TABLE = (
    "metric",
    "resamples",
    "seed",
    "threads",
    "boundary",
    "gt_folder",
    "pred_folder",
    "ignore",
    "marks",
    "host",
    "port",
)


class Wording:
    """Rewords any `InputError` that leaves its block, and the warnings that it is handed.

    It takes the caller's arguments, so that the paths among them stay as they are.
    """

    def __init__(self, *arguments: Any) -> None:
        self._arguments = arguments

    def keep(self, *texts: Any) -> None:
        """More names and paths of the user's."""
        self._arguments += texts

    def __enter__(self) -> Wording:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, InputError):
            error.args = (self.text(str(error)),)

    def warnings(self, found: Iterable[InputWarning]) -> list[InputWarning]:
        reworded = []
        for warning in found:
            with_flags = warning.to_dict()["message"]
            reworded.append(InputWarning(warning.code, self.text(with_flags), warning.count))
            reworded[-1]._with_flags = with_flags
        return reworded

    def text(self, message: str) -> str:
        if "--" not in message:
            return message
        paths = {*_paths_in(message, self._arguments)}
        kept = [re.escape(path) for path in sorted(paths, key=len, reverse=True)]
        return re.sub("|".join([*kept, _QUOTED, _FLAG]), _as_keyword, message)


def _as_keyword(match: re.Match[str]) -> str:
    name = (match["name"] or "").replace("-", "_")
    if name not in OPTIONS and name not in _NOT_IN_TABLE:
        return match[0]
    rest = f" {match['next']}" if match["next"] else ""
    kind = OPTIONS[name].kind if name in OPTIONS else None
    if kind is SWITCH:
        return f"{name}=True{rest}"
    if name == "image_set" and re.match(r" (train|val|test)", rest, re.IGNORECASE):
        return f'{name}="{match["next"]}"'
    if kind and rest and (kind.choices or re.search(r"^ (-|\w+=)?\d", rest)):
        with contextlib.suppress(ValueError):  # The next word is then no value of this option.
            return f"{name}={kind.parse(name, kind.from_text(match['next']))!r}".replace("'", '"')
    return f"`{name}=`{rest}"


def _paths_in(message: str, arguments: Iterable[Any]) -> Iterator[str]:
    """The paths and names that were given, and those of files found under them."""
    for given in _texts(arguments):
        if "--" in given:
            yield given
        folder = os.path.dirname(re.split(r"[*?[]", given)[0])  # noqa: PTH120 (keeps "" for none)
        for start in re.finditer(rf"(?<!\S){re.escape(folder or given)}", message):
            rest = message[start.start() :]
            spans = (rest[: end.start()] for end in re.finditer(r"[.,;:)]*(\s|$)", rest))
            yield from (span for span in spans if "--" in span and os.path.lexists(span))


def _texts(values: Iterable[Any]) -> Iterator[str]:
    for value in values:
        if isinstance(value, str | os.PathLike):
            yield str(value)
        elif isinstance(value, list | tuple):
            yield from _texts(value)
        elif isinstance(getattr(value, "source", None), str):  # A loaded object.
            yield value.source
