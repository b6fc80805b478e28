"""Score checkpoints on the workers of a Dask cluster."""

from __future__ import annotations

import contextlib
import pickle
import re
import threading
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cocoeval_lite import __version__
from cocoeval_lite._base.errors import InputError, quote
from cocoeval_lite._base.threads import WAIT_SECONDS
from cocoeval_lite._batch.scoring import Failure, Job, Score, score_checkpoint

INSTALL = "Install the same version of cocoeval-lite on the scheduler and on every worker"
_TASK_KEY = re.compile(r"score_paths-[-0-9a-f]+")


class Cluster:
    """The job is one task that every checkpoint's task depends on.

    So Dask gives it to each worker once, makes it again if the workers that hold it die, and
    forgets it when this process goes away.
    """

    def __init__(self, client: Any, job: Job) -> None:
        import cloudpickle  # type: ignore[import-untyped, unused-ignore]

        self._client = client
        self._tasks: set[Any] = set()
        self._closed = threading.Event()
        packed = cloudpickle.dumps(_portable(job))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._job = client.submit(unpack_job, packed, __version__, pure=False)

    def score(self, paths: Sequence[Path]) -> Score | Failure:
        """Wait for one checkpoint. Many threads may do so at once."""
        absolute = [str(path.absolute()) for path in paths]
        task = None
        try:
            task = self._client.submit(score_paths, self._job, absolute, __version__, pure=False)
            self._tasks.add(task)
            while not task.done():
                if self._closed.wait(WAIT_SECONDS):
                    return Failure("The run was stopped.")
            result: Score | Failure = task.result()
        except InputError as error:
            return Failure(str(error))
        except Exception as error:
            words = " ".join(_TASK_KEY.sub("the task", str(error)).split())
            remedy = f" {INSTALL}." if isinstance(error, ImportError | AttributeError) else ""
            return Failure(f"On the cluster, {type(error).__name__}: {words}{remedy}")
        finally:
            self._tasks.discard(task)
        for whole, path in zip(absolute, paths, strict=True):
            if isinstance(result, Score):
                result = result.reworded(whole, str(path))
            else:
                result = Failure(result.cause.replace(whole, str(path)), result.options)
        return result

    def close(self) -> None:
        tasks = self._tasks.copy()
        self._closed.set()
        if self._client.status == "running":
            self._client.cancel([self._job, *tasks])


@contextlib.contextmanager
def connected(scheduler: Any, job: Job) -> Iterator[Cluster]:
    """`scheduler` is an address, or a client, which is left open."""
    with contextlib.ExitStack() as stack:
        if isinstance(scheduler, str):
            scheduler = stack.enter_context(_client_of(scheduler))
        elif not (hasattr(scheduler, "submit") and hasattr(scheduler, "scheduler_info")):
            raise InputError(
                f"Give a Dask client or a scheduler's address, not {quote(scheduler)}."
            )
        yield stack.enter_context(contextlib.closing(Cluster(scheduler, job)))


def unpack_job(packed: bytes, version: str) -> Job:
    _check_version(version)
    job: Job = pickle.loads(packed)
    return job


def score_paths(job: Job, paths: list[str], version: str) -> Score | Failure:
    """With one thread, since Dask runs a task on each of a worker's."""
    _check_version(version)
    return score_checkpoint(job, paths, 1)


def _check_version(version: str) -> None:
    if version != __version__:
        raise InputError(f"A worker has cocoeval-lite {__version__}, not {version}. {INSTALL}.")


def _client_of(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host
    except ImportError:
        raise InputError(
            "A cluster needs Dask. In a clone of cocoeval-lite, run: pip install '.[dask]'"
        ) from None
    try:
        get_address_host(address)  # A client with a malformed address takes a minute to close.
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {quote(address)}: {error}. Start one with `dask "
            "scheduler`, and give the address that it prints."
        ) from None


def _portable(job: Job) -> Job:
    """The job without the truth's parsed JSON, and with no path relative to this process."""
    truth, options = job.truth, job.options.portable()
    origin = truth.origin and truth.origin._replace(source=None, files=None)
    image_sets = {name: path.absolute() for name, path in truth.image_sets.items()}
    return replace(job, truth=replace(truth, origin=origin, image_sets=image_sets), options=options)
