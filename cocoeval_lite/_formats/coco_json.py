"""Parse the JSON that the scanner declines, and word what is wrong with it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from cocoeval_lite._errors import InputError
from cocoeval_lite._formats.source import decoded

# A hook is Python code, so it lets Ctrl-C through during a long parse.
_DECODER = json.JSONDecoder(object_hook=lambda members: members)


def parse_json(path: Path, data: bytes, *, lines_allowed: bool) -> Any:
    """One document, or a list of records if the file is JSON Lines."""
    text = decoded(path, data)
    named_lines = lines_allowed and not {".jsonl", ".ndjson"}.isdisjoint(path.suffixes)
    if not text.strip() and not named_lines:
        remedy = " For no predictions at all, write []." if lines_allowed else ""
        raise InputError(f"{path} is empty. Check that it was written to the end.{remedy}")
    try:
        document = _parse(path, text)
    except json.JSONDecodeError as error:
        on_one_line = "\n" not in text[: error.pos].strip()
        if lines_allowed and (named_lines or error.msg == "Extra data") and on_one_line:
            return _parse_lines(path, text)
        raise _invalid(path, error, error.lineno) from None
    is_one_result = lines_allowed and isinstance(document, dict) and "image_id" in document
    return [document] if is_one_result else document


def _parse_lines(path: Path, text: str) -> list[Any]:
    records: list[Any] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            value = _parse(path, line) if line.strip() else []
        except json.JSONDecodeError as error:
            raise _invalid(path, error, number) from None
        records += value if isinstance(value, list) else [value]
    return records


def _parse(path: Path, text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise InputError(
            f"{path} is nested past the limit of several hundred levels. COCO files need five."
        ) from None
    except ValueError:
        raise InputError(
            f"{path} holds a number past the limit of 4,300 digits. Write it again."
        ) from None


def _invalid(path: Path, error: json.JSONDecodeError, line: int) -> InputError:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip(" \t\r\n\0")
    cause, remedy = error.msg.removesuffix(" at"), "Mend it there, or write it with json.dump"
    if (before[-1:] + after[:1]) in (",]", ",}") or "trailing comma" in error.msg:
        cause, remedy = "a stray comma before the closing bracket", "Remove the comma"
    elif error.msg.startswith("Unterminated") or (
        error.msg != "Extra data"
        and before
        and not {"]", "}"} & set(after[:80])
        and len(after) < 80
    ):
        cause, remedy = "it is cut off", "Wait until it is complete, or write it again"
    return InputError(
        f"{path}, line {line}, column {error.colno}: not valid JSON ({cause}). {remedy}."
    )
