"""The query of the page's address, which holds all that the page shows."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from urllib.parse import urlencode

from cocoeval_lite._base.errors import InputError, quote

# Each of these chooses a list. A link to one drops the others, and keeps what narrows the list.
LISTS = ("outcome", "error", "suspect", "found", "mark", "actual", "predicted")
CONFIDENCES = ("at", "at_b")
SETTINGS = ("view", "sort", "model", *CONFIDENCES)
PLACE = ("page", "open")


class Address:
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.pairs = [(name, value) for name, value in pairs if value]

    def all(self, name: str) -> list[str]:
        return [value for key, value in self.pairs if key == name]

    def text(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def choice(self, name: str, choices: Collection[str]) -> str:
        """By default the first."""
        value = self.text(name) or next(iter(choices))
        if value not in choices:
            raise self.refusal(name, value)
        return value

    def number(self, name: str, default: float) -> float:
        try:
            number = float(self.text(name) or default)
        except ValueError:
            number = math.nan
        if self.text(name) and not math.isfinite(number):
            raise self.refusal(name, self.text(name))
        return number

    def place(self, name: str, count: int) -> int:
        """Counted from 1 in the address and from 0 here. Past an end, it is that end."""
        return max(min(int(self.number(name, 1)), count), 1) - 1

    @staticmethod
    def refusal(name: str, value: str) -> InputError:
        return InputError(f"The address has {quote(value)} for {quote(name)}, which is not known.")

    def without(self, *names: str) -> Address:
        return Address(pair for pair in self.pairs if pair[0] not in names)

    def only(self, *names: str) -> Address:
        return Address(pair for pair in self.pairs if pair[0] in names)

    def link(self, **changes: object) -> str:
        """To the start of the list, unless the changes name a place. A list gives many values."""
        pairs = self.without(*PLACE, *changes).pairs
        for name, value in changes.items():
            values = value if isinstance(value, list) else [value]
            pairs += [(name, str(each)) for each in values if each != ""]
        return "?" + urlencode(pairs or [("view", "crops")], errors="replace")

    def list_link(self, **changes: object) -> str:
        return self.without(*LISTS).link(**changes)
