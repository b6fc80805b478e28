"""Parse the JSON that the scanner declines, and word what is wrong with it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._files.opening import decoded

# A hook is Python code, so it lets Ctrl-C through during a long parse.
_DECODER = json.JSONDecoder(object_hook=lambda members: members)
_NOT_JSON = {
    ("//", "/*", "#"): "a comment",
    ("```",): "a Markdown fence",
    ("'", "None", "True", "False", "np.", "array(", "tensor("): "Python's notation",
    ("version https://git-lfs",): "only a Git LFS pointer, so run git lfs pull",
}
_FRAGMENT = re.compile(r"[\w.+-]{0,30}")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")


def parse_json(path: Path, data: bytes, *, lines_allowed: bool) -> Any:
    """One document, or a list of records if the file is JSON Lines."""
    text = decoded(path, data)
    named_lines = not {".jsonl", ".ndjson"}.isdisjoint(path.suffixes)
    if not text.strip() and not (named_lines and lines_allowed):
        remedy = " For no predictions at all, write []." if lines_allowed else ""
        raise InputError(f"{path} is empty. Check that it was written to the end.{remedy}")
    try:
        values = list(_values(text)) if lines_allowed or named_lines else [_DECODER.decode(text)]
    except json.JSONDecodeError as error:
        raise _invalid(path, error) from None
    except RecursionError:
        raise InputError(
            f"{path} is nested past the limit of several hundred levels. COCO files need five."
        ) from None
    except ValueError:
        raise InputError(
            f"{path} holds a number past the limit of 4,300 digits. Write it again."
        ) from None
    if len(values) == 1 and not (isinstance(values[0], dict) and "image_id" in values[0]):
        return values[0]
    return [row for value in values for row in (value if isinstance(value, list) else [value])]


def _values(text: str) -> Iterator[Any]:
    """The values that follow one another, each starting on a new line."""
    end = 0
    while found := _NOT_SPACE.search(text, end):
        if end and not text[end : found.start()].strip(" \t"):
            raise json.JSONDecodeError("Extra data", text, found.start())
        value, end = _DECODER.raw_decode(text, found.start())
        yield value


def _invalid(path: Path, error: json.JSONDecodeError) -> InputError:
    before = error.doc[max(error.pos - 200, 0) : error.pos].rstrip()
    after = error.doc[error.pos : error.pos + 200].strip(" \t\r\n\0")
    cause = f"{error.msg.removesuffix(' at').lower()} at {quote(after[:20])}"
    remedy = "Fix it there, or write it with json.dump"
    stranger = next((name for start, name in _NOT_JSON.items() if after.startswith(start)), None)
    # What follows a cut is at most the rest of one number or word.
    ends_here = bool(before) and _FRAGMENT.fullmatch(after) and error.msg != "Extra data"
    if before[-1:] + after[:1] in (",]", ",}") or "trailing comma" in error.msg:
        cause, remedy = "a stray comma before the closing bracket", "Remove the comma"
    elif ends_here or error.msg.startswith("Unterminated"):
        cause, remedy = "it is cut off", "Wait until it is complete, or write it again"
    elif stranger:
        cause = f"it has {stranger}"
    return InputError(
        f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({cause}). {remedy}."
    )
