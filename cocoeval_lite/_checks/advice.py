"""Gather all the options that some input needs, so that one message can give them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from cocoeval_lite._base.errors import InputError, NeedsOptions
from cocoeval_lite._checks.readings import suspicions
from cocoeval_lite._data.options import as_flags
from cocoeval_lite._engine.summary import Evaluation

Changes = dict[str, Any]


def advised_options(evaluation: Evaluation) -> Changes:
    """Those that the warnings suggest, together."""
    found = suspicions(evaluation.matches, thorough=False)
    return {name: value for suspicion in found for name, value in suspicion.options.items()}


def with_all_options(refusal: NeedsOptions, attempt: Callable[[Changes], Evaluation]) -> InputError:
    """The refusal, with what it takes to get past it and past whatever would come next."""
    if not (changes := _working_options(refusal, attempt, {})):
        return InputError(str(refusal))
    error = InputError(f"{refusal.finding} Add {as_flags(changes)}.")
    error._options = changes
    return error


def _working_options(
    refusal: NeedsOptions, attempt: Callable[[Changes], Evaluation], made: Changes
) -> Changes | None:
    for choice in refusal.choices:
        if made.keys() & choice.keys():  # Each option is tried at one level only.
            continue
        with contextlib.suppress(InputError):
            try:
                return made | choice | advised_options(attempt(made | choice))
            except NeedsOptions as further:
                if changes := _working_options(further, attempt, made | choice):
                    return changes
    return None
