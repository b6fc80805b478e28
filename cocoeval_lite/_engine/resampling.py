"""A metric on bootstrap draws of the images, read from the match table.

A draw gives each image a weight: how often it was picked. Neither the matches nor the order of
scores change, so a draw is a weighted pass over the table, and one pass serves DRAWS of them.
Where images come in `groups`, numbered from 0, a draw picks whole groups.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from cocoeval_lite._base.arrays import Bytes, Floats, Indexes, Ints
from cocoeval_lite._base.threads import run_all
from cocoeval_lite._engine.matching import Matches
from cocoeval_lite._engine.repeating import RepeatedMetric
from cocoeval_lite._engine.weighted import DRAWS
from cocoeval_lite._native import kernel
from cocoeval_lite._native.bits import multiply_high

if TYPE_CHECKING:
    from cocoeval_lite._engine.metrics import Metric

PICKS_AT_ONCE = 1024 * DRAWS


def resample(
    matches: Matches,
    metric: Metric,
    count: int,
    seed: int,
    threads: int,
    groups: Indexes | None = None,
) -> Floats:
    """The metric on each of `count` draws, which depend only on the seed and the images' groups."""
    if count == 0:
        return np.empty(0)
    weighted, images = weighted_metric(matches, metric), len(matches.truth.images.ids)
    return on_draws(weighted, images, count, seed, threads, groups)


def on_draws(
    weighted: Callable[[Bytes], Floats],
    images: int,
    count: int,
    seed: int,
    threads: int,
    groups: Indexes | None = None,
) -> Floats:
    """Any function of the weights, on one or more draws, which are its values' last axis."""

    def of_block(block: int) -> Floats:
        weights = draw_weights(images, seed, block, groups)
        weights[:, count - block * DRAWS :] = 0  # A metric with no kernel passes over empty draws.
        return weighted(weights)

    values = run_all(of_block, range(-(-count // DRAWS)), threads)
    return np.concatenate(values, axis=-1)[..., :count]


def weighted_metric(matches: Matches, metric: Metric) -> Callable[[Bytes], Floats]:
    """Called with weights, it gives what scoring that many copies of each image would give."""
    quick = metric.measure.weighted
    return (quick and quick(matches, metric)) or RepeatedMetric(matches, metric)


def draw_weights(images: int, seed: int, block: int, groups: Indexes | None = None) -> Bytes:
    """[image, draw]. An image is picked 256 times in a draw less often than once in 10^500."""
    if groups is not None:
        return draw_weights(int(groups.max(initial=-1)) + 1, seed, block)[groups]
    # Stored draws are paired with new ones, and numpy keeps only the raw stream the same for ever.
    source = np.random.PCG64([seed, block])
    weights = np.zeros(images * DRAWS, np.uint8)
    for start in range(0, len(weights), PICKS_AT_ONCE):
        words = source.random_raw(min(PICKS_AT_ONCE, len(weights) - start))
        count_picks(words.view(np.int64), images, weights)
    return weights.reshape(images, DRAWS)


@kernel
def count_picks(words: Ints, images: int, weights: Bytes) -> None:
    """Turn each random word into a pick of an image, for the draws in turn, and count it."""
    for at in range(len(words)):
        weights[multiply_high(words[at], images) * DRAWS + at % DRAWS] += 1
