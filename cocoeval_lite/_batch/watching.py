"""Follow folders and globs while training writes checkpoints into them."""

from __future__ import annotations

import codecs
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cocoeval_lite._base.errors import InputError
from cocoeval_lite._batch.runner import Attempt, Runner
from cocoeval_lite._batch.scoring import Failure
from cocoeval_lite._batch.sources import Stamp, by_name, find_checkpoints, stamp_of
from cocoeval_lite._files.opening import opened
from cocoeval_lite._files.paths import natural_key, suffix_of

SETTLE_SECONDS = 1.0  # A checkpoint is read once it has been unchanged for so long.
PATIENCE_SECONDS = 60.0  # Until it has been unchanged for so long, it may be half written.


class _Sighting(NamedTuple):
    stamp: Stamp
    since: float
    written: float  # When its files last changed, which may be long before it was first seen.


class Watcher:
    """A checkpoint that changes is scored again, and one that is deleted keeps its result."""

    def __init__(self, runner: Runner, given: Sequence[Path], others: Sequence[Any]) -> None:
        self._runner, self._given, self._others = runner, given, others
        self._sightings: dict[Path, _Sighting] = {}
        self._tried: dict[Path, Stamp] = {}
        self._attempts: dict[Path, Attempt] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether some checkpoint has been seen but not yet tried as it now is."""
        return any(self._tried.get(path) != seen.stamp for path, seen in self._sightings.items())

    def poll(self, now: float) -> Iterator[tuple[Path, Attempt]]:
        """Look once, and score whatever has settled."""
        earlier, self._sightings = self._sightings, {}
        for path in find_checkpoints(self._given, self._others):
            if stamp := stamp_of([path]):
                unchanged = path in earlier and earlier[path].stamp == stamp
                written = now if path in earlier else now - _age(stamp)
                sighting = earlier[path] if unchanged else _Sighting(stamp, now, written)
                self._sightings[path] = sighting
        for path, attempt in list(self._attempts.items()):
            # A draft that has been renamed, or a folder that turns out to hold checkpoints.
            if path not in self._sightings and (
                isinstance(attempt.result, Failure) or path.is_dir()
            ):
                del self._attempts[path], self._tried[path]
        ready = {
            path: path
            for path, (stamp, since, _) in self._sightings.items()
            if now - since >= SETTLE_SECONDS and self._tried.get(path) != stamp
        }
        for path, attempt in self._runner.attempts(ready):
            attempt = attempt._replace(provisional=not _has_end_mark(path))
            self._tried[path], self._attempts[path] = self._sightings[path].stamp, attempt
            yield path, attempt

    def attempts(self, now: float, *, final: bool = False) -> dict[str, Attempt]:
        """By name, in order. Failures that may be half written show only if `final`."""
        shown = {}
        for path in sorted(self._attempts, key=lambda path: natural_key(path.absolute())):
            attempt, seen = self._attempts[path], self._sightings.get(path)
            if isinstance(attempt.result, Failure):
                if final or not seen or now - seen.since >= PATIENCE_SECONDS:
                    shown[path] = attempt._replace(provisional=False)
            else:
                outdated = bool(seen and seen.stamp != self._tried[path])
                recent = bool(seen and now - seen.written < PATIENCE_SECONDS)
                provisional = outdated or (attempt.provisional and recent)
                shown[path] = attempt._replace(provisional=provisional)
        return {name: shown[path] for name, path in by_name(list(shown)).items()}


def _age(stamp: Stamp) -> float:
    return max(time.time() - max(modified for _, _, modified in stamp.values()) / 1e9, 0)


def _has_end_mark(path: Path) -> bool:
    """A JSON array or a Parquet file cannot be read until it is whole, unlike lines or files."""
    try:
        with opened(path, peek=True) as file:
            start = file.read(4).removeprefix(codecs.BOM_UTF8)
    except InputError:
        return False
    return start == b"PAR1" or (suffix_of(path) == ".json" and start.startswith(b"["))
