"""Two real gloo processes on loopback. Run as a script, this file is one of the ranks."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

import cocoeval_lite as cl

pytestmark = pytest.mark.slow

IMAGES, RANKS = 21, 2


def sample(image, with_id):
    rng = np.random.default_rng(image)
    start = rng.uniform(0, 50, (3, 2))
    boxes, labels = np.hstack([start, start + 40]), rng.integers(0, 2, 3)
    scores = rng.integers(1, 3, 3) / 2
    found = {"boxes": boxes + rng.normal(0, 4, (3, 4)), "scores": scores, "labels": labels}
    return [found], [{"boxes": boxes, "labels": labels, "image_id": image if with_id else None}]


def filled(images, with_id):
    evaluator = cl.Evaluator()
    for image in images:
        evaluator.update(*sample(image, with_id))
    return evaluator


def outcome(evaluator):
    result = evaluator.compute()
    return [result.to_dict(), np.nan_to_num(result.precision[:, :, :, 0, -1]).tolist()]


def be_a_rank(rank, meeting_place):
    import torch

    ranks = torch.distributed
    ranks.init_process_group("gloo", f"file://{meeting_place}", rank=rank, world_size=RANKS)
    padded = filled(torch.utils.data.DistributedSampler(range(IMAGES)), True)
    halves = filled(range(10 * rank, 10 * rank + 10), False).gather()
    if rank == 1:
        halves.update(*sample(20, False))
    alone = filled(range(IMAGES * rank), False)
    in_group = filled(range(IMAGES), True).gather(ranks.new_group([0]))  # Rank 1 is outside it.
    gathered = [evaluator.gather() for evaluator in (padded, halves, alone)]
    print(json.dumps([outcome(evaluator) for evaluator in (*gathered, in_group)]))
    ranks.destroy_process_group()


def test_every_rank_gets_the_result_of_one_pass(tmp_path):
    pytest.importorskip("torch")
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    processes = [
        subprocess.Popen(
            [sys.executable, __file__, str(rank), tmp_path / "meeting"],
            stdout=subprocess.PIPE,
            env=loopback,
        )
        for rank in range(RANKS)
    ]
    try:
        printed = [process.communicate(timeout=180)[0] for process in processes]
    finally:
        for process in processes:
            process.kill()
    assert [process.returncode for process in processes] == [0] * RANKS
    due = outcome(filled(range(IMAGES), True))
    assert [json.loads(text.splitlines()[-1]) for text in printed] == [[due] * 4] * RANKS


if __name__ == "__main__":
    be_a_rank(int(sys.argv[1]), sys.argv[2])
