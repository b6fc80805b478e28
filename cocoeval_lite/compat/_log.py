"""Print the progress lines of pycocotools for the steps that we do in its place.

They are learnt by having it take each step once on next to no input, so a log reads the same
with and without the drop-in.
"""

from __future__ import annotations

import contextlib
import functools
import io
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from cocoeval_lite.compat._inherited import ReferenceCOCO, ReferenceCOCOeval

_SECONDS = re.compile(r"(?<=t=)[0-9.]+")
_REDIRECTING = threading.RLock()


@contextlib.contextmanager
def captured() -> Iterator[io.StringIO]:
    with _REDIRECTING, contextlib.redirect_stdout(io.StringIO()) as text:
        yield text


def print_progress(lines: str, started: float) -> None:
    for line in _SECONDS.sub(f"{time.perf_counter() - started:.2f}", lines).splitlines():
        print(line)


@functools.cache
def loading_lines() -> str:
    reader, writer = os.pipe()
    os.write(writer, b"{}")
    os.close(writer)
    return _printed(ReferenceCOCO, reader)


@functools.cache
def results_lines() -> str:
    truth = ReferenceCOCO()
    truth.dataset["images"], truth.imgs = [], {0: {}}
    return _printed(truth.loadRes, [{"image_id": 0, "id": 0}])


@functools.cache
def evaluating_lines(iou_type: str, use_segm: bool | None) -> str:
    run = _empty_run(iou_type)
    run.params.useSegm = use_segm
    return _printed(run.evaluate)


@functools.cache
def accumulating_lines() -> str:
    run = _empty_run("bbox")
    run.evalImgs, run._paramsEval = [None], run.params
    return _printed(run.accumulate)


def _empty_run(iou_type: str) -> Any:
    run = ReferenceCOCOeval(iouType=iou_type)
    run._prepare = lambda: None
    return run


def _printed(step: Callable[..., Any], *arguments: Any) -> str:
    with captured() as text:
        step(*arguments)
    return text.getvalue()
