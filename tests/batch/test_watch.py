import json
import math
import os
import signal
import subprocess
import sys

import pytest

import cocoeval_lite as cl
from cocoeval_lite._batch.runner import open_runner
from cocoeval_lite._batch.scoring import Failure, make_job
from cocoeval_lite._batch.watching import PATIENCE_SECONDS, Watcher

from support.checkpoints import write_run


@pytest.fixture
def watching(tmp_path):
    gt, folder = write_run(tmp_path)
    with open_runner(make_job(gt, {}, None, 10, 0, 1), None, None, 1) as runner:
        yield Watcher(runner, [tmp_path / "live"], []), tmp_path / "live", folder


def tried(watcher, now):
    return [path.stem for path, _ in watcher.poll(now)]


def test_a_half_written_file_is_waited_out(watching):
    watcher, live, folder = watching
    text = (folder / "epoch_1.json").read_text()
    assert tried(watcher, 0) == []
    live.mkdir()
    for now, length in ((10, 0), (20, 100), (30, 200)):
        (live / "a.json").write_text(text[:length])
        assert tried(watcher, now) == []
    assert (tried(watcher, 40), tried(watcher, 41)) == (["a"], [])
    assert watcher.attempts(41) == {}
    assert isinstance(watcher.attempts(31 + PATIENCE_SECONDS)["a"].result, Failure)
    (live / "a.json").write_text(text)
    assert (tried(watcher, 100), tried(watcher, 110)) == ([], ["a"])
    assert watcher.attempts(110)["a"].result.metrics["AP"] > 0


def test_changed_checkpoints_are_scored_again_and_deleted_ones_stay(watching):
    watcher, live, folder = watching
    folder.rename(live)
    (live / "draft.json").write_text("[{")
    assert (tried(watcher, 0), len(tried(watcher, 10))) == ([], 4)
    for name in ("epoch_1.json", "draft.json"):
        (live / name).unlink()
    (live / "epoch_2.json").write_text("[]")
    assert (tried(watcher, 20), tried(watcher, 30)) == ([], ["epoch_2"])
    attempts = watcher.attempts(math.inf)
    assert list(attempts) == ["epoch_1", "epoch_2", "epoch_10"]
    assert attempts["epoch_2"].result.metrics["AP"] == 0


def test_watching_ends_when_idle(tmp_path, run_cli):
    gt, folder = write_run(tmp_path)
    done = run_cli("batch", gt, folder, "--watch", "--stop-when-idle", 0, "--json")
    assert (done.code, done.json) == (0, cl.compare(gt, folder).to_dict())
    empty = run_cli("batch", gt, tmp_path / "absent", "--watch", "--stop-when-idle", 0)
    assert "0 checkpoints" in empty.out


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_command_follows_training_until_it_is_stopped(tmp_path):
    gt, folder = write_run(tmp_path)
    due, last = cl.compare(gt, folder).to_dict(), folder / "epoch_10.json"
    text = last.read_text()
    last.write_text(text[:300])
    arguments = [gt, folder, "--watch", "--stop-when-idle", "120", "--json"]
    command = [sys.executable, "-m", "cocoeval_lite", "batch", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            assert any("epoch_10.json: waiting" in line for line in process.stderr)
            last.write_text(text)
            assert any("epoch_10.json: AP" in line for line in process.stderr)
        finally:
            process.send_signal(signal.SIGTERM)
        assert json.loads(process.stdout.read()) == due
    assert process.returncode == 0


def test_a_folder_that_held_only_a_note_is_no_checkpoint_later(watching):
    watcher, live, folder = watching
    live.mkdir()
    (live / "log.txt").touch()
    tried(watcher, 0), tried(watcher, 10)
    (folder / "epoch_1.json").rename(live / "epoch_1.json")
    tried(watcher, 20), tried(watcher, 30)
    assert list(watcher.attempts(math.inf)) == ["epoch_1"]


def test_lines_that_may_still_be_coming_give_a_provisional_result(watching):
    watcher, live, folder = watching
    lines = [json.dumps(row) + "\n" for row in json.loads((folder / "epoch_1.json").read_text())]
    live.mkdir()
    (folder / "epoch_2.json").rename(live / "whole.json")
    (live / "old.jsonl").write_text("".join(lines))
    os.utime(live / "old.jsonl", (0, 0))
    (live / "new.jsonl").write_text("".join(lines[:50]))

    def provisional(now):
        return [name for name, attempt in watcher.attempts(now).items() if attempt.provisional]

    assert (tried(watcher, 0), len(tried(watcher, 2))) == ([], 3)
    assert provisional(2) == ["new"]
    (live / "new.jsonl").write_text("".join(lines))
    (live / "whole.json").write_text("[")
    assert (tried(watcher, 30), provisional(30)) == ([], ["new", "whole"])
    assert sorted(tried(watcher, 32)) == ["new", "whole"]
    assert (provisional(29 + PATIENCE_SECONDS), provisional(30 + PATIENCE_SECONDS)) == (["new"], [])


def test_every_form_of_the_leaderboard_marks_a_provisional_result(tmp_path, run_cli):
    gt, folder = write_run(tmp_path, [1])
    rows = json.loads((folder / "epoch_1.json").read_text())
    (folder / "epoch_2.jsonl").write_text("\n".join(map(json.dumps, rows[:50])))
    outputs = [f"--{kind}={tmp_path / kind}" for kind in ("csv", "markdown", "html")]
    run = run_cli("batch", gt, folder, "--watch", "--stop-when-idle", 0, "--json", *outputs)
    assert [row["provisional"] for row in run.json["checkpoints"]] == [False, True]
    assert (tmp_path / "csv").read_text(encoding="utf-8").split()[-1].endswith(",True")
    for kind in ("markdown", "html"):
        assert f"{run.json['checkpoints'][1]['verdict']} (provisional)" in (
            tmp_path / kind
        ).read_text(encoding="utf-8")
