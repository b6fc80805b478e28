import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import cocoeval_lite as cl
from cocoeval_lite._batch import runner
from cocoeval_lite._batch.store import read_entry

from support import codes
from support.checkpoints import write_run

VERSION_1 = Path(__file__).with_name("store_version_1")


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path)


@pytest.fixture
def scored(monkeypatch):
    """Gives the names of the files that were really scored since it was last called."""
    names, score = [], runner.score_checkpoint

    def noting(job, source, threads):
        names.append(Path(source).stem)
        return score(job, source, threads)

    def since():
        found, names[:] = sorted(names), []
        return found

    monkeypatch.setattr(runner, "score_checkpoint", noting)
    return since


def start(*arguments):
    command = [sys.executable, "-m", "cocoeval_lite", "batch", "--json", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_rerun_scores_only_what_is_new_or_changed(run, scored, tmp_path):
    gt, folder = run
    out = tmp_path / "out"
    first = cl.compare(gt, folder, out=out)
    assert len(scored()) == 3
    os.utime(folder / "epoch_1.json")
    again = cl.compare(gt, folder, out=out, threads=1)
    assert (again.to_dict(), again.to_html(), scored()) == (first.to_dict(), first.to_html(), [])

    (folder / "epoch_10.json").rename(folder / "renamed.json")
    (folder / "new.json").write_text("[]")
    changed = folder / "epoch_2.json"
    was = changed.stat()
    changed.write_text(changed.read_text().replace('"category_id": 1', '"category_id": 2'))
    os.utime(changed, ns=(was.st_atime_ns, was.st_mtime_ns))
    board = cl.compare(gt, folder, out=out)
    assert scored() == ["epoch_2", "new"]
    assert board.to_dict() == cl.compare(gt, folder).to_dict()


@pytest.mark.parametrize(
    "change",
    [
        {"seed": 1},
        {"resamples": 20},
        {"metric": "AP50"},
        {"protocol": "lvis"},
        {"iou": 0.5},
        {"max_dets": 2},
        {"area_ranges": {"tiny": (0, 9)}},
        {"class_shift": 1},
        {"box_format": "cxcywh"},
        {"gt_box_format": "cxcywh"},
        {"names": ["c4", "c3", "c2", "c1"]},
    ],
    ids=str,
)
def test_other_settings_are_scored_anew(run, scored, tmp_path, change):
    cl.compare(*run, out=tmp_path / "out")
    scored()
    cl.compare(*run, out=tmp_path / "out", **change)
    assert len(scored()) == 3


def test_the_contents_of_every_input_count(example, scored, tmp_path):
    voc = Path(shutil.copytree(example / "voc", tmp_path / "voc"))
    names = tmp_path / "names.txt"
    names.write_text("one\ntwo\n")

    def is_scored():
        cl.compare(voc, {"a": voc / "results"}, names=names, out=tmp_path / "out", resamples=0)
        return bool(scored())

    def edit(path, old, new):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    assert is_scored() and not is_scored()
    edit(names, "two", "three")
    assert is_scored()
    edit(max((voc / "Annotations").iterdir(), key=os.path.getsize), "<xmax>", "<xmax>1")
    assert is_scored()
    edit(max((voc / "results").iterdir(), key=os.path.getsize), " 0.", " 0.0")
    assert is_scored()
    edit(voc / "ImageSets" / "Main" / "val.txt", "\n", "\n\n")
    assert is_scored()
    (voc / "classes.txt").write_text("one\n")
    assert is_scored()


def test_an_outline_counts_where_its_bounds_are_the_same(tmp_path, scored):
    (tmp_path / "a.json").write_text("[]")
    for corner in ([9, 0], [0, 9]):
        item = {"image_id": 1, "category_id": 1, "segmentation": [[0, 0, *corner, 9, 9]]}
        truth = {"images": [{"id": 1}], "annotations": [item], "categories": [{"id": 1}]}
        cl.compare(truth, tmp_path / "a.json", iou_type="polygon", out=tmp_path / "out")
        assert scored() == ["a"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:200],
        lambda text: "",
        lambda text: "[]",
        lambda text: "[" * 10**5,
        lambda text: text.replace('["AP", 0.', '["AP", 0.9'),
        lambda text: text.replace('"version": 1', '"version": 2'),
        lambda text: next(VERSION_1.glob("*.result")).read_text(),
    ],
)
def test_a_damaged_or_newer_entry_is_neither_trusted_nor_destroyed(run, scored, tmp_path, spoil):
    out = tmp_path / "out"
    due = cl.compare(*run, out=out).checkpoints
    entry = next(out.iterdir())
    spoiled = spoil(entry.read_text())
    entry.write_text(spoiled)
    scored()
    board = cl.compare(*run, out=out)
    assert (board.checkpoints, len(scored())) == (due, 1)
    assert "stored-result-unusable" in codes(board)
    assert (cl.compare(*run, out=out).checkpoints, scored()) == (due, [])
    assert entry.read_text() == spoiled


