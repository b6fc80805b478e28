"""Whatever is wrong with the cache costs a compile, and never a wrong result or a crash."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from cocoeval_lite._native import cache, loading
from cocoeval_lite._native.kernels import Kernel

from support.kernels import compiles, pick

SCRIPT = """
import sys
import numpy as np
from support.kernels import pick
from cocoeval_lite._native import kernel
print(kernel(pick)(np.array([5, 7]), at=1), "numba" in sys.modules)
"""
COMPILED, LOADED = "8 True\n", "8 False\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COCOEVAL_LITE_CACHE", str(tmp_path))
    return tmp_path


@pytest.mark.slow
def test_three_processes_start_on_an_empty_cache(folder):
    def start():
        return subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True)

    outputs = [process.communicate()[0] for process in [start() for _ in range(3)]]
    assert COMPILED in outputs
    assert set(outputs) <= {COMPILED, LOADED}
    assert len(list(folder.iterdir())) == 1
    assert start().communicate()[0] == LOADED


def test_a_damaged_cache_is_repaired(folder):
    assert compiles()
    (entry,) = folder.iterdir()
    sound = entry.read_bytes()
    for damaged in (sound[:200], sound[:150] + bytes([sound[150] ^ 1]) + sound[151:]):
        entry.write_bytes(damaged)
        assert compiles()
    assert not compiles()


@pytest.mark.parametrize("other", ["processor", "toolchain"])
def test_code_made_elsewhere_is_never_loaded(folder, monkeypatch, other):
    with monkeypatch.context() as elsewhere:
        if other == "processor":
            generic = loading.this_computer()._replace(processor="generic", features=())
            elsewhere.setattr(loading, "this_computer", lambda: generic)
        else:
            elsewhere.setattr(cache, "_toolchain", lambda: "other")
        assert compiles()
    (foreign,) = folder.iterdir()
    assert compiles()
    (own,) = set(folder.iterdir()) - {foreign}
    own.write_bytes(foreign.read_bytes())
    assert compiles()


def test_a_cache_that_cannot_be_written(folder, monkeypatch):
    (folder / "file").touch()  # Not even root can make a folder inside a file.
    monkeypatch.setenv("COCOEVAL_LITE_CACHE", str(folder / "file" / "cache"))
    assert compiles()


def test_switching_off_the_cache_and_numbas_jit(folder, monkeypatch):
    monkeypatch.setenv("COCOEVAL_LITE_CACHE", "off")
    monkeypatch.setattr(numba.config, "DISABLE_JIT", 1)
    monkeypatch.chdir(folder)
    assert compiles()
    assert not list(folder.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("at", [2, -1])
def test_bounds_checks_can_be_switched_on(at):
    command = [sys.executable, "-c", SCRIPT.replace("at=1", f"at={at}")]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "IndexError: pick indexed an array out of bounds" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [((), {}), ((0,), {"at": 0}), ((0, 0), {}), ((), {"at": 0, "step": 1}), ((), {"a": 0})],
)
def test_arguments_that_do_not_fit_never_reach_machine_code(arguments, keywords):
    with pytest.raises(TypeError, match="pick takes values, at"):
        Kernel(pick)(np.zeros(1, np.int64), *arguments, **keywords)


@pytest.mark.parametrize("values", [np.zeros(2), np.zeros(4, np.int64)[::2]])
def test_an_array_of_another_layout_never_reaches_machine_code(values):
    with pytest.raises(TypeError, match="values must be contiguous Ints"):
        Kernel(pick)(values, at=0)
