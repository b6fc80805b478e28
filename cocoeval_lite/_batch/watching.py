"""Follow folders and globs while training writes checkpoints into them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from cocoeval_lite._batch.runner import Outcome, Runner
from cocoeval_lite._batch.scoring import Failure
from cocoeval_lite._batch.sources import Stamp, by_name, find_checkpoints, stamp_of
from cocoeval_lite._files.paths import natural_key

SETTLE_SECONDS = 1.0  # A checkpoint is read once it has been unchanged for so long.
PATIENCE_SECONDS = 60.0  # For so long, one that cannot be read may be half written.


class _Sighting(NamedTuple):
    stamp: Stamp
    since: float


class Watcher:
    """A checkpoint that changes is scored again, and one that is deleted keeps its result."""

    def __init__(self, runner: Runner, given: Sequence[Path], others: Sequence[Any]) -> None:
        self._runner, self._given, self._others = runner, given, others
        self._sightings: dict[Path, _Sighting] = {}
        self._tried: dict[Path, Stamp] = {}
        self._outcomes: dict[Path, Outcome] = {}

    @property
    def is_waiting(self) -> bool:
        """Whether some checkpoint has been seen but not yet tried as it now is."""
        return any(self._tried.get(path) != seen.stamp for path, seen in self._sightings.items())

    def poll(self, now: float) -> Iterator[tuple[Path, Outcome]]:
        """Look once, and score whatever has settled."""
        earlier, self._sightings = self._sightings, {}
        for path in find_checkpoints(self._given, self._others):
            if stamp := stamp_of([path]):
                unchanged = path in earlier and earlier[path].stamp == stamp
                self._sightings[path] = earlier[path] if unchanged else _Sighting(stamp, now)
        for path, outcome in list(self._outcomes.items()):
            # A draft that has been renamed, or a folder that turns out to hold checkpoints.
            if path not in self._sightings and (
                isinstance(outcome.result, Failure) or path.is_dir()
            ):
                del self._outcomes[path], self._tried[path]
        ready = {
            path: path
            for path, (stamp, since) in self._sightings.items()
            if now - since >= SETTLE_SECONDS and self._tried.get(path) != stamp
        }
        for path, outcome in self._runner.outcomes(ready):
            self._tried[path], self._outcomes[path] = self._sightings[path].stamp, outcome
            yield path, outcome

    def outcomes(self, now: float) -> dict[str, Outcome]:
        """By name, in order, without the failures that may still be half written."""
        paths = [
            path
            for path, outcome in self._outcomes.items()
            if not isinstance(outcome.result, Failure)
            or path not in self._sightings
            or now - self._sightings[path].since >= PATIENCE_SECONDS
        ]
        paths.sort(key=lambda path: natural_key(str(path.absolute())))
        return {name: self._outcomes[path] for name, path in by_name(paths).items()}
