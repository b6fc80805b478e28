"""What an evaluator is told once, and what two must agree on to be merged."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._engine.protocol import Protocol
from cocoeval_lite._files.class_lists import read_names
from cocoeval_lite._protocols.lvis import BANDS


class Settings(NamedTuple):
    protocol: Protocol
    box_format: str
    names: dict[int, str]
    frequencies: dict[int, str]
    drop_invalid: bool
    hierarchy: Mapping[str, Any] | None = None


def class_names(names: Any) -> dict[int, str]:
    if names is None:
        return {}
    return (
        by_label("names", names)
        if isinstance(names, Mapping)
        else dict(enumerate(read_names(names)))
    )


def class_frequencies(frequencies: Any) -> dict[int, str]:
    bands = {} if frequencies is None else by_label("frequencies", frequencies)
    if odd := set(bands.values()) - set(BANDS):
        raise InputError(
            f"A class's frequency is one of {', '.join(BANDS)}, not {quote(min(odd))}."
        )
    return bands


def by_label(option: str, given: Any) -> dict[int, str]:
    try:
        return {operator.index(label): str(text) for label, text in given.items()}
    except (AttributeError, TypeError):
        raise InputError(
            f"{option} must be a dict whose keys are whole-number labels, not {quote(given)}."
        ) from None
