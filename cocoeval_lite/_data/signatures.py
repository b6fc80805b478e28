"""Spell out the table's options in the signatures and docstrings of the public functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from cocoeval_lite._data.options import options_of

Function = TypeVar("Function", bound=Callable[..., Any])
OPTIONS_HEADING = "Options:"


def takes_options(*sides: str) -> Callable[[Function], Function]:
    """Show `help` a keyword for each option of these sides, in place of `**options`."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        *parameters, _ = signature.parameters.values()
        lines = [inspect.getdoc(function) or "", "", OPTIONS_HEADING]
        for name, option in options_of(*sides).items():
            if name in signature.parameters:
                continue
            kind = option.kind
            keyword = inspect.Parameter.KEYWORD_ONLY
            parameters.append(
                inspect.Parameter(name, keyword, default=kind.default, annotation=kind.accepted)
            )
            lines += [f"    {name}: {kind.accepted} = {kind.default!r}", f"        {option.help}"]
            if kind.choices:
                lines.append(f"        One of: {', '.join(kind.choices())}.")
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        function.__doc__ = "\n".join(lines).strip()
        return function

    return spell_out
