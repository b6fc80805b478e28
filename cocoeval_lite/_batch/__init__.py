"""Score many checkpoints against one ground truth, and say which is really best."""

from __future__ import annotations

from typing import Any

from cocoeval_lite._api import announce
from cocoeval_lite._base.errors import InputWarning
from cocoeval_lite._base.threads import thread_count
from cocoeval_lite._batch.leaderboard import Leaderboard
from cocoeval_lite._batch.runner import open_runner
from cocoeval_lite._batch.scoring import make_job
from cocoeval_lite._batch.sources import named_checkpoints, side_files
from cocoeval_lite._data.columns import GroundTruth
from cocoeval_lite._data.option_kinds import PathLike
from cocoeval_lite._data.options import PREDICTIONS, RULES, TRUTH, Options
from cocoeval_lite._data.signatures import takes_options
from cocoeval_lite._data.wording import Wording

__all__ = ["Leaderboard", "compare"]


@takes_options(TRUTH, PREDICTIONS, RULES)
def compare(
    truth: Any,
    checkpoints: Any,
    *,
    metric: str | None = None,
    resamples: int = 1000,
    seed: int = 0,
    out: PathLike | None = None,
    client: Any = None,
    threads: int | None = None,
    **options: Any,
) -> Leaderboard:
    """Rank checkpoints by `metric`, and test their gaps with a paired bootstrap over images.

    `checkpoints` is a folder, a glob, a list of paths, or a dict from names to anything that
    `evaluate` takes as predictions. `metric` is AP, or mAP, unless it names another, one class's
    as in "AP:person", the best "F1", or the recall at a precision as in "recall@0.9". With `out`,
    the results for files are kept in that folder and used again. `client` is a Dask client or a
    scheduler's address.

    A checkpoint that cannot be scored is listed as failed, with an `InputWarning`.
    """
    workers = thread_count(threads)
    origin = truth.origin.source if isinstance(truth, GroundTruth) and truth.origin else truth
    with Wording(truth, checkpoints, out, *options.values()) as wording:
        sources = named_checkpoints(checkpoints, [origin, out, *side_files(Options.parse(options))])
        wording.keep(*sources, *sources.values())
        job = make_job(truth, options, metric, resamples, seed, workers)
        with open_runner(job, out, client, workers) as runner:
            attempts = dict(runner.attempts(sources))
    board = Leaderboard(job, {name: attempts[name] for name in sources})
    failures = [
        InputWarning("checkpoint-failed", f"{row['name']} was not scored: {row['error']}")
        for row in board.checkpoints
        if row["error"]
    ]
    board.warnings = wording.warnings(board.warnings)
    announce([*wording.warnings(failures), *board.warnings])
    return board
