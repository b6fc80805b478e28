"""Readers: each turns one format into `Records`. `registry` lists them, and `detection` chooses."""

from __future__ import annotations

import re
from typing import Any

from cocoeval_lite._data.records import Records
from cocoeval_lite._files.paths import paths_of
from cocoeval_lite._formats.registry import Request, Source

# How a COCO dataset begins, or a list or a line of results.
COCO_START = r'\{\s*"(info|licenses|images|categories|annotations)"|\[?\s*\{[^{]*"image_id"'


def read(given: Any, request: Request) -> Records:
    """Read a file, a folder, a pattern, a list of these, or a value in memory."""
    paths = paths_of(given)
    if len(paths) == 1 and paths[0].suffix == ".json" and not request.stated_format:
        source = Source(paths[0], paths)
        if re.match(COCO_START, source.start or ""):  # The usual case imports no other reader.
            from cocoeval_lite._formats.coco import records

            return records.read(source, request)
    from cocoeval_lite._formats import detection

    return detection.read_paths(paths, request) if paths else detection.read_value(given, request)
