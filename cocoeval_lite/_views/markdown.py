"""Markdown in which users' names stay plain text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cocoeval_lite._base.output import printable

_MARKUP = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")


def markdown_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def markdown_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A name, and then numbers. A last column of verdicts is text too."""
    rule = [":--", *["--:"] * (len(header) - 2), ":--" if header[-1] == "Verdict" else "--:"]
    first, *rest = ([markdown_text(cell) for cell in row] for row in (header, *rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (first, rule, *rest))
