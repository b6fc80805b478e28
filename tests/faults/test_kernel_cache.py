"""Whatever is wrong with the cache costs a compile, and never a wrong result or a crash."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# One small kernel keeps each compile short.
SCRIPT = """
import sys
import numpy as np
from cocoeval_lite._native import cache
{setup}
from cocoeval_lite._engine.ranking import group_rows
print(group_rows(np.array([2, 0, 1, 0], np.int32), 3)[0].tolist(), "numba" in sys.modules)
"""
COMPILED, LOADED = "[1, 3, 2, 0] True\n", "[1, 3, 2, 0] False\n"


def start(cache, setup="", **environment):
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT.format(setup=setup)],
        env=os.environ | {"COCOEVAL_LITE_CACHE": str(cache)} | environment,
        stdout=subprocess.PIPE,
        text=True,
    )


def run(*arguments, **environment):
    return start(*arguments, **environment).communicate()[0]


def test_eight_processes_start_on_an_empty_cache(tmp_path):
    outputs = [process.communicate()[0] for process in [start(tmp_path) for _ in range(8)]]
    assert set(outputs) <= {COMPILED, LOADED}
    assert len(list(tmp_path.iterdir())) == 1
    assert run(tmp_path) == LOADED


def test_a_damaged_cache_is_mended(tmp_path):
    assert run(tmp_path) == COMPILED
    (entry,) = tmp_path.iterdir()
    sound = entry.read_bytes()
    for damaged in (sound[:200], sound[:150] + bytes([sound[150] ^ 1]) + sound[151:]):
        entry.write_bytes(damaged)
        assert run(tmp_path) == COMPILED
    assert run(tmp_path) == LOADED


@pytest.mark.parametrize(
    "elsewhere",
    [
        "real = cache._processor(); cache._processor = lambda: (real[0], 'generic', '')",
        "cache.llvmlite.__version__ += '.other'",
    ],
    ids=["processor", "version"],
)
def test_code_made_elsewhere_is_never_loaded(tmp_path, elsewhere):
    assert run(tmp_path, elsewhere) == COMPILED
    (foreign,) = tmp_path.iterdir()
    assert run(tmp_path) == COMPILED
    (own,) = set(tmp_path.iterdir()) - {foreign}
    own.write_bytes(foreign.read_bytes())
    assert run(tmp_path) == COMPILED


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder inside a file.
    assert run(tmp_path / "file" / "cache") == COMPILED


def test_switching_off_the_cache_and_numbas_jit():
    assert run("off", NUMBA_DISABLE_JIT="1") == COMPILED


def test_bounds_checks_can_be_switched_on(tmp_path):
    setup = """
from cocoeval_lite._engine.ranking import group_rows
try:
    group_rows(np.array([9], np.int32), 3)
except IndexError:
    print("caught")
"""
    assert run(tmp_path, setup, NUMBA_BOUNDSCHECK="1") == "caught\n" + COMPILED
