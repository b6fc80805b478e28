"""Concurrent callers, child processes, interruptions and failing outputs."""

import json
import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import cocoeval_lite as cl
from cocoeval_lite._base import threads as _threads

from support.reference import pycocotools_run

COMMAND = [sys.executable, "-m", "cocoeval_lite"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals and devices")


@pytest.fixture(scope="module")
def files(example):
    return example / "coco" / "gt.json", example / "coco" / "pred.json"


@pytest.fixture(scope="module")
def expected(files):
    return pycocotools_run(*(json.loads(file.read_bytes()) for file in files)).stats.tolist()


def summary(truth, predictions):
    return list(cl.evaluate(truth, predictions, threads=3).metrics.values())


def test_many_threads_at_once(files, expected, monkeypatch):
    monkeypatch.setattr(_threads, "MIN_SHARE", 20)
    truth = cl.load_ground_truth(files[0])
    with ThreadPoolExecutor(12) as pool:
        summaries = list(pool.map(summary, [truth, files[0]] * 24, [files[1]] * 48))
    assert summaries == [expected] * 48


@pytest.mark.slow
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_worker_after_its_parent(method, files, expected, monkeypatch):
    monkeypatch.setattr(_threads, "MIN_SHARE", 20)
    assert summary(*files) == expected
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.starmap_async(summary, [files] * 2).get(timeout=120) == [expected] * 2


@pytest.mark.slow
def test_boxes_load_no_heavy_library(files):
    heavy = "numba matplotlib jinja2 lxml shapely PIL yaml pyarrow rich pycocotools dask torch"
    script = (
        "import sys; from cocoeval_lite._cli import run; run(['eval', *sys.argv[1:], '--json']);"
        "print(*sys.modules, file=sys.stderr)"
    )
    summary(*files)  # So that the cache is full.
    loaded = subprocess.run([sys.executable, "-c", script, *files], capture_output=True, text=True)
    unwanted = {*heavy.split(), "cocoeval_lite._geometry.kinds.segm", "cocoeval_lite._analysis"}
    assert "cocoeval_lite._engine" in loaded.stderr.split()
    assert unwanted.isdisjoint(loaded.stderr.split())


@pytest.mark.slow
@posix_only
def test_ctrl_c_during_the_first_compile(files, tmp_path):
    """The compile is the longest stretch of any run, and here it is in a worker thread.

    No wheel has bounds-checked code, so asking for it forces a compile.
    """
    big = tmp_path / "pred.json"
    big.write_text(json.dumps(json.loads(files[1].read_bytes()) * 200))
    truth = tmp_path / "gt.json"
    truth.write_text(json.dumps(json.loads(files[0].read_bytes()) | {"info": " " * 2**23}))
    with subprocess.Popen(
        [*COMMAND, "eval", truth, big, "--threads", "2", "--csv", tmp_path / "table.csv"],
        env=os.environ | {"COCOEVAL_LITE_CACHE": "off", "NUMBA_BOUNDSCHECK": "1"},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        assert "Compiling" in process.stderr.readline()
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)
    assert {path.name for path in tmp_path.iterdir()} == {"gt.json", "pred.json"}


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("place", ["exec('interrupt()')", "bool(Finalised())"])
def test_ctrl_c_wherever_python_happens_to_be(place, tmp_path):
    """Imports make named tuples with `exec`, and a compile runs many finalisers."""
    script = f"""
import signal, time
from cocoeval_lite import _cli
def interrupt(*_): signal.raise_signal(signal.SIGINT)
class Finalised: __del__ = interrupt
_cli._program.invoke = lambda _: ({place}, time.sleep(60))
_cli.main()
"""
    (tmp_path / "program.py").write_text(script)
    command = [sys.executable, "-m", "program", "eval"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (ended.stderr, ended.returncode) == ("", 130)


def test_ctrl_c_while_writing_leaves_the_old_file(run_cli, files, tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "table.csv").write_text("old")
    summary(*files)
    monkeypatch.setattr(os, "fsync", interrupt)
    assert run_cli("eval", *files, "--csv", tmp_path / "table.csv").code == 130
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.slow
@posix_only
def test_a_closed_pipe(files):
    summary(*files)
    reading, writing = os.pipe()
    os.close(reading)
    run = subprocess.run([*COMMAND, "eval", *files], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (run.returncode, run.stderr) == (141, b"")


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("options", [[], ["--json"], ["--csv", "/dev/full"]])
def test_a_full_disk(files, options):
    with Path("/dev/full").open("w") as full:
        run = subprocess.run(
            [*COMMAND, "eval", *files, *options], stdout=full, stderr=subprocess.PIPE
        )
    assert run.returncode == 2
    assert b"No space left" in run.stderr
    assert b"Traceback" not in run.stderr and b"Exception" not in run.stderr


@pytest.mark.slow
@posix_only
def test_predictions_from_a_pipe(files, expected):
    command = [*COMMAND, "eval", files[0], "/dev/stdin", "--json"]
    run = subprocess.run(command, input=files[1].read_bytes(), capture_output=True)
    assert list(json.loads(run.stdout)["metrics"].values()) == expected
