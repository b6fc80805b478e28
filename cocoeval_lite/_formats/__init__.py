"""Adapters: each reads one format into `Records`. They are imported on first use."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from cocoeval_lite._data.records import Records
from cocoeval_lite._formats.request import Request

TABLE_LIBRARIES = ("pandas", "polars", "pyarrow")


def read(source: Any, request: Request) -> Records:
    """Read a file, a folder, a glob, a list of these, or a value in memory."""
    from cocoeval_lite._formats.coco import records as coco

    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if path.suffix == ".json" and not stated_format(request) and os.path.isfile(path):  # noqa: PTH113
            return coco.read_file(path, request)
        source = [path]
    if isinstance(source, list | tuple) and source and _are_paths(source):
        from cocoeval_lite._formats.detection import read_paths

        return read_paths([Path(path) for path in source], request)
    if any(kind.__module__.split(".")[0] in TABLE_LIBRARIES for kind in type(source).__mro__):
        from cocoeval_lite._formats.tables.frames import read_frame

        return read_frame(source, request)
    return coco.read_parsed(source, f"the {request.side}", request)


def stated_format(request: Request) -> str | None:
    return request.options.gt_format if request.is_truth else request.options.pred_format


def _are_paths(items: list[Any] | tuple[Any, ...]) -> bool:
    return all(isinstance(item, str | os.PathLike) for item in items)
