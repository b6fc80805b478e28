"""Against a real scheduler and worker processes, which these tests start on loopback."""

import os
import signal
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import cocoeval_lite as cl
from cocoeval_lite._batch import cluster

from support.checkpoints import write_run

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("dask.distributed")


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(dashboard_address="127.0.0.1:0", **settings) as workers,
        distributed.Client(workers, set_as_default=False) as client,
    ):
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_the_leaderboard_is_the_local_one(client, tmp_path, run_cli, monkeypatch):
    _, folder = write_run(tmp_path, range(1, 9))
    (folder / "broken.json").write_text("[{")
    (folder / "empty.json").write_text("[]")
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    local = run_cli("batch", "gt.json", "run", "--json")
    with distributed.get_task_stream(client) as stream:
        arguments = "--json", "--scheduler", client.scheduler.address, "--out", "kept"
        remote = run_cli("batch", "gt.json", "run", *arguments)
    assert (remote.code, remote.json) == (1, local.json)
    kinds = [task["key"].split("-")[0] for task in stream.data]
    assert (kinds.count("unpack_job"), kinds.count("score_paths")) == (1, 10)
    sent = client.run(lambda dask_worker: [t["keys"] for t in dask_worker.transfer_incoming_log])
    assert sum(map(len, sent.values())) <= 1
    assert run_cli("batch", "gt.json", "run", "--out", "kept").err.count("(stored)") == 9
    wait_until(lambda: not client.who_has())


def test_a_client_takes_relative_image_sets_and_stays_open(client, example, monkeypatch):
    monkeypatch.chdir(example)
    inputs = "voc", {"files": "voc/results", "in memory": []}
    board = cl.compare(*inputs, protocol="voc12", client=client)
    assert board.to_dict() == cl.compare(*inputs, protocol="voc12").to_dict()
    assert (board.best, client.status) == ("files", "running")


def test_workers_of_another_version_are_refused(client, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "0.0.0")
    board = cl.compare(*write_run(tmp_path), client=client)
    assert all("Install the same version" in row["error"] for row in board.checkpoints)


def test_what_is_no_client_is_refused(tmp_path):
    with pytest.raises(cl.InputError, match="Dask client"):
        cl.compare(*write_run(tmp_path), client=4)


def test_a_scheduler_that_is_not_there(tmp_path, run_cli):
    briefly = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "0.2s"})
    with briefly, socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unheard.getsockname()[1]}"
        done = run_cli("batch", *write_run(tmp_path), "--scheduler", address)
    assert (done.code, done.out) == (2, "")
    assert "Cannot reach a Dask scheduler" in done.err


@pytest.mark.parametrize("address", ["http://127.0.0.1:8787", "tcp://127.0.0.1"])
def test_a_malformed_address_starts_no_client(tmp_path, run_cli, monkeypatch, address):
    monkeypatch.setattr(pytest.importorskip("distributed"), "Client", None)
    done = run_cli("batch", *write_run(tmp_path), "--scheduler", address)
    assert (done.code, done.out) == (2, "")
    assert "give the address that it prints" in done.err


def test_without_dask_the_extra_is_named(tmp_path, run_cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = run_cli("batch", *write_run(tmp_path), "--scheduler", "tcp://127.0.0.1:8786")
    assert done.code == 2 and "pip install '.[dask]'" in done.err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_worker_is_killed_in_mid_run(client, tmp_path):
    gt, folder = write_run(tmp_path, range(1, 9))
    due, held = cl.compare(gt, folder).to_dict(), folder / "epoch_4.json"
    whole = held.rename(tmp_path / "whole")
    os.mkfifo(held)  # A worker waits here until it is killed.

    def busy(dask_worker):
        return os.getpid() if dask_worker.state.executing else None

    def stuck_workers():
        found = [pid for pid in client.run(busy).values() if pid]
        return found if len(list((tmp_path / "kept").glob("*.result"))) >= 3 else []

    with ThreadPoolExecutor(1) as pool:
        board = pool.submit(cl.compare, gt, folder / "*.json", client=client, out=tmp_path / "kept")
        with held.open("wb"):  # This returns once a worker has opened it too.
            pids = wait_until(stuck_workers)
            whole.replace(held)
            for pid in pids:
                os.kill(pid, signal.SIGKILL)
            assert board.result(timeout=120).to_dict() == due
