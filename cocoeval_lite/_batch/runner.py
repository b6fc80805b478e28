"""Get each checkpoint's result: from the store, from a cluster, or from this machine."""

from __future__ import annotations

import contextlib
from collections.abc import Generator, Hashable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from cocoeval_lite._base.errors import InputError, InputWarning
from cocoeval_lite._base.threads import WAIT_SECONDS
from cocoeval_lite._batch.corrections import still_holds
from cocoeval_lite._batch.keys import job_digest, result_key
from cocoeval_lite._batch.scoring import Failure, Job, Score, score_checkpoint
from cocoeval_lite._batch.sources import stamp_of
from cocoeval_lite._batch.store import Store
from cocoeval_lite._data.option_kinds import PathLike
from cocoeval_lite._files.paths import paths_of

if TYPE_CHECKING:
    from cocoeval_lite._batch.cluster import Cluster

Name = TypeVar("Name", bound=Hashable)

# One checkpoint's threads fill the gaps in the other's serial steps. More would only cost memory.
AT_ONCE_HERE = 2
AT_ONCE_ON_CLUSTER = 256


class Attempt(NamedTuple):
    """What came of trying to score one checkpoint."""

    result: Score | Failure
    stored: bool = False  # Whether it was read from the store.
    warnings: tuple[InputWarning, ...] = ()  # About the store.
    provisional: bool = False  # Whether its files may still be growing.


class Runner:
    def __init__(
        self, job: Job, store: Store | None, cluster: Cluster | None, threads: int
    ) -> None:
        self.job = job
        self._store, self._cluster, self._threads = store, cluster, threads
        self._job_digest = job_digest(job, threads) if store else ""

    def attempts(self, sources: Mapping[Name, Any]) -> Generator[tuple[Name, Attempt]]:
        """Each checkpoint's, as it finishes."""
        at_once = max(min(AT_ONCE_HERE, self._threads, len(sources)), 1)
        threads = -(-self._threads // at_once)
        if self._cluster and all(map(paths_of, sources.values())):
            at_once = AT_ONCE_ON_CLUSTER
        pool = ThreadPoolExecutor(at_once)
        try:
            names = {
                pool.submit(copy_context().run, self._attempt, source, threads): name
                for name, source in sources.items()
            }
            while names:
                done = wait(names, WAIT_SECONDS, FIRST_COMPLETED).done
                for future in [future for future in names if future in done]:
                    yield names.pop(future), future.result()
        finally:
            # Tasks on a cluster end only when it is closed, which comes later.
            pool.shutdown(wait=self._cluster is None, cancel_futures=True)

    def _attempt(self, source: Any, threads: int) -> Attempt:
        paths = paths_of(source)
        stamp = stamp_of(paths) if paths else None
        key = None
        if self._store and stamp is not None:
            with contextlib.suppress(OSError, InputError):  # Scoring will say why.
                key = result_key(self._job_digest, paths)
        holds = partial(still_holds, self.job, paths)
        found, unusable = (
            self._store.load(key, str(paths[0]), holds) if self._store and key else (None, [])
        )
        if found:
            return Attempt(_unless_pooled(found), stored=True)

        if self._cluster and paths:
            result = self._cluster.score(paths)
        else:
            result = score_checkpoint(self.job, source, threads)
        if stamp is not None and stamp != stamp_of(paths):
            cause = f"{paths[0]} changed while it was being read. Run again, or use --watch."
            return Attempt(Failure(cause))
        warnings = [_unusable(path) for path in unusable]
        if self._store and key and isinstance(result, Score):
            try:
                self._store.save(key, str(paths[0]), result)
            except OSError as error:
                warnings.append(_not_stored(self._store.folder, error))
        return Attempt(_unless_pooled(result), warnings=tuple(warnings))


@contextlib.contextmanager
def open_runner(job: Job, out: PathLike | None, scheduler: Any, threads: int) -> Iterator[Runner]:
    store = None if out is None else Store(Path(out))
    if scheduler is None:
        yield Runner(job, store, None, threads)
        return
    from cocoeval_lite._batch.cluster import connected

    with connected(scheduler, job) as cluster:
        yield Runner(job, store, cluster, threads)


def _unless_pooled(result: Score | Failure) -> Score | Failure:
    """Shards share a few images at most. Pooled epochs would give a score that no model has."""
    if isinstance(result, Score):
        for warning in result.warnings:
            if warning.code == "images-repeated" and 2 * warning.count > result.image_count:
                return Failure(
                    "Several of its files have predictions for most images, so they are not the "
                    "shards of one checkpoint. To rank each file, give a glob such as "
                    "'runs/*/*.json'."
                )
    return result


def _unusable(path: Path) -> InputWarning:
    return InputWarning(
        "stored-result-unusable",
        f"{path} is damaged, or from a newer version. It was left as it is, and the checkpoint "
        "was scored again.",
    )


def _not_stored(folder: Path, error: OSError) -> InputWarning:
    return InputWarning(
        "result-not-stored",
        f"Cannot store results in {folder}: {error.strerror}. The leaderboard is complete, but "
        "the next run will have to score again.",
    )
