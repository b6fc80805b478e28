"""What the library says about its input."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, SupportsInt


class InputError(ValueError):
    """Input that cannot be scored. The message names the file, record, cause and remedy."""

    _options: Mapping[str, Any] = {}  # With these added, it was found to work.


class NeedsOptions(InputError):
    """Input that one of some changes of options may let through. The remedy names them."""

    def __init__(
        self, finding: str, remedy: str = "", choices: Sequence[dict[str, Any]] = ()
    ) -> None:
        super().__init__(f"{finding} {remedy}".rstrip())
        self.finding = finding
        self.choices = choices


class InputWarning(UserWarning):
    """Input that was scored as given but looks wrong.

    `code` is stable between releases, `message` says what to do, and `count` is the number of
    things affected.
    """

    _with_flags = ""  # The message as the command line gives it, if Python's differs.

    def __init__(self, code: str, message: str, count: SupportsInt = 1) -> None:
        super().__init__(code, message, int(count))
        self.code = code
        self.message = message
        self.count = int(count)

    def __str__(self) -> str:
        return f"{self.message} [{self.code}]"

    def to_dict(self) -> dict[str, Any]:
        """As the commands' JSON has it, which names flags where `message` names keywords."""
        return {"code": self.code, "message": self._with_flags or self.message, "count": self.count}


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 80
_BRIEF.maxlevel = 2


def quote(value: object) -> str:
    """A user's value for a message: short, and with control characters escaped."""
    return _BRIEF.repr(value)


def some(values: Sequence[object], most: int = 4) -> str:
    """The first few of a user's values, for a message."""
    shown = ", ".join(quote(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(count: SupportsInt, noun: str) -> str:
    plural = "es" if noun.endswith(("s", "x")) else "s"
    return f"{int(count):,} {noun}{'' if count == 1 else plural}"
