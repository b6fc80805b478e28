"""The progress lines that pycocotools prints, for the steps that we take in its place."""

from __future__ import annotations

import contextlib
import io
import threading
import time
from collections.abc import Iterator

LOADING = "loading annotations into memory...\nDone (t={t}s)\ncreating index...\nindex created!"
RESULTS = "Loading and preparing results...\nDONE (t={t}s)\ncreating index...\nindex created!"
EVALUATING = (
    "Running per image evaluation...\n{note}Evaluate annotation type *{kind}*\nDONE (t={t}s)."
)
USE_SEGM = "useSegm (deprecated) is not None. Running {kind} evaluation\n"
ACCUMULATING = "Accumulating evaluation results...\nDONE (t={t}s)."

_REDIRECTING = threading.RLock()


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    with _REDIRECTING, contextlib.redirect_stdout(io.StringIO()):
        yield


def print_progress(lines: str, started: float, **fields: str) -> None:
    for line in lines.format(t=f"{time.perf_counter() - started:.2f}", **fields).splitlines():
        print(line)