def test_version_1_always_opens():
    """The sample is never made again. One object of two is found, and an image has each."""
    (entry,) = VERSION_1.glob("*.result")
    score = read_entry(entry, entry.stem, "pred.json")
    assert score.metrics["AP"] == pytest.approx(51 / 101)
    assert {round(101 * draw) for draw in score.draws} == {0, 51, 101}
    assert (score.image_count, score.class_objects.tolist()) == (2, [2, 0])


def test_released_results_keep_their_keys_and_values(tmp_path, scored):
    inputs = VERSION_1 / "gt.json", VERSION_1 / "pred.json"
    fresh = cl.compare(*inputs, resamples=20).to_dict()
    scored()
    stored = cl.compare(*inputs, resamples=20, out=shutil.copytree(VERSION_1, tmp_path / "out"))
    assert not scored()
    assert stored.to_dict() == fresh


def test_a_failing_write_loses_no_result(run, tmp_path, monkeypatch):
    out = tmp_path / "out"
    cl.compare(run[0], run[1] / "epoch_1.json", out=out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    due = cl.compare(*run).checkpoints

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    board = cl.compare(*run, out=out)
    assert board.checkpoints == due
    assert "No space left" in board.warnings[codes(board).index("result-not-stored")].message
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_a_folder_that_cannot_be_made_is_refused(run):
    with pytest.raises(cl.InputError, match="Cannot keep results"):
        cl.compare(*run, out=run[0])


def test_a_file_that_changes_while_it_is_read_is_not_stored(run, tmp_path, monkeypatch):
    score = runner.score_checkpoint

    def overwritten(job, source, threads):
        source.write_text("[]")
        return score(job, source, threads)

    monkeypatch.setattr(runner, "score_checkpoint", overwritten)
    (row,) = cl.compare(run[0], run[1] / "epoch_1.json", out=tmp_path / "out").checkpoints
    assert "changed while" in row["error"]
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_killed_run_resumes(run, scored, tmp_path):
    gt, folder = run
    out, last = tmp_path / "out", folder / "epoch_10.json"
    due, text = cl.compare(gt, folder).to_dict(), last.read_text()
    last.unlink()
    os.mkfifo(last)  # The run waits here, so it is killed part of the way through.
    with start(gt, folder / "*.json", "--out", out) as process:
        try:
            deadline = time.monotonic() + 120
            while len(list(out.glob("*.result"))) < 2 and time.monotonic() < deadline:
                time.sleep(0.02)
        finally:
            process.kill()
    assert process.returncode == -signal.SIGKILL
    last.unlink()
    last.write_text(text)
    scored()
    assert cl.compare(gt, folder, out=out).to_dict() == due
    assert scored() == ["epoch_10"]


def test_two_runs_share_a_folder(tmp_path):
    gt, folder = write_run(tmp_path, range(1, 21))
    due = cl.compare(gt, folder).to_dict()
    for process in [start(gt, folder, "--out", tmp_path / "out") for _ in range(2)]:
        assert json.loads(process.communicate(timeout=120)[0]) == due
    assert [path.suffix for path in (tmp_path / "out").iterdir()] == [".result"] * 20
