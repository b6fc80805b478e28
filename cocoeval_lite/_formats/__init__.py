"""Adapters: each reads one format into `Records`. They are imported on first use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from cocoeval_lite._formats.request import Request
from cocoeval_lite._records import Records


def read(source: Any, request: Request) -> Records:
    from cocoeval_lite._formats import coco

    if isinstance(source, str | os.PathLike):
        return coco.read_file(Path(source), request)
    return coco.read_parsed(source, f"the {request.side}", request)
